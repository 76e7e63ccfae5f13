import { spawnSync } from 'node:child_process';

/** What a script wrote to descriptor 3, and why it ended if it did not end well. */
export interface Output {
  readonly text: string;
  readonly failure?: string;
}

/** Runs Node to its end, since a construct cannot await. The script reads `input` from stdin. */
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
