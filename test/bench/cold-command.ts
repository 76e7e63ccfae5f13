// A process for one command to the counter in the given data folder. It prints what that cost.

import type { Store } from '../../lib/core/ports/ports.ts';
import { addressCommand, awaitReply, sendCommand } from '../../lib/core/publish/commands.ts';
import { startEmbedded } from '../../lib/targets/embedded/embedded.ts';
import { Add, counterApp } from './counter.ts';

/** Counts as DynamoDB bills consistent reads: a unit for each 4 KB of a call, and at least one. */
function meter(store: Store): { units: number } {
  const used = { units: 0 };
  for (const name of ['get', 'query'] as const) {
    const read = store[name] as (...args: unknown[]) => Promise<never>;
    store[name] = async (...args: unknown[]) => {
      const result = await read(...args);
      used.units += Math.ceil(JSON.stringify(result ?? null).length / 4096);
      return result;
    };
  }
  return used;
}

const { runtime, idle, close } = await startEmbedded(counterApp, { data: process.argv[2] });
await idle();
const used = meter(runtime.store);
const start = performance.now();
const send = addressCommand(runtime, Add, { key: 'k0', data: {} });
await sendCommand(runtime, Add, send);
if (!(await awaitReply(runtime, send.to, send.id, 25))) throw new Error('The command got no reply');
console.log(JSON.stringify({ ms: performance.now() - start, units: used.units }));
await close();
