// A function that throws on an erasure's null can still show which parts of its value depend on the erased data, if it is
// given other data of the same shape.

import { ERASED_TEXT } from '../../../core/erasure/index.ts';
import type { ResultPage } from '../runs/stored-steps.ts';

type IsField = (key: string) => boolean;

/** An erased item of a run, with a mask of the old value wherever that has become null. */
export function withNullsMasked(before: unknown, after: unknown, isField: IsField): unknown {
  return withMasks(withEarlierNullsFilled(before), after, isField);
}

/** A reply of an `each` that an earlier erasure has made null takes the shape of another reply. */
function withEarlierNullsFilled(stored: unknown): unknown {
  const { data, erasedReplies, from = 0 } = (stored ?? {}) as Partial<ResultPage>;
  const results: unknown = Array.isArray(data) ? data : data?.results;
  if (!erasedReplies || !Array.isArray(results)) return stored;
  const [erased, model] = [new Set(erasedReplies), results.find((one) => one !== null) ?? null];
  const filled = results.map((one, offset) => (erased.has(from + offset) ? (one ?? model) : one));
  return { ...Object(stored), data: Array.isArray(data) ? filled : { ...data, results: filled } };
}

function withMasks(before: unknown, after: unknown, isField: IsField): unknown {
  if (after === null) return masked(before, isField);
  if (typeof after !== 'object' || typeof before !== 'object' || before === null) return after;
  const entries = Object.entries(after).map(([key, one]) => [
    key,
    withMasks(Reflect.get(before, key), one, isField),
  ]);
  return Array.isArray(after) ? entries.map(([, one]) => one) : Object.fromEntries(entries);
}

/** It differs in each value, in each key that is data, and in the length of each list that has items. */
function masked(value: unknown, isField: IsField): unknown {
  if (typeof value === 'string') return ERASED_TEXT;
  if (typeof value === 'number') return value === 1 ? 2 : 1;
  if (typeof value === 'boolean') return !value;
  if (typeof value !== 'object' || value === null) return null;
  if (Array.isArray(value)) return [...value, ...value.slice(0, 1)].map((item) => masked(item, isField));
  return Object.fromEntries(
    Object.entries(value).map(([key, one]) => [isField(key) ? key : ERASED_TEXT, masked(one, isField)]),
  );
}
