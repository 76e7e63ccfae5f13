// Tells which values a handler has looked at. A value that it has not looked at cannot be quoted in its reply.

import { isPlain } from '../../../model/copy-of-plain.ts';

/** Is given each text, number and key that the handler may have seen. */
export type OnSeen = (value: unknown) => void;

/** Without this, `console.log` would print "[Getter/Setter]" for each field. */
const INSPECT = Symbol.for('nodejs.util.inspect.custom');

/** A copy of the data whose fields report being read. It has getters, because `structuredClone` refuses a proxy. */
export function watched<T>(data: T, onSeen: OnSeen): T {
  if (Array.isArray(data)) return data.map((item) => watched(item, onSeen)) as T;
  if (typeof data !== 'object' || data === null || !isPlain(data)) {
    onSeen(data);
    return data;
  }
  const copy = Object.defineProperty({}, INSPECT, { value: () => ({ ...copy }) });
  for (const [name, original] of Object.entries(data)) {
    let field: { value: unknown } | undefined;
    function get(): unknown {
      field ??= { value: watched(original, onSeen) };
      return field.value;
    }
    function set(value: unknown): void {
      field = { value };
    }
    onSeen(name);
    Object.defineProperty(copy, name, { get, set, enumerable: true, configurable: true });
  }
  return copy as T;
}

/** The same readers, whose results are watched. What the handler asks for counts as seen, since a match gives it away. */
export function watchedReaders(readers: object, onSeen: OnSeen): Record<string, unknown> {
  function watching(read: unknown): unknown {
    if (typeof read === 'object' && read !== null) return watchedReaders(read, onSeen);
    if (typeof read !== 'function') return read;
    return async (...given: unknown[]) => {
      onSeen(given);
      return watched(await read(...given), onSeen);
    };
  }

  return Object.fromEntries(Object.entries(readers).map(([name, read]) => [name, watching(read)]));
}
