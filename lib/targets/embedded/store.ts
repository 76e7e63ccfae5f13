import { copyIfJson } from '../../core/contracts/copy.ts';
import { concernsRelay } from '../../core/delivery/waking/relay.ts';
import { limits } from '../../core/ports/limits.ts';
import type {
  Blobs,
  Clock,
  Conflict,
  IndexHit,
  Item,
  ItemKey,
  Page,
  Range,
  Store,
  Write,
} from '../../core/ports/ports.ts';
import { partitions } from '../../core/store/keys.ts';
import type { Database } from './database.ts';
import { itemCache } from './item-cache.ts';
import { watches } from './watches.ts';
import { assertTransaction, conflictsOf, keyOf } from './writes.ts';

const PAGE = { items: 1000, bytes: 1_000_000, firstRead: 16, scanned: 200 };

/** Sorts after every key. */
const LAST = '\u{10ffff}'.repeat(300);

/** Takes the two values of `bounds`. In SQLite a blob sorts after every text. */
const IN_BOUNDS = "BETWEEN ? AND coalesce(?, x'00')";

// The driver is much quicker with one row than with a list of rows, so SQLite joins the items. It keeps a subquery's
// order for `group_concat`.
const queryIn = (order: string): string =>
  `SELECT group_concat(item) AS list FROM (SELECT item FROM items WHERE pk = ? AND sk ${IN_BOUNDS} ORDER BY sk ${order} LIMIT ? OFFSET ?)`;
const QUERY = { ascending: queryIn('ASC'), descending: queryIn('DESC') };

// The driver cuts bound text at a NUL. This escaping avoids NULs, and keeps the order of keys.
const escaped = (text: string): string =>
  !text.includes('\0') && !text.includes('\x01')
    ? text
    : text.replaceAll('\x01', '\x01\x03').replaceAll('\0', '\x01\x02');
const unescaped = (text: string): string => text.replaceAll('\x01\x02', '\0').replaceAll('\x01\x03', '\x01');

export interface SqliteStore extends Store {
  /** Deletes some of the items whose time is up, and says how many. */
  expire(): Promise<number>;
}

/** The store on SQLite. A write that concerns the relay is noted in the same transaction, and `onChange` is called after it. */
export function sqliteStore(database: Database, clock: Clock, onChange: () => void): SqliteStore {
  const { watch, notify } = watches(clock);
  const cache = itemCache();
  database.onReset(cache.clear);
  let registryVersion = 0;

  function get(key: ItemKey): Item | undefined {
    const known = cache.get(key);
    if (known !== undefined) return known ?? undefined;
    const { pk, sk } = key;
    // A partition that is found empty, such as a new log, is known in full from then on.
    const row = database.row<{ item: string | null; isUsed: number }>(
      'SELECT (SELECT item FROM items WHERE pk = ?1 AND sk = ?2) AS item, EXISTS (SELECT 1 FROM items WHERE pk = ?1) AS isUsed',
      escaped(pk),
      escaped(sk),
    );
    if (!row?.isUsed) cache.setPage(pk, {}, { items: [], more: false });
    const item = row?.item ? JSON.parse(row.item) : undefined;
    cache.set(key, item);
    return item;
  }

  function page(pk: string, range: Range): Page<Item> {
    const known = cache.query(pk, range);
    if (known) return known;
    const read = query(database, pk, range);
    cache.setPage(pk, range, read);
    return read;
  }

  function change(key: ItemKey, old: Item | undefined, item: Item | undefined): void {
    if (key.pk === partitions.registry) registryVersion++;
    replace(database, old, item);
    cache.set(key, item && asStored(item));
  }

  function apply(writes: readonly Write[]): Conflict[] {
    const before = writes.map((write) => get(keyOf(write)));
    const conflicts = conflictsOf(writes, before);
    if (conflicts.length > 0) return conflicts;
    for (const [index, write] of writes.entries()) {
      change(keyOf(write), before[index], 'put' in write ? write.put : undefined);
    }
    return [];
  }

  return {
    get: async (key) => get(key),
    getMany: async (keys) => keys.map(get),
    query: async (pk, range = {}) => page(pk, range),
    lookup: async (index, partition, range = {}) => lookup(database, `${index}${partition}`, range),
    scan: async (after) => scan(database, after),
    async write(writes) {
      assertTransaction(writes);
      const conflicts = await database.transact(() => apply(writes));
      if (conflicts.length > 0) return conflicts;
      for (const write of writes) notify(keyOf(write).pk);
      if (writes.some((write) => 'put' in write && concernsRelay(write.put))) onChange();
      return conflicts;
    },
    registryVersion: () => registryVersion,
    watch,
    expire: () =>
      database.transact(() => {
        const rows = database.rows<{ item: string }>(
          'SELECT item FROM items WHERE expires < ? LIMIT 1000',
          clock.now() / 1000,
        );
        for (const item of rows.map((row): Item => JSON.parse(row.item))) change(item, item, undefined);
        return rows.length;
      }),
  };
}

/** The item as a read would give it. A copy shares the item's texts, which are slow to parse again. */
function asStored(item: Item): Item {
  return (copyIfJson(item) as Item | undefined) ?? JSON.parse(JSON.stringify(item));
}

