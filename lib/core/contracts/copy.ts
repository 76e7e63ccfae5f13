import { isPlain } from '../../model/copy-of-plain.ts';
import { limits } from '../ports/limits.ts';

/** A deep copy of data that is known to be JSON. It is several times as quick as `structuredClone` or a round trip through text. */
export function copyOfStored(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOfStored);
  const copy: Record<string, unknown> = { ...value };
  for (const name of Object.keys(copy)) copy[name] = copyOfStored(copy[name]);
  return copy;
}

/**
 * Equal to `JSON.parse(JSON.stringify(value))`, in one pass that shares the strings. Undefined if JSON would not bring
 * the value back as it is, or if it is nested too deeply.
 */
export function copyIfJson(value: unknown, depth = 0): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  // Adding zero turns -0 into 0, as JSON does.
  if (typeof value === 'number') return Number.isFinite(value) ? value + 0 : undefined;
  if (typeof value !== 'object' || depth >= limits.nesting) return undefined;
  if (typeof (value as { toJSON?: unknown }).toJSON === 'function') return undefined;
  if (Array.isArray(value)) return copyItems(value, depth + 1);
  return isPlain(value) ? copyFields(value, depth + 1) : undefined;
}

function copyItems(source: readonly unknown[], depth: number): unknown[] | undefined {
  const items: unknown[] = new Array(source.length);
  for (let index = 0; index < source.length; index++) {
    items[index] = copyIfJson(source[index], depth);
    if (items[index] === undefined) return undefined;
  }
  return items;
}

function copyFields(source: Record<string, unknown>, depth: number): object | undefined {
  const fields: Record<string, unknown> = {};
  for (const name of Object.keys(source)) {
    const field = source[name];
    if (field === undefined) continue;
    const value = copyIfJson(field, depth);
    if (value === undefined) return undefined;
    // Assigning to this name would set the prototype.
    if (name === '__proto__')
      Object.defineProperty(fields, name, { value, enumerable: true, writable: true, configurable: true });
    else fields[name] = value;
  }
  return fields;
}
