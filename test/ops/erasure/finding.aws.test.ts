// The synthesized functions run on the benchmark's stand-in, which counts what DynamoDB would bill.
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createCloud } from '../../bench/cloud/cloud.ts';
import { deployApp } from '../../bench/flows/baton.ts';
import { order } from './shop.ts';

const folder = join(import.meta.dirname, '../../bench/apps/customers');

/** What the function that runs jobs uses to erase a person with two orders. */
async function costAmong(others: number) {
  const cloud = createCloud();
  onTestFinished(await deployApp(cloud, { folder }));

  async function request(method: string, path: string, body?: unknown) {
    const exchange = cloud.gateway.request(method, path, body);
    await cloud.timeline.run();
    expect(exchange.status, JSON.stringify(exchange.body)).toBeLessThan(300);
    return exchange.body;
  }
  const publish = (orders: object[]) =>
    request(
      'POST',
      '/events',
      orders.map((data) => ({ type: 'Ordered', data })),
    );
  async function erase(subject: string) {
    let job = await request('POST', '/erasures', { subject });
    while (job.status === 'running') {
      await cloud.timeline.pass(600_000);
      job = await request('GET', `/erasures/${job.id}`);
    }
    expect(job.status, job.error).toBe('succeeded');
    return job.result.found;
  }

  for (let from = 0; from < others; from += 50) {
    const length = Math.min(50, others - from);
    await publish(Array.from({ length }, (_, n) => order(`other-${from + n}`, `other-${from + n}`)));
  }
  // The logs of the last minutes are indexed again by each erasure.
  await cloud.timeline.pass(1_800_000);
  await erase('nobody');
  await publish([order('a1', 'ada'), order('a2', 'ada')]);
  cloud.takeMeters();
  expect(await erase('ada')).toEqual({ events: 2 });
  const { calls, readUnits, writeUnits } = cloud.takeMeters()['baton-dev_platform_jobs'];
  return { calls, readUnits, writeUnits };
}

it('costs the same among few others and many, once they are indexed', { timeout: 3_600_000 }, async () => {
  const sizes = (process.env.BATON_ERASURE_OTHERS ?? '200,1000').split(',').map(Number);
  const costs = [];
  for (const others of sizes) costs.push(await costAmong(others));
  if (process.env.BATON_ERASURE_OTHERS) console.log(costs);
  expect(costs[1]).toEqual(costs[0]);
});
