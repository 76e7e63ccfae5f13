import { forwarderOf } from '../../contracts/address.ts';
import { type Content, entryOf, type OutboxMessage } from '../../log/entries.ts';
import { type Forwarding, progressInItem } from '../../log/progress.ts';
import { groupBy } from '../../ports/group-by.ts';
import type { Ports } from '../../ports/ports.ts';
import { digest, groupOf, type LogId, partitions, sameLog, streams } from '../../store/keys.ts';
import { type Cursor, firstPending, progressLogOf } from '../cursors/cursor.ts';
import { outboxOf, progressItemKey } from '../stored.ts';
import { wakeCursor } from '../waking/wake.ts';

/** A transaction takes 4 MB, and each commit may hold 100 KB. */
const LOGS_PER_TRANSACTION = 25;

/** What a cursor's results add to one log. */
export interface Output {
  readonly log: LogId;
  readonly content: Content;
  /** The correlation id to index this commit under, if tracing that flow would not find it otherwise. */
  readonly indexUnder?: string;
}

export interface Placement {
  /** If the cursor's progress is in a log, that log is the only one. */
  readonly outputs: readonly Output[];
  readonly forwarding?: Forwarding;
}

/** Splits outbox messages into the events of a commit to `log`, and what that commit sends elsewhere. */
export function contentFor(log: LogId, sends: readonly OutboxMessage[]): Content {
  const staysHere = (send: OutboxMessage): boolean => send.kind === 'event' && sameLog(send.target, log);
  return { events: sends.filter(staysHere).map(entryOf), sends: sends.filter((send) => !staysHere(send)) };
}

/** Chooses the logs that take a cursor's results. All results for one receiver go the same way, so none overtakes another. */
export function placeResults(cursor: Cursor, sends: readonly OutboxMessage[]): Placement {
  const { subscriber, id } = cursor;
  const progressLog = progressLogOf(subscriber, id);
  if (!progressLog && sends.length === 0) return { outputs: [] };
  if (subscriber.input === 'sends') return placeCommandResults(cursor, sends);
  const log =
    progressLog ??
    (subscriber.homes[id.stream] === 'log' ? { stream: id.stream, key: id.key } : outboxOf(id));
  return { outputs: [{ log, content: contentFor(log, sends) }] };
}

/** A command's events are in their logs before it is answered, and before the cursor's next command runs. */
function placeCommandResults(cursor: Cursor, sends: readonly OutboxMessage[]): Placement {
  const { subscriber, id } = cursor;
  const { key, correlationId } = firstPending(cursor).envelope;
  const isOwn = ({ kind, target }: OutboxMessage): boolean =>
    kind === 'event' && Boolean(subscriber.appendsTo?.includes(target.stream));
  const own = sends.filter(isOwn);
  const others = sends.filter((send) => !isOwn(send));
  // Each inbox message has its own cursor, so the outbox goes by the command's key to keep that key's results in order.
  const outbox = outboxOf(id.stream === streams.inbox(subscriber.id) ? { ...id, key } : id);
  const sent =
    others.length > 0
      ? [{ log: outbox, content: { events: [], sends: others }, indexUnder: correlationId }]
      : [];

  const byLog = groupBy(own, ({ target }) => partitions.log(target));
  if (byLog.length > LOGS_PER_TRANSACTION) {
    const { output, forwarding } = forwarded(cursor, byLog.flat());
    return { outputs: [{ ...output, indexUnder: correlationId }, ...sent], forwarding };
  }
  const direct = byLog.map((events) => ({
    log: events[0].target,
    content: contentFor(events[0].target, events),
    // A flow looks for a command's effects in one log, under the command's key.
    indexUnder: byLog.length === 1 && events[0].target.key === key ? undefined : correlationId,
  }));
  return { outputs: [...direct, ...sent] };
}

/** Hands events to the forwarder in an outbox of their own. Appending the last one wakes the cursor. */
function forwarded(
  cursor: Cursor,
  events: readonly OutboxMessage[],
): { output: Output; forwarding: Forwarding } {
  const { id } = cursor;
  const { envelope, entry } = firstPending(cursor);
  const outbox = digest('forwarded', id.stream, id.key, id.branch ?? '', envelope.id);
  const replyTo = { ...wakeCursor(id, { nonce: outbox }), group: groupOf(entry.target ?? id) };
  const sends = events.map((event, index) =>
    index < events.length - 1 ? event : { ...event, awaited: true, replyTo },
  );
  return {
    output: { log: { stream: streams.outbox(id.subscriber), key: outbox }, content: { events: [], sends } },
    forwarding: { outbox, events: events.length },
  };
}

export async function isForwarded(
  { store }: Ports,
  { subscriber }: Cursor,
  { outbox, events }: Forwarding,
): Promise<boolean> {
  const log = { stream: streams.outbox(subscriber.id), key: outbox };
  const item = await store.get(progressItemKey({ ...log, subscriber: forwarderOf(subscriber.domain) }));
  return progressInItem(item).position >= events;
}
