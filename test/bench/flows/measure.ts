import { dollarsPerMillion, SERVICES } from '../cloud/meters.ts';
import { percentile } from '../statistics.ts';
import { measureBids } from './auction.ts';
import { withContender } from './contenders.ts';
import { estimateOfOrder } from './estimate.ts';
import { openShop } from './shop.ts';

/** The times of the samples, and what each used and cost on average. Dollars are for a million. */
export function figuresOf({ samples, used }) {
  const times = samples.map(({ ms }) => ms);
  const parts = Object.entries(SERVICES).map(([name, meters]) => [name, dollarsPerMillion(used, meters)]);
  return {
    samples: samples.length,
    p50: percentile(times, 50),
    p99: percentile(times, 99),
    used,
    dollars: Object.fromEntries(parts),
    storeAndCompute: dollarsPerMillion(used, [...SERVICES.dynamoDb, ...SERVICES.lambda]),
    bill: dollarsPerMillion(used),
  };
}

/** Each contender runs alone, and its results are checked before its figures count. */
export async function measureFlows(samples: number) {
  // The warm-up orders each of the ten products once, so that no measured order is the first to read or write one.
  const quiet = { warmUp: 10, rounds: samples };
  // A managed order takes the stand-in three times as long.
  const managed = { warmUp: 5, rounds: Math.ceil(samples / 2) };
  const busy = { warmUp: 2, rounds: Math.ceil(samples / 10) };
  const flows = { quiet: {}, busy: {}, managed: {}, command: {} };
  let gateway: 'http' | 'rest';
  for (const name of ['baton', 'direct', 'withoutPersonal', 'a', 'lean', 'sns', 'machine'] as const) {
    await withContender(name, gateway, async (contender) => {
      gateway ??= contender.cloud.gateway.kindOf('POST', '/commands/PlaceOrder');
      const shop = await openShop(contender);
      if (name !== 'machine') {
        flows.quiet[name] = figuresOf(await shop.quiet('PlaceOrder', quiet));
        flows.busy[name] = figuresOf(await shop.busy('PlaceOrder', busy));
      }
      if (name === 'baton' || name === 'machine')
        flows.managed[name] = figuresOf(await shop.quiet('PlaceManagedOrder', managed));
      await shop.check(name === 'machine' ? 'PlaceManagedOrder' : 'PlaceOrder');
    });
  }
  for (const [name, contender] of Object.entries({ baton: 'batonAuction', castore: 'castore' } as const))
    flows.command[name] = figuresOf(
      await withContender(contender, gateway, (one) => measureBids(one, samples)),
    );
  const estimated = {
    quiet: await estimateOfOrder('PlaceOrder', 1),
    busy: await estimateOfOrder('PlaceOrder', 10),
    managed: await estimateOfOrder('PlaceManagedOrder', 1),
  };
  return { gateway, ...flows, estimated };
}
