import type { StandardSchemaV1 } from '@standard-schema/spec';
import { BatonError, isPermanent, PermanentError } from '../../model/errors.ts';
import type { Envelope, MessageType } from '../../model/messages.ts';
import type { OutputOf, Schema } from '../../model/schema.ts';
import { failureOf } from '../ports/error-text.ts';
import { limits } from '../ports/limits.ts';
import { copyIfJson, copyOfStored, isPlain } from './copy.ts';
import { keysOf, type Validated, validate, validateNew } from './validate.ts';

/** Refuses, with the field's path, any value that JSON would not bring back as it is. */
export function assertJson(value: unknown, path: string): void {
  const fault = faultIn(value, 0);
  if (fault) throw new PermanentError(fault.code, `${path}${fault.path.slice(0, 200)}: ${fault.reason}`);
}

interface Fault {
  readonly code: string;
  readonly path: string;
  readonly reason: string;
}

function invalid(reason: string): Fault {
  return { code: 'invalid-data', path: '', reason };
}

function faultIn(value: unknown, depth: number): Fault | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') {
    return Number.isFinite(value) ? undefined : invalid('this number cannot be stored exactly; use a string');
  }
  if (typeof value !== 'object') return invalid(`${typeof value} is not a JSON value`);
  if (depth >= limits.nesting) {
    return { code: 'too-deep', path: '', reason: `nested deeper than the limit of ${limits.nesting} levels` };
  }
  const isList = Array.isArray(value);
  const prototype = Object.getPrototypeOf(value);
  // Not compared with Object.prototype, which differs between realms.
  if (!isList && prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    return invalid(`a ${value.constructor?.name} is not a JSON value`);
  }
  for (const [name, field] of isList ? value.entries() : Object.entries(value)) {
    const fault = field === undefined && !isList ? undefined : faultIn(field, depth + 1);
    if (fault) return { ...fault, path: `${isList ? `[${name}]` : `.${name}`}${fault.path}` };
  }
  return undefined;
}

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

/** A copy of data that is fit to store, which later changes to the original do not reach. */
export function storable(data: unknown, path: string): unknown {
  if (data === undefined) throw new PermanentError('invalid-data', `${path}: is required`);
  const copy = jsonCopy(data, path);
  assertFits(copy, path);
  return copy;
}

/** Equal to `JSON.parse(JSON.stringify(value))`, and refuses what `assertJson` does. */
export function jsonCopy(value: unknown, path: string): unknown {
  const copy = copyIfJson(value);
  if (copy !== undefined) return copy;
  assertJson(value, path);
  // A list or a plain object in it has a `toJSON` that is not among its fields.
  return JSON.parse(JSON.stringify(value));
}

/** JSON takes at most six bytes for a character, and this many for a number with its comma. */
const NUMBER_BYTES = 26;

/** An upper bound of a JSON value's size as text, which is much quicker to find than the text. */
function mostBytes(value: unknown): number {
  if (typeof value === 'string') return 6 * value.length + 3;
  if (typeof value !== 'object' || value === null) return NUMBER_BYTES;
  let bytes = 3;
  if (Array.isArray(value)) for (const item of value) bytes += mostBytes(item);
  else for (const name in value) bytes += mostBytes(name) + mostBytes(value[name as keyof object]);
  return bytes;
}

/** Refuses a JSON value that is too large to store. */
export function assertFits(data: unknown, path: string): void {
  if (mostBytes(data) <= limits.dataBytes) return;
  const bytes = Buffer.byteLength(JSON.stringify(data));
  if (bytes <= limits.dataBytes) return;
  const message = `${path}: ${bytes} bytes is past the limit of 1 MB (${limits.dataBytes} bytes)`;
  throw new PermanentError('data-too-large', message, { status: 413 });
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

/** An envelope, or as much of one as it takes to read its data. */
type Message = Pick<Envelope, 'version' | 'data'> & Partial<Envelope>;

/** The envelope with its data in the type's current version. What is stored never changes. */
export function upcast<M extends Message>(type: MessageType | undefined, envelope: M): M {
  if (!type || envelope.version >= type.version) return envelope;
  let data = structuredClone(envelope.data);
  for (let version = envelope.version; version < type.version; version++) {
    const step = type.upcast[version];
    if (!step)
      throw new PermanentError('no-upcaster', `${type.type} has no upcaster from version ${version}`);
    try {
      data = step(data as never);
    } catch (cause) {
      if (isPermanent(cause)) throw cause;
      const message = `The upcaster of ${type.type} from version ${version} failed: ${failureOf(cause).message}`;
      throw new BatonError('upcast-failed', message, { cause, status: 500 });
    }
  }
  return { ...envelope, version: type.version, data };
}

/** The same, for data that will be stored. An upcaster may give a schema a date or a bigint, which a sender gives as text. */
export function upcastToStore<M extends Message>(type: MessageType, envelope: M): M {
  const current = upcast(type, envelope);
  return current === envelope ? envelope : { ...current, data: asSent(current.data) };
}

function asSent(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return value;
  // An invalid date has no text, and is left to be refused.
  if (value instanceof Date) return value.toJSON() ?? value;
  if (Array.isArray(value)) return value.map(asSent);
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, asSent(field)]));
}

/**
 * The envelope for an API response. If upcasting fails, it is returned as stored, with the error, so that one bad
 * event does not fail a whole page.
 */
export function readable(
  type: MessageType | undefined,
  envelope: Envelope,
): Envelope & { readonly upcastError?: string } {
  try {
    return upcast(type, envelope);
  } catch (error) {
    return { ...envelope, upcastError: failureOf(error).message };
  }
}

/** The envelope as a handler gets it: upcast, validated, and copied so that the handler may change it. */
export function opened<M extends Message>(type: MessageType, envelope: M, path = 'data'): M {
  const { remote } = type;
  if (remote && envelope.version > type.version) {
    throw new PermanentError(
      'newer-version',
      `${remote.type} of the app ${remote.app} has version ${envelope.version}, and this app knows up to ${type.version}. Deploy it with newer contracts, and this key goes on by itself.`,
    );
  }
  if (envelope.version > type.version) {
    // Old code meets newer events during a deploy, so this error must be retried.
    throw new Error(
      `${type.type} has version ${envelope.version}, and this code knows up to ${type.version}`,
    );
  }
  const current = upcast(type, envelope);
  // Stored data is JSON, which is quicker to copy. An upcaster may return anything.
  const copy = current === envelope ? copyOfStored(current.data) : structuredClone(current.data);
  const data = parse(type.schema, copy, path, 'schema-mismatch');
  const event = { ...current, data, type: remote?.type ?? current.type };
  return current.caller ? { ...event, caller: structuredClone(current.caller) } : event;
}

export function byType<T extends MessageType>(types: readonly T[]): ReadonlyMap<string, T> {
  return new Map(types.map((type) => [type.type, type]));
}
