import { ERASED_TEXT, withPlaceholders } from '../../../core/erasure/index.ts';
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
