import { validate } from '@readme/openapi-parser';
import { expect, test } from 'vitest';
import { referenceApp, run } from '../support/run.ts';

test("the OpenAPI document is valid, and has the app's own schemas", async () => {
  const { body } = await (await run(await referenceApp())).get('/openapi.json');
  expect(await validate(structuredClone(body))).toMatchObject({ valid: true });
  expect(body.components.schemas.PriceChanged.required).toEqual(['symbol', 'cents']);
  expect(Object.keys(body.paths)).toEqual(
    expect.arrayContaining(['/commands/PostComment', '/subscriptions/{name}/pull']),
  );
  const queries = Object.keys(body.paths).filter((path) => /^\/queries\/\w/.test(path));
  expect(queries).not.toEqual([]);
  for (const name of queries.map((path) => path.replace('/queries/', 'query.'))) {
    expect(body.components.schemas[name].type).toBe('object');
    expect(body.components.schemas[`${name}.result`].type).toBeDefined();
  }
  const { parameters } = body.paths['/topics/{topic}/events'].get;
  expect(parameters.filter(({ required }) => required).map(({ name }) => name)).toEqual(['topic']);
});
