import { expect, it } from 'vitest';
import { apiOf } from '../../../lib/compose/routes.ts';
import { indexEntries } from '../../../lib/features/views/indexes.ts';
import { bearing, cafeApp } from '../../behaviour/callers.ts';
import { runCafe } from './cafe.ts';

it("a caller's list costs the same beside 100 and 100,000 rows of others", async () => {
  const { baton, issuer } = await runCafe();
  const { runtime } = baton;
  const order = (id: string, customer: string) => ({
    type: 'Ordered',
    data: { id, customer, drink: 'tea', cents: 5 },
  });
  await baton.post('/events', [
    order('a1', 'ada'),
    order('a2', 'ada'),
    order('a3', 'ada'),
    order('b', 'bob'),
  ]);
  await baton.idle();

  // Projecting so many events would take minutes, so the others' rows are copies of one that was projected.
  const rows = 'view#cafe.orders#1';
  const { indexes } = cafeApp.modules['cafe/orders.ts'].default;
  const model = await runtime.store.get({ pk: rows, sk: 'b' });
  async function addOthers(from: number, to: number) {
    const items = Array.from({ length: to - from }, (_, index) => {
      const sk = `other-${from + index}`;
      const value = { ...JSON.parse(model.payload), customer: `customer-${index % 1000}` };
      return {
        ...model,
        sk,
        payload: JSON.stringify(value),
        indexes: indexEntries(indexes, rows, sk, value),
      };
    });
    const batches = [];
    while (items.length > 0) batches.push(items.splice(-100).map((put) => ({ put })));
    await Promise.all(batches.map((batch) => runtime.store.write(batch)));
  }

  let cost = { calls: 0, items: 0 };
  const counted =
    (name: string) =>
    async (...input: unknown[]) => {
      const found = await runtime.store[name](...input);
      cost = { calls: cost.calls + 1, items: cost.items + [found?.items ?? found ?? []].flat().length };
      return found;
    };
  const store = {
    ...runtime.store,
    ...Object.fromEntries(['get', 'getMany', 'query', 'lookup'].map((name) => [name, counted(name)])),
  };
  const api = apiOf({ ...baton, runtime: { ...runtime, store } });
  const listOf = async (sub: string) => {
    const http = bearing(
      { answer: (request) => api(request, { actor: 'test' }) },
      await issuer.token({ sub }),
    );
    cost = { calls: 0, items: 0 };
    return { rows: (await http.get('/me/views/orders')).body.items.length, ...cost };
  };

  await addOthers(1, 100);
  // The first request also reads the view's registration, which is then cached.
  await listOf('bob');
  const few = await listOf('ada');
  await addOthers(100, 100_000);
  expect(await listOf('ada')).toEqual(few);
  expect(few).toEqual({ rows: 3, calls: 2, items: 6 });
  expect((await listOf('customer-7')).rows).toBe(100);
}, 120_000);
