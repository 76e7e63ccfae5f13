import { TIME_FORMS, timeIn } from '../../core/contracts/index.ts';
import type { IndexEntry } from '../../core/ports/index.ts';
import { digest, shardedEntry } from '../../core/store/index.ts';
import { PermanentError } from '../../model/errors.ts';
import type { AnyIndex } from '../../model/views/projection.ts';
import type { TableIndex } from './stored.ts';

/** An index's sort key is limited to 1,024 bytes, so it holds only the start of a long text. */
const SORT_CHARACTERS = 800;

const DECIMAL = /^[+-]?(\d+(\.\d+)?|\.\d+)(e[+-]?\d+)?$/i;

export type Fields = Readonly<Record<string, unknown>>;

/** A row's place in each index. `rows` is the partition of its generation. */
export function indexEntries(
  indexes: readonly TableIndex[],
  rows: string,
  key: string,
  value: unknown,
): (IndexEntry | null)[] | undefined {
  if (indexes.length === 0 || value === null || value === undefined) return undefined;
  return indexes.map((index, number) => {
    const entry = indexEntry(index, rows, key, value as Fields);
    return entry && shardedEntry([number, entry.partition, index.shards], entry.sort, key);
  });
}

/**
 * DynamoDB cannot split a partition whose new entries all come last, as times and serial numbers do. Past 1,000 writes
 * a second it then slows every write that the index concerns, new logs included. An index without `sort` is in the
 * order of a hash, so it splits by itself. One with `by` has several partitions already, if not always many.
 */
export function shardsFor({ by = [], sort }: AnyIndex): number {
  if (sort === undefined) return 1;
  return by.length === 0 ? 8 : 4;
}

/** Equal for indexes that list the same rows in the same order, however they are spread. */
export function declaredPart({ shards: _, ...index }: TableIndex): AnyIndex {
  return index;
}

/** A row's place in an index, as if the index had one shard. */
export function indexEntry(index: AnyIndex, rows: string, key: string, value: Fields): IndexEntry | null {
  const rank = index.sort === undefined ? '' : rankOf(index, value[index.sort]);
  if (rank === undefined || index.by?.some((field) => (value[field] ?? null) === null)) return null;
  // The key's digest makes each place unique, so that a cursor can name it.
  return { partition: indexPartition(index, rows, value), sort: `${lowest(rank)}${digest(key)}` };
}

/** Values are compared as text, which is all that a query string has. */
export function indexPartition({ by = [] }: AnyIndex, rows: string, value: Fields): string {
  return `${rows}#${digest(...by.map((field) => String(value[field])))}`;
}

/** The bounds of the sort keys of every row with this rank. */
export const lowest = (rank: string): string => `${rank.slice(0, SORT_CHARACTERS)}.`;
export const highest = (rank: string): string => `${rank.slice(0, SORT_CHARACTERS)}/`;

/** Hexadecimal digits that sort as the value does. Undefined for a value that is not of the index's kind. */
export function rankOf({ as }: AnyIndex, value: unknown): string | undefined {
  if (as === 'text') return typeof value === 'string' ? Buffer.from(value).toString('hex') : undefined;
  const number = as === 'time' ? timeIn(value) : numberIn(value);
  if (!Number.isFinite(number)) return undefined;
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(Math.abs(number));
  bytes[0] = bytes.readUInt8(0) | 0x80;
  return Buffer.from(number < 0 ? bytes.map((byte) => ~byte) : bytes).toString('hex');
}

function numberIn(value: unknown): number {
  return typeof value === 'number' || (typeof value === 'string' && DECIMAL.test(value))
    ? Number(value)
    : Number.NaN;
}

export const KINDS = {
  number: 'a number',
  text: 'text',
  time: TIME_FORMS,
} as const;

/** Refuses a row that an index would silently leave out. */
export function assertIndexable(indexes: readonly AnyIndex[], value: unknown, path: string): void {
  for (const index of indexes) {
    for (const field of index.by ?? []) {
      const given = (value as Fields)[field];
      if (typeof given !== 'object' || given === null) continue;
      const message = `${path}.${field}: must be text, a number, true or false for its index, or null`;
      throw new PermanentError('invalid-data', message);
    }
    const sorted = index.sort === undefined ? null : ((value as Fields)[index.sort] ?? null);
    if (sorted !== null && rankOf(index, sorted) === undefined) {
      const message = `${path}.${index.sort}: must be ${KINDS[index.as ?? 'number']} for its index, or null`;
      throw new PermanentError('invalid-data', message);
    }
  }
}
