import * as z from 'zod/mini';
import { parse } from '../../core/contracts/index.ts';
import { type Commit, commitsFrom, contentOf, eventEnvelope, readHead } from '../../core/log/index.ts';
import { FEED_PROTOCOL, type FeedAnswer, type FeedItem, type Ports, sum } from '../../core/ports/index.ts';
import type { FeedPlan } from '../../core/runtime/index.ts';
import { jsonBytes, type LogId } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import { type Place, startOf } from './position.ts';
import { type FeedEntry, feedLogs } from './stored.ts';

/** A partition adds no further commit to an answer once it has given this much. */
const PARTITION = { events: 250, bytes: 400_000 };
/** A commit may hold one event of 1 MB, so the later partitions wait for the next answer once it has this size. */
const ANSWER_BYTES = 2_000_000;

const request = z.object({
  protocol: z.int(),
  types: z.array(z.string()).check(z.maxLength(10_000)),
  after: z.optional(z.string()),
});

/** Whether the reader may have an entry of one partition. */
type Admits = (entry: FeedEntry) => boolean;

interface Stretch {
  readonly items: readonly FeedItem[];
  readonly place: Place;
  readonly pending: number;
  readonly oldest?: number;
}

/**
 * Answers one request of a reader, whom the target has identified. It reads nothing but that reader's feed. Of a type that
 * was taken back it gives only the erased forms of the events that the reader has received. An app that no share names
 * has no feed, and is refused everything.
 */
export async function serveFeed(
  ports: Ports,
  feed: Pick<FeedPlan, 'reader' | 'types'> | undefined,
  given: unknown,
): Promise<FeedAnswer> {
  const { protocol, types: wanted, after } = parse(request, given, 'request', 'invalid-request');
  if (protocol !== FEED_PROTOCOL) {
    const message = `The reader speaks protocol ${protocol}, and the owner ${FEED_PROTOCOL}. Upgrade baton-events in the older app.`;
    throw new BatonError('invalid-request', message);
  }
  const shared = feed?.types ?? [];
  const served = wanted.filter((type) => shared.includes(type));
  const refused = wanted.filter((type) => !shared.includes(type));
  const start = startOf(after, served, refused);
  if (!feed || !start.isWanted) return { protocol, refused, items: [], position: after ?? '', pending: 0 };

  const from = start.places;
  const admitsIn =
    (partition: number): Admits =>
    ({ type, erasedIn }) =>
      served.includes(type) || (erasedIn !== undefined && start.hasReceived(type, partition, erasedIn));
  const all = await Promise.all(
    feedLogs(feed.reader).map((log, index) => readStretch(ports, log, from[index] ?? null, admitsIn(index))),
  );
  let bytes = 0;
  const stretches = all.map((stretch, index): Stretch => {
    const [first] = stretch.items;
    const isFull = bytes > ANSWER_BYTES;
    bytes += jsonBytes(stretch.items);
    if (!isFull || !first) return stretch;
    const pending = stretch.pending + stretch.items.length;
    return { items: [], place: from[index] ?? null, pending, oldest: Date.parse(first.time) };
  });
  const oldest = Math.min(...stretches.flatMap((stretch) => stretch.oldest ?? []));
  return {
    protocol,
    refused,
    items: stretches.flatMap(({ items }) => items),
    position: start.positionAt(stretches.map((stretch) => stretch.place)),
    pending: sum(stretches.map(({ pending }) => pending)),
    oldestPending: oldest === Infinity ? undefined : new Date(oldest).toISOString(),
  };
}

async function readStretch(ports: Ports, log: LogId, from: Place, admits: Admits): Promise<Stretch> {
  const commits = commitsFrom(ports, log, from?.[0], PARTITION.events + 2);
  if (from) {
    const { value: last } = await commits.next();
    if (last?.slot !== from[0] || last.token !== from[1]) return readStretch(ports, log, null, admits);
  }
  const items: FeedItem[] = [];
  let place = from;
  let [events, bytes] = [0, 0];
  for await (const commit of commits) {
    const entries = (await contentOf(ports, commit)).events;
    if (events >= PARTITION.events || bytes >= PARTITION.bytes) {
      const head = (await readHead(ports, log)) ?? commit;
      return { items, place, pending: head.sequence - commit.after, oldest: entries[0]?.occurredAt };
    }
    items.push(...entries.flatMap((entry, index) => (admits(entry) ? itemOf(commit, entry, index) : [])));
    place = [commit.slot, commit.token];
    events += entries.length;
    bytes += jsonBytes(entries);
  }
  return { items, place, pending: 0 };
}

function itemOf(commit: Commit, entry: FeedEntry, index: number): FeedItem {
  const { id, type, version, stream, key, time, correlationId, data } = eventEnvelope(commit, entry, index);
  const { hops, erasedFor, erasure, ownerSequence } = entry;
  return {
    kind: 'event',
    id,
    type,
    version,
    stream,
    key,
    time,
    sequence: ownerSequence,
    correlationId,
    hops,
    data,
    erasedFor,
    erasure,
    erasedAt: erasure && new Date(commit.time).toISOString(),
  };
}
