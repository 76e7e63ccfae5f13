import { expect, it } from 'vitest';
import { localTokenFor } from '../../lib/features/callers/index.ts';
import { order, served, tea } from './support/cli.ts';

it("names a command's caller in its flow", async () => {
  const app = await served();
  await app.post('/commands/AddProduct', tea);
  const authorization = `Bearer ${await localTokenFor(app.runtime, { id: 'c1' })}`;
  const { body } = await app.post('/me/commands/PlaceOrder', order, { authorization });
  await app.idle();

  const [first, second] = (await app.baton(['flow', body.correlationId])).out.split('\n');
  expect(first).toContain('PlaceOrder  command  by caller c1');
  expect(second).toContain('by orders.placement');
});
