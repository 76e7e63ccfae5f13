import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { ownFile } from './entries.ts';

/** What a script wrote to descriptor 3, and why it ended if it did not end well. */
export interface Output {
  readonly text: string;
  readonly failure?: string;
}

/** Runs a script of this folder to its end, since a construct cannot await. The script reads `input` from stdin. */
export function runScript(name: string, input: object): Output {
  const script = ownFile(`cdk/${name}`);
  const loader = script.endsWith('.ts')
    ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href]
    : [];
  const { output, status, signal, stderr, error } = spawnSync(process.execPath, [...loader, script], {
    input: JSON.stringify(input),
    stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (error) throw error;
  const failure =
    status === 0 ? undefined : `The process ended with ${signal ?? `code ${status}`}. ${stderr}`;
  return { text: output[3] ?? '', failure };
}
