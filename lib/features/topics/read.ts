import { eventsAfter, type StoredEvent } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import {
  CONFLICT,
  digest,
  type LogId,
  newPage,
  partitions,
  poll,
  retryOnConflict,
} from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import {
  extendOrder,
  firstSegment,
  isPast,
  orderedUpTo,
  type Positions,
  type Segment,
  segmentsFrom,
} from './order.ts';
import { positionsAt, type Start } from './positions.ts';
import { logsOf, type TopicRecord } from './topic.ts';

export interface TopicRead {
  readonly from: Start | { readonly cursor: string };
  /** Reads this partition alone. */
  readonly partition?: number;
  readonly limit: number;
  /** Seconds to wait for a first event. */
  readonly wait: number;
}

export interface TopicPage {
  readonly events: readonly Envelope[];
  /** Where to go on, also at the end. */
  readonly cursor: string;
}

/** A cursor holds a gapless sequence for each partition, so no race of writers can make it skip or repeat. */
export async function readTopicPage(
  runtime: Runtime,
  topic: TopicRecord,
  read: TopicRead,
): Promise<TopicPage> {
  const { from, partition, limit, wait } = read;
  const logs = logsOf(topic).filter((_, number) => (partition ?? number) === number);
  if (logs.length === 0)
    throw new BatonError('invalid-query', `partition: must be from 0 to ${topic.partitions - 1}`);
  const mark = markOf(topic, partition);
  const positions =
    typeof from === 'object' && 'cursor' in from
      ? positionsIn(from.cursor, mark, logs.length)
      : await positionsAt(runtime, logs, from, 'after');
  const page = await poll(runtime, logs.map(partitions.log), wait, async () => {
    const found = await (logs.length > 1
      ? mergeInOrder(runtime, topic.name, logs, positions, limit)
      : merge(runtime, logs, positions, limit));
    return found.events.length > 0 ? found : undefined;
  });
  return { events: page?.events ?? [], cursor: cursorAt(mark, page?.positions ?? positions) };
}

/** Starts a cursor, so that one of another topic or partition is refused. */
export function markOf({ name, createdAt }: TopicRecord, partition?: number): string {
  return digest(name, createdAt, partition ?? '').slice(0, 8);
}

export function cursorAt(mark: string, positions: readonly number[]): string {
  return [mark, ...positions].join('-');
}

export function positionsIn(cursor: string, mark: string, count: number): number[] {
  if (new RegExp(`^${mark}(-\\d{1,11}){${count}}$`).test(cursor))
    return cursor.split('-').slice(1).map(Number);
  throw new BatonError('invalid-cursor', 'cursor: is not one that a read of this topic and partition gave');
}

interface Merged {
  readonly events: readonly Envelope[];
  /** For each log, the sequence that the events end at. */
  readonly positions: readonly number[];
}

/** Follows the topic's stored order, and extends it before it gives out an event beyond. So an event's id is a place. */
function mergeInOrder(
  ports: Ports,
  topic: string,
  logs: readonly LogId[],
  from: Positions,
  limit: number,
): Promise<Merged> {
  return retryOnConflict(async (tries) => {
    const end = await orderedUpTo(ports, topic);
    const isAhead = (positions: Positions): boolean => isPast(positions, from);
    const first = isAhead(end) ? await firstSegment(ports, topic, end, isAhead, from) : undefined;
    const segments = first && segmentsFrom(ports, topic, first.from, limit + 1);
    // After a lost race the page ends with the stored order, so that it need not race again.
    const ordered = end.reduce((sum, position, index) => sum + Math.max(position - (from[index] ?? 0), 0), 0);
    const page = await merge(
      ports,
      logs,
      from,
      tries > 1 && first ? Math.min(limit, ordered) : limit,
      segments,
    );
    const isOrdered = page.events.length === 0 || !isPast(page.positions, end);
    return isOrdered || (await extendOrder(ports, topic, end, [page.positions])) ? page : CONFLICT;
  });
}

/** The next events of the logs: by segment, then by time, and then by partition. */
async function merge(
  ports: Ports,
  logs: readonly LogId[],
  from: Positions,
  limit: number,
  segments?: AsyncGenerator<Segment>,
): Promise<Merged> {
  const positions = [...from];
  const pageSize = Math.ceil(limit / logs.length) + 1;
  const readers = logs.map((log, index) => {
    const position = positions[index] ?? 0;
    return eventsAfter(ports, log, position, pageSize, position + limit);
  });
  const next = async (index: number): Promise<StoredEvent | undefined> =>
    (await readers[index]?.next())?.value;
  const heads = await Promise.all(readers.map((_, index) => next(index)));
  const page = newPage<Envelope>(limit);
  let segment: Segment | undefined = (await segments?.next())?.value;
  while (!page.isFull()) {
    while (segment && !isPast(segment.to, positions)) segment = (await segments?.next())?.value;
    const times = heads.map((head, index) =>
      head && head.envelope.sequence <= (segment?.to[index] ?? Infinity) ? head.commit.time : Infinity,
    );
    const index = times.indexOf(Math.min(...times));
    const head = heads[index];
    if (!head || times[index] === Infinity) break;
    page.add(head.envelope);
    positions[index] = head.envelope.sequence;
    if (!page.isFull()) heads[index] = await next(index);
  }
  return { events: page.items, positions };
}
