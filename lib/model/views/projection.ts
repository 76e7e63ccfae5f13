import type { Caller } from '../auth.ts';
import { withDefaults } from '../defaults.ts';
import type { AnyEvent, Envelope, Key, Received } from '../messages.ts';
import type { Readable, SubscriberOptions } from '../subscriber.ts';
import type { Scalar, ViewReader } from './reader.ts';

/** The names of the fields of `Value` that hold a `Type`. */
export type FieldOf<Value, Type> = {
  [Field in keyof Value & string]: NonNullable<Value[Field]> extends Type ? Field : never;
}[keyof Value & string];

/**
 * An index that finds the rows whose `by` fields equal given values, in the order of the `sort` field. `as` says how
 * that field is compared. A row with null in any of these fields is left out.
 */
export type ViewIndex<Value> = { readonly by?: readonly FieldOf<Value, Scalar>[] } & (
  | { readonly sort?: undefined; readonly as?: undefined }
  | { readonly sort: FieldOf<Value, number>; readonly as: 'number' }
  | { readonly sort: FieldOf<Value, string>; readonly as: 'text' | 'time' }
);

/** An index of any view. */
export interface AnyIndex {
  readonly by?: readonly string[];
  readonly sort?: string;
  readonly as?: 'number' | 'text' | 'time';
}

/** The keys of the rows that an event changes: one, several or none. */
export type RowKeys = Key | readonly Key[] | undefined;

/** The rows that a caller may see: all, none, or those whose fields equal all of these values. */
export type Visibility<Value = Record<string, Scalar>> =
  boolean | { readonly [Field in FieldOf<Value, Scalar>]?: NonNullable<Value[Field]> };

/** The options of `projection`. */
export interface ProjectionOptions<Value, On extends AnyEvent> extends SubscriberOptions<Received<On>> {
  /** The view's name in the API, as in `GET /views/{name}`. */
  readonly name: string;
  /** The events that the view is built from. */
  readonly on: readonly On[];
  /**
   * Gives the keys of the rows that an event changes, for a view across logs. Events of different logs then arrive in
   * any order. Default: each log has one row, under the log's key.
   */
  key?(event: Received<On>): RowKeys;
  /** The value of a row before its first event. Like every later value, it must be JSON. */
  readonly initial: Value;
  /**
   * Returns a row's value after one event, or null to remove the row. It must be pure, but it may change `value` and
   * return it.
   */
  evolve(value: Value, event: Received<On>, key: string): NoInfer<Value> | null;
  /**
   * Up to five indexes by which rows can be found, such as `{ by: ['status'], sort: 'cents', as: 'number' }`. Default:
   * none.
   */
  readonly indexes?: readonly ViewIndex<NoInfer<Value>>[];
  /**
   * Says which rows a signed-in caller may read through `/me`: true for all, false for none, or the fields that a row
   * must have, such as `{ customerId: caller.id }`. A list needs an index by those fields. Default: none.
   */
  visible?(caller: Caller): Visibility<NoInfer<Value>>;
  /** Tells callers who watch the view when a row that they may see has changed. It needs `visible`. Default: false. */
  readonly live?: boolean;
}

/** A declared projection, as `projection` returns it. */
export interface Projection<Value = unknown, On extends AnyEvent = AnyEvent>
  extends SubscriberOptions,
    Readable<ViewReader<Value>> {
  readonly kind: 'projection';
  readonly name: string;
  readonly on: readonly On[];
  key?(event: Envelope): RowKeys;
  readonly initial: Value;
  evolve(value: Value, event: Envelope, key: string): Value | null;
  readonly indexes: readonly AnyIndex[];
  visible?(caller: Caller): Visibility;
  readonly live?: boolean;
}

/**
 * Declares a projection, which keeps a view: rows that events add up to. It starts from the first event, and can be
 * rebuilt at any time.
 *
 * @example
 * ```ts
 * export default projection({
 *   name: 'orders',
 *   on: [OrderPlaced, OrderPaid],
 *   initial: { cents: 0, paid: false },
 *   evolve: (order, event) =>
 *     event.type === 'OrderPlaced' ? { ...order, cents: event.data.cents } : { ...order, paid: true },
 *   indexes: [{ by: ['paid'], sort: 'cents', as: 'number' }],
 * });
 * ```
 */
export function projection<Value, const On extends AnyEvent>(
  options: ProjectionOptions<Value, On>,
): Projection<Value, On> {
  return withDefaults({ kind: 'projection', indexes: [] }, options) as Projection<Value, On>;
}
