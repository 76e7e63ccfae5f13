import type { $ZodType, $ZodTypes } from 'zod/v4/core';
import { copyOfPlain } from '../../model/copy-of-plain.ts';

/** A lazy schema may make a new schema at each level, so a walk through it would never end. */
const MOST_LAZY_PARTS = 100;

const PRIMITIVES = ['string', 'number', 'boolean', 'bigint', 'enum', 'literal', 'null'];

/** A part of a schema that supplies a value of its own: a `default`, a `prefault` or a `catch`. */
export interface Fallback {
  /** The path of its field, such as `.address.country`. */
  readonly path: string;
  readonly def: $ZodTypes['_zod']['def'];
}

export function fallbacksOf(schema: $ZodType): readonly Fallback[] {
  let lazyParts = 0;
  const paths = new Map([[schema, '']]);
  const fallbacks: Fallback[] = [];
  for (const [part, path] of paths) {
    const { def } = (part as $ZodTypes)._zod;
    if (def.type === 'default' || def.type === 'prefault' || def.type === 'catch')
      fallbacks.push({ path, def });
    if (def.type === 'lazy' && ++lazyParts > MOST_LAZY_PARTS) continue;
    for (const [step, inner] of partsOf(part as $ZodTypes))
      if (inner && !paths.has(inner)) paths.set(inner, path + step);
  }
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

const mayShare = new WeakMap<$ZodType, boolean>();

/**
 * Zod copies only the top level of a default. A handler that changed a list inside one would change it for every later
 * message, whatever its key, so the output of a schema that has such defaults is copied.
 */
export function unshared(schema: $ZodType, output: unknown): unknown {
  if (!mayShare.has(schema)) mayShare.set(schema, !fallbacksOf(schema).every(({ def }) => isPrimitive(def)));
  return mayShare.get(schema) ? copyOfPlain(output) : output;
}

function isPrimitive(def: Fallback['def']): boolean {
  return 'innerType' in def
    ? isPrimitive((def.innerType as $ZodTypes)._zod.def)
    : PRIMITIVES.includes(def.type);
}
