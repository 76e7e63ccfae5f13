import { afterAll, describe, expect, it } from 'vitest';
import { dollarsPerMillion, SERVICES } from './cloud/meters.ts';
import { contenders } from './contenders.ts';
import { measureCrashes } from './crashes.ts';
import { measureBids } from './flows/auction.ts';
import { withContender } from './flows/contenders.ts';
import { estimateOfOrder } from './flows/estimate.ts';
import { openShop } from './flows/shop.ts';
import { warm } from './hop.ts';
import { standIn } from './stand-in/server.ts';

const FEW = { warmUp: 1, rounds: 2 };

/** What an order uses alone and in batches of ten. It throws if the events or the views are wrong. */
const countOrders = (name) =>
  withContender(name, 'http', async (contender) => {
    const shop = await openShop(contender);
    const counted = { quiet: await shop.quiet('PlaceOrder', FEW), busy: await shop.busy('PlaceOrder', FEW) };
    await shop.check('PlaceOrder');
    return name === 'baton' ? { ...counted, managed: await shop.quiet('PlaceManagedOrder', FEW) } : counted;
  });

describe("Baton's order", async () => {
  const { quiet, busy, managed } = await countOrders('baton');

  it('reaches `OrderShipped` through four queues, without the stream or the bus', () => {
    for (const { chain } of quiet.samples) {
      const deliveries = chain.filter(({ kind }) => kind === 'delivery').map(({ label }) => label);
      expect(deliveries).toEqual(['queue', 'queue', 'queue', 'queue']);
    }
  });

  // Races, and how the stream's polls fall, move the other counts a little from run to run.
  it('puts each of its eight events on the bus once, and stays within its units', () => {
    for (const { used } of [quiet, busy]) {
      expect(used.busEvents).toBeCloseTo(8);
      expect(used.readUnits).toBeLessThan(42);
    }
    expect(quiet.used.writeUnits).toBeLessThan(52);
    expect(busy.used.writeUnits).toBeLessThan(38);
  });

  it('pays for no second wake-up of a processor whose result reaches the relay with its event', () => {
    for (const name of ['payment', 'fulfilment', 'shipping'])
      expect(busy.byFunction[`baton-dev_orders_${name}`].deduplicated).toBeLessThan(1);
  });

  it('pays for no second wake-up of a processor whose progress the relay can read', () => {
    for (const name of ['inventory', 'warehouse'])
      expect(quiet.byFunction[`baton-dev_orders_${name}`].deduplicated).toBeLessThan(1);
  });

  it("has the relay repeat only a managed order's start and its last answer", () => {
    // With nine tasks and nine replies, that is 20 messages. A slow process may store a few more answers, of the other eight.
    expect(managed.byFunction['baton-dev_orders_managed_order'].records).toBeLessThan(27);
  });

  it.each([
    ['PlaceOrder', 1, quiet],
    ['PlaceOrder', 10, busy],
    ['PlaceManagedOrder', 1, managed],
  ])('is estimated within 8 percent by `baton cost`: %s in batches of %i', async (command, size, counted) => {
    const estimated = await estimateOfOrder(command, size);
    const errorIn = (meters?: string[]) =>
      Math.abs(
        dollarsPerMillion({ ...counted.used, ...estimated.used }, meters) /
          dollarsPerMillion(counted.used, meters) -
          1,
      );

    // The mean of a long run is within 5 percent. These few orders may be 3 percent from that mean.
    expect(Math.abs(estimated.bill / dollarsPerMillion(counted.used) - 1)).toBeLessThan(0.08);
    // Step Functions is most of a managed order's bill, and would hide an error in the rest.
    if (counted === managed) {
      expect(errorIn(SERVICES.dynamoDb)).toBeLessThan(0.1);
      expect(Math.abs(estimated.used.invocations / counted.used.invocations - 1)).toBeLessThan(0.2);
    }
    expect(estimated.used.busEvents).toBeCloseTo(counted.used.busEvents);
    expect(estimated.used.transitions).toBeCloseTo(counted.used.transitions);
  });
});

it('decides a bid in one invocation of the API, with reads that do not grow with the history', async () => {
  const { byFunction } = await withContender('batonAuction', 'http', (baton) => measureBids(baton, 20));
  const api = byFunction['baton-dev_platform_api'];

  expect(api).toMatchObject({ invocations: 1, queueRequests: 0 });
  expect(api.readUnits).toBeLessThan(3);
  // The relay gets the bid's event, and not the command that was stored with it.
  expect(byFunction['baton-dev_platform_relay'].records).toBe(1);
});

describe("the peers' order", () => {
  it.each([
    ['a', { calls: 53, writeUnits: 49, readUnits: 2.5, busEvents: 8 }],
    ['lean', { calls: 30, writeUnits: 37, readUnits: 3.5, busEvents: 8 }],
    ['sns', { calls: 30, writeUnits: 37, readUnits: 3.5, topicPublishes: 8 }],
  ])('uses what the design of %s predicts', async (name, counts) => {
    const { quiet, busy } = await countOrders(name);

    // There are 15 deliveries. Each is a send, and each batch is a receive and a delete.
    expect(quiet.used).toMatchObject({ ...counts, invocations: 16, queueRequests: 45, httpRequests: 1 });
    expect(busy.used.queueRequests).toBeCloseTo(18, 0);
  });
});

describe('one function', async () => {
  const aws = await standIn(0);
  const { all, close } = await contenders(aws);
  const [baton, a] = all;
  afterAll(() => close().finally(aws.close));

  it('takes a 500-byte event through the real bundle with one write unit', async () => {
    const { batch, stop } = await warm(aws, baton);
    await batch();
    const { writeUnits, readUnits } = await batch().finally(stop);

    expect(writeUnits).toBe(1);
    // A slow run also counts a read of the subscriber's registration.
    expect(readUnits).toBeOneOf([1, 1.1]);
  });

  it('loses and doubles nothing when killed at each call, where a peer does', async () => {
    const { killPoints, ...harm } = await measureCrashes(aws, baton);

    expect(killPoints).toBeGreaterThanOrEqual(4);
    expect(harm).toEqual({ lost: 0, doubled: 0 });
    expect((await measureCrashes(aws, a)).doubled).toBeGreaterThan(0);
  });
});
