// Takes out of a value whatever its run's data has just lost, where the function that made the value cannot be asked.

import {
  ERASED_TEXT,
  fieldNamesOf,
  folded,
  isChoice,
  leavesOf,
  lostValues,
  newQuotes,
  valuesOf,
  withPlaceholders,
} from '../../../core/erasure/index.ts';
import type { App } from '../../../model/app.ts';
import type { Schema } from '../../../model/schema.ts';
import { dataBefore, dataIn, hasChanged, isRunData, type RunDraft, type Visit } from './draft.ts';
import { textsIn } from './lost-words.ts';

/** A number with its decimals, a word, an emoji or a placeholder. */
const WORD = /\d+(?:[.,]\d+)*(?![\p{L}\p{N}])|[\p{L}\p{M}\p{N}]+|\p{Extended_Pictographic}|\[erased\]/gu;

export interface Lost {
  /** Gives each text that was copied from a message what that message's `erase` has put in its place. */
  replaced(data: unknown): unknown;
  /** Nothing says how a word or a number was worked out, so this keeps only those that the run still has. */
  keptOf(data: unknown): unknown;
  /** Returns the very data that it was given if that has lost nothing. */
  from(data: unknown, schema?: Schema): unknown;
}

/** Whether a schema of the app has a field of this name. Any other key is data, such as a user name. */
export function isField({ messages }: App, key: string): boolean {
  const schemas = messages.flatMap(({ type }) => [
    type.schema,
    type.kind === 'command' ? type.result : undefined,
  ]);
  return schemas.some((schema) => schema && isChoice(schema, key));
}

/**
 * What the erasure has taken out of the `family` so far, apart from what `kept` has, or the run `own` before
 * the step with the number `step`. Its later steps are not erased yet. Undefined if it has taken nothing.
 */
export function lostIn(
  { deployment, erasure }: Visit,
  own: RunDraft,
  family: readonly RunDraft[],
  kept?: unknown,
  step: number = Infinity,
): Lost | undefined {
  const changed = family.flatMap(({ parts }) =>
    [...parts.values()].filter((one) => isRunData(one) && hasChanged(one)),
  );
  if (changed.length === 0) return undefined;
  const before = changed.map(({ item, stored }) => textsIn(item, stored));
  const parts = dataBefore(own, step);
  const after = [
    kept,
    own.run?.value.key,
    parts.map(({ item, body, value }) => textsIn({ ...item, body }, value)),
  ];
  const keys = new Set(fieldNamesOf(before));
  for (const key of fieldNamesOf(after)) keys.delete(key);
  for (const key of keys) if (isField(deployment.app, key)) keys.delete(key);
  const left = new Set([folded(ERASED_TEXT), ...wordsIn([leavesOf(after), valuesOf(after)])]);
  const words = new Set(
    wordsIn([leavesOf(before), valuesOf(before), [...keys]]).filter((word) => !left.has(word)),
  );
  const quotes = newQuotes(erasure.digest);
  const values = new Set(lostValues(before, after));
  quotes.add({ values: [...values] });
  const pairs = changed.flatMap(({ stored, value }) => replacementsIn(dataIn(stored), dataIn(value)));
  const moved = new Set(pairs.flatMap(([old, now]) => (old === now ? [] : old)));
  const replacements = new Map<unknown, string>(
    pairs.filter(([old, now]) => values.has(old) && !moved.has(now)),
  );
  function change(value: string | number): string | number {
    if (typeof value === 'number') return words.has(String(Math.abs(value))) ? ERASED_TEXT : value;
    return joined(value.replace(WORD, (word) => (words.has(folded(word)) ? ERASED_TEXT : word)));
  }

  function keptOf(value: unknown): unknown {
    if (typeof value === 'number') return left.has(String(Math.abs(value))) ? value : null;
    if (typeof value !== 'string') return value;
    return joined(value.replace(WORD, (word) => (left.has(folded(word)) ? word : ERASED_TEXT)));
  }

  const isData = (key: string): boolean =>
    keys.has(key) || (words.has(folded(key)) && !isField(deployment.app, key));
  return {
    replaced: (data) => mapValues(data, (one) => replacements.get(one) ?? one),
    keptOf: (data) => mapValues(data, keptOf),
    // Whole values go first, because the run may still have some of their words.
    from: (data, schema) =>
      withPlaceholders(quotes.fromData(data, schema), schema, change, undefined, isData),
  };
}

function mapValues(data: unknown, change: (value: unknown) => unknown): unknown {
  return data === undefined ? data : JSON.parse(JSON.stringify(data), (_, one) => change(one));
}

/** The texts that stand in the same place before and after. In a list that has lost an item, places say nothing. */
function replacementsIn(before: unknown, after: unknown): (readonly [string, string])[] {
  if (typeof before === 'string' && typeof after === 'string') return [[before, after]];
  if (typeof before !== 'object' || typeof after !== 'object' || !before || !after) return [];
  if (Array.isArray(before) && Array.isArray(after) && before.length !== after.length) return [];
  return Object.entries(before).flatMap(([key, one]) => replacementsIn(one, Reflect.get(after, key)));
}

/** The text with one placeholder for each row of them. */
export function joined(text: string): string {
  return text.replace(/\[erased\](?: \[erased\])+/g, ERASED_TEXT);
}

export function wordsIn(data: unknown): string[] {
  return leavesOf(data).flatMap((one) => (String(one).match(WORD) ?? []).map(folded));
}
