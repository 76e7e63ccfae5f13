// The real bundles of the warehouse recipe on the stand-in, with a real PostgreSQL. `EVENTS=10000` is the full size.

import { join } from 'node:path';
import pg from 'pg';
import { expect, it, onTestFinished } from 'vitest';
import { startPostgres } from '../support/postgres.ts';
import { startBaton } from './flows/baton.ts';
import { createDriver } from './flows/driver.ts';

const EVENTS = Number(process.env.EVENTS ?? 1500);

/** By the number of the `write`: the process dies at this moment, or so many calls later, while it stores progress. */
const KILLS = {
  1: { moment: 'before', calls: 0 },
  3: { moment: 'after', calls: 0 },
  5: { moment: 'after', calls: 100 },
};

it('loads each event once and in few transactions, although it is killed before and after they commit', async () => {
  const url = await startPostgres();
  const reader = new pg.Client(url);
  await reader.connect();
  onTestFinished(() => reader.end());
  const { cloud, stop } = await startBaton({ folder: join(import.meta.dirname, 'apps/warehouse') });
  onTestFinished(stop);
  cloud.secrets.WAREHOUSE_URL = url;

  const committed: number[] = [];
  let [writes, kills, callsLeft] = [0, 0, -1];
  cloud.onOutside = ({ moment, size }) => {
    if (moment === 'before') writes++;
    else committed.push(size);
    if (KILLS[writes]?.moment === moment) callsLeft = KILLS[writes].calls;
  };
  cloud.functions.killWhen((name: string) => name.endsWith('warehouse') && callsLeft-- === 0 && ++kills > 0);

  const view = (n: number) => ({ type: 'PageViewed', data: { visitorId: `v${n}`, page: `/${n % 10}` } });
  const requests = Array.from({ length: EVENTS / 250 }, (_, request) =>
    Array.from({ length: 250 }, (_, n) => view(request * 250 + n)),
  );
  const { post } = createDriver(cloud);
  for (const events of requests) await post('/events', [events], 202);
  await cloud.timeline.pass(30 * 60_000);

  const sent = committed.reduce((sum, size) => sum + size);
  console.log(`${committed.length} transactions for ${sent} events, repeats included`);
  expect(kills).toBe(3);
  expect(sent).toBeGreaterThan(EVENTS);
  expect(committed.length).toBeLessThanOrEqual(50);
  const rowsOf = async (sql: string) => (await reader.query(sql)).rows;
  expect(await rowsOf('SELECT count(DISTINCT visitor)::int FROM page_views')).toEqual([{ count: EVENTS }]);
  expect(await rowsOf('SELECT views::int FROM page_totals')).toEqual(Array(10).fill({ views: EVENTS / 10 }));
  const incidents = cloud.gateway.request('GET', '/incidents');
  await cloud.timeline.run();
  expect(incidents.body.incidents).toEqual([]);
});
