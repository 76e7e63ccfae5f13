import type { StandardSchemaV1 } from '@standard-schema/spec';
import { BatonError, PermanentError } from '../model/errors.ts';
import type { Envelope, MessageType } from '../model/messages.ts';
import type { OutputOf, Schema } from '../model/schema.ts';
import { limits } from './limits.ts';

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
export function parse<S extends Schema>(
  schema: S,
  value: unknown,
  path: string,
  code = 'invalid-data',
): OutputOf<S> {
  const result = schema['~standard'].validate(value);
  if (result instanceof Promise) {
    throw new BatonError('async-schema', `${path}: schemas must validate synchronously`, { status: 500 });
  }
  if (!result.issues) return result.value;
  const issues = result.issues.slice(0, 5).map((issue) => `${pathOf(path, issue)}: ${issue.message}`);
  throw new PermanentError(code, issues.join('; '));
}

function pathOf(root: string, { path = [] }: StandardSchemaV1.Issue): string {
  const keys = path.map((segment) => (typeof segment === 'object' ? segment.key : segment));
  return root + keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
}

/** A copy of data that is fit to store, which later changes to the original do not reach. */
export function storable(data: unknown, path: string): unknown {
  if (data === undefined) throw new PermanentError('invalid-data', `${path}: is required`);
  assertJson(data, path);
  const text = JSON.stringify(data);
  const bytes = Buffer.byteLength(text);
  if (bytes <= limits.dataBytes) return JSON.parse(text);
  const message = `${path}: ${bytes} bytes is past the limit of 1 MB (${limits.dataBytes} bytes)`;
  throw new PermanentError('data-too-large', message, { status: 413 });
}

/** Checks a key or an id. */
export function checkedKey(key: unknown, path: string): string {
  if (typeof key !== 'string' || key === '')
    throw new PermanentError('invalid-key', `${path}: must be text, and not empty`);
  if (/\p{Surrogate}/u.test(key))
    throw new PermanentError('invalid-key', `${path}: has half of a surrogate pair`);
  const bytes = Buffer.byteLength(key);
  if (bytes <= limits.keyBytes) return key;
  const message = `${path}: ${bytes} bytes is past the limit of ${limits.keyBytes} bytes`;
  throw new PermanentError('key-too-long', message, { status: 413 });
}

/** The envelope with its data in the type's current version. What is stored never changes. */
export function upcast(type: MessageType | undefined, envelope: Envelope): Envelope {
  if (!type || envelope.version >= type.version) return envelope;
  let data = structuredClone(envelope.data);
  for (let version = envelope.version; version < type.version; version++) {
    const step = type.upcast[version];
    if (!step)
      throw new PermanentError('no-upcaster', `${type.type} has no upcaster from version ${version}`);
    data = step(data as never);
  }
  return { ...envelope, version: type.version, data };
}

/** The envelope as a handler gets it: upcast, validated, and its own to change. */
export function opened(type: MessageType, envelope: Envelope): Envelope {
  if (envelope.version > type.version) {
    // Seen while a deploy is under way, so it is retried like any other error.
    throw new Error(
      `${type.type} has version ${envelope.version}, and this code knows up to ${type.version}`,
    );
  }
  const current = upcast(type, envelope);
  return { ...current, data: parse(type.schema, structuredClone(current.data), 'data', 'schema-mismatch') };
}

export function byType<T extends MessageType>(types: readonly T[]): ReadonlyMap<string, T> {
  return new Map(types.map((type) => [type.type, type]));
}
