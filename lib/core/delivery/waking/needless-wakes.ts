// A subscriber that was woken early has usually finished before the relay hears of the commit. Its queue would drop the
// relay's copy of the wake-up, but bill it. So the relay leaves out a wake-up once stored progress shows that its work is
// done. Progress is a fact of the store, so this holds whichever versions of the relay, the rules and the worker meet.

import { type Commit, progressIn } from '../../log/commit.ts';
import { type Progress, progressInItem } from '../../log/progress.ts';
import { groupBy } from '../../ports/group-by.ts';
import type { Wakeup } from '../../ports/ports.ts';
import type { Wiring } from '../../runtime/plan.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { partitions } from '../../store/keys.ts';
import { progressItemKey } from '../stored.ts';

/** A queue, a read and a write take this long, so the receiver of a younger commit cannot have finished. */
export const QUICKEST_MS = 50;

/** The subscribers that are known to have passed the event with this sequence in a commit's log. */
export type PassedBy = (commit: Commit, sequence: number, type: string) => string[];

/** A cursor with a delivery state or a place in a delay queue may have more to do, so it is always woken. */
export function hasPassed({ position, deliveryState, delayed }: Progress, wanted: number): boolean {
  return position >= wanted && !deliveryState.state && !delayed;
}

/** Takes no read, because each commit carries the progress of the subscribers that write to its log. */
export function passedIn({ subscribers }: Wiring, commits: readonly Commit[]): PassedBy {
  const newest = new Map<string, Commit>();
  for (const commit of commits) {
    const log = partitions.log(commit.log);
    if (commit.number > (newest.get(log)?.number ?? 0)) newest.set(log, commit);
  }
  return ({ log }, sequence, type) => {
    const head = newest.get(partitions.log(log));
    return Object.keys(head?.progress ?? {}).filter(
      (id) =>
        subscribers[id]?.homes[log.stream] === 'log' &&
        subscribers[id].on.includes(type) &&
        hasPassed(progressIn(head, id), sequence),
    );
  };
}

/**
 * Drops the wake-ups for outbox messages that their receivers have handled. `commitOf` has the commit of each such
 * wake-up. A read costs a quarter of a call to a queue, so it is made only where it can save a whole call.
 */
export async function withoutHandled(
  runtime: Runtime,
  wakeups: readonly Wakeup[],
  commitOf: ReadonlyMap<Wakeup, Commit>,
): Promise<Wakeup[]> {
  const byQueue = await Promise.all(
    groupBy(wakeups, ({ queue }) => queue).map(async (same) => {
      const commit = same.length === 1 && commitOf.get(same[0]);
      return commit && (await isHandled(runtime, same[0].queue, commit)) ? same : [];
    }),
  );
  const handled = new Set(byQueue.flat());
  return wakeups.filter((wakeup) => !handled.has(wakeup));
}

async function isHandled(
  { wiring, clock, store }: Runtime,
  subscriber: string,
  { log, sent, time }: Commit,
): Promise<boolean> {
  if (wiring.subscribers[subscriber]?.input !== 'sends' || clock.now() - time < QUICKEST_MS) return false;
  // The wake-up is always safe to send, so a read that fails must not hold up the relay.
  const item = await store.get(progressItemKey({ ...log, subscriber })).catch(() => undefined);
  return hasPassed(progressInItem(item), sent);
}
