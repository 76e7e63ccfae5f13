import type { Commit } from '../../log/commit.ts';
import type { Content } from '../../log/entries.ts';
import { wakeForSend } from '../../log/inbox.ts';
import type { Wake } from '../../log/wake.ts';
import { distinct } from '../../ports/distinct.ts';
import type { Item, Wakeup } from '../../ports/ports.ts';
import { groupOf } from '../../store/keys.ts';

// The relay and a commit's writer both make their wake-ups here. A queue drops the second copy only if the two are equal.

/** The wake-ups and timers that an item carries. */
export function storedWakeups({ wakeups }: Item): Wakeup[] {
  return wakeups ? JSON.parse(wakeups) : [];
}

/** The group and the message that wake a subscriber for a commit's events. */
export function wakeForEvents(
  { log, after, sequence, number }: Commit,
  { events }: Content,
): Omit<Wakeup<Wake>, 'queue'> {
  const { stream, key } = log;
  const types = distinct(events.map(({ type }) => type));
  return {
    group: groupOf(log),
    message: { kind: 'wake', stream, key, sequence: after + 1, last: sequence, commit: number, types },
  };
}

/** One wake-up for each receiver of a commit's outbox messages. */
export function wakeupsForSends(commit: Commit, { sends }: Content): Wakeup<Wake>[] {
  const receivers = new Set<string>();
  const place = { commit: commit.number, sequence: commit.after + 1, sent: commit.sent - sends.length };
  return sends
    .filter(({ to, answered }) => !answered && !receivers.has(to) && receivers.add(to))
    .map((send) => wakeForSend(commit.log, send, place));
}
