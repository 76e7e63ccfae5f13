import { isDeepStrictEqual } from 'node:util';
import type { $ZodType } from 'zod/v4/core';
import type { Schema } from '../../model/schema.ts';
import { isRecord } from './basic-checks.ts';
import { validate } from './validate.ts';
import { storableAs } from './values.ts';
import { isZod } from './zod.ts';
import { defOf } from './zod-defaults.ts';

/**
 * Valid data without the fields that its schema does not declare. The schema's output would not do, because data is
 * stored as the schema's input and is parsed again by each reader.
 */
export function declaredData(schema: Schema, given: unknown, path: string): unknown {
  return declaredFields(schema, storableAs(schema, given, path).data);
}

/** The same for data that has been validated already. */
export function declaredFields(schema: Schema, data: unknown): unknown {
  return isZod(schema) ? declaredByZod(schema, data) : declaredByOutput(schema, data);
}

function declaredByZod(schema: $ZodType | null | undefined, value: unknown): unknown {
  if (!schema || typeof value !== 'object' || value === null) return value;
  const def = defOf(schema);
  switch (def.type) {
    case 'object':
      return fieldsOf(value, (name) => (Object.hasOwn(def.shape, name) ? def.shape[name] : def.catchall));
    case 'record':
      return fieldsOf(value, () => def.valueType);
    case 'array':
      return itemsOf(value, () => def.element);
    case 'tuple':
      return itemsOf(value, (index) => def.items[index] ?? def.rest);
    case 'union':
      return declaredByZod(
        def.options.find((option) => !('issues' in validate(option, value))),
        value,
      );
    case 'intersection':
      return declaredByOutput(schema, value);
    case 'pipe':
      return declaredByOutput(schema, declaredByZod(def.in, value));
    case 'lazy':
      return declaredByZod(def.getter(), value);
    default:
      return 'innerType' in def ? declaredByZod(def.innerType, value) : value;
  }
}

function fieldsOf(value: object, schemaOf: (name: string) => $ZodType | undefined): unknown {
  if (!isRecord(value)) return value;
  const declared = Object.entries(value).filter(([name]) => schemaOf(name));
  return Object.fromEntries(declared.map(([name, field]) => [name, declaredByZod(schemaOf(name), field)]));
}

function itemsOf(value: object, schemaOf: (index: number) => $ZodType | null): unknown {
  return Array.isArray(value) ? value.map((item, index) => declaredByZod(schemaOf(index), item)) : value;
}

/** For a schema that does not list its fields: drops those that its output lacks, if the output is the same without them. */
function declaredByOutput(schema: Schema, value: unknown): unknown {
  const before = validate(schema, structuredClone(value));
  if ('issues' in before) return value;
  const smaller = within(value, before.output);
  const after = validate(schema, structuredClone(smaller));
  return 'output' in after && isDeepStrictEqual(after.output, before.output) ? smaller : value;
}

function within(value: unknown, output: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(output))
    return value.map((item, index) => within(item, output[index]));
  if (!isRecord(value) || !isRecord(output)) return value;
  const kept = Object.entries(value).filter(([name]) => Object.hasOwn(output, name));
  return Object.fromEntries(kept.map(([name, field]) => [name, within(field, output[name])]));
}
