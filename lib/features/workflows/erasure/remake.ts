// Decides what replaces a task's title and data, a called run's input and a run's result.

import { isDeepStrictEqual } from 'node:util';
import {
  ERASED_TEXT,
  fieldNamesOf,
  leavesOf,
  withoutDifference,
  withPlaceholders,
} from '../../../core/erasure/index.ts';
import type { Schema } from '../../../model/schema.ts';
import type { Versioned } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { type Derived, isDoubtful } from './derived.ts';
import type { Lost } from './lost-values.ts';
import type { Owner } from './owners.ts';
import type { WithoutQuotes } from './quotes.ts';
import { salvaged } from './salvage.ts';

/**
 * Given for another person's run that has lost a quote, now or earlier. What its functions have made is changed as little
 * as possible, because calling them with a placeholder could give false amounts and decisions.
 */
export interface Sparing {
  /** A quote led the erasure to this run, and not a message of the subject's. */
  readonly isForQuote: boolean;
  readonly withoutQuotes: WithoutQuotes;
  /** Takes the words out of a text that the run's data has just lost. */
  withoutWords(text: string): string;
}

/** How the values that a run's functions have made are replaced. */
export interface Remaking {
  readonly owner: Owner;
  /** The run's input is about further people beside its owner. */
  readonly isShared: boolean;
  /** The value is the input of a called run, which could not go on without any. */
  readonly isInput?: boolean;
  readonly sparing?: Sparing;
  /** What the run's data has lost, apart from the values that `kept` has. Left out if the subject's input is not kept. */
  lostIn?(kept: unknown): Lost | undefined;
}

/** A called run's input or a run's result, as it is to be stored. */
export function remadeData(
  remaking: Remaking,
  stored: Versioned,
  again: Derived,
  schema?: Schema,
  version?: number,
): Versioned {
  const left = leftOf(remaking, stored.data, again, schema);
  return left ? { ...stored, data: left.value } : remade(stored, again, { version, data: again.value });
}

export function remadeTask(remaking: Remaking, stored: Task, title: Derived, data: Derived): Task {
  const [leftTitle, leftData] = [leftOf(remaking, stored.title, title), leftOf(remaking, stored.data, data)];
  const isSpared = leftTitle && leftData;
  const fields = {
    title: String((leftTitle ?? title).value ?? ERASED_TEXT),
    data: (leftData ?? data).value,
  };
  if (isSpared) return { ...stored, ...fields };
  return remade(stored, leftTitle ? data : title, fields);
}

/** What stands in JSON for the parts that were not salvaged. */
const SALVAGED = /\[erased\]|null/;

/** Undefined if the value is to be replaced as a whole. */
function leftOf(
  remaking: Remaking,
  stored: unknown,
  again: Derived,
  schema?: Schema,
): { value: unknown } | undefined {
  const { isInput, sparing, lostIn } = remaking;
  const { isKnown, before, masked = [] } = again;
  if (sparing && (sparing.isForQuote || !isDoubtful(again)))
    return { value: spared(sparing, stored, again, schema) };
  // What an earlier erasure has salvaged must not become a false amount now.
  const wasSalvaged =
    before && !isDeepStrictEqual(stored, before.value) && SALVAGED.test(JSON.stringify(stored));
  const isDue = isOthersToo(remaking)
    ? isDoubtful(again) || wasSalvaged
    : again.readsShifted || (isInput && !isKnown);
  if (!lostIn || !isDue) return undefined;
  // No mask shows every verdict on a text, so a run about the subject alone gets none.
  const others = isKnown ? [again] : isOthersToo(remaking) ? masked : [];
  const value = salvaged(stored, others, lostIn);
  return { value: sparing ? sparing.withoutQuotes(value, schema) : value };
}

/** Whether the run has data of other people than the subject. */
export function isOthersToo({ owner, isShared }: Pick<Remaking, 'owner' | 'isShared'>): boolean {
  return owner !== 'subject' || isShared;
}

/** What is left of a value that a function has made. */
export function spared(sparing: Sparing, stored: unknown, again: Derived, schema?: Schema): unknown {
  const { value, before, isKnown } = again;
  if (!sparing.isForQuote && isKnown && before?.isKnown)
    return sparing.withoutQuotes(merged(stored, before.value, value), schema, value);
  // A stored text is not among these if its function throws or has changed, or if an earlier erasure has changed the text.
  const made = new Set(isKnown ? leavesOf(before?.value) : []);
  // A text that has only moved, as in a sorted list, does not depend on the quote.
  const kept = new Set(leavesOf(value));
  const lostKeys = new Set(isKnown ? fieldNamesOf(before?.value) : []);
  for (const key of fieldNamesOf(value)) lostKeys.delete(key);
  const lost = isKnown ? lostParts(before?.value, value) : new Set<string>();
  function change(text: string | number, counterpart: unknown): string | number {
    if (typeof text !== 'string' || text === '' || kept.has(text)) return text;
    if (!made.has(text)) return sparing.withoutWords(withoutParts(text, lost));
    return withoutDifference(text, typeof counterpart === 'string' ? counterpart : '');
  }

  const left = withPlaceholders(
    stored,
    schema,
    change,
    value,
    (key) => lostKeys.has(key) && sparing.withoutWords(key) !== key,
  );
  return sparing.withoutQuotes(left, schema, isDeepStrictEqual(stored, before?.value) ? value : undefined);
}

/**
 * The stored value without what differs between `before` and `after`. Both were made with an earlier erasure's
 * placeholders, so `after` replaces only a part that those have not changed.
 */
function merged(stored: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return stored;
  if (isDeepStrictEqual(stored, before)) return after;
  if (isHolder(stored) && isHolder(before) && isHolder(after) && haveSameKeys(stored, before, after)) {
    const entries = Object.entries(stored).map(([key, one]) => [key, merged(one, before[key], after[key])]);
    return Array.isArray(stored) ? entries.map(([, one]) => one) : Object.fromEntries(entries);
  }
  const lost = lostParts(before, after);
  return withPlaceholders(stored, undefined, (one) => {
    if (typeof one === 'number') return lost.has(String(one)) ? 0 : one;
    return withoutParts(one, lost);
  });
}

/** What stands between spaces in `before`, and nowhere in `after`. */
function lostParts(before: unknown, after: unknown): Set<string> {
  const partsOf = (data: unknown): string[] =>
    leavesOf(data).flatMap((one) => String(one).match(/\S+/g) ?? []);
  const lost = new Set(partsOf(before));
  for (const part of partsOf(after)) lost.delete(part);
  return lost;
}

function withoutParts(text: string, lost: ReadonlySet<string>): string {
  return text.replace(/\S+/g, (part) => (lost.has(part) ? ERASED_TEXT : part));
}

function isHolder(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function haveSameKeys(first: object, ...others: object[]): boolean {
  return others.every((other) => isDeepStrictEqual(Object.keys(other), Object.keys(first)));
}

/** The stored value with the fields that were made again, unless it has them already. */
function remade<T extends { readonly derivedFrom?: string }>(
  stored: T,
  { from }: Derived,
  fields: Partial<T>,
): T {
  const next = { ...stored, ...fields };
  if (stored.derivedFrom === from || JSON.stringify(next) === JSON.stringify(stored)) return stored;
  return { ...next, derivedFrom: from };
}
