// Checks that a value is JSON of a size that can be stored, and copies it.

import { isPlain } from '../../model/copy-of-plain.ts';
import { PermanentError } from '../../model/errors.ts';
import { limits } from '../ports/limits.ts';
import { copyIfJson } from './copy.ts';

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

const REMEDIES = new Map([
  ['Date', '. Store the text of its toISOString()'],
  ['Promise', '. Is an `await` missing, or is a function async that may not be?'],
]);

function refusalOf(className: string): string {
  const article = /^[AEIO]/.test(className) ? 'an' : 'a';
  return `${article} ${className} is not a JSON value${REMEDIES.get(className) ?? ''}`;
}

function faultIn(value: unknown, depth: number): Fault | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (Number.isNaN(value)) return invalid('NaN is not a JSON value');
  if (typeof value === 'number') {
    return Number.isFinite(value) ? undefined : invalid('this number cannot be stored exactly; use a string');
  }
  if (typeof value !== 'object') return invalid(`${typeof value} is not a JSON value`);
  if (depth >= limits.nesting) {
    return { code: 'too-deep', path: '', reason: `nested deeper than the limit of ${limits.nesting} levels` };
  }
  const isList = Array.isArray(value);
  if (!isList && !isPlain(value)) return invalid(refusalOf(String(value.constructor?.name)));
  for (const [name, field] of isList ? value.entries() : Object.entries(value)) {
    const fault = field === undefined && !isList ? undefined : faultIn(field, depth + 1);
    if (fault) return { ...fault, path: `${isList ? `[${name}]` : `.${name}`}${fault.path}` };
  }
  return undefined;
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
