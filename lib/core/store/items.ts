import { BatonError } from '../../model/errors.ts';
import { chunks } from '../ports/chunks.ts';
import type { Conflict, Item, Ports, Write } from '../ports/ports.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { blobPrefix, digest } from './keys.ts';

/** The version of everything that this release stores. */
export const FORMAT = 1;

const WRITE_TRIES = 8;
const PUTS_AT_ONCE = 25;

export type Payload = Pick<Item, 'payload' | 'blob'>;

export function newToken({ random }: Pick<Ports, 'random'>): string {
  return sixDigits(random()) + sixDigits(random());
}

function sixDigits(fraction: number): string {
  return Math.floor(fraction * 36 ** 6)
    .toString(36)
    .padStart(6, '0');
}

/** A random name that is long enough to be unique in the whole store, and not only among the writes of one item. */
export function newLongToken(ports: Pick<Ports, 'random'>): string {
  return newToken(ports) + newToken(ports);
}

/** Returns the text as an item's payload if it is small. Otherwise it writes a blob and returns the blob's name. */
export async function offload(
  ports: Ports,
  pk: string,
  text: string,
  inlineBytes: number,
  nameOf: (text: string) => string = digest,
): Promise<Payload> {
  if (Buffer.byteLength(text) <= inlineBytes) return { payload: text };
  const blob = `${blobPrefix(pk)}/${nameOf(text)}`;
  await ports.blobs.put(blob, text);
  return { blob };
}

export async function payloadOf(ports: Ports, item: Payload): Promise<string | undefined> {
  return item.blob === undefined ? item.payload : ports.blobs.get(item.blob);
}

export function assertReadable(item: Item): void {
  if (item.format <= FORMAT) return;
  const message = `The store holds format ${item.format}, and this release reads up to ${FORMAT}. Upgrade baton-events.`;
  throw new BatonError('newer-format', message, { status: 500 });
}

/**
 * Writes atomically and returns the conflicts. If the outcome is unknown, it sends the same write again. A conflict
 * with an item that has the write's own token then shows that the first try was stored.
 */
export async function write(ports: Ports, writes: readonly Write[]): Promise<readonly Conflict[]> {
  if (writes.some(({ ahead }) => ahead))
    await putEach(
      ports,
      writes.flatMap(({ ahead = [] }) => ahead),
    );
  for (let tries = 1; ; tries++) {
    try {
      const conflicts = await ports.store.write(writes);
      return conflicts.some((conflict) => isOwn(conflict, writes)) ? [] : conflicts;
    } catch (error) {
      if (!isUnavailable(error) || tries === WRITE_TRIES) throw error;
      await backOff(ports, tries);
    }
  }
}

/** Stores each item by a write of its own, which costs half as much as a transaction. */
export async function putEach(ports: Ports, items: readonly Item[]): Promise<void> {
  for (const some of chunks(items, PUTS_AT_ONCE))
    await Promise.all(some.map((put) => write(ports, [{ put }])));
}

function isOwn({ index, existing }: Conflict, writes: readonly Write[]): boolean {
  const mine = writes[index];
  return mine !== undefined && 'put' in mine && mine.put.token === existing?.token;
}

/** A random pause that grows with the tries, up to a second. */
export function backOff({ clock, random }: Pick<Ports, 'clock' | 'random'>, tries: number): Promise<void> {
  return clock.sleep(random() * Math.min(10 * 2 ** tries, 1000));
}
