import type { Aggregate, AggregateReader } from '../model/aggregate.ts';
import type { Key } from '../model/messages.ts';
import type { Readable, Reads } from '../model/subscriber.ts';
import type { Projection, Query } from '../model/views/index.ts';
import { aggregateReader } from './aggregates/state.ts';
import type { Runtime } from './runtime.ts';
import { currentRow } from './views/current.ts';
import { ask } from './views/queries.ts';
import { viewReader } from './views/read.ts';

/** What a handler is given for each thing that it declares in `reads`. */
export function readersOf(runtime: Runtime, reads: Reads): Record<string, unknown> {
  return Object.fromEntries(Object.entries(reads).map(([name, read]) => [name, readerOf(runtime, read)]));
}

function readerOf(runtime: Runtime, readable: Readable): unknown {
  if (readable.kind === 'aggregate') return aggregateReader(runtime, readable as Aggregate);
  if (readable.kind === 'query') return (data: unknown) => ask(runtime, readable as Query, data);
  const projection = readable as Projection;
  const stored = viewReader(runtime, projection);
  return projection.key ? stored : { ...stored, get: (key: string) => currentRow(runtime, projection, key) };
}

/** Readers that `get` each key once. For work that was all waiting before the first read, so that none is told less. */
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
