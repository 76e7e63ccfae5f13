import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { workflow } from '../../../lib/index.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { Ordered, order, data as orderData, ordered, shop, shopApp } from './shop.ts';

const Opened = shop.event('Opened', { stream: 'till', data: z.object({}), open: true });

const appWith = (key, type = Ordered) =>
  shopApp(
    { type, Opened },
    {
      till: workflow({
        name: 'till',
        on: Opened,
        steps: (flow) => flow.waitFor('o', type, { key, seconds: 60 }),
      }),
    },
  );

const byPhone = ({ data }) => data.phone;
const byCustomer = ({ data }) => data.customer;

async function phonesIn({ runtime }) {
  return [...new Set((await rawStore(runtime)).match(/phone-of-\w+/g))].sort();
}

async function orderForBoth(baton, type = Ordered) {
  for (const person of ['ada', 'bob']) await baton.publish(type, order(`order-${person}`, person));
}

it.each([
  ['before its type had `personal`', byPhone, ordered({ personal: undefined }), byPhone],
  ['by a key that a deploy has changed', byCustomer, Ordered, ({ data }) => data.orderId],
])('erases a message that was buffered %s', async (_, oldKey, oldType, newKey) => {
  const data = tempFolder();
  const before = await run(appWith(oldKey, oldType), { data });
  if (oldType.personal) await erase(before, 'nobody');
  await orderForBoth(before, oldType);
  await before.close();

  const baton = await run(appWith(newKey), { data, clock: before.clock });
  await erase(baton, 'ada');
  expect(await phonesIn(baton)).toEqual(['phone-of-bob']);
});

it('erases a message that a correction has sent to another run', async () => {
  const type = ordered({ data: z.extend(orderData, { till: z.string() }) });
  const baton = await run(appWith(({ data }) => data.till, type));
  await erase(baton, 'nobody');
  await baton.publish(type, { ...order('a1', 'ada'), till: '' });
  const [{ id }] = await baton.incidents();
  const data = { ...order('a1', 'ada'), till: 't1' };
  expect((await baton.post(`/incidents/${id}/retry`, { data })).status).toBe(200);
  await baton.idle();

  expect((await erase(baton, 'ada')).result.found).toMatchObject({ runs: 1 });
  expect(await phonesIn(baton)).toEqual([]);
});

it('notes no run that the erased message leads to, and scans again only when a route has gone', async () => {
  const data = tempFolder();
  const first = await run(shopApp({ Ordered }), { data });
  const scans = async (baton) => {
    const scan = vi.spyOn(baton.runtime.store, 'scan');
    await erase(baton, 'nobody');
    const count = scan.mock.calls.length;
    await baton.close();
    return count;
  };
  const deployed = (app) => run(app, { data, clock: first.clock });
  expect(await scans(first)).toBeGreaterThan(0);

  const baton = await deployed(appWith(byCustomer));
  await orderForBoth(baton);
  expect(await rawStore(baton.runtime)).not.toContain('subject#reached');
  expect(await scans(baton)).toBe(0);
  expect(await scans(await deployed(shopApp({ Ordered, Opened })))).toBeGreaterThan(0);
  expect(await scans(await deployed(shopApp({ Ordered, Opened })))).toBe(0);
});

it("erases a topic's events once their type is declared", async () => {
  const data = tempFolder();
  const before = await run(shopApp({ Opened }), { data });
  await before.put('/topics/feed', {});
  const events = ['ada', 'bob'].map((one) => ({ type: 'Ordered', topics: ['feed'], data: order(one, one) }));
  expect((await before.post('/events', events)).status).toBe(202);
  await before.close();

  const baton = await run(shopApp({ Opened, Ordered }), { data, clock: before.clock });
  await erase(baton, 'ada');
  expect(await phonesIn(baton)).toEqual(['phone-of-bob']);
});
