import type { StandardSchemaV1 } from '@standard-schema/spec';

/** Any Standard Schema, such as one from zod, valibot or arktype. It must validate synchronously. */
export type Schema = StandardSchemaV1;

/** The data that a schema accepts, which is what is sent and stored. */
export type InputOf<S extends Schema> = StandardSchemaV1.InferInput<S>;

/** The data that a handler sees, after the schema's defaults and transforms have been applied. */
export type OutputOf<S extends Schema> = StandardSchemaV1.InferOutput<S>;
