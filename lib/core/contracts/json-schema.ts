import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import * as z from 'zod/mini';
import type { Schema } from '../../model/schema.ts';

export type JsonSchema = Record<string, unknown>;

/** What a schema accepts, as JSON Schema 2020-12. A schema that cannot be converted gives `{}`. */
export function jsonSchemaOf(schema: Schema): JsonSchema {
  try {
    return converted(schema);
  } catch {
    // A library throws for what JSON Schema cannot express, such as a default that is a BigInt.
    return {};
  }
}

function converted(schema: Schema): JsonSchema {
  const { jsonSchema } = schema['~standard'] as Partial<StandardJSONSchemaV1['~standard']>;
  const { $schema: _dialect, ...described }: JsonSchema =
    '_zod' in schema
      ? z.toJSONSchema(schema as z.ZodMiniType, { io: 'input', unrepresentable: 'any' })
      : (jsonSchema?.input({ target: 'draft-2020-12' }) ?? {});
  return described;
}
