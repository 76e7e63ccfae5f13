import { defineApp, domain, topic } from 'baton-events';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { run, tempFolder } from '../../support/run.ts';
import { receiver } from './support.ts';

const till = domain('till');
const logged = { stream: 'sale', open: true } as const;

/** Stores sales in dollars, and starts again with a version that counts cents and cannot upcast a negative price. */
async function upgraded(prices: number[]) {
  const options = { data: tempFolder(), clock: virtualClock() };
  const appWith = (Sold) =>
    defineApp({
      'till/messages.ts': { Sold },
      'till/sales.ts': { default: topic({ name: 'sales', on: [Sold] }) },
    });
  const old = await run(
    appWith(till.event('Sold', { ...logged, data: z.object({ dollars: z.number() }) })),
    options,
  );
  await old.post(
    '/events',
    prices.map((dollars) => ({ type: 'Sold', key: 'k', data: { dollars } })),
  );
  await old.idle();
  await old.close();
  function toCents({ dollars }) {
    if (dollars < 0) throw new Error('no refunds');
    return { cents: dollars * 100 };
  }
  const data = z.object({ cents: z.number() });
  return run(appWith(till.event('Sold', { ...logged, version: 2, data, upcast: { 1: toCents } })), options);
}

const retry = { kind: 'fixed', seconds: 1, attempts: 1 };

test('reads, pulls and pushes give the current version of an event', async () => {
  const app = await upgraded([3]);
  const current = { version: 2, data: { cents: 300 } };
  const hook = await receiver();
  await app.put('/subscriptions/pulled', { topics: ['sales'] });
  await app.put('/subscriptions/pushed', { topics: ['sales'], url: hook.url, from: 'beginning' });
  await vi.waitUntil(() => hook.calls.length > 0);

  expect(hook.calls).toMatchObject([{ event: current }]);
  expect((await app.post('/subscriptions/pulled/pull')).body.deliveries).toMatchObject([{ event: current }]);
  expect((await app.get('/topics/sales/events')).body.events).toMatchObject([current]);
});

test.each([
  [true, [100], [300]],
  [false, [100, 300], []],
])(
  'a pull makes an incident of an event that cannot be upcast (ordered: %s)',
  async (ordered, first, later) => {
    const app = await upgraded([1, -2, 3]);
    await app.put('/subscriptions/s', { topics: ['sales'], ordered, retry });
    async function take() {
      const { deliveries } = (await app.post('/subscriptions/s/pull')).body;
      if (deliveries.length > 0)
        await app.post('/subscriptions/s/ack', { receipts: deliveries.map(({ receipt }) => receipt) });
      return deliveries.map(({ event }) => event.data.cents);
    }
    expect([await take(), await take()]).toEqual([first, []]);

    const { incidents } = (await app.get('/incidents')).body;
    expect(incidents).toMatchObject([{ error: { message: expect.stringContaining('no refunds') } }]);
    await app.post(`/incidents/${incidents[0].id}/discard`, { reason: 'A refund' });
    await app.idle();
    expect(await take()).toEqual(later);
  },
);
