import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { projection } from '../../../lib/index.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { data, Ordered, order, ordered, personal, shop, shopApp } from './shop.ts';

const app = shopApp({ Ordered });

async function publishAll(baton, orders) {
  for (let from = 0; from < orders.length; from += 50) {
    const events = orders.slice(from, from + 50).map((one) => ({ type: 'Ordered', data: one }));
    expect((await baton.post('/events', events)).status).toBe(202);
  }
  await baton.idle();
}

/** The calls that the work makes, and the items that they read. */
async function costOf({ runtime: { store, blobs } }, work) {
  const spies = [
    ...['get', 'getMany', 'query', 'lookup', 'scan', 'write'].map((name) => vi.spyOn(store, name)),
    ...['get', 'put', 'list'].map((name) => vi.spyOn(blobs, name)),
  ];
  await work();
  const results = spies.flatMap((spy) => spy.mock.settledResults);
  for (const spy of spies) spy.mockRestore();
  return {
    calls: results.length,
    items: results.reduce((sum, { value }) => sum + (value?.items?.length ?? 0), 0),
  };
}

it('costs the same among few others and many, once they are indexed', { timeout: 300_000 }, async () => {
  const sizes = (process.env.BATON_ERASURE_OTHERS ?? '10,500').split(',').map(Number);
  const costs = [];
  for (const others of sizes) {
    const baton = await run(app);
    await publishAll(
      baton,
      Array.from({ length: others }, (_, n) => order(`other-${n}`, `other-${n}`)),
    );
    // The logs of the last minutes are indexed again by each erasure.
    await baton.advance({ minutes: 5 });
    await erase(baton, 'nobody');
    await publishAll(baton, [order('a1', 'ada'), order('a2', 'ada')]);
    costs.push(
      await costOf(baton, async () =>
        expect((await erase(baton, 'ada')).result.found).toEqual({ events: 2 }),
      ),
    );
  }
  if (process.env.BATON_ERASURE_OTHERS) console.log(costs);
  expect(costs[1]).toEqual(costs[0]);
});

it('adds no write and no index entry for a log that stays with one subject', async () => {
  const written = async (type) => {
    const baton = await run(shopApp({ type }));
    const write = vi.spyOn(baton.runtime.store, 'write');
    for (const phone of ['1', '2', '3']) await baton.publish(type, order('a1', 'ada', phone));
    const items = write.mock.calls.flatMap(([writes]) => writes.map(({ put }) => put));
    return {
      entries: items.map(({ indexes = [] }) => indexes.filter(Boolean).length),
      bytes: items[2].body.length + items[2].payload.length,
    };
  };
  const [plain, declared] = [await written(ordered({ personal: undefined })), await written(Ordered)];

  expect(declared.entries).toEqual(plain.entries);
  expect(declared.bytes - plain.bytes).toBeLessThanOrEqual(50);
});

it('finds a subject who comes to a log that was indexed before, however long it is', async () => {
  const baton = await run(app);
  for (let n = 0; n < 230; n++) await baton.publish(Ordered, order('shared', n === 220 ? 'cy' : 'bob'));
  await erase(baton, 'cy');
  await baton.publish(Ordered, order('shared', 'ada'));
  await baton.advance({ days: 1 });
  await baton.publish(Ordered, order('shared', 'ada'));
  await erase(baton, 'ada');

  const phones = (await baton.log('order', 'shared')).map((event) => event.data.phone);
  expect(phones.flatMap((phone, index) => (phone === 'erased' ? index : []))).toEqual([220, 230, 231]);
});

it('erases what was stored before `personal`, in an older version, with fields that no schema declares', async () => {
  const folder = tempFolder();
  const Old = shop.event('Ordered', {
    stream: 'order',
    key: 'orderId',
    data: z.looseObject({ orderId: z.string() }),
  });
  const old = { orderId: 'a1', buyer: 'ada', tel: 'secret-1', remark: 'secret-2' };
  const before = await run(shopApp({ Old }), { data: folder });
  await before.publish(Old, old);
  await before.publish(Old, { orderId: 'b1', buyer: 'bob', tel: 'phone-of-bob' });
  await before.publish(Old, { ...old, orderId: 'b1' }, { delaySeconds: 3600 });
  await before.close();

  const upcast = { 1: ({ buyer, tel, ...rest }) => ({ ...rest, customer: buyer, phone: tel }) };
  const baton = await run(shopApp({ New: ordered({ version: 2, upcast }) }), {
    data: folder,
    clock: before.clock,
  });
  await erase(baton, 'nobody');
  await baton.advance({ hours: 2 });
  await erase(baton, 'ada');

  expect(await rawStore(baton.runtime)).not.toContain('secret');
  expect((await baton.log('order', 'b1')).map((event) => [event.data.phone, event.erased])).toEqual([
    ['phone-of-bob', undefined],
    ['erased', true],
  ]);
});

