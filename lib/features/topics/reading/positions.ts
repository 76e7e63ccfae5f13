import pMap from 'p-map';
import { placeOfId, readEvent, sequenceBefore } from '../../../core/log/index.ts';
import { type Ports, required, sum } from '../../../core/ports/index.ts';
import { type Claimed, claimKey } from '../../../core/publish/index.ts';
import { digest, type LogId, readRecords, sameLog } from '../../../core/store/index.ts';
import { BatonError, notFound } from '../../../model/errors.ts';
import type { Envelope } from '../../../model/messages.ts';
import {
  copyClaim,
  expiredIn,
  logsOf,
  type Positions,
  type Segment,
  type TopicRecord,
  topicOfStream,
} from '../stored.ts';
import { endOf } from '../topic.ts';
import { firstSegment, orderedUpTo } from './order.ts';

/** Where reading starts: after an event id, at a time (epoch ms), or so many events before the end of each partition. */
export type Start =
  'beginning' | { readonly after: string } | { readonly since: number } | { readonly last: number };

export type ReadStart = Start | { readonly cursor: string };

/** Finds the logs that a read covers and its position in each. `cursorAt` turns later positions into a cursor. */
export async function startRead(
  ports: Ports,
  topic: TopicRecord,
  from: ReadStart,
  partition?: number,
): Promise<{
  logs: LogId[];
  positions: number[];
  missed: number;
  cursorAt: (positions: Positions) => string;
}> {
  const logs = logsOf(topic).filter((_, number) => (partition ?? number) === number);
  if (logs.length === 0)
    throw new BatonError('invalid-query', `partition: must be from 0 to ${topic.partitions - 1}`);
  // The prefix lets a read refuse the cursor of another topic or partition.
  const prefix = digest(topic.name, topic.createdAt, partition ?? '').slice(0, 8);
  const wanted =
    typeof from === 'object' && 'cursor' in from
      ? positionsIn(from.cursor, prefix, logs.length)
      : await positionsAt(ports, logs, from, 'after', topic.expired !== undefined);
  const { positions, missed } = pastExpired(
    wanted,
    logs.map((log) => expiredIn(topic, log)),
    from,
  );
  return { logs, positions, missed, cursorAt: (reached) => [prefix, ...reached].join('-') };
}

/** Moves positions past expired events. `missed` counts those that the start asked for, as `beginning` and `last` do not. */
function pastExpired(
  wanted: Positions,
  expired: Positions,
  start: ReadStart,
): { positions: number[]; missed: number } {
  const positions = wanted.map((position, index) => Math.max(position, expired[index] ?? 0));
  return { positions, missed: start === 'beginning' || 'last' in start ? 0 : sum(positions) - sum(wanted) };
}

/** Where a subscription starts in each log of these topics. */
export async function subscriptionStart(
  ports: Ports,
  topics: readonly TopicRecord[],
  start: Start,
  path: string,
): Promise<number[]> {
  const wanted = await positionsAt(
    ports,
    topics.flatMap(logsOf),
    start,
    path,
    topics.some(({ expired }) => expired),
  );
  const expired = topics.flatMap((topic) => logsOf(topic).map((log) => expiredIn(topic, log)));
  const { positions, missed } = pastExpired(wanted, expired, start);
  if (missed === 0) return positions;
  const message = `${path}: events after this place have expired. Give "beginning" for the oldest event that is left.`;
  throw new BatonError('position-expired', message, { status: 410 });
}

function positionsIn(cursor: string, prefix: string, count: number): number[] {
  if (new RegExp(`^${prefix}(-\\d{1,11}){${count}}$`).test(cursor))
    return cursor.split('-').slice(1).map(Number);
  throw new BatonError(
    'invalid-cursor',
    'cursor: is not one that a read of this topic and partition gave. A topic that was deleted and made again takes no cursor from before.',
  );
}

/** For each of the topics' logs, the sequence after which reading starts. `path` names the field in an error. */
async function positionsAt(
  ports: Ports,
  logs: readonly LogId[],
  start: Start,
  path: string,
  hasExpired: boolean,
): Promise<number[]> {
  if (start === 'beginning') return logs.map(() => 0);
  if ('last' in start) return pMap(logs, async (log) => Math.max((await endOf(ports, log)) - start.last, 0));
  if ('since' in start) return pMap(logs, (log) => sequenceBefore(ports, log, start.since));

  const found = await findById(ports, logs, start.after);
  const [first] = found;
  if (!first) {
    if (hasExpired) {
      const message = `${path}: the event ${JSON.stringify(start.after)} has expired, or was never in the topic. Start at the beginning for the oldest event that is left.`;
      throw new BatonError('position-expired', message, { status: 410 });
    }
    const others =
      path === 'after' ? '' : '. Other places are "beginning", "now" and an ISO 8601 time with a zone.';
    const message = `${path}: the topic has no event with the id ${JSON.stringify(start.after)}${others}`;
    throw notFound('unknown-event', message);
  }
  const segments = new Map(
    await pMap(found, async (place) => [place.stream, await segmentOf(ports, place)] as const),
  );
  // Within a segment, partitions are merged by time and then by number. That gives the event's position in the other
  // partitions.
  return pMap(logs, async (log, index) => {
    const { time, index: eventIndex, sequence } = found.find((place) => place.stream === log.stream) ?? first;
    if (index === eventIndex) return sequence;
    const byTime = await sequenceBefore(ports, log, index < eventIndex ? time + 1 : time);
    const { from = [], to = [] } = segments.get(log.stream) ?? {};
    return Math.min(Math.max(byTime, from[Number(log.key)] ?? 0), to[Number(log.key)] ?? Infinity);
  });
}

/**
 * The segment of the topic's order that holds an event. An event that no reader has ordered yet is in a segment without
 * an end.
 */
async function segmentOf(ports: Ports, { stream, key, sequence }: Found): Promise<Segment> {
  const topic = required(topicOfStream(stream), 'the topic of a log');
  const holds = (positions: Positions): boolean => (positions[Number(key)] ?? 0) >= sequence;
  const end = await orderedUpTo(ports, topic);
  return holds(end) ? firstSegment(ports, topic, end, holds) : { from: end, to: [] };
}

interface Found extends LogId {
  readonly sequence: number;
  readonly index: number;
  readonly time: number;
  readonly envelope: Envelope;
}

/** Finds an event without a search: its id either contains its place, or has a claim that records the place. */
export async function findById(ports: Ports, logs: readonly LogId[], id: string): Promise<Found[]> {
  const topics = new Set(logs.flatMap(({ stream }) => topicOfStream(stream) ?? []));
  const claims = [{ scope: 'event' as const, id }, ...[...topics].map((topic) => copyClaim(topic, id))];
  const claimed = await readRecords<Claimed>(ports, claims.map(claimKey));
  const made = placeOfId(id);
  const places = [
    ...(made && 'sequence' in made ? [made] : []),
    ...claimed.flatMap(({ value }) => value.places),
  ];
  const found = places.map(async (place) => {
    const index = logs.findIndex((log) => sameLog(log, place));
    const event = index < 0 ? undefined : await readEvent(ports, place, place.sequence);
    return event?.envelope.id === id
      ? [{ ...place, index, time: event.commit.time, envelope: event.envelope }]
      : [];
  });
  return (await Promise.all(found)).flat();
}
