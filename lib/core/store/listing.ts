import type { Ports } from '../ports/ports.ts';
import { readRecords, type Stored } from './records.ts';

export interface Listing {
  readonly cursor?: string | null;
  readonly limit: number;
  readonly reverse?: boolean;
}

/** A page of the records in an index's partition, whose sort keys must be unique. The index lags, so check each record. */
export async function listRecords<T>(
  ports: Ports,
  [index, partition]: readonly [number, string],
  { cursor, limit, reverse }: Listing,
): Promise<{ records: Stored<T>[]; cursor: string | null }> {
  // One more for the cursor's own entry, and one to see whether a page follows.
  const range = { [reverse ? 'to' : 'from']: cursor || undefined, reverse, limit: limit + 2 };
  const { items, more } = await ports.store.lookup(index, partition, range);
  const following = items.filter(({ sort }) => sort !== cursor);
  const hits = following.slice(0, limit);
  const isLast = !more && following.length <= limit;
  return { records: await readRecords<T>(ports, hits), cursor: isLast ? null : (hits.at(-1)?.sort ?? null) };
}
