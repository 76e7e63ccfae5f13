import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { BatonError } from '../../model/errors.ts';
import type { Build } from './build.ts';
import { codeFolder, type Entry, MAIN_FILE, ownFile } from './entries.ts';
import { runNode } from './subprocess.ts';

export interface Bundles {
  /** The folder with a function's code. */
  folderOf(id: string): string;
  /** A digest that changes when the function's main file does. */
  fingerprintOf(id: string): string;
  /** Deletes the bundles. Call it once CDK has copied them into its assembly. */
  remove(): void;
}

/**
 * Builds every function in a subprocess, because esbuild has plugins only in its asynchronous API, and a construct
 * cannot await.
 */
export function bundle(folder: string, entries: readonly Entry[], unbundled: readonly string[]): Bundles {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'baton-')));
  const remove = (): void => rmSync(root, { recursive: true, force: true });
  const folderOf = (id: string): string => codeFolder(root, id);
  const script = ownFile('toolchain/bundling/build');
  const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
  const args = script.endsWith('.ts') ? ['--import', tsx, script] : [script];
  const { text, failure } = runNode(args, { folder, root, entries, unbundled } satisfies Build);
  if (failure) {
    remove();
    throw new BatonError('wiring', text || failure);
  }
  return {
    folderOf,
    fingerprintOf: (id) =>
      createHash('sha256')
        .update(readFileSync(join(folderOf(id), MAIN_FILE)))
        .digest('hex'),
    remove,
  };
}
