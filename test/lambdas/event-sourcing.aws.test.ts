import { expect, it } from 'vitest';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';

const aws = await deployOnMoto({ folder: 'lambdas' });

async function post(path: string, body?: unknown) {
  const answer = await aws.post(path, body);
  await aws.idle();
  expect(answer.status, JSON.stringify(answer.body)).toBeLessThan(300);
  return answer.body;
}
const get = async (path: string) => (await aws.get(path)).body;
async function resultOf(job) {
  await aws.advance(300);
  return (await get(`/jobs/${job.id}`)).result;
}

it('fills a cart past its first snapshot, and looks back and ahead', async () => {
  await post('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 100 });
  const item = { cartId: 'c', sku: 'tea', quantity: 1 };
  await Promise.all(Array.from({ length: 21 }, () => aws.post('/commands/AddItem?wait=0', item)));
  await aws.idle();

  expect((await get('/views/cart/c?includes=cart/c')).value).toEqual({
    items: { tea: 21 },
    totalCents: 9450,
  });
  expect((await get('/views/open-carts?totalCents.gt=9000')).items).toMatchObject([{ key: 'c' }]);
  expect((await get('/states/cart/c?sequence=2')).state.lines).toMatchObject([{ quantity: 2 }]);
  const imagined = await post('/what-if/cart/c', { commands: [{ type: 'AddItem', data: item }] });
  expect(imagined.state.lines).toMatchObject([{ quantity: 22 }]);
});

it('closes an auction by its timer', async () => {
  await post('/commands/OpenAuction', { auctionId: 'a', startCents: 1, seconds: 1200 });
  await post('/commands/PlaceBid', { auctionId: 'a', bidder: 'b', cents: 5 });
  await aws.advance(1300);
  expect((await get('/views/auction/a')).value).toMatchObject({ status: 'closed', highest: { cents: 5 } });
});

it('quotes from its own copy, replays a processor and rebuilds a view across logs', async () => {
  const address = { street: 's', city: 'c', postcode: '1' };
  await post('/commands/CreateProfile', { customerId: 'c1', name: 'n', email: 'c1@example.com', address });
  expect((await post('/commands/RequestQuote', { customerId: 'c1', coverCents: 1000 })).result).toEqual({
    premiumCents: 4,
  });

  const replay = await post('/replays', { subscriber: 'customers.welcome', since: '2000-01-01' });
  expect(await resultOf(replay)).toMatchObject({ logs: 1, events: 1 });
  expect(await resultOf(await post('/rebuilds/mailbox'))).toMatchObject({ generation: 2 });
  expect((await get('/views/mailbox/c1@example.com')).value.emails).toHaveLength(2);
});
