import { limits } from '../ports/limits.ts';
import { assertJson } from './values.ts';

/** What aggregates and projections have in common. */
export interface Folding {
  readonly initial: unknown;
}

const frozen = new WeakSet<Folding>();

/**
 * Runs one call of a user's `evolve`, and returns a copy of its result as JSON would bring it back.
 *
 * So the next state shares nothing with `initial`, with another key or with itself, and it is the same whether or not
 * it was stored in between. Every fold does this after every event, or gets the same result from `trackedState`.
 */
export function nextState(definition: Folding, path: string, evolve: () => unknown): unknown {
  if (!frozen.has(definition)) {
    // An `evolve` that changes `initial` itself then fails, instead of passing one key's data to the next.
    freeze(definition.initial);
    frozen.add(definition);
  }
  return jsonCopy(evolve(), path);
}

function freeze(value: unknown): void {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}

/**
 * Equal to `JSON.parse(JSON.stringify(root))`, and refuses what `assertJson` does. It runs for each event of a fold,
 * so it makes one pass and shares the strings.
 */
export function jsonCopy(root: unknown, path: string): unknown {
  function copy(value: unknown, depth: number): unknown {
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
    // Adding zero turns -0 into 0, as JSON does.
    if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
    if (typeof value !== 'object' || depth >= limits.nesting) return refuse();
    if (!Array.isArray(value)) return isPlain(value) ? copyFields(value, depth + 1) : refuse();
    const list: unknown[] = new Array(value.length);
    for (let index = 0; index < value.length; index++) list[index] = copy(value[index], depth + 1);
    return list;
  }

  function copyFields(source: Record<string, unknown>, depth: number): object {
    const fields: Record<string, unknown> = {};
    for (const name of Object.keys(source)) {
      const field = source[name];
      if (field === undefined) continue;
      const value = copy(field, depth);
      // Assigning to this name would set the prototype.
      if (name === '__proto__')
        Object.defineProperty(fields, name, { value, enumerable: true, writable: true, configurable: true });
      else fields[name] = value;
    }
    return fields;
  }

  function refuse(): never {
    assertJson(root, path);
    throw new TypeError(`${path}: is not JSON`);
  }

  return copy(root, 0);
}

export function isPlain(value: object): value is Record<string, unknown> {
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}
