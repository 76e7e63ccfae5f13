import type { AggregateReader } from '../../model/aggregate.ts';
import type { Caller } from '../../model/auth.ts';
import type { Key } from '../../model/messages.ts';
import type { Reads } from '../../model/subscriber.ts';
import type { Runtime } from './runtime.ts';

/** What a handler is given for each thing that it declares in `reads`. `caller` is who will get the answer. */
export function readersOf(runtime: Runtime, reads: Reads, caller?: Caller): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(reads).map(([name, read]) => [
      name,
      runtime.readers[read.kind]?.(runtime, read as never, caller),
    ]),
  );
}

/**
 * Wraps readers so that each key is read only once. Use it only for messages that were all waiting before the first
 * read, so that none of them sees data older than itself.
 */
export function readingOnce(readers: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(readers).map(([name, reader]) => [
      name,
      typeof reader === 'function' ? reader : gettingOnce(reader as AggregateReader<unknown>),
    ]),
  );
}

function gettingOnce(reader: AggregateReader<unknown>): AggregateReader<unknown> {
  const values = new Map<Key, unknown>();
  return {
    ...reader,
    async get(key) {
      if (!values.has(key)) values.set(key, await reader.get(key));
      return structuredClone(values.get(key));
    },
  };
}
