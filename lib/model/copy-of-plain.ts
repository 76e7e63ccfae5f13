/** Data that is nested this deeply is refused later, with an error that says so. */
const MOST_LEVELS = 100;

/** Whether an object is no instance of a class. `Object.prototype` differs between realms, so any root prototype counts. */
export function isPlain(value: object): value is Record<string, unknown> {
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A deep copy of lists and plain objects, which may have cycles. An instance of another class is not copied. */
export function copyOfPlain(value: unknown): unknown {
  return copyWith(new Map(), value, 0);
}

function copyWith(copies: Map<object, object>, value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null || depth > MOST_LEVELS) return value;
  const isList = Array.isArray(value);
  if (!isList && !isPlain(value)) return value;
  const known = copies.get(value);
  if (known) return known;
  const copy = isList ? [...value] : { ...value };
  copies.set(value, copy);
  for (const name of Array.isArray(copy) ? copy.keys() : Object.keys(copy)) {
    const field: unknown = Reflect.get(copy, name);
    if (typeof field === 'object') Reflect.set(copy, name, copyWith(copies, field, depth + 1));
  }
  return Object.isFrozen(value) ? Object.freeze(copy) : copy;
}
