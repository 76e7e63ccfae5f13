// test/shop.test.ts
import { simulate, spec, testApp } from 'baton-events/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { OrderPaid, OrderPlaced, PlaceOrder } from '../lambdas/shop/messages.ts';
import placement from '../lambdas/shop/placement.ts';

const folder = new URL('../lambdas', import.meta.url);
const order = { orderId: 'o1', cents: 450 };

it('charges the card after the gateway has failed once', async () => {
  const charge = vi.fn(async () => {}).mockRejectedValueOnce(new Error('The gateway is down'));
  const app = await testApp(folder, { services: { gateway: { charge } } });
  onTestFinished(app.close);

  await app.send(PlaceOrder, order);
  expect(await app.events(OrderPaid)).toEqual([]);

  await app.advance({ seconds: 2 });
  expect(await app.events(OrderPaid)).toMatchObject([{ key: 'o1', data: order }]);
});

it('takes an order unless it is too small', async () => {
  await spec(placement).when(PlaceOrder(order)).thenEmits(OrderPlaced(order));
  await spec(placement)
    .when(PlaceOrder({ ...order, cents: 5 }))
    .thenRefuses('too-small');
});

it('pays each order once, whatever goes wrong', async () => {
  await simulate(folder, {
    seeds: 10,
    services: () => ({ gateway: { charge: async () => {} } }),
    scenario: (app) => Promise.all(['a', 'b'].map((orderId) => app.send(PlaceOrder, { ...order, orderId }))),
    invariants: {
      'each order is paid once': async (app) => (await app.events(OrderPaid)).length === 2,
      'no incident is open': async (app) => (await app.incidents()).length === 0,
    },
  });
}, 60_000);
