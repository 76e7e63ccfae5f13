import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Stack, Stage } from 'aws-cdk-lib';
import type { CfnFunction, Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { transformSync } from 'esbuild';
import { MAIN_FILE, ownFile } from './entries.ts';
import type { Load, Loaded } from './load.ts';
import { runNode } from './subprocess.ts';

/** Loads each function's code as Lambda will, and returns a problem for each that would fail there. */
export function loadProblems(functions: readonly LambdaFunction[]): string[] {
  // Inside the project, a bundle would find packages that it does not have.
  const root = mkdtempSync(join(tmpdir(), 'baton-'));
  try {
    const loads = functions.map((fn, index): Load => {
      const folder = join(root, String(index));
      const { assetPath } = fn.node.findChild('Code') as Asset;
      cpSync(resolve(Stage.of(fn)?.outdir ?? '', assetPath), folder, { recursive: true });
      return { main: join(folder, MAIN_FILE), environment: environmentOf(fn) };
    });
    // The script is compiled here, because a loader of TypeScript would also compile every bundle.
    const script = join(root, 'load.mjs');
    writeFileSync(
      script,
      transformSync(readFileSync(ownFile('toolchain/bundling/load')), { loader: 'ts' }).code,
    );
    const { text, failure = 'It ended the process.' } = runNode([script], loads, { PATH: process.env.PATH });
    const results: Loaded[] = JSON.parse(`[${text.slice(0, -1)}]`);
    const errors = [...results, { error: failure }].slice(0, functions.length);
    return functions.flatMap((fn, index) => {
      const error = errors[index]?.error?.replaceAll(join(root, String(index)), '/var/task');
      return error ? `${fn.node.scope?.node.path} would fail as it loads on Lambda: ${error}` : [];
    });
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** A variable whose value only the deploy knows is taken from this shell, since the app has already loaded here. */
function environmentOf(fn: LambdaFunction): Load['environment'] {
  const { environment } = fn.node.defaultChild as CfnFunction;
  const variables: object = Stack.of(fn).resolve(environment)?.variables ?? {};
  return Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [
      name,
      typeof value === 'string' ? value : name.startsWith('BATON_') ? 'unknown' : process.env[name],
    ]),
  );
}
