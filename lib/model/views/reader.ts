import type { Key } from '../messages.ts';
/** A value that an index can hold. */
export type Scalar = string | number | boolean;

/** The limits of a range: greater than (`gt`), at least (`gte`), less than (`lt`) and at most (`lte`). */
export type Bounds<T = Scalar> = { readonly [Operator in 'gt' | 'gte' | 'lt' | 'lte']?: T };

/** The options of a view's `find`. */
export interface ViewSearch<Value = Record<string, Scalar>> {
  /** A value for each `by` field of one index, and a value or bounds for its `sort` field. Default: all rows. */
  readonly where?: { readonly [Field in keyof Value]?: Value[Field] | Bounds<NonNullable<Value[Field]>> };
  /** The `sort` field of an index. Default: that of the index which `where` selects, or else the rows' keys. */
  readonly sort?: keyof Value & string;
  /** Reverses the order. Default: false. */
  readonly descending?: boolean;
  /** The most rows on one page, up to 1,000. Default: 100. */
  readonly limit?: number;
  /** The `cursor` of the previous page. Default: the first page. */
  readonly cursor?: string | null;
}

/** One row of a view. */
export interface ViewRow<Value = unknown> {
  readonly key: string;
  readonly value: Value;
}

/** One page of the rows that a search found. */
export interface ViewPage<Value = unknown> {
  /** The rows on this page. */
  readonly items: readonly ViewRow<Value>[];
  /** Pass this to `find` to get the next page. It is null on the last page. */
  readonly cursor: string | null;
}

/** What a handler or a query is given for a view in its `reads`. */
export interface ViewReader<Value> {
  /** Reads the value of one row, or `undefined` if there is no such row. */
  get(key: Key): Promise<Value | undefined>;
  /** Reads one page of the rows that match a search. */
  find(search?: ViewSearch<Value>): Promise<ViewPage<Value>>;
}
