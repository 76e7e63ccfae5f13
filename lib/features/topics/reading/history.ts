import { commitOf, contentOf, eventEnvelope, slotOf } from '../../../core/log/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import { sum } from '../../../core/ports/index.ts';
import { itemsIn, type LogId, newPage, partitions } from '../../../core/store/index.ts';
import type { ApiContext } from '../../../http/route.ts';
import { notFound } from '../../../model/errors.ts';
import type { Envelope } from '../../../model/messages.ts';
import { expiredIn, logsOf, type TopicRecord } from '../stored.ts';
import { findById, startRead } from './positions.ts';
import { readableInTopic } from './upcast.ts';

/** A page of a topic's events, read backwards. */
export interface TopicHistory {
  /** The newest first. */
  readonly events: readonly Envelope[];
  /** How many events come before these. */
  readonly older: number;
  /** The cursor at which this page ends. It gives this page again, and a read forwards gives the later events. */
  readonly end: string;
  /** The cursor of the next older page, or null at the topic's beginning. */
  readonly cursor: string | null;
}

/**
 * Reads a topic backwards. The partitions are merged by time alone, so an event that was stored late may come earlier
 * here than in a read forwards.
 */
export async function readTopicHistory(
  { runtime, types }: ApiContext,
  topic: TopicRecord,
  { cursor, limit }: { readonly cursor?: string; readonly limit: number },
): Promise<TopicHistory> {
  const { logs, positions, cursorAt } = await startRead(runtime, topic, cursor ? { cursor } : { last: 0 });
  const end = cursorAt(positions);
  const pageSize = Math.ceil(limit / logs.length) + 1;
  const readers = logs.map((log, index) =>
    eventsDownFrom(runtime, log, positions[index] ?? 0, pageSize, expiredIn(topic, log)),
  );
  const next = async (index: number): Promise<Envelope | undefined> => (await readers[index]?.next())?.value;
  const heads = await Promise.all(readers.map((_, index) => next(index)));
  const page = newPage<Envelope>(limit);
  while (!page.isFull()) {
    const times = heads.map((head) => (head ? Date.parse(head.time) : -Infinity));
    const index = times.lastIndexOf(Math.max(...times));
    const event = heads[index];
    if (!event) break;
    page.add(event);
    positions[index] = event.sequence - 1;
    heads[index] = await next(index);
  }
  const events = page.items.map((event) => readableInTopic(types, event));
  return {
    events,
    older: sum(positions) - sum(topic.expired ?? []),
    end,
    cursor: heads.some(Boolean) ? cursorAt(positions) : null,
  };
}

async function* eventsDownFrom(
  ports: Ports,
  log: LogId,
  sequence: number,
  pageSize: number,
  expired: number,
): AsyncGenerator<Envelope> {
  if (sequence <= expired) return;
  const range = { from: slotOf(expired + 1), to: slotOf(sequence + 1), reverse: true, limit: pageSize };
  for await (const item of itemsIn(ports, partitions.log(log), range)) {
    const commit = commitOf(log, item);
    const { events } = await contentOf(ports, commit);
    yield* events
      .slice(0, sequence - commit.after)
      .map((entry, index) => eventEnvelope(commit, entry, index))
      .reverse();
  }
}

export async function readTopicEvent(
  { runtime, types }: ApiContext,
  topic: TopicRecord,
  id: string,
): Promise<Envelope> {
  const [found] = await findById(runtime, logsOf(topic), id);
  if (found && found.sequence > expiredIn(topic, found)) return readableInTopic(types, found.envelope);
  throw notFound('unknown-event', 'id: the topic has no event with it');
}
