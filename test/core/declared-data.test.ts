import { expect, it } from 'vitest';
import * as z from 'zod';
import { declaredData } from '../../lib/core/contracts/index.ts';

const a = z.object({ a: z.string() });
const given = { a: 'x', extra: 1 };
const kept = { a: 'x' };
const tree = z.lazy(() => z.object({ next: tree.optional() }));
const ofAnotherLibrary = {
  '~standard': { version: 1, vendor: 'test', validate: (value) => ({ value: { a: value.a } }) },
};

it.each([
  ['an object', a, given, kept],
  [
    'a field named like one of every object',
    a,
    JSON.parse('{"a":"x","__proto__":{"b":1},"constructor":1}'),
    kept,
  ],
  [
    'lists, records and tuples',
    z.tuple([z.array(a), z.record(z.string(), a.nullable())]),
    [[given], { b: given }],
    [[kept], { b: kept }],
  ],
  ['a union', z.union([z.object({ extra: z.string() }), a]), given, kept],
  ['an intersection', z.intersection(a, z.object({ b: z.int() })), { ...given, b: 1 }, { ...kept, b: 1 }],
  ['a recursive schema', tree, { next: { next: {}, extra: 1 } }, { next: { next: {} } }],
  ['a transform that renames', a.transform(({ a: b }) => ({ b })), given, kept],
  ['a preprocessed object', z.preprocess((value) => value, a), given, kept],
  [
    'defaults and coercion',
    z.object({ at: z.coerce.date(), n: z.int().default(1) }),
    { at: '2030-01-01', extra: 1 },
    { at: '2030-01-01' },
  ],
  [
    'a schema that declares any field',
    z.object({ loose: a.loose(), any: z.unknown() }),
    { loose: given, any: given },
    { loose: given, any: given },
  ],
  ["another library's schema", ofAnotherLibrary, given, kept],
])('keeps only the declared fields, as they were given, with %s', (_, schema, data, expected) => {
  expect(JSON.stringify(declaredData(schema, data, 'data'))).toBe(JSON.stringify(expected));
});
