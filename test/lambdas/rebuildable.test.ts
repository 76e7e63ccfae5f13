import { expect, it } from 'vitest';
import { listLogs } from '../../lib/core/log/catalogue.ts';
import { projectionsOf } from '../../lib/features/views/planning/plan.ts';
import { referenceApp, run } from '../support/run.ts';

const app = await referenceApp();

it('brings back every view from the logs after all views and snapshots are deleted, and mails nobody again', async () => {
  const sent: string[] = [];
  const mailer = { send: async ({ text }) => void sent.push(text) };
  const baton = await run(app, { services: { mailer } });
  const { runtime } = baton;
  const command = (name: string, data: object) => baton.post(`/commands/${name}`, data);
  async function shop(id: string) {
    const email = 'shared@example.com';
    await command('CreateProfile', {
      customerId: id,
      name: id,
      email,
      address: { street: 's', city: 'c', postcode: '1' },
    });
    await command('OpenAuction', { auctionId: id, startCents: 1 });
    for (const name of ['AddItem', 'RemoveItem', 'AddItem'])
      await command(name, { cartId: id, sku: 'tea', quantity: 2 });
    await command('CheckOut', { cartId: id, customerId: id, email, card: 'tok_ok' });
  }
  await Promise.all(
    Array.from({ length: 20 }, () => command('AddProduct', { sku: 'tea', priceCents: 450, stock: 99 })),
  );
  await Promise.all(['a', 'b', 'c'].map(shop));
  await baton.idle();

  const views = projectionsOf(app);
  for (const pk of ['snapshot#sku#tea', ...views.map(({ id }) => `view#${id}#1`)])
    for (const { sk } of (await runtime.store.query(pk)).items)
      await runtime.store.write([{ delete: { pk, sk } }]);
  await Promise.all([
    ...views.map(({ definition }) => baton.post(`/rebuilds/${definition.name}`)),
    ...['d', 'e'].map(shop),
  ]);
  await baton.advance(60);

  for (const { definition: view } of views) {
    const rows = new Map();
    for (const stream of new Set(view.on.map((type) => type.stream))) {
      for (const { key } of (await listLogs(runtime, stream, { limit: 100 })).logs) {
        for (const event of await baton.log(stream, key)) {
          if (!view.on.some(({ type }) => type === event.type)) continue;
          for (const row of [view.key ? (view.key(event) ?? []) : key].flat())
            rows.set(row, view.evolve(rows.get(row) ?? structuredClone(view.initial), event, row));
        }
      }
    }
    const { items } = (await baton.get(`/views/${view.name}`)).body;
    expect(new Map(items.map(({ key, value }) => [key, value])), view.name).toEqual(
      new Map([...rows].filter(([, row]) => row)),
    );
  }
  expect((await baton.get('/states/sku/tea')).body.state.stock).toBe(89);
  expect(sent).toHaveLength(20);
  expect(new Set(sent).size).toBe(20);
});
