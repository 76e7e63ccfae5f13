// A large `each` through the real bundles on the stand-in for AWS. Times are on its virtual clock.

import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { dollarsPerMillion, sum } from '../cloud/meters.ts';
import { startBaton } from '../flows/baton.ts';

const folder = join(import.meta.dirname, '../apps/campaign');

/** The mediator fails if it needs more than `heapMb`. The last case reads results that are near their limit of 20 MB. */
const CASES = [
  { count: 3000, receiptLength: 600, reads: false, heapMb: 40 },
  { count: 30_000, receiptLength: 600, reads: false, heapMb: 40 },
  { count: 1100, receiptLength: 17_500, reads: true, heapMb: 96 },
];
const SAMPLES = 10;

const megabytes = (all: readonly number[]) => Math.round(Math.max(...all) / 1e6);

export async function fanOut({ heapMb, ...data }: (typeof CASES)[number]): Promise<Record<string, number>> {
  const { count, reads } = data;
  const { cloud, stop } = await startBaton({ folder });
  const { timeline, functions, machines } = cloud;
  async function request(method: string, path: string, body?: unknown) {
    const exchange = cloud.gateway.request(method, path, body);
    await timeline.run();
    return exchange.body;
  }

  try {
    const [mediator] = functions.names().filter((name) => name.endsWith('mail_campaign'));
    functions.capHeap(mediator, heapMb);
    await timeline.pass(60_000);
    const heaps = [];
    let replies = 0;
    let lastWriteAt = 0;
    cloud.onWrite = ({ pk }, { at }) => {
      if (pk.S.startsWith('run#')) lastWriteAt = at;
      if (pk.S.includes('mail.sender') && !pk.S.startsWith('log#') && ++replies % (count / SAMPLES) === 0)
        timeline.at(at, async () => heaps.push(...(await functions.memoryOf(mediator))));
    };
    cloud.takeMeters();
    const start = timeline.now;
    await request('POST', '/events', { type: 'Launched', key: 'k', data });
    const total = sum(Object.values(cloud.takeMeters()));
    const atEnd = await functions.memoryOf(mediator);

    const { status, result } = await request('GET', '/workflows/campaign/runs/k');
    deepStrictEqual([status, result, replies, machines.unfinished()], ['succeeded', count, count, 0]);
    deepStrictEqual((await request('GET', '/incidents')).incidents, []);
    const [{ historyEvents, payloadBytes }, ...others] = machines.sizes();
    const figures = {
      seconds: Math.round((lastWriteAt - start) / 1000),
      calls: total.calls,
      'write units': total.writeUnits,
      'read units': total.readUnits,
      invocations: total.invocations,
      dollars: dollarsPerMillion(total) / 1e6,
      'most messages in a queue': cloud.queues.deepest(),
      executions: 1 + others.length,
      'history events': historyEvents,
      'largest payload, bytes': payloadBytes,
      "the mediator's heap while commands run, MB": megabytes(heaps.map(({ heap }) => heap)),
      "the mediator's most resident memory, MB": megabytes(atEnd.map(({ mostResident }) => mostResident)),
    };
    return Object.fromEntries(
      Object.entries(figures).map(([name, n]) => [`each of ${count}${reads ? ', read' : ''}: ${name}`, n]),
    );
  } finally {
    stop();
  }
}

export default async function (): Promise<Record<string, number>> {
  const figures = {};
  for (const one of CASES) Object.assign(figures, await fanOut(one));
  return figures;
}
