import { resolve } from 'node:path';
import { findTsconfig } from 'get-tsconfig';

const LOADERS = ['tsx/cjs/api', 'tsx/esm/api'];

/** The loaders that are enabled, by `tsconfig.json`. The key undefined stands for that of the working directory. */
const enabled = new Map<string | undefined, Promise<void>>();
// Where this file runs from its source, the process can import TypeScript already.
if (import.meta.url.endsWith('.ts')) enabled.set(undefined, Promise.resolve());

/** Lets this process import an app by the `tsconfig.json` nearest to its folder, as its bundles are built. */
export async function enableTypeScript(folder: string): Promise<void> {
  const nearest = findTsconfig(resolve(folder));
  const tsconfig = process.env.TSX_TSCONFIG_PATH || nearest === findTsconfig() ? undefined : nearest;
  if (!enabled.has(tsconfig)) enabled.set(tsconfig, register(tsconfig));
  await enabled.get(tsconfig);
}

async function register(tsconfig: string | undefined): Promise<void> {
  const [commonjs, modules] = await Promise.all(LOADERS.map((name) => import(name)));
  modules.register({ tsconfig });
  // The loader of CommonJS takes its configuration from the environment alone.
  const given = process.env.TSX_TSCONFIG_PATH;
  if (tsconfig) process.env.TSX_TSCONFIG_PATH = tsconfig;
  commonjs.register();
  if (given === undefined) delete process.env.TSX_TSCONFIG_PATH;
}
