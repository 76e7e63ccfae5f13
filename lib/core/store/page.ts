import { limits } from '../ports/limits.ts';

/** A page of an API response that is being filled. */
export interface OpenPage<T> {
  readonly items: T[];
  readonly limit: number;
  /** `bytes` defaults to the item's size as JSON. */
  add(item: T, bytes?: number): void;
  /** The item that takes a page past `limits.pageBytes` stays on it, so a page always has room for one. */
  isFull(): boolean;
  /** A copy to add to, for work that may have to start again. */
  copy(): OpenPage<T>;
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

export function newPage<T>(limit = Infinity): OpenPage<T> {
  return pageWith(limit, [], 0);
}

function pageWith<T>(limit: number, items: T[], initialBytes: number): OpenPage<T> {
  let total = initialBytes;
  return {
    items,
    limit,
    add(item, bytes = jsonBytes(item)) {
      items.push(item);
      total += bytes;
    },
    isFull: () => items.length >= limit || total > limits.pageBytes,
    copy: () => pageWith(limit, [...items], total),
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
