import { throughDay } from '../../../core/contracts/index.ts';
import { limits, type Ports, type Range, required } from '../../../core/ports/index.ts';
import {
  digest,
  hitPagesIn,
  itemsIn,
  jsonBytes,
  newPage,
  readRecords,
  readValue,
  recordOf,
} from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { AnyIndex } from '../../../model/views/projection.ts';
import type { Bounds, ViewPage, ViewRow, ViewSearch } from '../../../model/views/reader.ts';
import {
  declaredPart,
  type Fields,
  highest,
  indexEntry,
  indexPartition,
  KINDS,
  lowest,
  rankOf,
} from '../indexes.ts';
import type { Table } from '../stored.ts';

/** Rows may be large, so they are fetched this many at a time. */
const ROWS_AT_ONCE = 100;

const CHECK_CHARACTERS = 8;

const OPERATORS: Record<keyof Bounds, (rank: string, bound: string) => boolean> = {
  gt: (rank, bound) => rank > bound,
  gte: (rank, bound) => rank >= bound,
  lt: (rank, bound) => rank < bound,
  lte: (rank, bound) => rank <= bound,
};

/** A row with its sort key, from which the next page continues. */
type Found = ViewRow & { readonly place: string };

const invalid = (message: string): BatonError => new BatonError('invalid-query', message);

function conditionsOf({ where = {} }: ViewSearch): Fields {
  return Object.fromEntries(Object.entries(where).filter(([, condition]) => condition !== undefined));
}

export const NO_INDEX = -1;

/** The number of the index that answers a search, or `NO_INDEX`. It is undefined if the search needs no index. */
export function indexFor(indexes: readonly AnyIndex[], search: ViewSearch): number | undefined {
  const where = conditionsOf(search);
  if (search.sort === undefined && Object.keys(where).length === 0) return undefined;
  return indexes.findIndex(
    ({ by = [], sort }) =>
      (search.sort ?? sort) === sort &&
      by.every((field) => Object.hasOwn(where, field) && typeof where[field] !== 'object') &&
      Object.keys(where).every((field) => by.includes(field) || field === sort),
  );
}

/** `fresh` is the key of a row that must be found even if the index does not have it yet. */
export async function findRows(
  ports: Ports,
  table: Table,
  search: ViewSearch,
  fresh?: string,
): Promise<ViewPage> {
  const { limit = 100, descending: reverse = false } = search;
  if (!Number.isInteger(limit) || limit < 1 || limit > limits.pageSize)
    throw invalid(`limit: must be a whole number from 1 to ${limits.pageSize}`);
  const number = indexFor(table.indexes, search);
  const order = JSON.stringify([number !== undefined && table.indexes.map(declaredPart)[number], reverse]);
  const after = search.cursor ? placeIn(search.cursor, order) : undefined;
  const range = { [reverse ? 'to' : 'from']: after, reverse, limit: limit + 2 };
  const found =
    number === undefined ? byKey(ports, table, range) : byIndex(ports, table, number, search, range, fresh);
  const page = newPage<ViewRow>(limit);
  let last = '';
  for await (const { key, value, place } of found) {
    if (place === after) continue;
    if (page.isFull()) return { items: page.items, cursor: cursorAt(last, order) };
    page.add({ key, value }, jsonBytes(value) + key.length);
    last = place;
  }
  return { items: page.items, cursor: null };
}

/** A place means nothing in another order, so a cursor starts with a checksum of the place and the order. */
function cursorAt(place: string, order: string): string {
  return digest(order, place).slice(0, CHECK_CHARACTERS) + Buffer.from(place).toString('base64url');
}

function placeIn(cursor: string, order: string): string {
  const place = Buffer.from(cursor.slice(CHECK_CHARACTERS), 'base64url').toString();
  if (cursorAt(place, order) === cursor && Buffer.byteLength(place) <= 1000) return place;
  throw invalid('cursor: is not one that this view gave for this order');
}

