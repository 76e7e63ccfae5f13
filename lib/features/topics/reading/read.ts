import { eventsAfter, type StoredEvent } from '../../../core/log/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import { sum } from '../../../core/ports/index.ts';
import {
  CONFLICT,
  type LogId,
  newPage,
  partitions,
  poll,
  retryOnConflict,
} from '../../../core/store/index.ts';
import { problemResponse } from '../../../http/problem.ts';
import type { ApiContext } from '../../../http/route.ts';
import type { Envelope } from '../../../model/messages.ts';
import type { Positions, Segment, TopicRecord } from '../stored.ts';
import { extendOrder, firstSegment, isPast, orderedUpTo, segmentsFrom } from './order.ts';
import { type ReadStart, startRead } from './positions.ts';
import { readableInTopic } from './upcast.ts';

export interface TopicRead {
  readonly from: ReadStart;
  /** Reads this partition alone. */
  readonly partition?: number;
  readonly limit: number;
  /** Seconds to wait for a first event. */
  readonly wait: number;
}

export interface TopicPage {
  readonly events: readonly Envelope[];
  /** Where the next read starts. It is also given at the end of the topic. */
  readonly cursor: string;
}

/**
 * Reads a topic forwards. The cursor holds a gapless sequence for each partition, so racing writers cannot make a read
 * skip or repeat an event.
 */
export async function readTopicPage(
  { runtime, types }: ApiContext,
  topic: TopicRecord,
  { from, partition, limit, wait }: TopicRead,
): Promise<TopicPage | Response> {
  const { logs, positions, missed, cursorAt } = await startRead(runtime, topic, from, partition);
  if (missed > 0) {
    const cursor = cursorAt(positions);
    const message = `Events after this position have expired. To go on with the oldest that is left, read with the cursor ${cursor}.`;
    return problemResponse({ status: 410, code: 'position-expired', message }, { cursor });
  }
  const page = await poll(runtime, logs.map(partitions.log), wait, async () => {
    const found = await (logs.length > 1
      ? mergeInOrder(runtime, topic.name, logs, positions, limit)
      : merge(runtime, logs, positions, limit));
    return found.events.length > 0 ? found : undefined;
  });
  const events = (page?.events ?? []).map((event) => readableInTopic(types, event));
  return { events, cursor: cursorAt(page?.positions ?? positions) };
}

interface Merged {
  readonly events: readonly Envelope[];
  /** For each log, the sequence that the events end at. */
  readonly positions: readonly number[];
}

/**
 * Merges the partitions in the topic's stored order. Events beyond that order are added to it before they are returned,
 * so every reader sees one order and can continue after an event's id.
 */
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
    // After a lost race, the page ends where the stored order ends, so that the read need not race again.
    const ordered = sum(end.map((position, index) => Math.max(position - (from[index] ?? 0), 0)));
    const size = tries > 1 && first ? Math.min(limit, ordered) : limit;
    const page = await merge(ports, logs, from, size, segments);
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
