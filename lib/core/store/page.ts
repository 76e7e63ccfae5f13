import { limits } from '../ports/limits.ts';

/** A page of an API response that is being filled. */
export interface OpenPage<T> {
  readonly items: T[];
  /** `bytes` defaults to the item's size as JSON. */
  add(item: T, bytes?: number): void;
  /** The item that takes a page past `limits.pageBytes` stays on it, so a page always has room for one. */
  isFull(): boolean;
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

export function newPage<T>(limit = Infinity): OpenPage<T> {
  const items: T[] = [];
  let total = 0;
  return {
    items,
    add(item, bytes = jsonBytes(item)) {
      items.push(item);
      total += bytes;
    },
    isFull: () => items.length >= limit || total > limits.pageBytes,
  };
}

/** Takes up to `limit` items, or fewer if they are large. `next` is the first item that did not fit, if there is one. */
export async function fillPage<T>(
  source: AsyncIterable<T>,
  limit: number,
  bytesOf: (item: T) => number,
): Promise<{ items: T[]; next?: T }> {
  const page = newPage<T>(limit);
  for await (const item of source) {
    if (page.isFull()) return { items: page.items, next: item };
    page.add(item, bytesOf(item));
  }
  return { items: page.items };
}
