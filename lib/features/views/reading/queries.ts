import { assertJson, parse } from '../../../core/contracts/index.ts';
import { messageOf } from '../../../core/ports/index.ts';
import type { OnRead, ReaderOptions, Runtime } from '../../../core/runtime/index.ts';
import type { Caller } from '../../../model/auth.ts';
import { BatonError } from '../../../model/errors.ts';
import type { Query } from '../../../model/views/index.ts';
import { type Freshness, readerFor, reporting, viewReader } from './read.ts';

/** Answers a query from what its views have stored. */
export async function ask(
  runtime: Runtime,
  query: Query,
  data: unknown,
  fresh?: Freshness,
  caller?: Caller,
  onRead?: OnRead,
): Promise<unknown> {
  const views = Object.entries(query.reads).map(([name, view]) => [
    name,
    reporting(view, readerFor(caller, viewReader(runtime, view, fresh)), onRead),
  ]);
  // The query gets a copy, so that it cannot change who is stored with a command.
  const context = { caller: caller && structuredClone(caller) };
  const result = await query.handle(parse(query.data, data, 'data'), Object.fromEntries(views), context);
  try {
    const checked = parse(query.result, result, `${query.name}.result`);
    assertJson(checked, `${query.name}.result`);
    return checked;
  } catch (cause) {
    throw new BatonError('invalid-result', messageOf(cause), { cause, status: 500 });
  }
}

export function queryReader(
  runtime: Runtime,
  query: Query,
  { caller, onRead }: ReaderOptions,
): (data: unknown) => unknown {
  return (data) => ask(runtime, query, data, undefined, caller, onRead);
}
