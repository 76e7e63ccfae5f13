import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineApp } from 'baton-events';
import { connect } from 'baton-events/client';
import { PriceChanged } from '../../../lambdas/ticker/messages.ts';
import * as prices from '../../../lambdas/ticker/prices.ts';
import { apiOf } from '../../../lib/compose/routes.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';

/** Events a second through each way in and out of a topic, on disk. No socket is involved. */
async function rates(count: number) {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  const app = defineApp({ 'ticker/messages.ts': { PriceChanged }, 'ticker/prices.ts': prices });
  const embedded = await startEmbedded(app, {
    data,
    services: { 'baton.webhooks': async () => ({ status: 200 }) },
  });
  const api = apiOf(embedded);
  const baton = connect({ url: 'http://127.0.0.1', fetch: (request) => api(request, { actor: 'bench' }) });
  const results: Record<string, number> = {};
  async function measure(name: string, events: number, work: () => Promise<unknown>) {
    const start = performance.now();
    await work();
    await embedded.idle();
    results[`${name}PerSecondOf${events}`] = Math.round((events / (performance.now() - start)) * 1000);
  }
  async function publish(make: (n: number) => { type: string; data: unknown }) {
    for (let sent = 0; sent < count; sent += 1000)
      await baton.publishAll(Array.from({ length: 1000 }, (_, n) => make(n)));
  }
  async function drain(events: AsyncIterable<unknown>) {
    let seen = 0;
    for await (const _ of events) if (++seen === count) return;
  }

  await baton.call('PUT', '/topics/t');
  await baton.call('PUT', '/subscriptions/pull', { body: { topics: ['t'] } });
  await measure('published', count, () => publish((n) => ({ type: 'n', data: { n }, topics: ['t'] })));
  await measure('read', count, () => drain(baton.tail('t', { limit: 1000 })));
  await measure('pulled', count, () => drain(baton.subscribe('pull', { limit: 100 })));
  const { events } = await baton.call('GET', '/topics/t/events', { query: { last: 1000, limit: 1 } });
  const hook = { topics: ['t'], url: 'http://127.0.0.1:9', from: events[0].id };
  await measure('pushed', 999, () => baton.call('PUT', '/subscriptions/push', { body: hook }));
  await measure('publishedAndRouted', count, () =>
    publish((n) => PriceChanged({ symbol: `S${n % 50}`, cents: n })),
  );
  await embedded.close();
  rmSync(data, { recursive: true });
  return results;
}

export default async function (): Promise<Record<string, number | string>> {
  return { ...(await rates(2000)), ...(await rates(20_000)) };
}
