import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempFolder } from './run.ts';

const repository = join(import.meta.dirname, '../..');

/** A user's project outside the repository, with `zod` and this checkout installed. Its app is in `lambdas`. */
export function project(files: Record<string, string>) {
  const root = tempFolder();
  function write(more: Record<string, string>) {
    for (const [file, text] of Object.entries(more)) {
      mkdirSync(dirname(join(root, file)), { recursive: true });
      writeFileSync(join(root, file), text);
    }
  }
  write({
    'package.json': '{ "type": "module" }',
    'node_modules/baton-events/package.json': '{ "type": "module", "exports": "./lib/index.ts" }',
    ...files,
  });
  symlinkSync(join(repository, 'lib'), join(root, 'node_modules/baton-events/lib'));
  symlinkSync(join(repository, 'node_modules/zod'), join(root, 'node_modules/zod'));
  return { root, folder: join(root, 'lambdas'), write };
}

/** The file that declares the event `Sold`. */
export const sold = (options = 'open: true', id = 'z.string()') => `
  import { domain } from 'baton-events';
  import * as z from 'zod/mini';
  export const Sold = domain('shop').event('Sold', { stream: 'sale', data: z.object({ id: ${id} }), ${options} });`;

/** A file in `shop` that begins with its imports. */
export const inShop = (code: string) => `
  import * as baton from 'baton-events';
  import { processor, projection } from 'baton-events';
  import { Sold } from './messages.ts';
  ${code}`;
