import { onTestFinished } from 'vitest';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { runCafe } from '../features/callers/cafe.ts';
import { httpTo } from '../support/run.ts';
import { callerBehaviour, ORIGIN } from './callers.ts';

callerBehaviour(async () => {
  const { issuer, baton } = await runCafe();
  const server = await serveLocally(baton.api, 0, [ORIGIN]);
  onTestFinished(server.close);
  async function answer(request: Request) {
    const { method, headers, url } = request;
    const body = request.body && (await request.text());
    return fetch(url.replace('http://127.0.0.1', server.url), { method, headers, body });
  }
  return { issuer, answer, service: httpTo(answer), idle: baton.idle };
});
