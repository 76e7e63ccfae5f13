import { aggregate, domain, processor, query, route } from 'baton-events';
import { testApp } from 'baton-events/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod/mini';
import { Order } from '../../behaviour/signed-in/cafe/messages.ts';
import orders from '../../behaviour/signed-in/cafe/orders.ts';
import { cafeAnd } from './cafe.ts';

const asking = (name, handle, result = z.any()) =>
  query({ name, data: z.object({}), result, reads: { orders }, open: true, allow: () => true, handle });

const reading = (reads, read) =>
  route({
    method: 'GET',
    path: '/me/mine',
    reads,
    allow: () => true,
    handle: async ({ caller }, readers) => ({ reply: await read(readers, caller) }),
  });

/** The cafe with these declarations, after Ada and Bob have each ordered. */
async function opened(...declarations) {
  const app = await testApp(cafeAnd(...declarations));
  onTestFinished(() => app.close());
  for (const id of ['ada', 'bob'])
    await app.as({ id }).send(Order, { id, customer: id, drink: 'tea', cents: 300 });
  await app.settle();
  return app;
}

const hidden = { status: 500, body: { code: 'internal', detail: 'The request failed. The log says where.' } };

it('gives the caller to a query that a route reads', async () => {
  const mine = asking('Mine', (_, { orders }, { caller }) =>
    orders.find({ where: { customer: caller?.id } }),
  );
  const app = await opened(
    mine,
    reading({ mine }, ({ mine }) => mine({})),
  );
  const { body } = await app.as({ id: 'bob' }).get('/me/mine');
  expect(body.items.map(({ key }) => key)).toEqual(['bob']);
});

it("does not drop a filter that is undefined from a caller's search, as it does from a service's", async () => {
  const search = ({ orders }, caller) => orders.find({ where: { customer: caller?.account } });
  const app = await opened(
    asking('Mine', (_, views, { caller }) => search(views, caller)),
    reading({ orders }, search),
  );
  const bob = app.as({ id: 'bob' });
  expect(await bob.post('/me/queries/Mine', {})).toMatchObject(hidden);
  expect(await bob.get('/me/mine')).toMatchObject(hidden);
  expect((await app.as({ id: 'bob', account: 'bob' }).get('/me/mine')).body.items).toHaveLength(1);
  expect((await app.post('/queries/Mine', {})).body.result.items).toHaveLength(2);
});

const Count = domain('cafe').command('Count', {
  key: 'id',
  data: z.object({ id: z.string() }),
  allow: () => true,
});
const Counted = domain('cafe').event('Counted', {
  stream: 'count',
  key: 'id',
  data: z.object({ id: z.string() }),
});

const handlers = {
  processor: (reads, read) =>
    processor({
      on: [Count],
      reads,
      handle: async ({ caller }, readers) => Count.reply(await read(readers, caller)),
    }),
  aggregate: (reads, read) =>
    aggregate({
      stream: 'count',
      on: [Count],
      events: [Counted],
      initial: {},
      reads,
      consult: ({ caller }, readers) => read(readers, caller),
      decide: (_state, _command, facts) => Count.reply(facts),
      evolve: (state) => state,
    }),
};

describe.each(Object.entries(handlers))('the reads of a command in the %s', (_, handling) => {
  const customers = ({ orders }, caller) =>
    orders.find({ where: { customer: caller?.account } }).then(
      ({ items }) => items.map(({ key }) => key),
      ({ message }) => message,
    );
  const mine = asking('Mine', (_, views, { caller }) => customers(views, caller));

  it.each([
    ['a view', [handling({ orders }, customers)]],
    ['a query', [mine, handling({ mine }, ({ mine }) => mine({}))]],
  ])('refuse an undefined filter in %s only if the command has a caller', async (_, declarations) => {
    const app = await opened(...declarations);
    expect(await app.as({ id: 'bob' }).send(Count, { id: 'c' })).toContain('where.customer: is undefined');
    expect(await app.as({ id: 'bob', account: 'bob' }).send(Count, { id: 'c' })).toEqual(['bob']);
    expect(await app.send(Count, { id: 'c' })).toEqual(['ada', 'bob']);
  });
});

it("keeps a fault's message, which may quote rows, from the caller of a route", async () => {
  const drinks = asking(
    'Drinks',
    async (_, { orders }) =>
      Object.fromEntries((await orders.find()).items.map(({ value }) => [value.customer, value.drink])),
    z.record(z.string(), z.number()),
  );
  const app = await opened(
    drinks,
    reading({ drinks }, ({ drinks }) => drinks({})),
  );
  expect(await app.as({ id: 'bob' }).get('/me/mine')).toMatchObject(hidden);
  expect((await app.post('/queries/Drinks', {})).body.detail).toContain('ada');
});
