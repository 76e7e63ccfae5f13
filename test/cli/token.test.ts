import { expect, it, onTestFinished } from 'vitest';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { runCafe } from '../features/callers/cafe.ts';
import { cli } from './support/cli.ts';

it('prints a token with which the local server signs in its subject', async () => {
  const { baton, bearing } = await runCafe();
  const { url, close } = await serveLocally(baton.api, 0);
  onTestFinished(close);
  const spentByAda = async (...args: string[]) => {
    const { out } = await cli(['token', ...args, '--url', url]);
    return (await bearing(out.trim()).post('/me/queries/Spent', { customer: 'ada' })).status;
  };

  expect(await spentByAda('ada')).toBe(200);
  expect(await spentByAda('cleo')).toBe(403);
  expect(await spentByAda('cleo', '{"role":"clerk"}')).toBe(200);
  expect(await cli(['token', 'ada', '[]', '--url', url])).toMatchObject({ code: 2, out: '' });
});
