import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apiOf } from '../../../lib/compose/routes.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { httpTo } from '../../../lib/testing/http.ts';
import { loadApp } from '../../../lib/toolchain/load-app.ts';
import { median, timed } from '../statistics.ts';

const ROUNDS = 15;

/** The reference app on disk. Each account has placed some trades, and then an incident with one trade behind it. */
export async function storeWith({ accounts, trades }: { accounts: number; trades: number }) {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  const app = await loadApp(join(import.meta.dirname, '../../../lambdas'));
  const embedded = await startEmbedded(app, { data, monitor: { report() {} } });
  const api = apiOf(embedded);
  const http = httpTo((request) => api(request, { actor: 'bench' }));
  const rows = (n: number) =>
    `${`A${n},BUY,MSFT,10\n`.repeat(trades)}A${n},BUY,MSFT,lots\nA${n},BUY,MSFT,10\n`;
  for (let first = 0; first < accounts; first += 500) {
    await http.post(
      '/baskets',
      Array.from({ length: Math.min(accounts - first, 500) }, (_, n) => rows(first + n)).join(''),
    );
  }
  await embedded.idle();
  const [incident] = (await http.get('/incidents?limit=1')).body.incidents;
  return {
    api,
    http,
    incident,
    async close() {
      await embedded.close();
      rmSync(data, { recursive: true });
    },
  };
}

/** The time of each page's requests: with 100 events and 25 incidents (a full page), and with 100,000 and 1,000. */
export default async function () {
  const stores = {
    Small: await storeWith({ accounts: 25, trades: 1 }),
    Large: await storeWith({ accounts: 1000, trades: 49 }),
  };
  const pages = {
    map: () => ['/app', '/lag'],
    flows: () => ['/flows'],
    flow: ({ event }) => [`/flows/${event.id}`],
    causes: () => ['/incident-causes'],
    incidents: () => ['/incidents?limit=25'],
    incident: ({ id }) => [`/incidents/${id}`, `/incidents/${id}/held?limit=20`],
    logs: () => ['/logs/account?limit=25'],
    log: ({ key }) => [`/logs/account/${key}?limit=50`],
  };
  const times: Record<string, number[]> = {};
  for (const [page, pathsOf] of Object.entries(pages)) {
    for (let round = 0; round < ROUNDS; round++) {
      for (const [size, { http, incident }] of Object.entries(stores)) {
        const ms = await timed(async () => {
          const answers = await Promise.all(pathsOf(incident).map(http.get));
          if (answers.some(({ status }) => status !== 200)) throw new Error(`The ${page} page failed`);
        });
        times[`${page}${size}Ms`] = [...(times[`${page}${size}Ms`] ?? []), ms];
      }
    }
  }
  for (const store of Object.values(stores)) await store.close();
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}
