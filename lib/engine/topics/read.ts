import { BatonError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { limits } from '../limits.ts';
import { eventsAfter, type StoredEvent } from '../log/read.ts';
import type { Ports } from '../ports.ts';
import type { Runtime } from '../runtime.ts';
import { digest, type LogId, partitions } from '../storage/keys.ts';
import { poll } from '../storage/poll.ts';
import { positionsAt, type Start } from './positions.ts';
import { logsOf, type TopicRecord } from './topic.ts';

/** How long after its time an event may still be on its way into the store. Among several processes, clocks differ too. */
const SETTLE_MS = { oneProcess: 5, several: 1000 };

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
    const found = await settled(runtime, logs, positions, limit);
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

/**
 * An earlier event may still be landing in another partition, so a page of fresh events is read again once it must have.
 * That gives all readers one order, in which an event's id is a place.
 */
async function settled(
  runtime: Runtime,
  logs: readonly LogId[],
  positions: readonly number[],
  limit: number,
): Promise<Merged> {
  const { clock, settings } = runtime;
  const settleMs = SETTLE_MS[settings.soleProcess ? 'oneProcess' : 'several'];
  const started = clock.now();
  const page = await merge(runtime, logs, positions, limit);
  const newest = Math.max(...page.events.map(({ time }) => Date.parse(time)));
  if (logs.length === 1 || newest + settleMs <= started) return page;
  await clock.sleep(Math.min(newest + settleMs - started, settleMs));
  return merge(runtime, logs, positions, limit, newest);
}

/** The next events of the logs by time, and then by partition, up to the time `until`. */
async function merge(
  ports: Ports,
  logs: readonly LogId[],
  from: readonly number[],
  limit: number,
  until = Infinity,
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
  const events: Envelope[] = [];
  for (let bytes = 0; ; ) {
    const times = heads.map((head) => head?.commit.time ?? Infinity);
    const index = times.indexOf(Math.min(...times));
    const head = heads[index];
    if (!head || head.commit.time > until) return { events, positions };
    const event = head.envelope;
    events.push(event);
    positions[index] = event.sequence;
    bytes += Buffer.byteLength(JSON.stringify(event));
    if (events.length === limit || bytes > limits.pageBytes) return { events, positions };
    heads[index] = await next(index);
  }
}
