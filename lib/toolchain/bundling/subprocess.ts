import { spawnSync } from 'node:child_process';

/** What a script wrote to file descriptor 3, and the reason if it failed. */
export interface Output {
  readonly text: string;
  readonly failure?: string;
}

/** Runs Node synchronously, since a construct cannot await. The script reads `input` from stdin. */
export function runNode(args: readonly string[], input: object, env = process.env): Output {
  const { output, status, signal, stderr, error } = spawnSync(process.execPath, args, {
    input: JSON.stringify(input),
    env,
    stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (error) throw error;
  const failure =
    status === 0 ? undefined : `The process ended with ${signal ?? `code ${status}`}. ${stderr}`;
  return { text: output[3] ?? '', failure };
}
