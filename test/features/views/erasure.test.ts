import { defineApp, domain, projection } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { watcher } from '../../behaviour/live.ts';
import { ended, erase, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { startDepot } from '../live/support.ts';

const data = z.object({ orderId: z.string(), customer: z.string(), email: z.string(), cents: z.number() });
const declared = { stream: 'order', key: 'orderId', data, open: true } as const;
const personal = { subject: 'customer', erase: (order) => ({ ...order, email: 'erased' }) } as const;
const Ordered = domain('depot').event('Ordered', { ...declared, personal });

const views = (on) => ({
  orders: projection({ name: 'orders', on, initial: {}, evolve: (_, { data }) => data }),
  mailbox: projection({
    name: 'mailbox',
    on,
    key: ({ data }) => data.email,
    initial: { orders: [] },
    evolve: ({ orders }, { data }) => ({ orders: [...orders, data.orderId].sort() }),
  }),
  customers: projection({
    name: 'customers',
    on,
    key: ({ data }) => data.customer,
    initial: { emails: [] },
    evolve: ({ emails }, { data }) => ({ emails: [...new Set([...emails, data.email])].sort() }),
  }),
  totals: projection({
    name: 'totals',
    on,
    key: () => 'all',
    initial: { cents: 0 },
    evolve: ({ cents }, { data }) => ({ cents: cents + data.cents }),
  }),
});

const shop = (definitions = views([Ordered]), type = Ordered) =>
  defineApp({
    'depot/messages.ts': { Ordered: type },
    ...Object.fromEntries(
      Object.entries(definitions).map(([name, view]) => [`depot/${name}.ts`, { default: view }]),
    ),
  });

const order = (orderId: string, customer: string, email = `${customer}@mail.example`) => ({
  type: 'Ordered',
  data: { orderId, customer, email, cents: 1 },
});

async function publish(baton, orders) {
  for (let from = 0; from < orders.length; from += 100)
    expect((await baton.post('/events', orders.slice(from, from + 100))).status).toBe(202);
  await baton.advance(1);
}

const others = (count: number) => Array.from({ length: count }, (_, n) => order(`x${n}`, `other${n}`));
const rowsOf = async (baton, view: string) =>
  (await baton.get(`/views/${view}?limit=1000`)).body.items.map(({ key, value }) => [key, value]);
const holds = async (baton, text: string) => (await rawStore(baton.runtime)).includes(text);

async function expectEqualToRebuilt(baton, names = Object.keys(views([Ordered]))) {
  for (const view of names) {
    const live = await rowsOf(baton, view);
    expect((await baton.post(`/rebuilds/${view}`, {})).status).toBe(202);
    await baton.advance(600);
    expect(await rowsOf(baton, view), view).toEqual(live);
  }
}

it('leaves the rows that a rebuild gives, also for a row with many sources and a key that two people share', async () => {
  const baton = await run(shop());
  const many = Array.from({ length: 60 }, (_, n) => order(`a${n}`, 'ada'));
  await publish(baton, [...many, order('a0', 'ada', 'home'), order('b1', 'bob', 'home'), order('b2', 'bob')]);

  expect((await erase(baton, 'ada')).status).toBe('succeeded');
  expect(await holds(baton, 'ada@mail')).toBe(false);
  expect((await baton.get('/views/mailbox/home')).body.value).toEqual({ orders: ['b1'] });
  expect((await baton.get('/views/mailbox/erased')).body.value.orders).toHaveLength(61);
  await erase(baton, 'bob');
  expect((await erase(baton, 'ada')).result.found.rows).toBeUndefined();
  await publish(baton, [order('a1', 'ada', 'again')]);
  await expectEqualToRebuilt(baton);
});

it('reports the same rows as its dry run, and not the row that erased events move to', async () => {
  const baton = await run(shop());
  await publish(baton, [order('a1', 'ada'), order('a2', 'ada', 'home'), order('b1', 'bob', 'home')]);
  const rowsFound = async (options) =>
    (await erase(baton, 'ada', options)).result.places.filter(({ place }) => place === 'rows');

  const foreseen = await rowsFound({ dryRun: true });
  expect(foreseen).toHaveLength(5);
  expect(await rowsFound({})).toEqual(foreseen);
});

it('makes as many calls among many people as among few, although all of them add to one total', async () => {
  async function callsAmong(count: number) {
    const baton = await run(shop());
    await publish(baton, [order('a1', 'ada'), order('b1', 'bob'), ...others(count)]);
    await baton.advance({ minutes: 5 });
    await erase(baton, 'bob');
    let calls = 0;
    for (const name of ['get', 'getMany', 'query', 'write']) {
      const call = baton.runtime.store[name];
      baton.runtime.store[name] = (first, ...rest) => {
        const pk = typeof first === 'string' ? first : JSON.stringify(first);
        if (/view#|log#order/.test(pk)) calls++;
        return call(first, ...rest);
      };
    }
    expect((await erase(baton, 'ada')).result.found.rows).toBe(3);
    return calls;
  }

  expect(await callsAmong(100)).toBe(await callsAmong(5));
});

it('writes no more items for a view with personal keys than for one without `personal`', async () => {
  async function itemsWritten(type) {
    const baton = await run(shop(views([type]), type));
    const { store } = baton.runtime;
    const { write } = store;
    let items = 0;
    store.write = (writes) => {
      items += writes.filter(({ put }) => /^(view|progress)#/.test(put?.pk)).length;
      return write(writes);
    };
    for (const id of ['a1', 'a1', 'a1', 'a2']) await publish(baton, [order(id, 'ada')]);
    return items;
  }

  expect(await itemsWritten(Ordered)).toBe(await itemsWritten(domain('depot').event('Ordered', declared)));
});

it("erases the keys of one log that has more of them than fit beside its progress, and leaves another person's", async () => {
  const baton = await run(shop());
  const addresses = Array.from({ length: 30 }, (_, n) => order('a1', 'ada', `ada@mail${n}.example`));
  await publish(baton, [order('a1', 'bob'), ...addresses, order('a1', 'bob', 'bob@work.example')]);
  expect(await holds(baton, '#trace')).toBe(true);

  await erase(baton, 'ada');
  expect(await holds(baton, 'ada@mail')).toBe(false);
  expect((await rowsOf(baton, 'mailbox')).map(([key]) => key)).toEqual([
    'bob@mail.example',
    'bob@work.example',
    'erased',
  ]);
  await erase(baton, 'bob');
  expect(await holds(baton, 'bob@')).toBe(false);
  await expectEqualToRebuilt(baton);
});

it('erases the keys of rows that a view had before it was rebuilt, or before it left the app', async () => {
  const folder = tempFolder();
  const before = await run(shop(), { data: folder });
  await publish(before, [order('a1', 'ada'), order('b1', 'bob')]);
  await expectEqualToRebuilt(before, ['mailbox']);
  await erase(before, 'bob');
  expect(await holds(before, 'bob@mail')).toBe(false);
  await before.close();

  const baton = await run(shop({}), { data: folder, clock: before.clock });
  expect((await erase(baton, 'ada')).status).toBe('succeeded');
  expect(await holds(baton, 'ada@mail')).toBe(false);
});

it('rebuilds a view whose row is made from the personal data of too many logs', async () => {
  const emails = projection({
    name: 'emails',
    on: [Ordered],
    key: () => 'all',
    initial: { first: '~' },
    evolve: ({ first }, { data }) => ({ first: [first, data.email].sort()[0] }),
  });
  const baton = await run(shop({ emails }));
  await publish(baton, [order('a1', 'ada'), ...others(1001)]);

  expect(await erase(baton, 'ada')).toMatchObject({
    status: 'succeeded',
    result: { found: { rebuilds: 1 } },
  });
  expect(await rowsOf(baton, 'emails')).toEqual([['all', { first: 'erased' }]]);
  expect(await holds(baton, 'ada@mail')).toBe(false);
}, 30_000);

it('erases rows from before `personal` was declared, and those of a view that has left the app', async () => {
  const Plain = domain('depot').event('Ordered', declared);
  const folder = tempFolder();
  const before = await run(shop(views([Plain]), Plain), { data: folder });
  await publish(before, [order('a1', 'ada'), order('b1', 'bob')]);
  await before.close();

  const { customers: _, ...kept } = views([Ordered]);
  const baton = await run(shop(kept), { data: folder, clock: before.clock });
  expect((await erase(baton, 'ada')).status).toBe('succeeded');
  expect(await holds(baton, 'ada@mail')).toBe(false);
  expect(await rowsOf(baton, 'mailbox')).toEqual([
    ['bob@mail.example', { orders: ['b1'] }],
    ['erased', { orders: ['a1'] }],
  ]);
});

it('erases what a stalled worker writes after the logs were rewritten', async () => {
  const baton = await run(shop());
  await publish(baton, [order('b1', 'bob')]);
  const { store } = baton.runtime;
  const { write } = store;
  const stalled = [];
  store.write = async (writes) => {
    if (!writes.some(({ put }) => put?.sk === 'ada@mail.example')) return write(writes);
    stalled.push(writes);
    await baton.post('/subscribers/depot.mailbox/pause', {});
    return [];
  };
  await publish(baton, [order('a1', 'ada')]);
  store.write = async (writes) => {
    // The job stores that its second round is next.
    if (writes.some(({ put }) => put?.pk === 'job#all' && put.payload.includes('"round":2')))
      for (const late of stalled.splice(0)) expect(await write(late)).toEqual([]);
    return write(writes);
  };
  expect(stalled).toHaveLength(1);

  expect((await erase(baton, 'ada')).status).toBe('succeeded');
  expect(stalled).toEqual([]);
  expect(await holds(baton, 'ada@mail')).toBe(false);
  await baton.post('/subscribers/depot.mailbox/resume', {});
  await baton.advance(1);
  await expectEqualToRebuilt(baton);
});

it('erases during a rebuild', async () => {
  const baton = await run(shop());
  await publish(baton, [order('a1', 'ada'), ...others(20)]);
  await Promise.all(['orders', 'mailbox'].map((view) => baton.post(`/rebuilds/${view}`, {})));
  const job = await baton.post('/erasures', { subject: 'ada' });

  expect((await ended(baton, job.body.id)).status).toBe('succeeded');
  expect(await holds(baton, 'ada@mail')).toBe(false);
  await expectEqualToRebuilt(baton);
});

it('fails and names a view that cannot fold the erased event', async () => {
  const hosts = projection({
    name: 'hosts',
    on: [Ordered],
    initial: {},
    evolve: (_, { data }) => ({ host: data.email.split('@')[1].toUpperCase() }),
  });
  const baton = await run(shop({ hosts }));
  await publish(baton, [order('a1', 'ada')]);

  expect(await erase(baton, 'ada')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('The view hosts fails with TypeError on Ordered (order/a1, sequence 1)'),
  });
});

it("exports the subject's own rows, and none that another person has added to", async () => {
  const baton = await run(shop());
  await publish(baton, [order('a1', 'ada'), order('a2', 'ada', 'home'), order('bobs', 'bob', 'home')]);
  const { id } = await erase(baton, 'ada', { dryRun: true });

  const exported = JSON.stringify((await baton.get(`/erasures/${id}/data`)).body);
  expect(exported).toContain('{"orders":["a1"]}');
  expect(exported).not.toContain('bobs');
});

it('tells the watchers of live views of a row that changes, appears or is deleted', async () => {
  const live = { on: [Ordered], initial: {}, evolve: (_, { data }) => data, live: true, visible: () => true };
  const depot = await startDepot({
    orders: projection({ ...live, name: 'orders' }),
    mailbox: projection({ ...live, name: 'mailbox', key: ({ data }) => data.email }),
  });
  await publish(depot, [order('a1', 'ada'), order('b1', 'bob')]);
  const socket = await watcher(
    depot,
    { sub: 'eve' },
    'orders/a1',
    'orders/b1',
    'mailbox/ada@mail.example',
    'mailbox/erased',
  );

  await depot.post('/erasures', { subject: 'ada' });
  for (let step = 0; step < 6; step++) await depot.advance(5);
  expect(await socket.changed()).toEqual(['mailbox/ada@mail.example', 'mailbox/erased', 'orders/a1']);
});
