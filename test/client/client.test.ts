import { defineApp } from 'baton-events';
import { connect } from 'baton-events/client';
import { build } from 'esbuild';
import { expect, test, vi } from 'vitest';
import { rules } from '../../lambdas/comments/checks.ts';
import { PostComment } from '../../lambdas/comments/messages.ts';
import { AddProduct, PlaceOrder } from '../../lambdas/orders/messages.ts';
import CustomerOrders from '../../lambdas/orders/views/customer-orders.ts';
import { PriceChanged } from '../../lambdas/ticker/messages.ts';
import { upTo } from '../features/topics/support.ts';
import { referenceApp } from '../support/run.ts';
import { served } from './support.ts';

const order = (sku) => ({
  customerId: 'c1',
  email: 'a@example.com',
  items: [{ sku, quantity: 1 }],
  card: 'tok_ok',
});

test('publishes, requests, queries and subscribes', async () => {
  const app = await served(await referenceApp());
  const { url } = app;
  const baton = connect({ url });
  await baton.call('PUT', '/subscriptions/alerts', { body: { topics: ['ticker.penny-stocks'] } });

  await baton.publish(PriceChanged, { symbol: 'ACME', cents: 420 });
  const { verdict } = await baton.request(PostComment, { email: 'a@example.com', text: 'Well put.' });
  const seen = [];
  for await (const { event, ack } of baton.subscribe('alerts', { types: [PriceChanged] })) {
    seen.push(event.data.cents);
    ack();
    break;
  }
  expect([verdict, seen, await baton.call('GET', '/subscriptions/alerts')]).toMatchObject([
    'published',
    [420],
    { lag: 0 },
  ]);

  await baton.request(AddProduct, { sku: 'pen', priceCents: 150, stock: 5 });
  const { correlationId } = await baton.send(PlaceOrder, order('pen'));
  const { orderId } = await baton.reply(PlaceOrder, correlationId);
  const { orders } = await baton.query(
    CustomerOrders,
    { customerId: 'c1' },
    { includes: `order/${orderId}` },
  );
  expect(orders).toMatchObject([{ orderId, totalCents: 150 }]);
  await expect(baton.request(PlaceOrder, order('ink'))).rejects.toMatchObject({
    status: 409,
    code: 'unknown-product',
  });
});

test('a lost answer is asked for again, and nothing happens twice', async () => {
  const app = await served(await referenceApp());
  let calls = 0;
  async function lossy(request) {
    const response = await fetch(request);
    if (calls++ % 2 === 0) throw new Error('connection reset');
    return response;
  }
  const baton = connect({ url: app.url, fetch: lossy });
  await baton.publishAll([PriceChanged({ symbol: 'A', cents: 1 }), PriceChanged({ symbol: 'A', cents: 2 })]);
  await baton.request(PostComment, { email: 'a@example.com', text: 'Once.' });
  const { call } = connect({ url: app.url });
  expect([
    calls,
    (await call('GET', '/logs/price/A')).events.length,
    (await call('GET', '/logs/comment')).logs.length,
  ]).toEqual([4, 2, 1]);
});

test('a request that times out says how to get its reply, and a reply queue serves many at once', async () => {
  let open = () => {};
  const gate = new Promise<undefined>((resolve) => {
    open = () => resolve(undefined);
  });
  const app = await served(await referenceApp(), { services: { checks: { ...rules, context: () => gate } } });
  const baton = connect({ url: app.url });
  const comment = (text) => ({ email: 'a@example.com', text });
  const late = await baton
    .request(PostComment, comment('Slow.'), { timeoutSeconds: 0.05 })
    .catch((error) => error);
  expect(late.code).toBe('no-reply');
  open();
  expect(await baton.reply(PostComment, late.correlationId)).toMatchObject({ verdict: 'published' });

  const paths = [];
  const spied = (request) => paths.push(new URL(request.url).pathname) && fetch(request);
  const queue = await connect({ url: app.url, fetch: spied }).replyQueue();
  const replies = await Promise.all(
    upTo(20).map((n) => queue.request(PostComment, comment(n % 2 ? 'Idiot' : 'Fine'))),
  );
  expect(replies.map(({ verdict }) => verdict)).toEqual(
    upTo(20).map((n) => (n % 2 ? 'rejected' : 'published')),
  );
  await expect(queue.request(PlaceOrder, order('ink'))).rejects.toMatchObject({
    status: 409,
    code: 'unknown-product',
  });
  expect(paths.filter((path) => path.startsWith('/replies'))).toEqual([]);
  await queue.close();
  await expect(queue.request(PostComment, comment('Late'))).rejects.toThrow('no reply queue');
});

