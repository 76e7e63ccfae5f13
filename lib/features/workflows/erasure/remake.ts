// Decides what replaces a task's title and data, a called run's input and a run's result.

import { isDeepStrictEqual } from 'node:util';
import { leavesOf, withoutDifference, withPlaceholders } from '../../../core/erasure/index.ts';
import type { Schema } from '../../../model/schema.ts';
import type { Derived } from './derived.ts';
import type { WithoutQuotes } from './quotes.ts';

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

/** What is left of a value that a function has made. */
export function spared(sparing: Sparing, stored: unknown, again: Derived, schema?: Schema): unknown {
  const { value, before, isKnown } = again;
  if (!sparing.isForQuote && isKnown && before?.isKnown)
    return sparing.withoutQuotes(merged(stored, before.value, value), schema, value);
  // A function that throws, or that a deploy has changed, cannot show which of the stored texts depend on the quote.
  const made = new Set(isKnown ? leavesOf(before?.value) : []);
  // A text that has only moved, as in a sorted list, does not depend on the quote.
  const kept = new Set(leavesOf(value));
  function change(text: string | number, counterpart: unknown): string | number {
    if (typeof text !== 'string' || text === '' || kept.has(text)) return text;
    if (!made.has(text)) return sparing.withoutWords(text);
    return withoutDifference(text, typeof counterpart === 'string' ? counterpart : '');
  }

  const left = withPlaceholders(stored, schema, change, value);
  return sparing.withoutQuotes(left, schema, isDeepStrictEqual(stored, before?.value) ? value : undefined);
}

/** The stored value, with `after` wherever that differs from `before`. */
function merged(stored: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return stored;
  if (!isFields(stored) || !isFields(before) || !isFields(after)) return after;
  return Object.fromEntries(
    Object.entries(after).map(([name, value]) => [
      name,
      Object.hasOwn(stored, name) ? merged(stored[name], before[name], value) : value,
    ]),
  );
}

function isFields(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The stored value with the fields that were made again, unless it has them already. */
export function remade<T extends { readonly derivedFrom?: string }>(
  stored: T,
  { from }: Derived,
  fields: Partial<T>,
): T {
  const next = { ...stored, ...fields };
  if (stored.derivedFrom === from || JSON.stringify(next) === JSON.stringify(stored)) return stored;
  return { ...next, derivedFrom: from };
}
