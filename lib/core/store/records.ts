import type { Item, ItemKey, Ports, Range, Wakeup, Write } from '../ports/ports.ts';
import { Unavailable } from '../ports/unavailable.ts';
import { CONFLICT, retryOnConflict, tryWrite } from './conflicts.ts';
import { assertReadable, FORMAT, newToken, payloadOf } from './items.ts';
import { itemsIn } from './ranges.ts';
import { noteBlob, putRecordBlob, removalOf, removalsOnReplacing } from './record-blobs.ts';

/** DynamoDB limits an item to 400 KB, so a larger record goes to a blob. */
export const INLINE_BYTES = 350_000;

const READ_TRIES = 5;

/** A JSON value that is kept under a key and changes by compare-and-set. */
export interface Stored<T> {
  readonly key: ItemKey;
  readonly value: T;
  readonly revision: number;
}

export interface RecordOptions extends Pick<Item, 'indexes' | 'expires' | 'body'> {
  /** The revision to replace, or 0 if there must be no record. Without it, the write has no condition. */
  readonly expect?: number;
  /** Sent by the relay once the record is stored, so that no caller both writes and sends. */
  readonly wakeups?: readonly Wakeup[];
  /** A lower size above which the value goes to a blob, for transactions with many records. */
  readonly inlineBytes?: number;
}

export async function putRecord(
  ports: Ports,
  key: ItemKey,
  value: unknown,
  { expect, wakeups = [], inlineBytes = INLINE_BYTES, ...rest }: RecordOptions = {},
): Promise<Write> {
  const removals = expect === 0 ? [] : await removalsOnReplacing(ports, key);
  const text = value === undefined ? undefined : JSON.stringify(value);
  const isLarge = text !== undefined && Buffer.byteLength(text) > inlineBytes;
  const blob = isLarge ? await putRecordBlob(ports, key, text) : undefined;
  if (blob && rest.expires !== undefined) removals.push(removalOf(key, blob, Math.ceil(rest.expires * 1000)));
  const put: Item = {
    pk: key.pk,
    sk: key.sk,
    format: FORMAT,
    token: newToken(ports),
    revision: (expect ?? 0) + 1,
    wakeups: encodeWakeups([...wakeups, ...removals]),
    ...(blob ? { blob } : text !== undefined && { payload: text }),
    ...rest,
  };
  return { put, expect };
}

export function encodeWakeups(wakeups: readonly Wakeup[] | undefined): string | undefined {
  return wakeups?.length ? JSON.stringify(wakeups) : undefined;
}

/** The record was replaced, and its blob removed, between the read of its item and that of the blob. */
class Replaced extends Unavailable {}

/** Repeats a read if a record's blob was replaced while it ran. */
export async function rereading<T>(read: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof Replaced) || tries === READ_TRIES) throw error;
    }
  }
}

/**
 * Decodes an item. It throws `Unavailable` if the record changes meanwhile, so call it within `rereading` or where
 * that error leads to a retry.
 */
export async function recordOf<T>(ports: Ports, item: Item): Promise<Stored<T>> {
  assertReadable(item);
  noteBlob(ports, item);
  const text = await payloadOf(ports, item).catch(async (cause) => {
    const current = await ports.store.get({ pk: item.pk, sk: item.sk });
    throw current?.blob === item.blob ? cause : new Replaced('A record changed while it was read', { cause });
  });
  const value = text === undefined ? undefined : JSON.parse(text);
  return { key: { pk: item.pk, sk: item.sk }, value, revision: item.revision ?? 0 };
}

export function readRecord<T>(ports: Ports, key: ItemKey): Promise<Stored<T> | undefined> {
  return rereading(async () => {
    const item = await ports.store.get(key);
    return item && recordOf<T>(ports, item);
  });
}

/** A record's value, for a caller that will not write it back and so needs no revision. */
export async function readValue<T>(ports: Ports, key: ItemKey): Promise<T | undefined> {
  return (await readRecord<T>(ports, key))?.value;
}

/** The records that exist, in the order of their keys. */
export function readRecords<T>(ports: Ports, keys: readonly ItemKey[]): Promise<Stored<T>[]> {
  return rereading(async () => {
    const items = await ports.store.getMany(keys.map(({ pk, sk }) => ({ pk, sk })));
    return Promise.all(items.flatMap((item) => (item ? [recordOf<T>(ports, item)] : [])));
  });
}

export async function recordsIn<T>(ports: Ports, pk: string, range?: Range): Promise<Stored<T>[]> {
  const records: Stored<T>[] = [];
  for await (const item of itemsIn(ports, pk, range)) records.push(await recordOf<T>(ports, item));
  return records;
}

export async function valuesIn<T>(ports: Ports, pk: string, range?: Range): Promise<T[]> {
  return (await recordsIn<T>(ports, pk, range)).map(({ value }) => value);
}

/** Changes a record by compare-and-set. If `change` returns `undefined`, nothing is written. */
export function updateRecord<T>(
  ports: Ports,
  key: ItemKey,
  change: (current: T | undefined) => T | undefined | Promise<T | undefined>,
  options: (next: T) => Omit<RecordOptions, 'expect'> = () => ({}),
): Promise<T | undefined> {
  return retryOnConflict(async () => {
    const stored = await readRecord<T>(ports, key);
    const next = await change(stored?.value);
    if (next === undefined) return stored?.value;
    const put = await putRecord(ports, key, next, { ...options(next), expect: stored?.revision ?? 0 });
    return (await tryWrite(ports, [put])) ? next : CONFLICT;
  });
}
