import { isRecord } from '../../contracts/basic-checks.ts';
import type { OutboxMessage } from '../../log/entries.ts';
import { partitions } from '../../store/keys.ts';
import type { Delivery } from '../cursors/cursor.ts';
import type { Reply } from '../stored.ts';
import type { Move } from './save.ts';

/** The part of a move that answers an awaited inbox message, so that the reply commits with the results. */
export function answering({ entry }: Delivery, reply: unknown): Pick<Move, 'value' | 'wakeups'> {
  return entry.awaited ? { value: reply, wakeups: entry.replyTo && [entry.replyTo] } : {};
}

/** A read that includes a command waits for each of these logs, so they are few. */
const LOGS_IN_REPLY = 25;

/** The reply to a caller's command, with the logs that its events went to. */
export function withLogs({ entry }: Delivery, reply: unknown, sends: readonly OutboxMessage[]): unknown {
  if (!entry.caller || !isRecord(reply) || !('result' in reply)) return reply;
  const events = sends.filter(({ kind, notBefore }) => kind === 'event' && notBefore === undefined);
  const logs = new Map(events.map(({ target }) => [partitions.log(target), target]));
  return { ...reply, logs: [...logs.values()].slice(0, LOGS_IN_REPLY) };
}

/** An app may refuse with this code too, so only a command's correction proves that it was discarded. */
export const DISCARDED = 'discarded';

export function discardedReply({ correction }: Delivery): Reply {
  return {
    refusal: { code: DISCARDED, detail: correction?.reason ?? 'An operator discarded the command' },
  };
}
