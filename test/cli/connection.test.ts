import { expect, it, onTestFinished, vi } from 'vitest';
import { throughReload } from '../../lib/cli/connection.ts';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { soon } from '../support/soon.ts';

it('sends a request once the app listens again', async () => {
  const echo = async (request: Request) => new Response(await request.text());
  const { url, close } = await serveLocally(echo, 0);
  await close();
  const sent = vi.spyOn(globalThis, 'fetch');
  onTestFinished(() => sent.mockRestore());

  const answer = throughReload()(new Request(url, { method: 'POST', body: 'hello' }));
  await soon(() => expect(sent.mock.settledResults[0]?.type).toBe('rejected'));
  onTestFinished((await serveLocally(echo, Number(new URL(url).port))).close);

  expect(await (await answer).text()).toBe('hello');
});
