// A function that throws on an erasure's null can still show which parts of its value depend on the erased data, if it is
// given other data of the same shape.

import { jsonSchemaOf } from '../../../core/contracts/index.ts';
import { ERASED_TEXT } from '../../../core/erasure/index.ts';
import { getOrCreate } from '../../../core/ports/index.ts';
import type { App } from '../../../model/app.ts';
import type { ResultPage } from '../runs/stored-steps.ts';
import { isField } from './lost-values.ts';

/**
 * What stands for each number, whether lists are empty or longer, and which other value of an enum is taken. One mask
 * alone would not show a test such as `score < 500`.
 */
export const MASKS = [
  { number: 0, isEmpty: true, choice: 0 },
  { number: 1e9, isEmpty: false, choice: 1 },
  { number: -1e9, isEmpty: false, choice: 2 },
] as const;

export type Mask = (typeof MASKS)[number];

type Masking = Mask & { readonly app: App };

/** An erased item of a run, with a mask of the old value wherever that has become null. */
export function withNullsMasked(before: unknown, after: unknown, mask: Masking): unknown {
  return withMasks(withEarlierNullsFilled(before), after, mask);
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

function withMasks(before: unknown, after: unknown, mask: Masking): unknown {
  if (after === null) return masked(before, mask);
  if (typeof after !== 'object' || typeof before !== 'object' || before === null) return after;
  const entries = Object.entries(after).map(([key, one]) => [
    key,
    withMasks(Reflect.get(before, key), one, mask),
  ]);
  return Array.isArray(after) ? entries.map(([, one]) => one) : Object.fromEntries(entries);
}

/** Other data of the same shape, also in each key that is data. */
function masked(value: unknown, mask: Masking): unknown {
  if (typeof value === 'string') {
    const others = otherChoices(mask.app, value);
    return others[mask.choice % others.length] ?? ERASED_TEXT;
  }
  if (typeof value === 'number') return mask.number;
  if (typeof value === 'boolean') return !value;
  if (typeof value !== 'object' || value === null) return null;
  if (Array.isArray(value))
    return (mask.isEmpty ? [] : [...value, value[0] ?? ERASED_TEXT]).map((item) => masked(item, mask));
  return Object.fromEntries(
    Object.entries(value).map(([key, one]) => [
      isField(mask.app, key) ? key : ERASED_TEXT,
      masked(one, mask),
    ]),
  );
}

const enums = new WeakMap<App, unknown[][]>();

/** The other values of the enums in the app's results that have this one. */
function otherChoices(app: App, value: string): unknown[] {
  const all = getOrCreate(enums, app, () =>
    app.messages.flatMap(({ type }) =>
      type.kind === 'command' && type.result ? enumsIn(jsonSchemaOf(type.result)) : [],
    ),
  );
  return all.flatMap((choices) => (choices.includes(value) ? choices.filter((one) => one !== value) : []));
}

function enumsIn(schema: unknown): unknown[][] {
  if (typeof schema !== 'object' || schema === null) return [];
  return Object.entries(schema).flatMap(([key, one]) =>
    key === 'enum' && Array.isArray(one) ? [one] : enumsIn(one),
  );
}
