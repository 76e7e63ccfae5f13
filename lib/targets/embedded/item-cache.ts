import { LRUCache } from 'lru-cache';
import type { Item, ItemKey, Page, Range } from '../../core/ports/ports.ts';

/** Counted in characters of keys and content. It holds the work of the last moments, which is what is read again. */
const CACHE = { max: 5000, maxSize: 4_000_000, maxEntrySize: 200_000 };

/** This many of a partition's last items are kept together. */
const TAIL_ITEMS = 32;

/** JavaScript and SQLite sort these keys alike. */
const ASCII = /^[ -~]*$/;

/** Remembers what the store holds. No other process writes to the store, so this never goes stale. */
export interface ItemCache {
  /** Null if the item is known not to exist, and undefined if that is not known. */
  get(key: ItemKey): Item | null | undefined;
  /** Undefined unless the whole answer is known. */
  query(pk: string, range: Range): Page<Item> | undefined;
  /** Notes what a key holds now. */
  set(key: ItemKey, item: Item | undefined): void;
  /** Notes the store's answer to a query. */
  setPage(pk: string, range: Range, page: Page<Item>): void;
  clear(): void;
}

/** The end of a partition, which is where a log is written and read. */
interface Tail {
  /** Empty if the tail is the whole partition. */
  readonly from: string;
  /** Every item from that sort key on, in ascending order. */
  readonly items: readonly Item[];
}

function sizeOf({ pk, sk, body = '', payload = '', wakeups = '' }: Item): number {
  return pk.length + sk.length + body.length + payload.length + wakeups.length;
}

export function itemCache(): ItemCache {
  const singles = new LRUCache<string, Item | false>({
    ...CACHE,
    sizeCalculation: (item, name) => name.length + (item ? sizeOf(item) : 0),
  });
  const tails = new LRUCache<string, Tail>({
    ...CACHE,
    sizeCalculation: ({ items }, pk) => items.reduce((sum, item) => sum + sizeOf(item), pk.length + 1),
  });
  const nameOf = ({ pk, sk }: ItemKey): string => `${pk.length} ${pk}${sk}`;

  function setTail(pk: string, from: string, items: readonly Item[]): void {
    const firstKept = items.length > TAIL_ITEMS ? items.at(-TAIL_ITEMS) : undefined;
    tails.set(pk, firstKept ? { from: firstKept.sk, items: items.slice(-TAIL_ITEMS) } : { from, items });
  }

  return {
    get(key) {
      const tail = tails.get(key.pk);
      if (tail && key.sk >= tail.from) return tail.items.findLast(({ sk }) => sk === key.sk) ?? null;
      const item = singles.get(nameOf(key));
      return item === false ? null : item;
    },
    query(pk, { from = '', to, reverse, limit = Infinity }) {
      const tail = tails.get(pk);
      if (!tail) return undefined;
      const items = tail.items.filter(({ sk }) => sk >= from && (to === undefined || sk <= to));
      const more = items.length >= limit;
      if (from < tail.from && !(reverse && more)) return undefined;
      if (reverse) items.reverse();
      return { items: more ? items.slice(0, limit) : items, more };
    },
    set(key, item) {
      const { pk, sk } = key;
      const tail = tails.get(pk);
      if (!tail || sk < tail.from) {
        singles.set(nameOf(key), item ?? false);
        return;
      }
      singles.delete(nameOf(key));
      const before = tail.items.filter((other) => other.sk < sk);
      const after = tail.items.filter((other) => other.sk > sk);
      if (ASCII.test(sk)) setTail(pk, tail.from, item ? [...before, item, ...after] : [...before, ...after]);
      else tails.delete(pk);
    },
    setPage(pk, { from = '', to, reverse }, { items, more }) {
      const reachesEnd = to === undefined && (reverse || !more);
      const start = more ? items.at(-1)?.sk : from;
      if (reachesEnd && start !== undefined && ASCII.test(start) && items.every(({ sk }) => ASCII.test(sk)))
        setTail(pk, start, reverse ? items.toReversed() : [...items]);
    },
    clear() {
      singles.clear();
      tails.clear();
    },
  };
}
