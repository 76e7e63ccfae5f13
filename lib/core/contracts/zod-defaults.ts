import type { $ZodType, $ZodTypes } from 'zod/v4/core';
import { limits } from '../ports/limits.ts';

/** A lazy schema may make a new schema at each level, so a walk through it would never end. */
const MOST_PARTS = 10_000;

/** A part of a schema that supplies a value of its own: a `default`, a `prefault` or a `catch`. */
export interface Fallback {
  /** The path of its field, such as `.address.country`. */
  readonly path: string;
  readonly def: $ZodTypes['_zod']['def'];
}

const found = new WeakMap<$ZodType, readonly Fallback[]>();

export function fallbacksOf(schema: $ZodType): readonly Fallback[] {
  const known = found.get(schema);
  if (known) return known;
  const paths = new Map([[schema, '']]);
  const fallbacks: Fallback[] = [];
  for (const [part, path] of paths) {
    const { def } = (part as $ZodTypes)._zod;
    if (def.type === 'default' || def.type === 'prefault' || def.type === 'catch')
      fallbacks.push({ path, def });
    for (const [step, inner] of partsOf(part as $ZodTypes))
      if (inner && !paths.has(inner) && paths.size < MOST_PARTS) paths.set(inner, path + step);
  }
  found.set(schema, fallbacks);
  return fallbacks;
}

type Part = readonly [step: string, schema: $ZodType | null | undefined];

function partsOf({ _zod }: $ZodTypes): Part[] {
  const { def } = _zod;
  const under = (step: string, ...parts: Part[1][]): Part[] => parts.map((part) => [step, part]);
  switch (def.type) {
    case 'object':
      return [
        ...Object.entries(def.shape).map(([name, field]): Part => [`.${name}`, field]),
        ['.*', def.catchall],
      ];
    case 'record':
      return under('.*', def.valueType);
    case 'array':
      return under('[]', def.element);
    case 'tuple':
      return under('[]', ...def.items, def.rest);
    case 'union':
      return under('', ...def.options);
    case 'intersection':
      return under('', def.left, def.right);
    case 'pipe':
      return under('', def.in, def.out);
    case 'lazy':
      return under('', 'innerType' in _zod ? _zod.innerType : undefined);
    default:
      return 'innerType' in def ? under('', def.innerType) : [];
  }
}

/**
 * Zod copies only the top level of a default. A handler that changed a list inside one would change it for every later
 * message, whatever its key, so the output of a schema that has defaults is copied.
 */
export function unshared(schema: $ZodType, output: unknown): unknown {
  return fallbacksOf(schema).length === 0 ? output : copyOfPlain(output, new Map(), 0);
}

/** Copies lists and plain objects. What a transform made of another class stays as it is, and so do its cycles. */
function copyOfPlain(value: unknown, copies: Map<object, object>, depth: number): unknown {
  if (typeof value !== 'object' || value === null || depth > limits.nesting) return value;
  const isList = Array.isArray(value);
  if (!isList && Object.getPrototypeOf(value) !== Object.prototype) return value;
  const known = copies.get(value);
  if (known) return known;
  const copy = isList ? value.slice() : { ...value };
  copies.set(value, copy);
  for (const [name, field] of Object.entries(copy))
    if (typeof field === 'object') Reflect.set(copy, name, copyOfPlain(field, copies, depth + 1));
  return Object.isFrozen(value) ? Object.freeze(copy) : copy;
}