test('an event that the loop refuses or leaves comes again, and those behind it lose no attempt', async () => {
  const baton = connect({ url: (await served(defineApp({}))).url });
  await baton.call('PUT', '/topics/t');
  await baton.call('PUT', '/subscriptions/s', {
    body: { topics: ['t'], retry: { kind: 'fixed', seconds: 0 } },
  });
  await baton.publishAll(upTo(4).map((data) => ({ type: 'n', data, topics: ['t'] })));
  const seen = [];
  const stop = new AbortController();
  async function consume() {
    for await (const { event, attempt, nack } of baton.subscribe('s', { signal: stop.signal })) {
      seen.push(`${event.data}.${attempt}`);
      if (event.data === 1 && attempt === 1) nack('not yet');
      if (event.data === 2 && attempt === 1) throw new Error('crash');
    }
  }
  await expect(consume()).rejects.toThrow('crash');
  const second = consume();
  await vi.waitUntil(async () => (await baton.call('GET', '/subscriptions/s')).lag === 0, {
    timeout: 20_000,
  });
  stop.abort();
  await second;
  expect(seen).toEqual(['0.1', '1.1', '1.2', '2.1', '2.2', '3.1']);
});

test('a poll whose caller has hung up takes no lease', async () => {
  const app = await served(defineApp({}));
  const baton = connect({ url: app.url });
  await baton.call('PUT', '/topics/t');
  await baton.call('PUT', '/subscriptions/s', { body: { topics: ['t'] } });
  const watch = vi.spyOn(app.runtime.store, 'watch');
  const stop = new AbortController();
  const abandoned = baton.subscribe('s', { signal: stop.signal }).next();
  await vi.waitUntil(() => watch.mock.calls.length > 0, { timeout: 20_000, interval: 5 });
  stop.abort();
  await abandoned;
  await baton.call('GET', '/health');
  await baton.publish('n', 1, { topics: ['t'] });
  expect((await baton.call('POST', '/subscriptions/s/pull')).deliveries).toHaveLength(1);
});

test('imports nothing of the engine', async () => {
  const options = {
    bundle: true,
    write: false,
    metafile: true,
    packages: 'external',
    format: 'esm',
  } as const;
  const { metafile } = await build({ ...options, entryPoints: ['lib/client/index.ts'] });
  expect(Object.keys(metafile.inputs).filter((file) => !file.startsWith('lib/client/'))).toEqual([
    'lib/model/errors.ts',
    'lib/model/known-options.ts',
    'lib/model/views/search-check.ts',
  ]);
});

test('keeps idempotency keys apart that a header cannot hold, and refuses options that would be ignored', async () => {
  const baton = connect({ url: (await served(await referenceApp())).url, attempts: 1 });
  const comment = { email: 'a@example.com', text: 'Once.' };
  const ids = [];
  for (const idempotencyKey of ['注文-1', '注文-2', 'a', 'a ', '注文-1'])
    ids.push((await baton.send(PostComment, comment, { idempotencyKey })).correlationId);
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 2, 3, 0]);

  await expect(baton.send(PostComment, comment, { delaySeconds: 60 })).rejects.toThrow(
    '`delaySeconds` is unknown',
  );
  await expect(
    baton.publish(PriceChanged, { symbol: 'A', cents: 1 }, { idempotencyKey: 'k' }),
  ).rejects.toThrow('`idempotencyKey` is unknown');
});
