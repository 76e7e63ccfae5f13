import { testApp } from 'baton-events/testing';
import { expect, it, onTestFinished } from 'vitest';
import { AddProduct, PlaceOrder } from '../../lambdas/orders/messages.ts';
import customerOrders from '../../lambdas/orders/views/customer-orders.ts';
import { SubmitTrade } from '../../lambdas/trades/large/messages.ts';
import { referenceApp } from '../support/run.ts';

const reference = await referenceApp();
const items = [{ sku: 'tea', quantity: 2 }];
const orderOf = (customerId: string) => ({ customerId, email: 'c@example.com', items, card: 'tok_ok' });

async function start() {
  const app = await testApp(reference);
  onTestFinished(app.close);
  return app;
}

it('lets a customer place and read their own orders, and no others', async () => {
  const app = await start();
  await app.send(AddProduct, { sku: 'tea', priceCents: 450, stock: 10 });
  const [one, two] = [app.as({ id: 'c1' }), app.as({ id: 'c2' })];
  const { orderId } = await one.send(PlaceOrder, orderOf('c1'));

  expect(await one.rows('order')).toMatchObject([{ key: orderId, value: { status: 'shipped' } }]);
  expect((await one.query(customerOrders, { customerId: 'c1' })).orders).toMatchObject([{ orderId }]);
  expect(await two.rows('products')).toMatchObject([{ key: 'tea' }]);
  expect(await two.rows('order')).toEqual([]);
  expect(await two.view('order', orderId)).toBeUndefined();
  await expect(two.send(PlaceOrder, orderOf('c1'))).rejects.toMatchObject({ status: 403 });
  await expect(two.query(customerOrders, { customerId: 'c1' })).rejects.toMatchObject({ status: 403 });
  await expect(two.rows('mailbox')).rejects.toMatchObject({ status: 404 });
  await expect(two.send(AddProduct, { sku: 'tea', priceCents: 1, stock: 1 })).rejects.toThrow('AddProduct');
  expect((await app.get('/views/order')).body.items).toHaveLength(1);
});

it('lets only a senior trader see and answer an approval', async () => {
  const app = await start();
  await app.send(SubmitTrade, { tradeId: 't1', account: 'A1', side: 'BUY', symbol: 'MSFT', shares: 200_000 });
  const [senior, junior] = [app.as({ id: 's1', seniorTrader: true }), app.as({ id: 'j1' })];
  const [task] = await senior.tasks();

  expect(await junior.tasks()).toEqual([]);
  await expect(junior.answer(task.id, { approved: true })).rejects.toMatchObject({ status: 404 });
  await senior.answer(task.id, { approved: true });
  expect(await app.log('account', 'A1')).toMatchObject([{ type: 'TradePlaced', data: { shares: 200_000 } }]);
  expect((await app.get(`/tasks/${task.id}`)).body.caller).toEqual({ id: 's1', seniorTrader: true });
});
