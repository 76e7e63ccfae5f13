import type { Key } from '../messages.ts';
export type Scalar = string | number | boolean;

export type Bounds<T = Scalar> = { readonly [Operator in 'gt' | 'gte' | 'lt' | 'lte']?: T };

export interface ViewSearch<Value = Record<string, Scalar>> {
  /** A value for each `by` field of one index, and a value or bounds for its `sort` field. */
  readonly where?: { readonly [Field in keyof Value]?: Value[Field] | Bounds<NonNullable<Value[Field]>> };
  /** An index's `sort` field. Default: that of the index which `where` selects, or else the key. */
  readonly sort?: keyof Value & string;
  readonly descending?: boolean;
  /** Up to 1,000. Default: 100. */
  readonly limit?: number;
  readonly cursor?: string | null;
}

export interface ViewRow<Value = unknown> {
  readonly key: string;
  readonly value: Value;
}

export interface ViewPage<Value = unknown> {
  readonly items: readonly ViewRow<Value>[];
  /** Null on the last page. */
  readonly cursor: string | null;
}

export interface ViewReader<Value> {
  get(key: Key): Promise<Value | undefined>;
  find(search?: ViewSearch<Value>): Promise<ViewPage<Value>>;
}
