import type { Caller } from '../auth.ts';
import { withDefaults } from '../defaults.ts';
import type { InputOf, OutputOf, Schema } from '../schema.ts';
import type { Readable, Readers } from '../subscriber.ts';
import type { Projection } from './projection.ts';

/** Projections, under the names by which a query gets their readers. */
export type Views = Readonly<Record<string, Readable & { readonly kind: 'projection' }>>;

/** What a query's handler is given beside the question and its views. */
export interface QueryContext {
  /**
   * The signed-in caller who asked the query through `/me`, or whose request to a route or command led to it. It is
   * absent for anyone else.
   */
  readonly caller?: Caller;
}

/** The options of `query`. */
export interface QueryOptions<Name extends string, S extends Schema, R extends Schema, V extends Views> {
  /** The query's name in the API, as in `POST /queries/{name}`. */
  readonly name: Name;
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
  /** The schema of the question. */
  readonly data: S;
  /** The schema of the answer. */
  readonly result: R;
  /** The views that it reads, which must be of its own domain. Each is passed in under the name that it has here. */
  readonly reads: V;
  /** Lets handlers of other domains list the query in their `reads`. Default: false. */
  readonly shared?: boolean;
  /** Lets callers of the HTTP API ask the query. Default: false. */
  readonly open?: boolean;
  /**
   * Says whether a signed-in caller may ask this question through `/me`. `handle` reads every row, whatever `visible`
   * says, so it must return only what that caller may know. Default: no caller may.
   */
  allow?(caller: Caller, data: OutputOf<S>): boolean;
  /** Answers one question from the views. */
  handle(data: OutputOf<S>, views: Readers<V>, context: QueryContext): InputOf<R> | Promise<InputOf<R>>;
}

/** A declared query, as `query` returns it. */
export interface Query<Name extends string = string, S extends Schema = Schema, R extends Schema = Schema>
  extends Readable<(data: InputOf<S>) => Promise<OutputOf<R>>> {
  readonly kind: 'query';
  readonly name: Name;
  readonly description?: string;
  readonly data: S;
  readonly result: R;
  readonly reads: Readonly<Record<string, Projection>>;
  readonly shared: boolean;
  readonly open: boolean;
  allow?(caller: Caller, data: unknown): boolean;
  handle(data: unknown, views: object, context: QueryContext): unknown;
}

/**
 * Declares a query, which is a typed question that is answered from views and changes nothing.
 *
 * @example
 * ```ts
 * export default query({
 *   name: 'OrderTotal',
 *   data: z.object({ orderId: z.string() }),
 *   result: z.int(),
 *   reads: { totals },
 *   handle: async ({ orderId }, { totals }) => (await totals.get(orderId))?.cents ?? 0,
 * });
 * ```
 */
export function query<const Name extends string, S extends Schema, R extends Schema, const V extends Views>(
  options: QueryOptions<Name, S, R, V>,
): Query<Name, S, R> {
  // `Views` names only the part of a projection that types its reader.
  return withDefaults({ kind: 'query', shared: false, open: false }, options) as unknown as Query<Name, S, R>;
}
