import { aggregate, domain, fixed, processor } from 'baton-events';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { defineApp } from '../../../lib/model/app.ts';
import { FLOW_MESSAGES } from '../../../lib/ops/flows/flow.ts';
import { referenceApp, run } from '../../support/run.ts';
import { flowOf, messagesOf, outline } from './tree.ts';

describe('the flow of an order', async () => {
  const app = await referenceApp();
  const order = {
    customerId: 'c1',
    email: 'c1@example.com',
    items: [{ sku: 'tea', quantity: 2 }],
    card: 'tok_ok',
  };

  it('is the same tree from its correlation id, its key and each of its events', async () => {
    const baton = await run(app);
    await baton.post('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 6 });
    const { body } = await baton.post('/commands/PlaceOrder', order);
    await baton.idle();
    await baton.post('/commands/PlaceOrder', order);
    await baton.idle();

    const flow = await flowOf(baton, body.correlationId);
    expect(flow).toMatchObject({ status: 'finished', partial: false, root: { type: 'PlaceOrder' } });
    expect(flow.root.handlings[0].reply).toEqual({ result: body.result });
    const stored = [
      ...(await baton.log('order', body.result.orderId)),
      ...(await baton.log('sku', 'tea')),
    ].filter(({ correlationId }) => correlationId === body.correlationId);
    expect(stored.map(({ type }) => type)).toContain('StockReordered');
    const shown = messagesOf(flow.root).filter(({ kind }) => kind === 'event');
    expect(shown.map(({ id }) => id).sort()).toEqual(stored.map(({ id }) => id).sort());

    for (const { id } of messagesOf(flow.root)) expect(await flowOf(baton, id)).toEqual(flow);
    for (const text of [body.result.orderId, `order/${body.result.orderId}`, body.correlationId]) {
      const { flows } = (await baton.get(`/flows?find=${text}`)).body;
      expect(flows).toMatchObject([{ correlationId: body.correlationId }]);
    }
    expect((await baton.get('/flows?find=tea')).body.flows).toHaveLength(3);
    expect((await baton.get('/flows')).body.flows.map(({ type }) => type).sort()).toEqual([
      'AddProduct',
      'PlaceOrder',
      'PlaceOrder',
    ]);
  });
});

const post = domain('post');
const data = z.object({ id: z.string(), bad: z.optional(z.boolean()), copies: z.optional(z.int()) });
const Posted = post.event('Posted', { stream: 'parcel', key: 'id', data, open: true });
const Sorted = post.event('Sorted', { stream: 'parcel', key: 'id', data });
const Counted = post.event('Counted', { stream: 'depot', data });
const Chased = post.event('Chased', { stream: 'parcel', key: 'id', data });
const Load = post.command('Load', { data });
const Loaded = post.event('Loaded', { stream: 'van', data });

const appOf = (definitions) =>
  defineApp({
    'post/messages.ts': { Posted },
    ...Object.fromEntries(
      Object.entries(definitions).map(([name, made]) => [`post/${name}.ts`, { default: made }]),
    ),
  });
const publish = async (baton, fields, rest = {}) =>
  (await baton.post('/events', { type: 'Posted', data: fields, ...rest })).body.events[0].id;
const sorter = (options = {}) =>
  processor({
    on: [Posted],
    emits: [Sorted],
    retry: fixed({ seconds: 60, attempts: 2 }),
    ...options,
    handle({ data }) {
      if (data.bad) throw new Error('No address');
      return Sorted(data);
    },
  });
const lagOf = async (baton, subscriber) =>
  (await baton.get('/lag')).body.subscribers.find(({ id }) => id === subscriber);

it('waits while a message is retried, and is stuck once it has an incident, like those it holds', async () => {
  const baton = await run(appOf({ sorter: sorter() }));
  const bad = await publish(baton, { id: 'a', bad: true }, { id: 'my/own id' });
  const behind = await publish(baton, { id: 'a' });
  await baton.idle();
  const deliveryState = async (id) => {
    const { status, root } = await flowOf(baton, id);
    return { status, ...root.handlings[0] };
  };

  expect(await deliveryState(bad)).toMatchObject({
    status: 'waiting',
    state: 'retrying',
    error: 'No address',
  });
  expect(await deliveryState(behind)).toMatchObject({ status: 'waiting', state: 'held' });
  await baton.advance(120);
  const failed = await deliveryState(bad);
  expect(failed).toMatchObject({
    status: 'stuck',
    state: 'failed',
    attempts: 2,
    incident: expect.any(String),
  });
  expect(await deliveryState(behind)).toMatchObject({
    status: 'stuck',
    state: 'held',
    incident: failed.incident,
  });
  expect(await lagOf(baton, 'post.sorter')).toMatchObject({ incidents: 1, pending: 2, sampledLogs: 1 });
});

it('sees the failure that an unordered subscriber has set aside', async () => {
  const baton = await run(appOf({ sorter: sorter({ ordered: false }) }));
  const bad = await publish(baton, { id: 'a', bad: true });
  const good = await publish(baton, { id: 'a' });
  await baton.advance(120);

  expect(outline((await flowOf(baton, bad)).root)).toEqual(['Posted', '  post.sorter: failed']);
  expect(outline((await flowOf(baton, good)).root)).toEqual(['Posted', '  post.sorter: done', '    Sorted']);
});

it('follows what is delayed, before and after its time', async () => {
  const chaser = processor({
    on: [Posted],
    emits: [Chased],
    handle: ({ data }) => Chased(data, { delaySeconds: 600 }),
  });
  const baton = await run(appOf({ chaser }));
  const id = await publish(
    baton,
    { id: 'a' },
    { deliverAt: new Date(baton.clock.now() + 60_000).toISOString() },
  );
  await baton.idle();
  expect(outline((await flowOf(baton, id)).root)).toEqual(['Posted', '  post._courier: scheduled']);
  expect(await lagOf(baton, 'post._courier')).toMatchObject({ pending: 0, sampledLogs: 1 });

  await baton.advance(60);
  const waiting = await flowOf(baton, id);
  expect(waiting).toMatchObject({ status: 'waiting', durationMs: 60_000 });
  expect(outline(waiting.root).at(-1)).toBe('      post._courier: scheduled');

  await baton.advance(600);
  const finished = await flowOf(baton, id);
  expect(finished).toMatchObject({ status: 'finished', durationMs: 660_000 });
  expect(outline(finished.root)).toEqual(['Posted', '  post.chaser: done', '    Chased']);
  expect(await flowOf(baton, (await baton.log('parcel', 'a'))[1].id)).toEqual(finished);
});

it('picks its own effects out of long logs and outboxes', async () => {
  const baton = await run(
    appOf({
      sorter: sorter(),
      counter: processor({
        on: [Posted],
        emits: [Counted, Load],
        handle: ({ data }) => [
          Counted(data, { key: 'main' }),
          Counted(data, { key: 'main' }),
          Load(data, { key: 'v' }),
        ],
      }),
      van: aggregate({
        stream: 'van',
        on: [Load],
        events: [Loaded],
        initial: 0,
        decide: (_, { data }) => Loaded(data),
        evolve: (count) => count + 1,
      }),
    }),
  );
  const ids = [];
  for (let n = 0; n < 70; n++) {
    ids.push(await publish(baton, { id: 'a' }));
    await baton.advance(1);
  }

  for (const id of [ids[0], ids[33], ids[69]]) {
    const { root, status } = await flowOf(baton, id);
    expect(status).toBe('finished');
    expect(messagesOf(root).map(({ type }) => type)).toEqual([
      'Posted',
      'Counted',
      'Counted',
      'Load',
      'Loaded',
      'Sorted',
    ]);
    expect(new Set(messagesOf(root).map(({ correlationId }) => correlationId))).toEqual(new Set([id]));
    expect(new Set(messagesOf(root).map((message) => message.id)).size).toBe(6);
  }
  expect(await lagOf(baton, 'post.van')).toMatchObject({ incidents: 0, pending: 0 });
});

it('says so when a flow is larger than it shows', async () => {
  const copier = processor({
    on: [Posted],
    emits: [Sorted],
    handle: ({ data }) => Array.from({ length: data.copies }, () => Sorted(data)),
  });
  const baton = await run(appOf({ copier }));
  const id = await publish(baton, { id: 'a', copies: 400 });
  await baton.idle();

  const flow = await flowOf(baton, id);
  expect(flow.partial).toBe(true);
  expect(messagesOf(flow.root)).toHaveLength(FLOW_MESSAGES);
});

it('refuses what it cannot find or hold', async () => {
  const baton = await run(appOf({ sorter: sorter() }));
  expect(await baton.get('/flows/nothing')).toMatchObject({ status: 404, body: { code: 'unknown-flow' } });
  expect((await baton.get('/flows?find=nothing')).body.flows).toEqual([]);
  expect(await baton.get(`/flows?find=${'x'.repeat(2000)}`)).toMatchObject({ status: 413 });
});
