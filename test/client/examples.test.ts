import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { served } from './support.ts';

async function run(example) {
  const app = await served(await loadApp(join(import.meta.dirname, '../../lib/cli/template/lambdas')));
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  vi.stubEnv('BATON_URL', app.url);
  onTestFinished(() => {
    log.mockRestore();
    vi.unstubAllEnvs();
  });
  await example();
  const printed = log.mock.calls.filter(([first]) => first !== 'email').map((words) => words.join(' '));
  return { printed, url: app.url };
}

test("the manual's first example joins, reads the view and is refused", async () => {
  const { printed } = await run(() => import('./examples/join.mts'));
  expect(printed).toEqual(['Mary is a member', 'Refused: already-a-member']);
});

test("the manual's consumer acknowledges its event when it is stopped", async () => {
  const { printed, url } = await run(() => import('./examples/consume.mts'));
  expect(printed).toEqual(['letter.written {"to":"Mary"}']);
  expect(await (await fetch(`${url}/subscriptions/printer`)).json()).toMatchObject({ lag: 0 });
});
