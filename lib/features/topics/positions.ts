import { placeOfId, readEvent, sequenceBefore } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { type Claimed, claimKey } from '../../core/publish/index.ts';
import { type LogId, readRecords, sameLog } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { copyClaim } from './copies.ts';
import { firstSegment, orderedUpTo, type Positions, type Segment } from './order.ts';
import { endOf, topicOfStream } from './topic.ts';

/** Where reading starts: after an event id, at a time (epoch ms), or so many events before the end of each partition. */
export type Start =
  'beginning' | { readonly after: string } | { readonly since: number } | { readonly last: number };

/** For each of the topics' logs, the sequence after which reading starts. `path` names the field in an error. */
export async function positionsAt(
  ports: Ports,
  logs: readonly LogId[],
  start: Start,
  path: string,
): Promise<number[]> {
  const each = (find: (log: LogId, index: number) => number | Promise<number>): Promise<number[]> =>
    Promise.all(logs.map(find));
  if (start === 'beginning') return each(() => 0);
  if ('last' in start) return each(async (log) => Math.max((await endOf(ports, log)) - start.last, 0));
  if ('since' in start) return each((log) => sequenceBefore(ports, log, start.since));

  const found = await findById(ports, logs, start.after);
  const [first] = found;
  if (!first) {
    const others =
      path === 'after' ? '' : '. Other places are "beginning", "now" and an ISO 8601 time with a zone.';
    const message = `${path}: the topic has no event with the id ${JSON.stringify(start.after)}${others}`;
    throw new BatonError('unknown-event', message, { status: 404 });
  }
  const segments = new Map(
    await Promise.all(found.map(async (place) => [place.stream, await segmentOf(ports, place)] as const)),
  );
  // Within its segment, partitions are merged by time and then by number, which places the event among the others.
  return each(async (log, index) => {
    const { time, index: home, sequence } = found.find((place) => place.stream === log.stream) ?? first;
    if (index === home) return sequence;
    const byTime = await sequenceBefore(ports, log, index < home ? time + 1 : time);
    const { from = [], to = [] } = segments.get(log.stream) ?? {};
    return Math.min(Math.max(byTime, from[Number(log.key)] ?? 0), to[Number(log.key)] ?? Infinity);
  });
}

/** The segment of the topic's order that holds an event. One that no reader has ordered is in a segment without an end. */
async function segmentOf(ports: Ports, { stream, key, sequence }: Found): Promise<Segment> {
  const topic = topicOfStream(stream) as string;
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

/** An id says where its event is, or has a claim that does. Nothing is searched. */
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
