import { getOrCreate } from '../../core/ports/get-or-create.ts';
import type { Conflict, IndexHit, Item, ItemKey, Page, Range, Write } from '../../core/ports/ports.ts';
import { assertTransaction, conflictsOf, keyOf } from '../../targets/embedded/writes.ts';

// These are DynamoDB's limits.
const ITEM_BYTES = 400 * 1024;
const PAGE_BYTES = 1024 * 1024;

/** What a key holds, if anything. */
export interface Version {
  readonly key: ItemKey;
  readonly item: Item | undefined;
}

/** A synchronous store. The simulation decides when each operation is called. */
export interface MemoryStore {
  get(key: ItemKey): Item | undefined;
  query(pk: string, range?: Range): Page<Item>;
  /** Returns every item of a partition, without paging. */
  all(pk: string): Item[];
  /** Returns all items. */
  everything(): Item[];
  lookup(index: number, partition: string, range?: Range): Page<IndexHit>;
  scan(after?: ItemKey): Page<Item>;
  write(writes: readonly Write[]): readonly Conflict[];
  /** Makes a read while these keys hold these versions. */
  asIf<T>(versions: readonly Version[], read: () => T): T;
}

/** Each update of the indexes is passed to `later`, which may delay it. */
export function memoryStore(later: (update: () => void) => void = (update) => update()): MemoryStore {
  const items = new Map<string, Map<string, Item>>();
  const indexes = new Map<string, Map<string, IndexHit>>();
  const indexed = new Map<string, Item['indexes']>();
  const get = ({ pk, sk }: ItemKey): Item | undefined => items.get(pk)?.get(sk);
  const everything = (): Item[] => [...items.values()].flatMap((partition) => [...partition.values()]);

  /** Reads the item's current value, so that updates of the indexes may run in any order. */
  function reindex({ pk, sk }: ItemKey): void {
    const name = JSON.stringify([pk, sk]);
    const entries = get({ pk, sk })?.indexes;
    for (const [index, entry] of (indexed.get(name) ?? []).entries()) {
      if (entry) indexes.get(`${index}${entry.partition}`)?.delete(name);
    }
    for (const [index, entry] of (entries ?? []).entries()) {
      if (entry) within(indexes, `${index}${entry.partition}`).set(name, { pk, sk, sort: entry.sort });
    }
    indexed.set(name, entries);
  }

  function set({ key, item }: Version): void {
    if (item) within(items, key.pk).set(key.sk, item);
    else items.get(key.pk)?.delete(key.sk);
  }

  return {
    get,
    asIf(versions, read) {
      const current = versions.map(({ key }) => ({ key, item: get(key) }));
      versions.forEach(set);
      try {
        return read();
      } finally {
        current.forEach(set);
      }
    },
    all: (pk) => [...(items.get(pk)?.values() ?? [])],
    everything,
    query: (pk, range = {}) => upToAMegabyte(page(items.get(pk), ({ sk }) => sk, range)),
    lookup: (index, partition, range = {}) =>
      page(indexes.get(`${index}${partition}`), ({ sort }) => sort, range),
    scan(after = { pk: '', sk: '' }) {
      const order = (a: ItemKey, b: ItemKey): number => compare(a.pk, b.pk) || compare(a.sk, b.sk);
      const rest = everything().filter((item) => order(item, after) > 0);
      return upToAMegabyte({ items: rest.sort(order), more: false });
    },
    write(writes) {
      assertTransaction(writes);
      for (const write of writes) if ('put' in write) assertFits(write.put);
      const before = writes.map((write) => get(keyOf(write)));
      const conflicts = conflictsOf(writes, before);
      if (conflicts.length > 0) return conflicts;
      for (const [index, write] of writes.entries()) {
        const key = keyOf(write);
        set({ key, item: 'put' in write ? withoutUndefined(write.put) : undefined });
        if (before[index]?.indexes || get(key)?.indexes) later(() => reindex(key));
      }
      return [];
    },
  };
}

function within<T>(maps: Map<string, Map<string, T>>, name: string): Map<string, T> {
  return getOrCreate(maps, name, () => new Map());
}

function withoutUndefined(item: Item): Item {
  return Object.fromEntries(Object.entries(item).filter(([, value]) => value !== undefined)) as Item;
}

function bytesOf({ body = '', payload = '', wakeups = '' }: Item): number {
  return Buffer.byteLength(body) + Buffer.byteLength(payload) + Buffer.byteLength(wakeups);
}

function assertFits(item: Item): void {
  if (bytesOf(item) > ITEM_BYTES) throw new RangeError(`An item of ${item.pk} is past ${ITEM_BYTES} bytes`);
}

function upToAMegabyte(whole: Page<Item>): Page<Item> {
  let bytes = 0;
  for (const [index, item] of whole.items.entries()) {
    bytes += bytesOf(item);
    if (bytes > PAGE_BYTES) return { items: whole.items.slice(0, index), more: true };
  }
  return whole;
}

function page<T>(
  all: ReadonlyMap<string, T> | undefined,
  sortKeyOf: (value: T) => string,
  { from, to, reverse, limit = 1000 }: Range,
): Page<T> {
  const found = [...(all?.values() ?? [])]
    .filter((value) => from === undefined || compare(sortKeyOf(value), from) >= 0)
    .filter((value) => to === undefined || compare(sortKeyOf(value), to) <= 0)
    .sort((a, b) => compare(sortKeyOf(a), sortKeyOf(b)));
  // Like DynamoDB, the store does not look past a full page to see whether more items follow.
  return { items: (reverse ? found.reverse() : found).slice(0, limit), more: found.length >= limit };
}

/** Compares by UTF-8 bytes, which differs from JavaScript's order only where there are surrogates. */
function compare(a: string, b: string): number {
  const surrogate = /[\ud800-\udfff]/;
  if (surrogate.test(a) || surrogate.test(b)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : Number(a > b);
}
