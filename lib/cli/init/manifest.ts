import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf } from '../../core/ports/error-text.ts';
import { required } from '../../core/ports/required.ts';
import { BatonError } from '../../model/errors.ts';
import { packageInfo, packageRoot } from '../package-info.ts';
import { type Project, VITEST_CONFIG } from './files.ts';

type Versions = Readonly<Record<string, string>>;

export interface Manifest {
  readonly type?: string;
  readonly scripts?: Versions;
  readonly dependencies?: Versions;
  readonly devDependencies?: Versions;
  readonly [field: string]: unknown;
}

const NO_TEST = 'no test specified';
const TOOLS = ['@types/node', 'aws-cdk', 'aws-cdk-lib', 'constructs', 'tsx', 'typescript', 'vite', 'vitest'];

export function readManifest(folder: string): { manifest: Manifest; indent: string } {
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return { manifest: {}, indent: '  ' };
  const text = new TextDecoder().decode(readFileSync(file));
  try {
    return { manifest: { ...JSON.parse(text) }, indent: /^[ \t]+/m.exec(text)?.[0] ?? '  ' };
  } catch (cause) {
    throw new BatonError('malformed-json', `${file} is not valid JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
}

export function hasOtherTests({ scripts: { test = 'vitest' } = {} }: Manifest): boolean {
  return !test.includes('vitest') && !test.includes(NO_TEST);
}

function scriptsFor({ hasTsconfig, hasOtherTests }: Project): Versions {
  return {
    dev: 'baton dev',
    ...(!hasTsconfig && { page: 'vite page --port 5173 --strictPort' }),
    check: 'baton check',
    ...(hasOtherTests ? { 'test:baton': `vitest run --config ${VITEST_CONFIG}` } : { test: 'vitest run' }),
    deploy: 'cdk deploy --all',
  };
}

/** Adds what is missing and changes nothing that is there, except the `test` script that `npm init` writes. */
export function completedManifest(
  manifest: Manifest,
  folder: string,
  isNew: boolean,
  project: Project,
): Manifest {
  const own = packageInfo();
  const versions: Versions = { ...own.devDependencies, ...own.dependencies, [own.name]: ownSource() };
  const installed = { ...manifest.dependencies, ...manifest.devDependencies };
  const missing = (names: readonly string[]): Versions =>
    Object.fromEntries(
      names
        .filter((name) => !installed[name])
        .map((name) => [name, required(versions[name], `the version of ${name}`)]),
    );
  const scripts = Object.entries(manifest.scripts ?? {}).filter(([, line]) => !line.includes(NO_TEST));
  return {
    ...(isNew && {
      name: basename(folder)
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, '-'),
      private: true,
    }),
    ...manifest,
    ...(isNew && { type: 'module' }),
    scripts: { ...scriptsFor(project), ...Object.fromEntries(scripts) },
    dependencies: { ...manifest.dependencies, ...missing([own.name, 'zod']) },
    devDependencies: { ...manifest.devDependencies, ...missing(TOOLS) },
  };
}

/**
 * The version or path from which this copy of Baton was installed, according to the `package.json` of the project that
 * contains the copy. That project may be a temporary one that `npx` made.
 */
function ownSource(): string {
  const { name, version } = packageInfo();
  if (basename(dirname(packageRoot)) !== 'node_modules') return `file:${packageRoot}`;
  const holder = resolve(packageRoot, '../..');
  const { dependencies, devDependencies } = readManifest(holder).manifest;
  const source = dependencies?.[name] ?? devDependencies?.[name] ?? `^${version}`;
  return source.startsWith('file:') ? `file:${resolve(holder, source.slice('file:'.length))}` : source;
}
