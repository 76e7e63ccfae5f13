import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { rawStore } from '../support/erasing.ts';
import { run, tempFolder } from '../support/run.ts';
import { CHOIR_FOLDER, erasureSparesOthers } from './erasure-spares.ts';

const app = await loadApp(CHOIR_FOLDER);

erasureSparesOthers(async () => {
  const data = tempFolder();
  const baton = await run(app, { data });
  const bytes = () => readdirSync(data).map((file) => readFileSync(join(data, file), 'latin1'));
  return { ...baton, raw: async () => [await rawStore(baton.runtime), ...bytes()].join() };
});
