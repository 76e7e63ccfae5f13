import { expect, it } from 'vitest';
import { transport } from '../../lib/client/index.ts';
import { defineApp } from '../../lib/model/app.ts';
import { referenceApp, run } from '../support/run.ts';
import { smoke } from './checks.ts';

const app = await referenceApp();

async function failuresOf(modules) {
  const baton = await run(defineApp(modules));
  // Its clock is years ahead and it is idle before each request, so no check has to wait.
  const fetch = async (request: Request) => {
    await baton.idle();
    return baton.api(request, { actor: 'tester' });
  };
  const failures = [];
  for await (const { name, error } of smoke(transport({ url: 'http://127.0.0.1', fetch }), 0))
    if (error) failures.push(name);
  return failures;
}

it('passes on the embedded target', async () => {
  expect(await failuresOf(app.modules)).toEqual([]);
});

it('fails when a processor is missing', async () => {
  const { 'orders/shipping.ts': _, ...others } = app.modules;
  expect(await failuresOf(others)).toEqual(['an approved order ships, and reaches its view']);
});
