import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BadEvent } from 'baton-events';
import { apiOf } from '../../../lib/compose/routes.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { httpTo } from '../../../lib/testing/http.ts';
import { copy, notesApp, openIncidents } from '../../support/notes.ts';
import { median, timed } from '../statistics.ts';

const ROUNDS = 15;

/** An embedded app on disk, with `count` events held behind one bad one. */
async function holding(count: number) {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  let peakHeap = 0;
  const handle = (event) => {
    if (event.data.text === 'bad') throw new BadEvent('bad');
    if (event.sequence % 5000 === 0) {
      globalThis.gc?.();
      peakHeap = Math.max(peakHeap, process.memoryUsage().heapUsed);
    }
    return copy(event);
  };
  const embedded = await startEmbedded(notesApp({ handle }), { data, monitor: { report() {} } });
  const api = apiOf(embedded);
  const http = httpTo((request) => api(request, { actor: 'bench' }));
  const note = (key: string, text = 'x'.repeat(100)) => ({ type: 'Noted', key, data: { text } });
  await http.post('/events', note('held', 'bad'));
  for (let sent = 0; sent < count; sent += 1000) await http.post('/events', Array(1000).fill(note('held')));
  await embedded.idle();

  return {
    /** 500 other keys, and one more event for the held one, through to their commits. */
    others: (round: number) =>
      timed(async () => {
        await http.post('/events', [
          note('held'),
          ...Array.from({ length: 500 }, (_, n) => note(`${round}-${n}`)),
        ]);
        await embedded.idle();
      }),
    async drain() {
      const [{ id }] = await openIncidents(http);
      const ms = await timed(async () => {
        await http.post(`/incidents/${id}/discard`, {});
        await embedded.idle();
      });
      await embedded.close();
      rmSync(data, { recursive: true });
      return { ms, heapMb: peakHeap / 1e6 };
    },
  };
}

export default async function () {
  const [none, small, large] = [await holding(0), await holding(10_000), await holding(100_000)];
  const ratios = [];
  for (let round = 0; round < ROUNDS; round++) {
    const [first, second] = round % 2 ? [none, large] : [large, none];
    const times = new Map([
      [first, await first.others(round)],
      [second, await second.others(round)],
    ]);
    ratios.push(times.get(large) / times.get(none));
  }
  await none.drain();
  const [few, many] = [await small.drain(), await large.drain()];
  return {
    otherKeysTimeRatioWith100000Held: median(ratios),
    drain10000Ms: few.ms,
    drain100000Ms: many.ms,
    drain10000HeapMb: few.heapMb,
    drain100000HeapMb: many.heapMb,
  };
}
