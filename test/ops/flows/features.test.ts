import { expect, it } from 'vitest';
import { referenceApp, run } from '../../support/run.ts';
import { flowOf, messagesOf } from './tree.ts';

const app = await referenceApp();
const handlingsOf = (flow) => messagesOf(flow.root).flatMap(({ handlings }) => handlings);

it("follows a workflow's run, which waits until its signal comes", async () => {
  const baton = await run(app);
  await baton.post('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 50 });
  const order = {
    customerId: 'c',
    email: 'c@example.com',
    items: [{ sku: 'tea', quantity: 1 }],
    card: 'tok_expired',
  };
  const { body } = await baton.post('/commands/PlaceManagedOrder', order);
  const { orderId } = body.result;
  await baton.idle();

  const waiting = await flowOf(baton, body.correlationId);
  expect(waiting).toMatchObject({ status: 'waiting', partial: false });
  expect(handlingsOf(waiting).flatMap(({ run }) => run ?? [])).toEqual([
    { workflow: 'order', key: orderId, status: 'waiting' },
  ]);

  await baton.post('/commands/UpdateCard', { orderId, card: 'tok_ok' });
  await baton.idle();
  const events = [...(await baton.log('order', orderId)), (await baton.log('sku', 'tea'))[1]];
  const finished = await flowOf(baton, events.find(({ type }) => type === 'OrderShipped').id);
  expect(finished.status).toBe('finished');
  expect(messagesOf(finished.root).map(({ id }) => id)).toEqual(
    expect.arrayContaining(events.map(({ id }) => id)),
  );
});

it('follows an event to the subscriptions of its topics', async () => {
  const baton = await run(app);
  await baton.put('/topics/alerts', {});
  await baton.put('/subscriptions/screen', {
    topics: ['alerts', 'ticker.prices'],
    retry: { kind: 'fixed', seconds: 1, attempts: 1 },
  });
  const { body } = await baton.post('/events', [
    { type: 'Alert', data: 1, topics: ['alerts'] },
    { type: 'PriceChanged', data: { symbol: 'MSFT', cents: 40_000 } },
  ]);
  await baton.advance(1);
  await baton.put('/subscriptions/latecomer', { topics: ['alerts'], from: 'now' });
  const deliveryState = () =>
    Promise.all(
      body.events.map(async ({ id }) => {
        const flow = await flowOf(baton, id);
        const outside = handlingsOf(flow).filter(({ subscriber }) => !subscriber.includes('.'));
        return [flow.status, ...outside.map(({ state }) => state)];
      }),
    );
  expect(await deliveryState()).toEqual([
    ['waiting', 'offered'],
    ['waiting', 'offered'],
  ]);

  const { deliveries } = (await baton.post('/subscriptions/screen/pull', {})).body;
  for (const { receipt, event } of deliveries) {
    await baton.post(`/subscriptions/screen/${event.type === 'Alert' ? 'ack' : 'nack'}`, {
      receipts: [receipt],
    });
  }
  await baton.advance(5);
  expect(await deliveryState()).toEqual([
    ['finished', 'done'],
    ['stuck', 'failed'],
  ]);
});

it('tells what a pause, a repair and a discard did to a message', async () => {
  const baton = await run(app);
  await baton.post('/subscribers/trades.placement/pause');
  await baton.post('/baskets', 'A1,BUY,MSFT,420 SHARES\nA1,BUY,MSFT,lots\n');
  await baton.idle();
  const [repaired, bad] = await baton.log('account', 'A1');
  const placement = async ({ id }) =>
    handlingsOf(await flowOf(baton, id)).find(({ subscriber }) => subscriber === 'trades.placement');
  expect(await placement(repaired)).toMatchObject({ state: 'paused' });

  await baton.post('/subscribers/trades.placement/resume');
  await baton.advance(60);
  expect(await placement(repaired)).toMatchObject({
    state: 'done',
    corrected: true,
    effects: [{ type: 'TradePlaced' }],
  });
  const failed = await placement(bad);
  expect(failed).toMatchObject({ state: 'failed', error: expect.stringContaining('lots') });

  await baton.post(`/incidents/${failed.incident}/discard`);
  await baton.idle();
  expect(await placement(bad)).toMatchObject({ state: 'discarded', effects: [] });
});

it('reads no more of a large store than of a small one', async () => {
  async function itemsRead(accounts) {
    const baton = await run(app);
    await baton.post(
      '/baskets',
      Array.from({ length: accounts }, (_, n) => `A${n},BUY,MSFT,lots\n`).join(''),
    );
    await baton.idle();
    const [{ id }] = await baton.log('account', 'A0');
    const { store } = baton.runtime;
    let items = 0;
    for (const method of ['get', 'getMany', 'query', 'lookup']) {
      const read = store[method];
      store[method] = async (...args) => {
        const answer = await read(...args);
        items += answer?.items?.length ?? answer?.length ?? 1;
        return answer;
      };
    }
    for (const path of ['/attention', '/lag', '/flows', '/flows?find=A0', `/flows/${id}`])
      expect((await baton.get(path)).status).toBe(200);
    return items;
  }
  expect(await itemsRead(420)).toBeLessThan((await itemsRead(300)) * 1.05);
});

it.each([
  [3, 3],
  [120, 100],
])('counts %i open incidents as %i, and an open task', async (accounts, incidents) => {
  const baton = await run(app);
  await baton.post('/baskets', Array.from({ length: accounts }, (_, n) => `A${n},BUY,MSFT,lots\n`).join(''));
  const trade = { tradeId: 't1', account: 'B', side: 'BUY', symbol: 'MSFT', shares: 150_000 };
  await baton.post('/commands/SubmitTrade', trade);
  await baton.idle();

  expect((await baton.get('/attention')).body).toEqual({ incidents, tasks: 1, limit: 100 });
  const { subscribers } = (await baton.get('/lag')).body;
  expect(subscribers.filter((lag) => lag.incidents > 0)).toMatchObject([
    { id: 'trades.placement', incidents },
  ]);
});

it("describes the app's parts, messages and routes", async () => {
  const { body } = await (await run(app)).get('/app');
  expect(body.nodes).toContainEqual(expect.objectContaining({ id: 'orders.payment', on: ['OrderCreated'] }));
  expect(body.messages.find(({ type }) => type === 'AddProduct')).toMatchObject({
    open: true,
    stream: 'sku',
    needsKey: false,
    schema: { required: ['sku', 'priceCents', 'stock'] },
  });
  expect(body.routes).toContainEqual(expect.objectContaining({ path: '/baskets', signed: false }));
});

it('never calls a flow finished that goes on while it is traced', async () => {
  const baton = await run(app);
  await baton.post('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 50 });
  await baton.post('/subscribers/orders.placement/pause');
  const order = {
    customerId: 'c',
    email: 'c@example.com',
    items: [{ sku: 'tea', quantity: 1 }],
    card: 'tok_ok',
  };
  const { body } = await baton.post('/commands/PlaceOrder?wait=0', order);
  await baton.idle();
  const { store } = baton.runtime;
  const { lookup } = store;
  store.lookup = async (...args) => {
    store.lookup = lookup;
    const beforehand = await lookup(...args);
    await baton.post('/subscribers/orders.placement/resume');
    await baton.advance(60);
    return beforehand;
  };

  expect(await flowOf(baton, body.correlationId)).toMatchObject({
    status: 'running',
    root: { handlings: [{ state: 'done' }] },
  });
  expect((await flowOf(baton, body.correlationId)).status).toBe('finished');
});
