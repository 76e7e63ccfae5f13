import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** The console's files, by name. */
export type Assets = ReadonlyMap<string, Uint8Array>;

/** Bundles the console from its source, which needs the repository's development dependencies. */
export async function bundleConsole(): Promise<Assets> {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL('./web/', import.meta.url)),
    entryPoints: ['index.html', 'icon.svg', 'main.tsx'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'assets',
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    jsx: 'automatic',
    target: 'es2022',
    logLevel: 'silent',
  });
  return new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
}

/** Writes the console for the package. `folder` must be `assets`, beside the compiled `serve.js`. */
export async function buildConsole(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const [name, bytes] of await bundleConsole()) await writeFile(join(folder, name), bytes);
}
