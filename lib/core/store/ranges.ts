import type { IndexHit, Item, Page, Ports, Range } from '../ports/ports.ts';
import { type IndexPartition, lookupIn } from './shards.ts';

/** A range to read to its end. Its `limit` is the size of each page. */
export interface Scan extends Range {
  /** Starts after this sort key, in the direction of reading. */
  readonly after?: string;
}

/** Reads the page that follows `after`. A store's bounds are inclusive, so it asks for one item more and drops `after`. */
async function pageAfter<T>(
  read: (range: Range) => Promise<Page<T>>,
  sortKeyOf: (item: T) => string,
  { after, ...range }: Scan,
): Promise<Page<T>> {
  if (after === undefined) return read(range);
  const bound = range.reverse ? { to: after } : { from: after };
  const { items, more } = await read({ ...range, ...bound, limit: range.limit && range.limit + 1 });
  return { items: items.filter((item) => sortKeyOf(item) !== after), more };
}

async function* pagesOf<T>(
  read: (range: Range) => Promise<Page<T>>,
  sortKeyOf: (item: T) => string,
  { after: start, ...range }: Scan,
): AsyncGenerator<readonly T[]> {
  for (let after = start, more = true; more; ) {
    const page = await pageAfter(read, sortKeyOf, { after, ...range });
    yield page.items;
    const last = page.items.at(-1);
    if (last) after = sortKeyOf(last);
    more = page.more;
  }
}

/** Every item in a range of a partition, a page at a time. */
export function itemPagesIn({ store }: Ports, pk: string, scan: Scan): AsyncGenerator<readonly Item[]> {
  return pagesOf(
    (range) => store.query(pk, range),
    ({ sk }) => sk,
    scan,
  );
}

/** Every item in a range of a partition. */
export async function* itemsIn(ports: Ports, pk: string, scan: Scan = {}): AsyncGenerator<Item> {
  for await (const items of itemPagesIn(ports, pk, scan)) yield* items;
}

/** One page of an index, whose sort keys must be unique. It can hold one entry more than `limit`. */
export function lookupAfter({ store }: Ports, index: IndexPartition, scan: Scan): Promise<Page<IndexHit>> {
  return pageAfter(
    (range) => lookupIn(store, [index], range),
    ({ sort }) => sort,
    scan,
  );
}

/** Every entry in a range of an index, a page at a time. Its sort keys must be unique. */
export function hitPagesIn(
  { store }: Ports,
  index: IndexPartition,
  scan: Scan,
): AsyncGenerator<readonly IndexHit[]> {
  return pagesOf(
    (range) => lookupIn(store, [index], range),
    ({ sort }) => sort,
    scan,
  );
}

export async function* hitsIn(ports: Ports, index: IndexPartition, scan: Scan): AsyncGenerator<IndexHit> {
  for await (const hits of hitPagesIn(ports, index, scan)) yield* hits;
}
