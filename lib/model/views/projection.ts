import type { AnyEvent, Envelope, Key, Received } from '../messages.ts';
import type { Readable, SubscriberOptions } from '../subscriber.ts';
import type { Scalar, ViewReader } from './reader.ts';

type FieldOf<Value, Type> = {
  [Field in keyof Value & string]: NonNullable<Value[Field]> extends Type ? Field : never;
}[keyof Value & string];

/** Finds rows whose `by` fields equal given values, in the order of `sort`. A row with null in one of them is left out. */
export type ViewIndex<Value> = { readonly by?: readonly FieldOf<Value, Scalar>[] } & (
  | { readonly sort?: undefined; readonly as?: undefined }
  | { readonly sort: FieldOf<Value, number>; readonly as: 'number' }
  | { readonly sort: FieldOf<Value, string>; readonly as: 'text' | 'time' }
);

export interface AnyIndex {
  readonly by?: readonly string[];
  readonly sort?: string;
  readonly as?: 'number' | 'text' | 'time';
}

type RowKeys = Key | readonly Key[] | undefined;

export interface ProjectionOptions<Value, On extends AnyEvent> extends SubscriberOptions<Received<On>> {
  /** What the API calls the view: `GET /views/{name}`. */
  readonly name: string;
  readonly on: readonly On[];
  /**
   * The rows that an event changes, for a view across logs. Logs reach it in any order.
   * Left out, each log has one row, under its own key.
   */
  key?(event: Received<On>): RowKeys;
  /** What a row starts from. Like every later value, it is JSON. */
  readonly initial: Value;
  /** Pure. It may change `value` and return it. Null removes the row. */
  evolve(value: Value, event: Received<On>, key: string): NoInfer<Value> | null;
  /** Up to five. */
  readonly indexes?: readonly ViewIndex<NoInfer<Value>>[];
}

export interface Projection<Value = unknown> extends SubscriberOptions, Readable<ViewReader<Value>> {
  readonly kind: 'projection';
  readonly name: string;
  readonly on: readonly AnyEvent[];
  key?(event: Envelope): RowKeys;
  readonly initial: Value;
  evolve(value: Value, event: Envelope, key: string): Value | null;
  readonly indexes: readonly AnyIndex[];
}

/** Keeps a view: rows that events add up to. It starts from the first event, and can be rebuilt at any time. */
export function projection<Value, const On extends AnyEvent>(
  options: ProjectionOptions<Value, On>,
): Projection<Value> {
  return { kind: 'projection', indexes: [], ...options } as Projection<Value>;
}
