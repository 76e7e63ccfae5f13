// Checks data against its schema, and keys against their limits.

import type { StandardSchemaV1 } from '@standard-schema/spec';
import { PermanentError } from '../../model/errors.ts';
import type { MessageType } from '../../model/messages.ts';
import type { OutputOf, Schema } from '../../model/schema.ts';
import { failureOf } from '../ports/error-text.ts';
import { limits } from '../ports/limits.ts';
import { storable } from './storable.ts';
import { keysOf, type Validated, validate, validateNew } from './validate.ts';

/** The schema's output for a value, or an error that names each wrong field. */
export function parse<S extends Schema>(schema: S, value: unknown, path: string, code?: string): OutputOf<S> {
  return checked(schema, value, path, code).output;
}

/** Data as it is to be stored, and the schema's output for it. */
export function storableAs(schema: Schema, data: unknown, path: string): { data: unknown; parsed: unknown } {
  const { input, output } = checked(schema, storable(data, path), path, 'invalid-data', validateNew);
  return { data: input, parsed: output };
}

function checked(
  schema: Schema,
  value: unknown,
  path: string,
  code = 'invalid-data',
  check = validate,
): { input: unknown; output: unknown } {
  let result: Validated;
  try {
    result = check(schema, value);
  } catch (cause) {
    const { message } = failureOf(cause);
    const why = message.includes('Maximum call stack')
      ? 'it has too many wrong items, or is too deep'
      : message;
    throw new PermanentError(code, `${path}: its schema failed on it: ${why.slice(0, 300)}`, { cause });
  }
  if (!('issues' in result)) return result;
  const issues = result.issues
    .slice(0, 5)
    .map((issue) => `${pathOf(path, issue)}: ${issue.message.slice(0, 300)}`);
  throw new PermanentError(code, issues.join('; '));
}

function pathOf(root: string, issue: StandardSchemaV1.Issue): string {
  const steps = keysOf(issue).map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return root + steps.join('').slice(0, 200);
}

/** A key or an id as text. A whole number stands for its digits, so 42 and "42" are one key. */
export function checkedKey(given: unknown, path: string): string {
  const key = Number.isSafeInteger(given) || typeof given === 'bigint' ? String(given) : given;
  if (typeof key === 'number') {
    const fault =
      Number.isInteger(key) || Math.abs(key) === Infinity ? 'is too long to be exact' : 'is not whole';
    throw new PermanentError('invalid-key', `${path}: this number ${fault}. Send it as text.`);
  }
  if (typeof key !== 'string' || key === '')
    throw new PermanentError('invalid-key', `${path}: must be a whole number, or text that is not empty`);
  if (/\p{Surrogate}/u.test(key))
    throw new PermanentError('invalid-key', `${path}: has half of a surrogate pair`);
  const bytes = Buffer.byteLength(key);
  if (bytes <= limits.keyBytes) return key;
  const message = `${path}: ${bytes} bytes is past the limit of ${limits.keyBytes} bytes`;
  throw new PermanentError('key-too-long', message, { status: 413 });
}

/** The key in a message's parsed data, if its type declares one. */
export function keyIn(type: MessageType, parsed: unknown, path: string): string | undefined {
  if (!type.keyOf) return undefined;
  let key: unknown;
  try {
    key = type.keyOf(parsed);
  } catch (cause) {
    const message = `The key in ${path}: its function failed: ${failureOf(cause).message.slice(0, 300)}`;
    throw new PermanentError('invalid-key', message, { cause });
  }
  return checkedKey(key, `The key in ${path}`);
}

export function byType<T extends MessageType>(types: readonly T[]): ReadonlyMap<string, T> {
  return new Map(types.map((type) => [type.type, type]));
}
