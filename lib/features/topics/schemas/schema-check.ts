import { dereference, type Schema } from '@cfworker/json-schema';
import { isRecord } from '../../../core/contracts/index.ts';
import { messageOf } from '../../../core/ports/index.ts';
import type { TopicSchema } from '../../../model/topics/topic.ts';
import { topicLimits } from '../topic.ts';
import { validatorOf } from './data-check.ts';
import { withinCheckTime } from './schema-cost.ts';

// The validator takes any object for a schema, and a misspelled one would pass or refuse every event.

type Rule = readonly [keywords: string, expected: string, holds: (value: unknown) => boolean];

const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

const isText = (value: unknown): value is string => typeof value === 'string';
const isSchema = (value: unknown): value is TopicSchema => typeof value === 'boolean' || isRecord(value);
const listOf = (holds: Rule[2]) => (value: unknown) => Array.isArray(value) && value.every(holds);

const RULES: readonly Rule[] = [
  [
    'type',
    `one of ${TYPES.join(', ')}`,
    (value) => [value].flat().every((type) => isText(type) && TYPES.includes(type)),
  ],
  ['required', 'a list of field names', listOf(isText)],
  ['enum', 'a list', Array.isArray],
  ['minimum maximum multipleOf', 'a number', Number.isFinite],
  // In draft 4 these are flags.
  [
    'exclusiveMinimum exclusiveMaximum',
    'a number',
    (value) => Number.isFinite(value) || typeof value === 'boolean',
  ],
  [
    'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
    'a whole number',
    (value) => Number.isInteger(value) && Number(value) >= 0,
  ],
  ['uniqueItems', 'true or false', (value) => typeof value === 'boolean'],
  [
    'pattern',
    'a regular expression in Unicode mode, where `\\-` and other needless escapes are errors',
    isPattern,
  ],
  [
    'patternProperties',
    'named by regular expressions',
    (value) => Object.keys(Object(value)).every(isPattern),
  ],
  [
    'properties patternProperties dependentSchemas $defs definitions',
    'an object of schemas',
    (value) => isRecord(value) && Object.values(value).every(isSchema),
  ],
  ['allOf anyOf oneOf prefixItems', 'a list of schemas', listOf(isSchema)],
  ['items', 'a schema', (value) => [value].flat().every(isSchema)],
  [
    'not if then else contains propertyNames additionalProperties unevaluatedProperties',
    'a schema',
    isSchema,
  ],
];

function isPattern(value: unknown): boolean {
  try {
    return isText(value) && Boolean(new RegExp(value, 'u'));
  } catch {
    return false;
  }
}

/** What is wrong with a topic's schema, starting with the keyword's path. */
export function schemaProblem(schema: unknown): string | undefined {
  if (!isSchema(schema)) return 'schema: must be a JSON Schema object';
  if ('~standard' in Object(schema))
    return 'schema: must be a JSON Schema document, such as `z.toJSONSchema` gives';
  try {
    const text = JSON.stringify(schema);
    if (Buffer.byteLength(text) > topicLimits.schemaBytes)
      return `schema: is past the limit of ${topicLimits.schemaBytes} bytes`;
    const parts = dereference(JSON.parse(text));
    const problem = Object.entries(parts)
      .flatMap(([uri, part]) => (typeof part === 'object' ? problemsOf(part, uri, parts) : []))
      .at(0);
    // A trial run finds a `$ref` that leads back to itself.
    if (!problem) withinCheckTime(() => validatorOf(schema).validate({}));
    return problem;
  } catch (error) {
    return `schema: cannot be used: ${messageOf(error).slice(0, 300)}`;
  }
}

function problemsOf(part: Schema, uri: string, parts: Record<string, unknown>): string[] {
  const path = `schema${(uri.split('#')[1] ?? '').replaceAll('/', '.')}`;
  if (part.$ref !== undefined && parts[part.__absolute_ref__ ?? ''] === undefined)
    return [`${path}.$ref: leads to nothing in this schema. Other documents are not fetched.`];
  return RULES.flatMap(([keywords, expected, holds]) =>
    keywords
      .split(' ')
      .filter((keyword) => keyword in part && !holds(part[keyword]))
      .map((keyword) => `${path}.${keyword}: must be ${expected}`),
  );
}
