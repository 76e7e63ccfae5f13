import { assertJson, parse } from '../../../core/contracts/index.ts';
import { messageOf } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import type { Caller } from '../../../model/auth.ts';
import { BatonError } from '../../../model/errors.ts';
import type { Query } from '../../../model/views/index.ts';
import { type Freshness, readerFor, viewReader } from './read.ts';

/** Answers a query from what its views have stored. */
export async function ask(
  runtime: Runtime,
  query: Query,
  data: unknown,
  fresh?: Freshness,
  caller?: Caller,
): Promise<unknown> {
  const views = Object.entries(query.reads).map(([name, view]) => [
    name,
    readerFor(caller, viewReader(runtime, view, fresh)),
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

export function queryReader(runtime: Runtime, query: Query, caller?: Caller): (data: unknown) => unknown {
  return (data) => ask(runtime, query, data, undefined, caller);
}
