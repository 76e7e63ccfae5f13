// Zod 4 is run through its own interface. Its Standard Schema one hides what a schema throws in a rejected promise, and
// describes every wrong item of a list, which for a megabyte of data takes seconds and hundreds of megabytes.

import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { $ZodType, ParseContextInternal, ParsePayload } from 'zod/v4/core';
import type { Schema } from '../../model/schema.ts';
import { limits } from '../ports/limits.ts';
import { isRecord, synchronous } from './basic-checks.ts';
import { defOf, unshared } from './zod-defaults.ts';

/**
 * Checking a value with more parts than this stops at the first error. It also limits how many issues are described.
 */
const MANY = 1000;

type ZodSchema = $ZodType & {
  safeParse(value: unknown, context: object): { error?: { issues: StandardSchemaV1.Issue[] } };
};

export function isZod(schema: Schema): schema is Schema & ZodSchema {
  return '_zod' in schema && 'safeParse' in schema;
}

export function validateZod(schema: ZodSchema, input: unknown): StandardSchemaV1.Result<unknown> {
  const abortEarly = partsLeft(input, MANY) < 0;
  const { value, issues } = run(schema, input, abortEarly);
  const [first] = issues;
  if (!first) return { value: unshared(schema, value) };
  // Only a second run gives the messages.
  const described = issues.length <= MANY && schema.safeParse(input, { abortEarly }).error?.issues;
  const message = `is wrong (${first.code}), as are ${issues.length - 1} more values`;
  return { issues: described || [{ path: first.path, message }] };
}

/** `async` is left unset. If it is false, zod drops an asynchronous check's promise, and nobody handles its rejection. */
function run(schema: $ZodType, value: unknown, abortEarly: boolean): ParsePayload {
  const context: ParseContextInternal & { abortEarly: boolean } = { abortEarly };
  return synchronous(schema._zod.run({ value, issues: [] }, context));
}

function accepts(schema: $ZodType, value: unknown): boolean {
  return run(schema, value, true).issues.length === 0;
}

/** Counts down for each part of the value, and stops below zero. */
function partsLeft(value: unknown, budget: number): number {
  let left = budget - 1;
  if (typeof value !== 'object' || value === null) return left;
  for (const field of partsOf(value)) {
    if (left < 0) break;
    left = partsLeft(field, left);
  }
  return left;
}

/** The value without the fields that are `null` where the schema allows their absence and not `null`. */
export function withoutRefusedNulls(schema: $ZodType | null | undefined, value: unknown): unknown {
  if (!schema || typeof value !== 'object' || value === null || !mayHoldNull(value)) return value;
  const def = defOf(schema);
  switch (def.type) {
    case 'object':
      return withFields(value, (name) => (Object.hasOwn(def.shape, name) ? def.shape[name] : def.catchall));
    case 'record':
      return withFields(value, () => def.valueType);
    case 'array':
      return withItems(value, () => def.element);
    case 'tuple':
      return withItems(value, (index) => def.items[index] ?? def.rest);
    case 'union':
      return asOneOf(def.options, 'discriminator' in def ? String(def.discriminator) : undefined, value);
    case 'intersection':
      return withoutRefusedNulls(def.right, withoutRefusedNulls(def.left, value));
    case 'pipe':
      return withoutRefusedNulls(def.in, value);
    case 'lazy':
      return withoutRefusedNulls(def.getter(), value);
    default:
      return 'innerType' in def ? withoutRefusedNulls(def.innerType, value) : value;
  }
}

/** The depth is limited here because request bodies and handlers' results have not yet been checked for nesting. */
function mayHoldNull(value: unknown, depth = 0): boolean {
  if (value === null || depth > limits.nesting) return true;
  return typeof value === 'object' && partsOf(value).some((part) => mayHoldNull(part, depth + 1));
}

function partsOf(value: object): unknown[] {
  return Array.isArray(value) ? value : Object.values(value);
}

function withFields(value: object, schemaOf: (name: string) => $ZodType | undefined): unknown {
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).flatMap(([name, field]) => {
    const schema = schemaOf(name);
    const isOptional = schema?._zod.optin !== undefined;
    const isAbsent = field === null && isOptional && (coercesNull(schema) || !accepts(schema, null));
    return isAbsent ? [] : [[name, withoutRefusedNulls(schema, field)]];
  });
  return Object.fromEntries(fields);
}

function coercesNull(schema: $ZodType): boolean {
  const def = defOf(schema);
  if (def.type === 'nullable') return false;
  if (def.type === 'pipe') return coercesNull(def.in);
  return 'innerType' in def ? coercesNull(def.innerType) : 'coerce' in def && def.coerce === true;
}

function withItems(value: object, schemaOf: (index: number) => $ZodType | null): unknown {
  return Array.isArray(value)
    ? value.map((item, index) => withoutRefusedNulls(schemaOf(index), item))
    : value;
}

function asOneOf(options: readonly $ZodType[], discriminator: string | undefined, value: object): unknown {
  if (discriminator !== undefined) {
    const tag = Reflect.get(value, discriminator);
    return withoutRefusedNulls(
      options.find(({ _zod }) => _zod.propValues?.[discriminator]?.has(tag)),
      value,
    );
  }
  if (options.some((option) => accepts(option, value))) return value;
  for (const option of options) {
    const candidate = withoutRefusedNulls(option, value);
    if (accepts(option, candidate)) return candidate;
  }
  return value;
}
