import { ERASED_TEXT, valuesOf, withoutDifference, withPlaceholders } from '../../../core/erasure/index.ts';
import type { Schema } from '../../../model/schema.ts';

/**
 * A person's answer with a placeholder for each text. Choices, numbers and flags stay, because the run may have yet to
 * act on them. Without a schema nothing stays.
 */
export function withoutFreeText(answer: unknown, schema: Schema | undefined): unknown {
  if (!schema) return null;
  return withPlaceholders(answer, schema, (value) =>
    typeof value === 'string' && value !== '' ? ERASED_TEXT : value,
  );
}

/**
 * What a function has made, with a placeholder for each text that it would now make differently, as a first name that
 * it had cut from a full name. Numbers and flags stay. `again` is what it gives now.
 */
export function withoutChangedText(made: unknown, schema: Schema | undefined, again: unknown): unknown {
  // A text that has only moved, as in a sorted list, does not depend on what was erased.
  const kept = new Set(valuesOf(again));
  function change(value: string | number, counterpart: unknown): string | number {
    if (typeof value !== 'string' || value === '' || kept.has(value)) return value;
    return typeof counterpart === 'string' ? withoutDifference(value, counterpart) : ERASED_TEXT;
  }

  return withPlaceholders(made, schema, change, again);
}
