import type { AggregateReader } from '../../model/aggregate.ts';
import type { Caller } from '../../model/auth.ts';
import type { Key } from '../../model/messages.ts';
import type { Reads } from '../../model/subscriber.ts';
import type { OnRead, ReaderOptions, Runtime } from './runtime.ts';

/** What a handler is given for each thing that it declares in `reads`. */
export function readersOf(
  runtime: Runtime,
  reads: Reads,
  options: ReaderOptions = {},
): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(reads).map(([name, read]) => [
      name,
      runtime.readers[read.kind]?.(runtime, read as never, options),
    ]),
  );
}

/**
 * Gives readers that read each key only once, whichever caller they are for. Use it only for messages that were all
 * waiting before the first read, so that none of them sees data older than itself.
 */
export function readingOnce(
  runtime: Runtime,
  reads: Reads,
  onRead?: OnRead,
): (caller?: Caller) => Record<string, unknown> {
  const values = Object.fromEntries(Object.keys(reads).map((name) => [name, new Map<Key, unknown>()]));
  const readersFor = (caller?: Caller): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(readersOf(runtime, reads, { caller, onRead })).map(([name, reader]) => [
        name,
        typeof reader === 'function' ? reader : gettingOnce(reader as AggregateReader<unknown>, values[name]),
      ]),
    );
  const withoutCaller = readersFor();
  return (caller) => (caller ? readersFor(caller) : withoutCaller);
}

function gettingOnce(
  reader: AggregateReader<unknown>,
  values = new Map<Key, unknown>(),
): AggregateReader<unknown> {
  return {
    ...reader,
    async get(key) {
      if (!values.has(key)) values.set(key, await reader.get(key));
      return structuredClone(values.get(key));
    },
  };
}
