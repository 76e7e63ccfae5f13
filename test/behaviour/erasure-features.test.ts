import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { auth, defineApp } from 'baton-events';
import { onTestFinished } from 'vitest';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { rawStore } from '../support/erasing.ts';
import { startIssuer } from '../support/issuer.ts';
import { run, tempFolder } from '../support/run.ts';
import { erasureOfFeatures, quotingWebhook } from './erasure-features.ts';
import declared from './practice/practice/auth.ts';

erasureOfFeatures(async () => {
  const [clock, data] = [virtualClock(), tempFolder()];
  const issuer = await startIssuer({ now: clock.now });
  onTestFinished(issuer.close);
  const files = Object.entries(import.meta.glob('./practice/*/*.ts', { eager: true })).map(([path, file]) => [
    path.replace('./practice/', ''),
    file,
  ]);
  const own = { 'practice/auth.ts': { default: auth({ ...declared, issuer: issuer.issuer }) } };
  const baton = await run(defineApp({ ...Object.fromEntries(files), ...own }), { clock, data });
  const server = await serveLocally(baton.api, 0, ['https://depot.test'], baton.socket);
  onTestFinished(server.close);
  const bytes = () => readdirSync(data).map((file) => readFileSync(join(data, file), 'latin1'));
  return {
    ...baton,
    issuer,
    answer: fetch,
    base: server.url,
    service: baton,
    now: clock.now,
    webhook: await quotingWebhook(),
    stored: () => rawStore(baton.runtime),
    raw: async () => [await rawStore(baton.runtime), ...bytes()].join(),
  };
});
