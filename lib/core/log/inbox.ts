import type { Ports, Wakeup, Write } from '../ports/ports.ts';
import { groupOf, type LogId, streams } from '../store/keys.ts';
import { nextCommit, seal } from './commit.ts';
import type { OutboxMessage } from './entries.ts';
import type { Wake } from './wake.ts';

/** A transaction takes 4 MB, and nearly all of its 100 items may be delayed letters. */
const DELAYED_INLINE_BYTES = 25_000;

/**
 * A letter is a send with a log to itself: a command from the API or from a workflow, or anything delayed.
 * So it holds nothing up while it waits, and sending it twice under one key sends it once.
 */
export function inboxLog(subscriber: string, key: string): LogId {
  return { stream: streams.inbox(subscriber), key };
}

/** The write that posts a letter. It conflicts if one with that key was posted. */
export async function postToInbox(ports: Ports, key: string, send: OutboxMessage): Promise<Write> {
  const log = inboxLog(send.to, key);
  const inlineBytes = send.notBefore === undefined ? undefined : DELAYED_INLINE_BYTES;
  const sealed = await seal(ports, log, { events: [], sends: [send] }, inlineBytes);
  return nextCommit(ports, log, undefined, sealed, { trail: send.correlationId });
}

/** Tells a send's subscriber about it. Grouped by target, so that sends for one key meet in one invocation. The default place is a letter's. */
export function wakeForSend(
  log: LogId,
  { to, target }: OutboxMessage,
  place: Pick<Wake, 'commit' | 'sequence' | 'sent'> = { commit: 1, sequence: 1, sent: 0 },
): Wakeup<Wake> {
  const message: Wake = { kind: 'wake', stream: log.stream, key: log.key, ...place };
  return { queue: to, group: groupOf(target), message };
}