it('indexes again when another type declares `personal`', async () => {
  const folder = tempFolder();
  const called = (options) => shop.event('Called', { stream: 'call', key: 'orderId', data, ...options });
  const before = await run(shopApp({ Ordered, Called: called({}) }), { data: folder });
  await before.publish(called({}), order('a1', 'ada'));
  await erase(before, 'nobody');
  await before.close();

  const baton = await run(shopApp({ Ordered, Called: called({ personal }) }), {
    data: folder,
    clock: before.clock,
  });
  expect((await erase(baton, 'ada')).result.found).toEqual({ events: 1 });
});

it('finds what was stored after the clock was set back', async () => {
  const folder = tempFolder();
  const before = await run(app, { data: folder });
  await before.publish(Ordered, order('b1', 'bob'));
  await erase(before, 'nobody');
  await before.close();

  const baton = await run(app, { data: folder, clock: virtualClock(before.clock.now() - 86_400_000) });
  await baton.publish(Ordered, order('a1', 'ada'));
  await baton.advance({ days: 2 });
  expect((await erase(baton, 'ada')).result.found).toEqual({ events: 1 });
});

it('erases one of several people, and keeps no subject in plain text', async () => {
  const Gifted = shop.event('Gifted', {
    stream: 'gift',
    data: z.object({
      people: z.array(
        z.pipe(
          z.string(),
          z.transform((text) => text.toLowerCase()),
        ),
      ),
    }),
    personal: {
      subject: ({ people }) => people,
      erase: ({ people }, subject) => ({ people: people.filter((one) => one.toLowerCase() !== subject) }),
    },
  });
  const baton = await run(shopApp({ Gifted }));
  await baton.publish(Gifted, { people: ['Ada@example.com', 'bob@example.com'] }, { key: 'g1' });
  await erase(baton, 'ada@example.com');

  expect((await baton.log('gift', 'g1'))[0].data).toEqual({ people: ['bob@example.com'] });
  expect(await rawStore(baton.runtime)).not.toMatch(/ada@/i);
  expect((await baton.get('/erasures')).body).toEqual({
    erasures: [
      {
        id: expect.any(String),
        digest: expect.any(String),
        by: 'tester',
        requestedAt: expect.any(String),
        finishedAt: expect.any(String),
      },
    ],
    cursor: null,
  });
});

it("exports a subject's data a page at a time, and changes nothing", async () => {
  const baton = await run(app);
  const large = (n) => order(`a${n % 2}`, 'ada', String(n).repeat(600_000));
  for (let n = 0; n < 8; n++) await baton.publish(Ordered, large(n));
  await baton.publish(Ordered, order('a0', 'bob'));
  const { id } = await erase(baton, 'ada', { dryRun: true });

  const pages = [];
  for (let query = ''; query !== null; ) {
    const { body } = await baton.get(`/erasures/${id}/data${query}`);
    pages.push(body.data);
    query = body.cursor && `?cursor=${body.cursor}`;
  }
  expect(pages.length).toBeGreaterThan(2);
  expect(
    pages
      .flat()
      .map((one) => one.data.data.phone[0])
      .sort()
      .join(''),
  ).toBe('01234567');
  expect((await baton.get(`/erasures/${id}/data?cursor=x`)).body.code).toBe('invalid-cursor');
  expect((await baton.get('/erasures')).body.erasures).toEqual([]);
});

it("counts and exports a row once, however many of the subject's logs lead to it", async () => {
  const phones = projection({
    name: 'phones',
    on: [Ordered],
    key: ({ data }) => data.customer,
    initial: { phone: '' },
    evolve: (_, { data }) => ({ phone: data.phone }),
  });
  const baton = await run(shopApp({ Ordered }, { phones }));
  // So many logs take several steps of the job, and several pages of the export.
  await publishAll(
    baton,
    Array.from({ length: 250 }, (_, n) => order(`a${n}`, 'ada')),
  );

  const { id, result } = await erase(baton, 'ada', { dryRun: true });
  expect(result.found).toEqual({ events: 250, rows: 1 });

  const pages = [];
  for (let query = ''; query !== null; ) {
    const { body } = await baton.get(`/erasures/${id}/data${query}`);
    pages.push(body.data.map(({ place }) => place));
    query = body.cursor && `?cursor=${body.cursor}`;
  }
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flat().sort()).toEqual([...Array(250).fill('events'), 'rows']);
});
