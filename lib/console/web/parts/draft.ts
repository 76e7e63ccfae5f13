import { type Schema, Validator } from '@cfworker/json-schema';
import { isRecord } from '../../../core/contracts/basic-checks.ts';
import { assertJson } from '../../../core/contracts/storable.ts';
import { parseJson } from '../../../http/json.ts';
import { pretty } from '../format.ts';

export type { Schema };

/** What someone has typed as JSON. */
export interface Draft {
  /** Undefined if the text is not JSON that can be stored. */
  readonly value?: unknown;
  /** Problems that the schema finds are only hints, because JSON Schema cannot express all that an app's schema can. */
  readonly problems: readonly string[];
}

/** Errors with these keywords only say that a nested value is wrong, and that value has an error of its own. */
const SUMMARIES = ['properties', 'items', 'prefixItems', 'allOf', '$ref', 'false'];

export function readDraft(text: string, schema: Schema): Draft {
  try {
    const value = parseJson(text);
    assertJson(value, 'data');
    return { value, problems: problemsOf(value, schema) };
  } catch (error) {
    const { message, cause } = error as Error;
    return { problems: [cause instanceof Error ? `Not JSON: ${cause.message}` : message] };
  }
}

function problemsOf(value: unknown, schema: Schema): string[] {
  try {
    const { errors } = new Validator(structuredClone(schema), '2020-12', false).validate(value);
    const problems = errors
      .filter(({ keyword }) => !SUMMARIES.includes(keyword))
      .map(
        ({ instanceLocation, error }) =>
          `data${decodeURI(instanceLocation).slice(1).replaceAll('/', '.')}: ${error}`,
      );
    return [...new Set(problems)].slice(0, 5);
  } catch {
    // A pattern that this validator cannot compile is left to the server.
    return [];
  }
}

/** The JSON that a form starts from. */
export function blankText(schema: Schema): string {
  return pretty(blankOf(schema) ?? {});
}

/** The smallest value that fits the schema's shape, for a form to start from. Choices are left empty. */
export function blankOf(schema: Schema): unknown {
  if (schema.default !== undefined) return schema.default;
  if (schema.const !== undefined) return schema.const;

  if (schema.type === 'array')
    return Array.from({ length: schema.minItems ?? 0 }, () => blankOf(itemsOf(schema)));

  if (schema.type === 'string' && !schema.enum) return '';
  if (schema.type !== 'object') return null;
  return Object.fromEntries(
    fieldsOf(schema).flatMap(([name, field, needed]) => (needed ? [[name, blankOf(field)]] : [])),
  );
}

export function fieldsOf({
  properties = {},
  required = [],
}: Schema): [name: string, Schema, required: boolean][] {
  return Object.entries(properties).map(([name, field]) => [name, asSchema(field), required.includes(name)]);
}

export function itemsOf({ items }: Schema): Schema {
  return asSchema(items);
}

function asSchema(schema: unknown): Schema {
  return isRecord(schema) ? schema : {};
}
