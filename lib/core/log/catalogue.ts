import type { Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { type LogId, logOfPartition, sortable } from '../store/keys.ts';
import { type Listing, listHits } from '../store/listing.ts';
import { lookupAfter } from '../store/ranges.ts';
import { mergedPages } from '../store/shards.ts';
import { activityIndex, CATALOGUE_SHARDS, catalogueEntry, cataloguePartition } from './stored.ts';

export interface LogPage {
  readonly logs: readonly (LogId & { readonly createdAt: number })[];
  /** Null on the last page. */
  readonly cursor: string | null;
}

interface LogListing extends Listing {
  /** Leaves out the logs whose index entries are older than this time. */
  readonly since?: number;
}

/** The logs of a stream, oldest first. The very newest may be missing for a moment. */
export async function listLogs(
  ports: Ports,
  stream: string,
  { cursor, limit, reverse = false, since }: LogListing,
): Promise<LogPage> {
  const from = since ? sortable(since, 14) : undefined;
  const scan = { from, after: cursor || undefined, reverse, limit: cursor ? limit : limit + 1 };
  const pages = await Promise.all(
    Array.from({ length: CATALOGUE_SHARDS }, (_, shard) =>
      lookupAfter(ports, [0, cataloguePartition(stream, shard)], scan),
    ),
  );
  const { items, more } = mergedPages(pages, scan, ({ sort }) => sort);
  const hits = items.slice(0, limit);
  return {
    logs: hits.map(({ pk, sort }) => ({
      ...required(logOfPartition(pk), `the log of ${pk}`),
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
  const keyOf = (pk: string): string => required(logOfPartition(pk), `the log of ${pk}`).key;
  return { logs: hits.map(({ pk, sort }) => [keyOf(pk), Number(sort.slice(0, 14))]), cursor };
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
  for (let cursor: string | null | undefined = from.listed; cursor !== null; ) {
    const page = await listLogs(ports, stream, { cursor, limit: 1000 });
    for (const { createdAt, ...log } of page.logs) yield { log, listed: catalogueEntry(log, createdAt).sort };
    cursor = page.cursor;
  }
}
