import type { IndexHit, Page, Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { type LogId, logOfPartition, sortable } from '../store/keys.ts';
import { type Listing, listHits } from '../store/listing.ts';
import { lookupAfter, type Scan } from '../store/ranges.ts';
import { mergedPages } from '../store/shards.ts';
import { activityIndex, CATALOGUE_SHARDS, cataloguePartition } from './stored.ts';

export interface LogPage {
  readonly logs: readonly (LogId & { readonly createdAt: number })[];
  /** Null on the last page. */
  readonly cursor: string | null;
}

interface LogListing extends Listing {
  /** Leaves out the logs whose index entries are older than this time. */
  readonly since?: number;
}

/** A walk through a stream reads about this many logs at a time. */
const LOGS_PER_READ = 1000;

/** One page of each of the catalogue's shards, merged. */
async function readShards(ports: Ports, stream: string, scan: Scan): Promise<Page<IndexHit>> {
  const pages = await Promise.all(
    Array.from({ length: CATALOGUE_SHARDS }, (_, shard) =>
      lookupAfter(ports, [0, cataloguePartition(stream, shard)], scan),
    ),
  );
  return mergedPages(pages, scan, ({ sort }) => sort);
}

function logOf(pk: string): LogId {
  return required(logOfPartition(pk), `the log of ${pk}`);
}

/** The logs of a stream, oldest first. The very newest may be missing for a moment. */
export async function listLogs(
  ports: Ports,
  stream: string,
  { cursor, limit, reverse = false, since }: LogListing,
): Promise<LogPage> {
  const from = since ? sortable(since, 14) : undefined;
  const scan = { from, after: cursor || undefined, reverse, limit: cursor ? limit : limit + 1 };
  const { items, more } = await readShards(ports, stream, scan);
  const hits = items.slice(0, limit);
  return {
    logs: hits.map(({ pk, sort }) => ({
      ...logOf(pk),
      createdAt: Number(sort.slice(0, 14)),
    })),
    cursor: more || items.length > limit ? (hits.at(-1)?.sort ?? null) : null,
  };
}

/** A page of the activity index: the key of a log, and the time of its first commit in a period. */
export async function listActiveLogs(
  ports: Ports,
  stream: string,
  { since = 0, ...listing }: LogListing,
): Promise<{ logs: (readonly [key: string, time: number])[]; cursor: string | null }> {
  const { hits, cursor } = await listHits(ports, activityIndex(stream), listing, sortable(since, 14));
  return { logs: hits.map(({ pk, sort }) => [logOf(pk).key, Number(sort.slice(0, 14))]), cursor };
}

export async function hasLogs(ports: Ports, stream: string): Promise<boolean> {
  return (await listLogs(ports, stream, { limit: 1 })).logs.length > 0;
}

/** Every log of a stream, the oldest first. Pass a log's `listed` in `from` to continue after that log. */
export async function* logsAfter(
  ports: Ports,
  stream: string,
  from: { readonly listed?: string } = {},
): AsyncGenerator<{ log: LogId; listed: string }> {
  const limit = Math.ceil(LOGS_PER_READ / CATALOGUE_SHARDS);
  for (let after = from.listed || undefined, more = true; more; ) {
    const page = await readShards(ports, stream, { after, limit });
    for (const { pk, sort } of page.items) yield { log: logOf(pk), listed: sort };
    after = page.items.at(-1)?.sort;
    more = page.more;
  }
}
