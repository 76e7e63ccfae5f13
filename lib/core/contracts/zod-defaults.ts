import type { $ZodType, $ZodTypes } from 'zod/v4/core';
import { copyOfPlain } from '../../model/copy-of-plain.ts';
import { getOrCreate } from '../ports/get-or-create.ts';

/** A lazy schema may make a new schema at each level, so a walk through it would never end. */
const MOST_LAZY_PARTS = 100;

const PRIMITIVES = ['string', 'number', 'boolean', 'bigint', 'enum', 'literal', 'null'];

/** A part of a schema that supplies a value of its own: a `default`, a `prefault` or a `catch`. */
export interface Fallback {
  /** The path of its field, such as `.address.country`. */
  readonly path: string;
  readonly def: $ZodTypes['_zod']['def'];
}

/** A schema's definition, as the union of those that Zod has, so that testing `type` narrows it. */
export function defOf(schema: $ZodType): Fallback['def'] {
  return (schema as $ZodTypes)._zod.def;
}

export function fallbacksOf(schema: $ZodType): readonly Fallback[] {
  let lazyParts = 0;
  const paths = new Map([[schema, '']]);
  const fallbacks: Fallback[] = [];
  for (const [part, path] of paths) {
    const def = defOf(part);
    if (def.type === 'default' || def.type === 'prefault' || def.type === 'catch')
      fallbacks.push({ path, def });
    if (def.type === 'lazy' && ++lazyParts > MOST_LAZY_PARTS) continue;
    for (const [step, inner] of partsOf(part)) if (inner && !paths.has(inner)) paths.set(inner, path + step);
  }
  return fallbacks;
}

type Part = readonly [step: string, schema: $ZodType | null | undefined];

function partsOf(schema: $ZodType): Part[] {
  const def = defOf(schema);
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
      return under('', Reflect.get(schema._zod, 'innerType'));
    default:
      return 'innerType' in def ? under('', def.innerType) : [];
  }
}

const mayShare = new WeakMap<$ZodType, boolean>();

/**
 * Zod copies only the top level of a default. A handler that changed a list inside one would change it for every later
 * message, whatever its key, so the output of a schema that has such defaults is copied.
 */
export function unshared(schema: $ZodType, output: unknown): unknown {
  const shares = getOrCreate(
    mayShare,
    schema,
    () => !fallbacksOf(schema).every(({ def }) => isPrimitive(def)),
  );
  return shares ? copyOfPlain(output) : output;
}

function isPrimitive(def: Fallback['def']): boolean {
  return 'innerType' in def ? isPrimitive(defOf(def.innerType)) : PRIMITIVES.includes(def.type);
}
