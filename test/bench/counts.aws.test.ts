import { afterAll, expect, it } from 'vitest';
import { contenders } from './contenders.ts';
import { measureCrashes } from './crashes.ts';
import { warm } from './hop.ts';
import { standIn } from './stand-in/server.ts';
import { orderFlow, subscribersOnOneLog } from './weak-spots.ts';

const aws = await standIn(0);
const { all, close } = await contenders(aws);
const [baton, a, , b] = all;
afterAll(() => close().finally(aws.close));

async function countsOf(contender, ...shapes) {
  const { batch, stop } = await warm(aws, contender);
  await batch('ten keys');
  const counts = [];
  for (const shape of shapes) counts.push(await batch(shape));
  await stop();
  // A slow run also counts the read of the registration, which comes every ten seconds.
  return counts.map(({ calls, writeUnits, readUnits }) => ({ calls, writeUnits, readUnits }));
}

it('takes a 500-byte hop through the real bundle with one write unit', async () => {
  const [tenKeys, oneKey] = await countsOf(baton, 'ten keys', 'one key');

  expect([tenKeys.writeUnits, oneKey.writeUnits]).toEqual([1, 0.7]);
  expect(tenKeys.calls).toBeOneOf([2, 2.1]);
  expect(tenKeys.readUnits).toBeOneOf([1, 1.1]);
  expect(oneKey.calls).toBeOneOf([0.2, 0.3]);
});

it('counts the peers as their designs predict', async () => {
  expect(await countsOf(a, 'ten keys')).toEqual([{ calls: 4, writeUnits: 6, readUnits: 0 }]);
  expect(await countsOf(b, 'ten keys')).toEqual([{ calls: 5, writeUnits: 3, readUnits: 1 }]);
});

it('loses and doubles nothing when killed at each call, where a peer does', async () => {
  expect(await measureCrashes(aws, baton)).toEqual({ killPoints: 4, lost: 0, doubled: 0 });
  expect((await measureCrashes(aws, a)).doubled).toBeGreaterThan(0);
});

it('takes 200 orders for one product with under 4.2 calls and 5 write units each', async () => {
  const { stock } = await orderFlow({ orders: 200, products: 1, delayMs: 0 });

  expect(stock.calls).toBeLessThan(4.2);
  expect(stock.writeUnits).toBeLessThan(5);
});

it('is estimated by `baton cost` within 10%, for a hop and for the whole order flow', async () => {
  const hop = await subscribersOnOneLog(1, { delayMs: 0, events: 50 });
  const { wholeFlow } = await orderFlow({ orders: 100, products: 100, delayMs: 0 });

  for (const { estimatedOverCounted } of [hop, wholeFlow])
    expect(Math.abs(estimatedOverCounted - 1)).toBeLessThan(0.1);
});
