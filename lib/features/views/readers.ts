import type { Runtime } from '../../core/runtime/index.ts';
import type { Projection, Query } from '../../model/views/index.ts';
import { currentRow } from './current.ts';
import { ask } from './queries.ts';
import { viewReader } from './read.ts';

/** A handler's `get` on a view with a row for each log also folds in the events that the view has yet to get. */
export function projectionReader(runtime: Runtime, projection: Projection): object {
  const stored = viewReader(runtime, projection);
  return projection.key ? stored : { ...stored, get: (key: string) => currentRow(runtime, projection, key) };
}

export function queryReader(runtime: Runtime, query: Query): (data: unknown) => unknown {
  return (data) => ask(runtime, query, data);
}
