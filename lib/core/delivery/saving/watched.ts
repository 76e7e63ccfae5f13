// Tells which values a handler has looked at. A value that it has not looked at cannot be quoted in its reply.

import { isPlain } from '../../../model/copy-of-plain.ts';
import { leavesOf } from '../../erasure/quoted-text.ts';

export interface Watch {
  /** The texts, numbers and keys that the handler may have seen in this call. */
  readonly seen: Set<unknown>;
  /** The fields that it could read in this call, with their values. */
  readonly given: (readonly [name: string, value: unknown])[];
  /** The names of the fields that it has read in any call of this process. */
  readonly fieldsRead: Set<string>;
}

/** Getters would slow a handler down on data whose JSON is longer, so that counts as seen. */
const LONGEST_WATCHED = 20_000;

/** Keys may be data, of which there is no end. Past this many, every field counts as read. */
const MOST_FIELDS = 1000;

/** Without this, `console.log` would print "[Getter/Setter]" for each field. */
const INSPECT = Symbol.for('nodejs.util.inspect.custom');

/** A copy of the data whose fields report being read. It has getters, because `structuredClone` refuses a proxy. */
export function watched(data: unknown, watch: Watch, json: string = JSON.stringify(data) ?? ''): unknown {
  if (json.length <= LONGEST_WATCHED && watch.fieldsRead.size < MOST_FIELDS) return withGetters(data, watch);
  watch.seen.add(json);
  return data;
}

function withGetters(data: unknown, watch: Watch): unknown {
  const { seen, fieldsRead } = watch;
  if (Array.isArray(data)) return data.map((item) => withGetters(item, watch));
  if (typeof data !== 'object' || data === null || !isPlain(data)) {
    seen.add(typeof data === 'object' ? JSON.stringify(data) : data);
    return data;
  }
  const copy = Object.defineProperty({}, INSPECT, { value: () => ({ ...copy }) });
  for (const [name, original] of Object.entries(data)) {
    let field: { value: unknown } | undefined;
    function get(): unknown {
      fieldsRead.add(name);
      field ??= { value: withGetters(original, watch) };
      return field.value;
    }
    function set(value: unknown): void {
      field = { value };
    }
    seen.add(name);
    watch.given.push([name, original]);
    Object.defineProperty(copy, name, { get, set, enumerable: true, configurable: true });
  }
  return copy;
}

/** A field that the handler has read in another call counts too, because it may have kept the value. */
export function seenIn({ seen, given, fieldsRead }: Watch): string {
  function readIn([name, value]: readonly [string, unknown]): unknown[] {
    if (!fieldsRead.has(name)) return [];
    const items = [value].flat(Infinity);
    return items.flatMap((item) =>
      typeof item === 'object' && item ? Object.entries(item).flatMap(readIn) : [item],
    );
  }

  return [...seen, ...given.flatMap(readIn)].join(' ');
}

/** The same readers, whose results are watched. What the handler asks for counts as seen, since a match gives it away. */
export function watchedReaders(readers: object, watch: Watch): Record<string, unknown> {
  function watching(read: unknown): unknown {
    if (typeof read === 'object' && read !== null) return watchedReaders(read, watch);
    if (typeof read !== 'function') return read;
    return async (...given: unknown[]) => {
      watch.seen.add(leavesOf(given).join(' '));
      return watched(await read(...given), watch);
    };
  }

  return Object.fromEntries(Object.entries(readers).map(([name, read]) => [name, watching(read)]));
}
