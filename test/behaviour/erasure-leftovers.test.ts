import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { rawStore } from '../support/erasing.ts';
import { run, tempFolder } from '../support/run.ts';
import { erasureOfLeftovers, postOffice } from './erasure-leftovers.ts';

const [before, after] = [await loadApp(postOffice('before')), await loadApp(postOffice('after'))];

erasureOfLeftovers(async () => {
  const data = tempFolder();
  const baton = await run(before, { data });
  const { runtime, clock } = baton;
  const bytes = () => readdirSync(data).map((file) => readFileSync(join(data, file), 'latin1'));
  const searched = (one) => ({
    ...one,
    ports: one.runtime,
    raw: async () => [await rawStore(one.runtime), ...bytes()].join(),
  });
  // As on AWS, where a backup may name them.
  Object.assign(runtime.settings, { keepUnusedBlobsMs: 36 * 86_400_000 });
  const { send } = runtime.queues;
  const timers = [];
  runtime.queues.send = (wakeups) => {
    for (const one of wakeups) if (one.at > clock.now() + 31 * 86_400_000) timers.push(JSON.stringify(one));
    return send(wakeups);
  };
  async function withoutClaims() {
    await baton.close();
    return searched(await run(after, { data, clock }));
  }
  return { ...searched(baton), timers, withoutClaims };
});
