import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { dollars, scaled, total } from '../../lib/ops/cost/prices.ts';
import { takeChanges } from './baton.ts';
import type { Contender } from './contenders.ts';
import { queueEvent, startLambda, streamEvent } from './lambda.ts';
import { summary } from './statistics.ts';

const shapes = {
  'ten keys': () => Array.from({ length: 10 }, () => randomUUID()),
  'one key': () => Array(10).fill(randomUUID()),
  'one event': () => [randomUUID()],
};

/** Lambda receives and deletes a batch with a request each. */
const POLLING = { queueRequests: 2 };

/** A contender with its functions running. */
export async function warm(aws, contender: Contender) {
  const worker = await startLambda(aws, contender.code);
  const relays = await Promise.all(
    Object.values(contender.relays ?? {}).map(async (code) => ({
      code,
      lambda: await startLambda(aws, code),
    })),
  );

  /** One batch, and the relay's work for it by each kind of fan-out. */
  async function batch(shape: keyof typeof shapes, bytes?: number) {
    const keys = shapes[shape]();
    const perMillion = (...usage) => dollars(scaled(total(...usage), 1e6 / keys.length));
    // A rule sends each event to its queue by itself.
    const ruleSends = { queueRequests: keys.length };
    const { ms, cpuMs, billed } = await handle(worker, contender, keys, bytes);
    const used = aws.read(contender.code.name);
    const changes = streamEvent(takeChanges(aws));
    const relayed = [];
    for (const { code, lambda } of relays) {
      const invocation = await lambda.invoke(changes);
      relayed.push({ cpuMs: invocation.cpuMs, usage: total(invocation.billed, aws.read(code.name)) });
    }
    const [bus = { cpuMs: 0, usage: {} }, direct] = relayed;
    const wholeBill = perMillion(used, billed, bus.usage, ruleSends, POLLING);
    return {
      ms,
      cpuMsPerEvent: (cpuMs + bus.cpuMs) / keys.length,
      workerCpuMsPerEvent: cpuMs / keys.length,
      calls: used.calls / keys.length,
      bytes: used.bytes / keys.length,
      writeUnits: used.writeUnits / keys.length,
      readUnits: used.readUnits / keys.length,
      storeAndCompute: perMillion({ ...total(used, billed, bus.usage), busEvents: 0 }),
      wholeBill,
      wholeBillDirect: direct ? perMillion(used, billed, direct.usage, POLLING) : wholeBill,
    };
  }

  return {
    batch,
    stop: () => Promise.all([worker, ...relays.map(({ lambda }) => lambda)].map((lambda) => lambda.stop())),
  };
}

/** Times one invocation, and makes sure that it did its work. */
async function handle(lambda, contender: Contender, keys: readonly string[], bytes?: number) {
  const invocation = await lambda.invoke(queueEvent(await contender.arrange(keys, bytes)));
  const applied = [...new Set(keys)].reduce((sum, key) => sum + contender.applied(key), 0);
  if (invocation.result.batchItemFailures.length > 0 || applied !== keys.length) {
    throw new Error(`${contender.name} handled ${applied} of ${keys.length} events`);
  }
  return invocation;
}

/** From loading the bundle to the end of the first event. */
async function coldStart(aws, contender: Contender) {
  const lambda = await startLambda(aws, contender.code);
  const { ms } = await handle(lambda, contender, [randomUUID()]);
  await lambda.stop();
  aws.read(contender.code.name);
  return { ms, bundleKb: statSync(contender.code.file).size / 1024 };
}

/** Every contender in turn, round after round, so that whatever else the machine does falls on all alike. */
export async function measureHop(aws, all: readonly Contender[], { rounds, warmUp }) {
  const running = await Promise.all(all.map((contender) => warm(aws, contender)));
  const interleaved = async (count: number, measure: (index: number) => Promise<object>) => {
    const samples = all.map(() => []);
    for (let round = 0; round < count; round++) {
      for (const offset of all.keys()) {
        const index = (round + offset) % all.length;
        samples[index].push(await measure(index));
      }
    }
    return samples.map(summary);
  };
  await interleaved(warmUp, (index) => running[index].batch('ten keys'));
  const kinds = {
    tenKeys: await interleaved(rounds, (index) => running[index].batch('ten keys')),
    oneKey: await interleaved(Math.ceil(rounds / 3), (index) => running[index].batch('one key')),
    oneEvent: await interleaved(rounds, (index) => running[index].batch('one event')),
    large: await interleaved(5, (index) => running[index].batch('ten keys', 100_000)),
    cold: await interleaved(Math.ceil(rounds / 2), (index) => coldStart(aws, all[index])),
  };
  await Promise.all(running.map(({ stop }) => stop()));
  const figuresOf = (index: number) =>
    Object.fromEntries(Object.entries(kinds).map(([kind, figures]) => [kind, figures[index]]));
  return Object.fromEntries(all.map(({ name }, index) => [name, figuresOf(index)]));
}

/** Peer ÷ Baton, against the better peer of each row. Cold start is against stack A as its docs build it. */
export function ratiosOf({ baton, ...peers }) {
  const ratio = (kind: string, figure: string, among = Object.values(peers)) =>
    Math.min(...among.map((peer) => peer[kind][figure])) / baton[kind][figure];
  return {
    storeAndCompute: ratio('tenKeys', 'storeAndCompute'),
    wholeBill: ratio('tenKeys', 'wholeBill'),
    wholeBillDirect: ratio('tenKeys', 'wholeBillDirect'),
    calls: ratio('tenKeys', 'calls'),
    callsHotKey: ratio('oneKey', 'calls'),
    batchTenKeys: ratio('tenKeys', 'ms'),
    batchOneKey: ratio('oneKey', 'ms'),
    warmCpu: ratio('tenKeys', 'cpuMsPerEvent'),
    coldStart: ratio('cold', 'ms', [peers.a]),
    coldStartTuned: ratio('cold', 'ms', [peers['a-tuned']]),
  };
}
