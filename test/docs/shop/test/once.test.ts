// test/once.test.ts
import { testApp } from 'baton-events/testing';
import { expect, it, onTestFinished } from 'vitest';
import { OrderPaid, PlaceOrder } from '../lambdas/shop/messages.ts';

it('repeats a charge with the same key, and stores its result once', async () => {
  const keys: string[] = [];
  async function charge(_cents: number, { idempotencyKey }: { idempotencyKey: string }) {
    keys.push(idempotencyKey);
    if (keys.length === 1) throw new Error('The card was charged, but the answer was lost');
  }
  const app = await testApp(new URL('../lambdas', import.meta.url), { services: { gateway: { charge } } });
  onTestFinished(app.close);

  await app.send(PlaceOrder, { orderId: 'o1', cents: 450 });
  await app.advance({ seconds: 2 });

  expect(keys).toEqual([keys[0], keys[0]]);
  expect(await app.events(OrderPaid)).toHaveLength(1);
}, 30_000);
