import { resolve } from 'node:path';
import { getTsconfig } from 'get-tsconfig';

const LOADERS = ['tsx/cjs/api', 'tsx/esm/api'];

/** The configurations that this process imports TypeScript with. It has one already where this file is TypeScript. */
const enabled = new Map<string | undefined, Promise<void> | undefined>(
  import.meta.url.endsWith('.ts') ? [undefined, getTsconfig()?.path].map((path) => [path, undefined]) : [],
);

/** Lets this process import an app by the `tsconfig.json` nearest to its folder, as its bundles are built. */
export async function enableTypeScript(folder: string): Promise<void> {
  const tsconfig = process.env.TSX_TSCONFIG_PATH ?? getTsconfig(resolve(folder))?.path;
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
