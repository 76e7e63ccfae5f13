import { strictEqual } from 'node:assert';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { testApp } from '../../../lib/testing/index.ts';
import { Ordered, order, shopApp } from '../../ops/erasure/shop.ts';
import { median, timed } from '../statistics.ts';

const ROUNDS = 15;

/** An embedded app on disk, with one order of each of `others` people. */
async function among(others: number) {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  const shop = await testApp(shopApp({ Ordered }), { data });
  for (let from = 0; from < others; from += 50) {
    const orders = Array.from({ length: 50 }, (_, n) => order(`other-${from + n}`, `other-${from + n}`));
    await shop.post(
      '/events',
      orders.map((one) => ({ type: 'Ordered', data: one })),
    );
  }
  await shop.advance({ minutes: 5 });
  const firstMs = await timed(() => shop.erase('nobody'));
  return {
    /** Erases a person with two orders. */
    async erase(person: string) {
      for (const id of ['a', 'b']) await shop.publish(Ordered, order(person + id, person));
      return timed(async () => strictEqual((await shop.erase(person)).found.events, 2));
    },
    async close() {
      await shop.close();
      const megabytes = statSync(join(data, 'baton.db')).size / 1e6;
      rmSync(data, { recursive: true });
      return { megabytes, firstMs };
    },
  };
}

/** The two stores take turns, so that a busy machine slows both alike. */
export default async function measure() {
  const [few, many] = [await among(1000), await among(100_000)];
  const times = { few: [], many: [] };
  for (let round = 0; round < ROUNDS; round++) {
    times.few.push(await few.erase(`person-${round}`));
    times.many.push(await many.erase(`person-${round}`));
  }
  await few.close();
  const { megabytes, firstMs } = await many.close();
  return {
    among1000Ms: median(times.few),
    among100000Ms: median(times.many),
    indexing100000Ms: firstMs,
    fileOf100000Mb: megabytes,
  };
}
