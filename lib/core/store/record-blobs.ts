import type { Item, ItemKey, Ports, Store, Wakeup, Write } from '../ports/ports.ts';
import { FORMAT, newToken } from './items.ts';
import { blobPrefix, digest, JOBS_FUNCTION, partitions } from './keys.ts';

// Each write of a large record gets a blob of its own, so a blob that its item no longer names will never be used
// again. The write that replaces or deletes the item also carries the message that removes the old blob. A crash
// therefore cannot leave the blob behind, and a write that fails removes nothing.

/**
 * The last segment of a record blob's name starts with this. Other blobs are named after their content, may be
 * shared, and are removed only when their commits expire.
 */
export const RECORD_BLOB = 'record-';

/** Asks for a blob to be removed, unless its item names it. */
export interface UnusedBlob {
  readonly kind: 'unused-blob';
  /** Left out if an erasure may change it. `blob` is then the name `withoutKey`. */
  readonly key?: ItemKey;
  readonly blob: string;
  /** How often the removal has been postponed. */
  readonly waits?: number;
}

export function isRecordBlob(blob: string | undefined): blob is `${string}/${typeof RECORD_BLOB}${string}` {
  return blob?.includes(`/${RECORD_BLOB}`, blob.lastIndexOf('/')) ?? false;
}

/** S3 limits a name to 1,024 bytes. */
const NAME_BYTES = 1024;

/** A key that is too long for its blob's name is in a second blob, whose name has this at its end. */
const KEY_SUFFIX = '.key';

const RECORD_BLOB_NAME = new RegExp(`/${RECORD_BLOB}(\\d+)-[0-9a-f]{32}(?:-([\\w-]+)|\\${KEY_SUFFIX})?$`);

/** When a record's blob was written, and for which record. An erasure needs both to find those that are unused. */
export function parseRecordBlob(blob: string): { time: number; key?: ItemKey } | undefined {
  const [, time, key] = RECORD_BLOB_NAME.exec(blob) ?? [];
  if (time === undefined) return undefined;
  return { time: Number(time), key: key && JSON.parse(Buffer.from(key, 'base64url').toString()) };
}

/** Undefined if the blob has been deleted. */
export function textInBlob({ blobs }: Ports, blob: string): Promise<string | undefined> {
  return blobs.get(blob).catch(async (error) => {
    if ((await blobs.list(blob)).items.includes(blob)) throw error;
    return undefined;
  });
}

/** The record's blob that a listed name stands for, with the record's key. Undefined for any other name. */
export async function recordBlobOf(
  ports: Ports,
  name: string,
): Promise<{ blob: string; key: ItemKey } | undefined> {
  const parsed = parseRecordBlob(name);
  if (parsed?.key) return { blob: name, key: parsed.key };
  const text = parsed && name.endsWith(KEY_SUFFIX) && (await textInBlob(ports, name));
  return text ? { blob: name.slice(0, -KEY_SUFFIX.length), key: JSON.parse(text) } : undefined;
}

/** The start of a record blob's name, which is unique and does not have the record's key. */
export function withoutKey(blob: string): string {
  return blob.replace(/(\/record-\d+-[0-9a-f]{32})-[\w-]+$/, '$1');
}

export async function deleteBlob({ blobs }: Ports, blob: string): Promise<void> {
  await blobs.delete(blob);
  const parsed = parseRecordBlob(blob);
  if (parsed && !parsed.key) await blobs.delete(blob + KEY_SUFFIX);
}

export async function putRecordBlob(ports: Ports, { pk, sk }: ItemKey, text: string): Promise<string> {
  const key = JSON.stringify({ pk, sk });
  const time = Math.floor(ports.clock.now());
  const short = `${blobPrefix(pk)}/${RECORD_BLOB}${time}-${digest(pk, sk, newToken(ports))}`;
  const long = `${short}-${Buffer.from(key).toString('base64url')}`;
  const blob = Buffer.byteLength(long) <= NAME_BYTES ? long : short;
  if (blob === short) await ports.blobs.put(blob + KEY_SUFFIX, key);
  await ports.blobs.put(blob, text);
  noteBlob(ports, { pk, sk, blob });
  return blob;
}

export function removalOf({ pk, sk }: ItemKey, blob: string, at?: number): Wakeup<UnusedBlob> {
  return {
    queue: JOBS_FUNCTION,
    group: digest(pk, sk),
    message: { kind: 'unused-blob', key: { pk, sk }, blob },
    at,
  };
}

/** The records that this process has recently seen with a blob. Only replacing one of these costs an extra read. */
const withBlobs = new WeakMap<Store, Set<string>>();
const REMEMBERED = 10_000;

const nameOf = ({ pk, sk }: ItemKey): string => JSON.stringify([pk, sk]);

export function noteBlob({ store }: Ports, item: ItemKey & Pick<Item, 'blob'>): void {
  if (!isRecordBlob(item.blob)) return;
  // This is a plain LRU set. A library for it would be in every function, and lengthen each cold start.
  const keys = withBlobs.get(store) ?? new Set<string>();
  keys.delete(nameOf(item));
  withBlobs.set(store, keys.add(nameOf(item)));
  const [oldest = ''] = keys;
  if (keys.size > REMEMBERED) keys.delete(oldest);
}

/**
 * The message that removes the record's present blob, if it has one. Every writer has read or written the record
 * before, so `withBlobs` knows whether to look.
 */
export async function removalsOnReplacing({ store }: Ports, key: ItemKey): Promise<Wakeup[]> {
  if (!withBlobs.get(store)?.has(nameOf(key))) return [];
  const { blob } = (await store.get({ pk: key.pk, sk: key.sk })) ?? {};
  if (isRecordBlob(blob)) return [removalOf(key, blob)];
  withBlobs.get(store)?.delete(nameOf(key));
  return [];
}

/** The writes that delete a record and later its blob. */
export function deletionOf(ports: Ports, { pk, sk, blob }: ItemKey & Pick<Item, 'blob'>): Write[] {
  return [{ delete: { pk, sk } }, ...(isRecordBlob(blob) ? blobRemoval(ports, { pk, sk, blob }) : [])];
}

/**
 * The write, if any, that has an item's blob removed once the item no longer names it. A deleted item cannot carry the
 * removal message, so an item that expires at once carries it.
 */
export function blobRemoval(ports: Ports, { pk, sk, blob }: ItemKey & Pick<Item, 'blob'>): Write[] {
  if (blob === undefined) return [];
  const carrier: Item = {
    pk: partitions.unusedBlob(blob),
    sk: '-',
    format: FORMAT,
    token: newToken(ports),
    wakeups: JSON.stringify([removalOf({ pk, sk }, blob)]),
    expires: Math.floor(ports.clock.now() / 1000),
  };
  return [{ put: carrier }];
}

/** Removes the blobs of a transaction that met a conflict. The caller must never send these writes again. */
export async function discardBlobs(ports: Ports, writes: readonly Write[]): Promise<void> {
  for (const write of writes) {
    if (!('put' in write) || !isRecordBlob(write.put.blob)) continue;
    const { pk, sk, blob } = write.put;
    // An earlier try of an unconditional put may have been stored although its response was lost.
    if (write.expect === undefined && (await ports.store.get({ pk, sk }))?.blob === blob) continue;
    await deleteBlob(ports, blob);
  }
}
