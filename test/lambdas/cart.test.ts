import { defineApp } from 'baton-events';
import { expect, it, vi } from 'vitest';
import { publish } from '../../lib/core/publish/publish.ts';
import { referenceApp, run, tempFolder } from '../support/run.ts';

const app = await referenceApp();
const customer = { customerId: 'c1', email: 'c1@example.com', card: 'tok_ok' };

async function shop(of = app, options = {}) {
  const baton = await run(of, options);
  await baton.post('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 1000 });
  await baton.post('/commands/AddProduct', { sku: '__proto__', priceCents: 100, stock: 1000 });
  const send = (name: string, cartId: string, data = {}) =>
    baton.post(`/commands/${name}`, { cartId, ...data });
  return { ...baton, send };
}

it('takes 200 simultaneous items, even while its price view lags, and places the order', async () => {
  const baton = await run(app);
  await baton.post('/subscribers/cart.views.prices/pause');
  await baton.post('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 1000 });
  const answers = await Promise.all(
    Array.from({ length: 200 }, () =>
      baton.post('/commands/AddItem', { cartId: 'c', sku: 'tea', quantity: 1 }),
    ),
  );

  expect(answers.filter(({ status }) => status === 200)).toHaveLength(200);
  expect((await baton.get('/views/prices/tea')).status).toBe(404);
  expect((await baton.get('/views/cart/c?includes=cart/c')).body.value).toEqual({
    items: { tea: 200 },
    totalCents: 90_000,
  });
  await baton.post('/commands/CheckOut', { cartId: 'c', ...customer });
  await baton.idle();
  expect(
    (await baton.post('/queries/CustomerOrders', { customerId: 'c1' })).body.result.orders,
  ).toMatchObject([{ status: 'shipped', totalCents: 90_000 }]);
  expect((await baton.post('/commands/AddItem', { cartId: 'c', sku: 'tea', quantity: 1 })).body.code).toBe(
    'checked-out',
  );
});

it('refuses what makes no sense, and finds the carts that are worth more than X', async () => {
  const { send, get, post, idle } = await shop();
  await post('/commands/AddProduct', { sku: 'moon', priceCents: 9e15, stock: 1 });
  expect((await send('AddItem', 'a', { sku: 'moon', quantity: 2 })).body.code).toBe('too-large');
  expect((await send('AddItem', 'a', { sku: 'coffee', quantity: 1 })).body.code).toBe('unknown-product');
  expect((await send('RemoveItem', 'a', { sku: 'tea' })).body.code).toBe('not-in-cart');
  expect((await send('CheckOut', 'a', customer)).body.code).toBe('empty-cart');
  await send('AddItem', 'a', { sku: 'tea', quantity: 3 });
  await send('RemoveItem', 'a', { sku: 'tea', quantity: 1 });
  await send('AddItem', 'b', { sku: '__proto__', quantity: 10 });
  await send('AddItem', 'c', { sku: 'tea', quantity: 9 });
  await send('CheckOut', 'c', customer);
  await idle();

  expect(Object.entries((await get('/views/cart/b')).body.value.items)).toEqual([['__proto__', 10]]);
  expect((await get('/views/open-carts?totalCents.gt=900')).body.items).toEqual([
    { key: 'b', value: { totalCents: 1000 } },
  ]);
});

it('upcasts an old event on every read path, and leaves it as it was stored', async () => {
  const baton = await shop();
  const entry = {
    type: 'ItemAdded',
    version: 1,
    data: { cartId: 'old', sku: 'tea', priceCents: 400 },
    source: 'api',
    hops: 0,
  };
  await publish(baton.runtime, [{ copies: [{ log: { stream: 'cart', key: 'old' }, entry }] }]);
  await baton.idle();

  expect(await baton.log('cart', 'old')).toMatchObject([{ version: 2, data: { quantity: 1 } }]);
  expect((await baton.get('/views/cart/old')).body.value).toEqual({ items: { tea: 1 }, totalCents: 400 });
  expect((await baton.get('/states/cart/old')).body.state.lines).toEqual([
    { sku: 'tea', quantity: 1, cents: 400 },
  ]);
  expect((await baton.runtime.store.query('log#cart#old')).items[0].payload).not.toContain('quantity');
});

it('answers removed-then-bought from old events, with a projection that is added afterwards', async () => {
  const files = Object.entries(app.modules).filter(([file]) => !/second-thoughts|removed-then/.test(file));
  const data = tempFolder();
  const before = await shop(defineApp(Object.fromEntries(files), app.fingerprints), { data });
  const stories = {
    bought: 'Add Remove Add Out',
    left: 'Add Remove Add',
    gone: 'Add Remove',
    plain: 'Add Out',
  };
  for (const [cart, story] of Object.entries(stories)) {
    for (const step of story.split(' ')) {
      if (step === 'Out') await before.send('CheckOut', cart, customer);
      else await before.send(`${step}Item`, cart, { sku: 'tea', quantity: 1 });
    }
  }
  expect((await before.post('/queries/RemovedThenBought')).status).toBe(404);
  await before.close();

  const after = await run(app, { data, clock: before.clock });
  await after.idle();
  expect((await after.post('/queries/RemovedThenBought')).body.result).toEqual({
    removed: 3,
    addedAgain: 2,
    bought: 1,
  });
});

it('looks up a price once for the items that share a commit, and anew for later ones', async () => {
  const { post, get, idle, runtime } = await shop();
  const add = () => post('/commands/AddItem?wait=0', { cartId: 'c', sku: 'tea', quantity: 1 });
  await post('/subscribers/cart.cart/pause');
  for (let n = 0; n < 30; n++) await add();
  await idle();
  const reads = vi.spyOn(runtime.store, 'get');
  await post('/subscribers/cart.cart/resume');
  await idle();
  expect(reads.mock.calls.filter(([{ pk }]) => pk.startsWith('view#cart.views.prices')).length).toBeLessThan(
    10,
  );

  await post('/commands/AddProduct', { sku: 'tea', priceCents: 7, stock: 1 });
  await add();
  await idle();
  expect((await get('/views/cart/c')).body.value.totalCents).toBe(30 * 450 + 7);
});