/** The rows of the index entries that one item has and the other has not. */
function entriesOnlyIn(item: Item | undefined, other: Item | undefined): string[][] {
  if (!item?.indexes) return [];
  return item.indexes.flatMap((entry, index) => {
    const { partition, sort } = other?.indexes?.[index] ?? {};
    if (!entry || (entry.partition === partition && entry.sort === sort)) return [];
    return [[`${index}${entry.partition}`, entry.sort, item.pk, item.sk].map(escaped)];
  });
}

function replace(database: Database, old: Item | undefined, item: Item | undefined): void {
  const { pk, sk } = item ?? old ?? {};
  if (pk === undefined || sk === undefined) return;
  const key = [escaped(pk), escaped(sk)];
  for (const entry of entriesOnlyIn(old, item)) {
    database.run(
      'DELETE FROM index_entries WHERE partition = ? AND sort = ? AND pk = ? AND sk = ?',
      ...entry,
    );
  }
  for (const entry of entriesOnlyIn(item, old))
    database.run('INSERT INTO index_entries VALUES (?, ?, ?, ?)', ...entry);
  if (!item) {
    database.run('DELETE FROM items WHERE pk = ? AND sk = ?', ...key);
    return;
  }
  const text = JSON.stringify(item);
  database.run(
    'INSERT INTO items VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET item = excluded.item, expires = excluded.expires',
    ...key,
    text,
    item.expires ?? null,
  );
  if (concernsRelay(item)) database.run('INSERT INTO changes (item) VALUES (?)', text);
}

function bounds({ from = '', to }: Range): [string, string | null] {
  return [escaped(from), to === undefined ? null : escaped(to)];
}

function query(database: Database, pk: string, range: Range): Page<Item> {
  const limit = Math.min(range.limit ?? PAGE.items, PAGE.items);
  const sql = range.reverse ? QUERY.descending : QUERY.ascending;
  const items: Item[] = [];
  let bytes = 0;
  // Reads grow while items prove small, so that a page of large ones never takes much more memory than it returns.
  for (let count = PAGE.firstRead; items.length < limit && bytes < PAGE.bytes; ) {
    const wanted = Math.min(count, limit - items.length);
    const row = database.row<{ list: string | null }>(
      sql,
      escaped(pk),
      ...bounds(range),
      wanted,
      items.length,
    );
    const list = row?.list ?? '';
    const read: Item[] = JSON.parse(`[${list}]`);
    items.push(...read);
    bytes += list.length;
    if (read.length < wanted) return { items, more: false };
    count = Math.min(count * 4, Math.ceil((PAGE.bytes * items.length) / bytes));
  }
  return { items, more: true };
}

function scan(database: Database, { pk, sk }: ItemKey = { pk: '', sk: '' }): Page<Item> {
  const sql = 'SELECT item FROM items WHERE (pk, sk) > (?, ?) ORDER BY pk, sk LIMIT ?';
  const rows = database.rows<{ item: string }>(sql, escaped(pk), escaped(sk), PAGE.scanned);
  return { items: rows.map(({ item }) => JSON.parse(item)), more: rows.length === PAGE.scanned };
}

function lookup(database: Database, partition: string, range: Range): Page<IndexHit> {
  const limit = Math.min(range.limit ?? PAGE.items, 5 * PAGE.items);
  const rows = database.rows<IndexHit>(
    `SELECT sort, pk, sk FROM index_entries WHERE partition = ? AND sort ${IN_BOUNDS} ORDER BY sort ${range.reverse ? 'DESC' : ''} LIMIT ?`,
    escaped(partition),
    ...bounds(range),
    limit,
  );
  const items = rows.map(({ sort, pk, sk }) => ({
    sort: unescaped(sort),
    pk: unescaped(pk),
    sk: unescaped(sk),
  }));
  return { items, more: items.length === limit };
}

export function sqliteBlobs(database: Database): Blobs {
  return {
    put: (name, text) =>
      database.transact(() => database.run('INSERT OR REPLACE INTO blobs VALUES (?, ?)', name, text)),
    delete: (name) => database.transact(() => database.run('DELETE FROM blobs WHERE name = ?', name)),
    async list(prefix, after = '') {
      const sql = 'SELECT name FROM blobs WHERE name BETWEEN ? AND ? AND name > ? ORDER BY name LIMIT ?';
      const rows = database.rows<{ name: string }>(sql, prefix, prefix + LAST, after, PAGE.items);
      return { items: rows.map(({ name }) => name), more: rows.length === PAGE.items };
    },
    async get(name) {
      const row = database.row<{ text: string }>('SELECT text FROM blobs WHERE name = ?', name);
      if (!row) throw new Error(`The blob ${name} is missing`);
      return row.text;
    },
  };
}

/** Throws unless there is room for a full commit. Only a write can tell, since quotas do not show in a disk's free space. */
export async function probeWrite(database: Database): Promise<void> {
  const name = 'health-probe';
  const text = ' '.repeat(limits.commitBytes);
  await database.transactLightly(() =>
    database.run('INSERT OR REPLACE INTO blobs VALUES (?, ?)', name, text),
  );
  await database.transactLightly(() => database.run('DELETE FROM blobs WHERE name = ?', name));
}