async function* byKey(ports: Ports, { rows }: Table, range: Range): AsyncGenerator<Found> {
  for await (const item of itemsIn(ports, rows, range)) {
    const { value = null } = await recordOf(ports, item);
    if (value !== null) yield { key: item.sk, value, place: item.sk };
  }
}

async function* byIndex(
  ports: Ports,
  { rows, indexes }: Table,
  number: number,
  search: ViewSearch,
  range: Range,
  fresh: string | undefined,
): AsyncGenerator<Found> {
  const index = required(indexes[number], 'the index of the search');
  const where = conditionsOf(search);
  const partition = indexPartition(index, rows, where);
  const bounds = boundsOf(index, where);
  const starts = bounds.flatMap(([operator, rank]) => (operator.startsWith('g') ? lowest(rank) : []));
  const ends = bounds.flatMap(([operator, rank]) => (operator.startsWith('l') ? highest(rank) : []));
  const from = [...starts, range.from ?? []].flat().sort().at(-1);
  const to = [...ends, range.to ?? []].flat().sort()[0];

  /** Returns the row if its current value matches the search. The index may be out of date. */
  function matching(key: string, value: Fields): Found | undefined {
    const entry = indexEntry(index, rows, key, value);
    if (entry?.partition !== partition || entry.sort < (from ?? '') || entry.sort > (to ?? entry.sort))
      return undefined;
    const rank = rankOf(index, value[index.sort ?? '']) ?? '';
    const within = bounds.every(([operator, bound]) => OPERATORS[operator](rank, bound));
    return within ? { key, value, place: entry.sort } : undefined;
  }

  // Each row is returned once, at the place of its current value, even if the index still has it elsewhere.
  const waiting = new Map<string, Found>();
  const seen = new Set<string>();
  let last: string | undefined;
  const compare = (a: string, b: string): number => (a === b ? 0 : a < b !== range.reverse ? -1 : 1);
  function consider(key: string, value: Fields | null = null): void {
    const row = value !== null && matching(key, value);
    if (row && !seen.has(key) && (last === undefined || compare(last, row.place) < 0)) waiting.set(key, row);
    else waiting.delete(key);
  }
  function* yieldUpTo(end: string | undefined): Generator<Found> {
    for (const row of [...waiting.values()].sort((a, b) => compare(a.place, b.place))) {
      if (end !== undefined && compare(row.place, end) > 0) return;
      waiting.delete(row.key);
      seen.add(row.key);
      last = row.place;
      yield row;
    }
  }

  if (fresh) consider(fresh, await readValue<Fields | null>(ports, { pk: rows, sk: fresh }));
  const limit = Math.min(range.limit ?? ROWS_AT_ONCE, ROWS_AT_ONCE);
  for await (const hits of hitPagesIn(ports, [number, partition], { ...range, from, to, limit })) {
    for (const { key, value } of await readRecords<Fields | null>(ports, hits)) consider(key.sk, value);
    if (hits.length > 0) yield* yieldUpTo(hits.at(-1)?.sort);
  }
  yield* yieldUpTo(undefined);
}

function boundsOf(index: AnyIndex, where: Fields): [keyof Bounds, string][] {
  const { sort, as = 'number' } = index;
  if (sort === undefined || !Object.hasOwn(where, sort)) return [];
  const given = where[sort];
  const bounds = typeof given === 'object' && given !== null ? given : { gte: given, lte: given };
  return Object.entries(bounds)
    .filter(([, bound]) => bound !== undefined)
    .map(([operator, bound]) => {
      if (!Object.hasOwn(OPERATORS, operator)) throw invalid(`${sort}.${operator}: use gt, gte, lt or lte`);
      const isDayEnd = as === 'time' && (operator === 'lte' || operator === 'gt');
      const rank = rankOf(index, isDayEnd ? throughDay(bound) : bound);
      if (rank === undefined) throw invalid(`${sort}: must be ${KINDS[as]}`);
      return [operator as keyof Bounds, rank];
    });
}
