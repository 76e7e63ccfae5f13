import { ok } from 'node:assert';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadApp } from '../../../lib/toolchain/load-app.ts';
import { REFERENCE_APP, startBaton } from './baton.ts';
import type { Contender } from './contender.ts';

/** Starts a copy of the reference app in which every `personal` is undefined. */
export async function startWithoutPersonal(): Promise<Contender> {
  // The copy is inside the project, so that it finds the same packages.
  const cache = join(REFERENCE_APP, '../.cache');
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, 'without-personal-'));
  try {
    cpSync(REFERENCE_APP, folder, { recursive: true });
    for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
      if (!name.endsWith('.ts')) continue;
      const source = readFileSync(join(folder, name), 'utf8');
      writeFileSync(join(folder, name), source.replaceAll(/\bpersonal(:| =) /g, '$&undefined && '));
    }
    const { messages } = await loadApp(folder);
    ok(!messages.some(({ type }) => type.personal), 'The copy still declares `personal`');
    return await startBaton({ folder });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
