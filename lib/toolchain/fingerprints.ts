import { createHash } from 'node:crypto';
import { readFileSync, realpathSync } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import { build, type Metafile } from 'esbuild';
import { required } from '../core/ports/required.ts';
import { digest } from '../core/store/keys.ts';
import type { App } from '../model/app.ts';
import { dataPathsOf, filesAt } from './source/data-files.ts';
import { foldingCode } from './source/folding-code.ts';
import { javascriptOf, SOURCE_FILE, syntaxOf } from './source/syntax.ts';
import { publishedPackages } from './source/versions.ts';

const FOLDING_KINDS = ['aggregate', 'projection', 'external-projection'];

/**
 * For each aggregate and projection, a digest of what it runs: its file, the project's code that it imports, the files
 * that this code reads, and the versions of published packages. Comments, layout and unused messages do not count.
 */
export async function fingerprintsOf(
  folder: string,
  { declared, messages }: App,
): Promise<Record<string, string>> {
  const files = declared
    .filter(({ definition }) => FOLDING_KINDS.includes(definition.kind))
    .map(({ file }) => file);
  if (files.length === 0) return {};
  const root = realpathSync(folder);
  const packages = new Map<string, Set<string>>();
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: files.map((file, index) => ({ in: `./${file}`, out: String(index) })),
    outdir: 'fingerprints',
    write: false,
    metafile: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    // A native addon of a workspace package counts by its bytes.
    loader: { '.node': 'binary' },
    plugins: [publishedPackages(packages)],
    // Another way of printing would change every fingerprint, and rebuild every view.
    supported: { 'template-literal': false },
    legalComments: 'none',
    logLevel: 'silent',
  });
  const types = new Set(messages.map(({ type }) => type.type));
  const data = await dataDigests(root, metafile);
  const entries = files.map(async (file, index) => {
    const name = `fingerprints/${index}.js`;
    const bundle = required(
      outputFiles.find(({ path }) => path === join(root, name)),
      `the bundle ${name}`,
    ).text;
    const { imports = [], inputs = {} } = metafile.outputs[name] ?? {};
    const versions = imports.map(({ path }) => [...(packages.get(path) ?? [])].sort().join());
    const read = Object.keys(inputs).flatMap((input) => data.get(input) ?? []);
    return [file, digest(await foldingCode(bundle, types), ...versions, ...read)];
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** For each module of a build, a digest of each file or folder that it may read. */
async function dataDigests(root: string, { inputs }: Metafile): Promise<Map<string, string[]>> {
  const modules = Object.keys(inputs).filter((input) => SOURCE_FILE.test(input));
  const codes = await javascriptOf(modules.map((input) => resolve(root, input)));
  return new Map(
    modules.map((input, index) => {
      const paths = dataPathsOf(syntaxOf(codes[index] ?? ''), resolve(root, input));
      return [input, [...new Set(paths.map(({ path }) => path))].flatMap(contentsOf)];
    }),
  );
}

/** Returns nothing for a folder without data, so that it does not count as an input. */
function contentsOf(path: string): string[] {
  const lines = filesAt(path).map((file) => {
    const name = relative(path, file).replaceAll(sep, '/') || basename(file);
    return `${createHash('sha256').update(readFileSync(file)).digest('hex')} ${name}`;
  });
  return lines.length > 0 ? [digest(lines.join('\n'))] : [];
}
