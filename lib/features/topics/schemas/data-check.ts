import { type Schema, type ValidationResult, Validator } from '@cfworker/json-schema';
import { messageOf } from '../../../core/ports/index.ts';
import { PermanentError } from '../../../model/errors.ts';
import type { TopicSchema } from '../../../model/topics/topic.ts';
import { topicLimits } from '../topic.ts';
import { hasLongList, hasRepeats, mayBeSlow, withinCheckTime, withoutUniqueItems } from './schema-cost.ts';

/** Throws if the data does not satisfy the schema. `path` starts the path of the wrong field. */
export type DataCheck = (data: unknown, path: string) => void;

/** The part of `$schema` that names an older draft, and the validator's name for that draft. */
const OLDER_DRAFTS = [
  ['draft-04', '4'],
  ['draft-07', '7'],
  ['2019-09', '2019-09'],
] as const;

/** The validator changes the schema that it is given, so it gets a copy. */
export function validatorOf(schema: TopicSchema): Validator {
  const named = typeof schema === 'object' ? String(schema.$schema) : '';
  const draft = OLDER_DRAFTS.find(([name]) => named.includes(name))?.[1] ?? '2020-12';
  return new Validator(structuredClone(schema) as Schema, draft);
}

export function dataCheck({ name, schema }: { name: string; schema?: TopicSchema }): DataCheck {
  if (schema === undefined) return () => {};
  const validator = validatorOf(schema);
  const compares = JSON.stringify(schema).includes('"uniqueItems":true');
  const quicker = compares ? validatorOf(withoutUniqueItems(schema)) : validator;
  const limited = mayBeSlow(schema) ? withinCheckTime : <T>(work: () => T): T => work();
  const validate = (data: unknown): ValidationResult =>
    limited(() => (compares && hasRepeats(data) ? validator : quicker).validate(data));
  return (data, path) => {
    const fault =
      compares && hasLongList(data)
        ? `: has a list past the limit of ${topicLimits.uniqueItems} items that \`uniqueItems\` sets`
        : faultIn(() => validate(data));
    if (fault) throw new PermanentError('invalid-data', `${path}${fault} (the schema of topic ${name})`);
  };
}

function faultIn(validate: () => ValidationResult): string | undefined {
  try {
    const { valid, errors } = validate();
    if (valid) return undefined;
    // Errors are listed from the outside in, so the deepest one names the field.
    const { instanceLocation, keyword, error } = errors.reduce((a, b) =>
      b.instanceLocation.length >= a.instanceLocation.length ? b : a,
    );
    return `${pathOf(instanceLocation)}: ${keyword === 'false' ? 'is not allowed' : error.slice(0, 300)}`;
  } catch (error) {
    return `: cannot be checked: ${messageOf(error).slice(0, 300)}`;
  }
}

function pathOf(pointer: string): string {
  const fields = decodeURI(pointer).split('/').slice(1);
  return fields
    .map((field) =>
      /^\d+$/.test(field) ? `[${field}]` : `.${field.replaceAll('~1', '/').replaceAll('~0', '~')}`,
    )
    .join('')
    .slice(0, 200);
}
