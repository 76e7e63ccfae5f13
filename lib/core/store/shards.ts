import type { IndexEntry, IndexHit, Page, Range, Store } from '../ports/ports.ts';
import { digest } from './keys.ts';

/** An index's number, one of its partitions, and how many shards that partition has. Default: one. */
export type IndexPartition = readonly [index: number, partition: string, shards?: number];

/**
 * DynamoDB cannot split a partition whose new entries all come last, and past 1,000 writes a second that partition
 * slows the whole table. So each of Baton's own lists that is sorted by time has this many shards. Stored entries
 * depend on the number, so it may grow but never shrink.
 */
export const TIME_SHARDS = 8;

/** The first shard has the partition's own name, under which 0.1.0 made all its entries. */
function shardOf(partition: string, shard: number): string {
  return shard === 0 ? partition : `${partition}#${shard}`;
}

/** The shard, counted from 0, in which a digest belongs. Stored entries depend on it, so it must not change. */
export function shardNumber(hash: string, shards: number): number {
  return Number.parseInt(hash.slice(0, 2), 16) % shards;
}

/** An entry in the shard that `spreadBy` chooses. */
export function shardedEntry(
  [, partition, shards = 1]: IndexPartition,
  sort: string,
  spreadBy = sort,
): IndexEntry {
  return { partition: shardOf(partition, shardNumber(digest(spreadBy), shards)), sort };
}

/**
 * How many entries to read from each shard for one page. Entries are spread evenly, so this is almost always enough.
 */
function shareOf(limit: number, shards: number): number {
  return Math.min(limit, Math.ceil((2 * limit) / shards) + 8);
}

/** One page of several partitions, as if they were one without shards. If there are several, sort keys must be unique. */
export async function lookupIn(
  store: Store,
  partitions: readonly IndexPartition[],
  range: Range,
): Promise<Page<IndexHit>> {
  const [only] = partitions;
  if (only && partitions.length === 1 && (only[2] ?? 1) === 1) return store.lookup(only[0], only[1], range);
  async function read(limitOf: (shards: number) => number | undefined): Promise<Page<IndexHit>> {
    const pages = partitions.flatMap(([index, partition, shards = 1]) =>
      Array.from({ length: shards }, (_, shard) =>
        store.lookup(index, shardOf(partition, shard), { ...range, limit: limitOf(shards) }),
      ),
    );
    return mergedPages(await Promise.all(pages), range, ({ sort }) => sort);
  }
  const { limit } = range;
  const first = await read((shards) => limit && shareOf(limit, shards));
  const isShort = first.more && first.items.length < (limit ?? 0);
  const { items, more } = isShort ? await read(() => limit) : first;
  // The caller may read an item for each entry, so it must not get a full page from every shard.
  return { items: items.slice(0, range.limit), more: more || items.length > (range.limit ?? Infinity) };
}

/**
 * Merges sorted pages into one, with one entry for each place. If a page has more after it, the merged page ends where
 * that page ends, because its later entries are not known.
 */
export function mergedPages<T>(
  pages: readonly Page<T>[],
  { reverse }: Range,
  placeOf: (entry: T) => string,
  choose: (earlier: T, later: T) => T = (earlier) => earlier,
): Page<T> {
  const byPlace = new Map<string, T>();
  for (const entry of pages.flatMap(({ items }) => items))
    byPlace.set(placeOf(entry), choose(byPlace.get(placeOf(entry)) ?? entry, entry));
  const sorted = [...byPlace]
    .map(([place, entry]) => ({ bytes: Buffer.from(place), entry }))
    .sort((a, b) => (reverse ? -1 : 1) * Buffer.compare(a.bytes, b.bytes))
    .map(({ entry }) => entry);
  const ends = pages.filter(({ more }) => more).flatMap(({ items }) => items.slice(-1).map(placeOf));
  const end = sorted.findIndex((entry) => ends.includes(placeOf(entry)));
  return end < 0 ? { items: sorted, more: false } : { items: sorted.slice(0, end + 1), more: true };
}
