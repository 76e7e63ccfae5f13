import { PassThrough, Readable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { runCli } from '../../../lib/cli/program.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import { referenceApp, run } from '../../support/run.ts';

/** Runs a command line in this process. With `answer`, a person at a terminal types it. */
export async function cli(args: string[], { input = '', answer }: { input?: string; answer?: string } = {}) {
  const stdin = answer
    ? Object.assign(new PassThrough(), { isTTY: true })
    : Readable.from([Buffer.from(input)]);
  const printed = { out: '', err: '' };
  const stdout = new PassThrough().on('data', (chunk) => (printed.out += chunk));
  const stderr = new PassThrough().on('data', (chunk) => {
    const asked = printed.err.includes('(y/N)');
    printed.err += chunk;
    if (!asked && printed.err.includes('(y/N)')) setImmediate(() => stdin.push(`${answer}\n`));
  });
  // A pipe never ends the process's own streams, and the prompt counts on that.
  stderr.end = () => stderr;
  const code = await runCli(args, { stdin, stdout, stderr });
  return { code, ...printed, json: () => JSON.parse(printed.out) };
}

const app = await referenceApp();

/** The reference app on a port, with a `baton` that talks to it. */
export async function served(options: Parameters<typeof run>[1] = {}) {
  const running = await run(app, options);
  const { url, close } = await serveLocally(running.api, 0);
  onTestFinished(close);
  return {
    ...running,
    url,
    async baton(args: string[], io?: Parameters<typeof cli>[1]) {
      const result = await cli([...args, '--url', url], io);
      await running.idle();
      return result;
    },
  };
}

export const tea = { sku: 'tea', priceCents: 450, stock: 10 };
export const order = {
  customerId: 'c1',
  email: 'c1@example.com',
  items: [{ sku: 'tea', quantity: 2 }],
  card: 'tok_ok',
};
