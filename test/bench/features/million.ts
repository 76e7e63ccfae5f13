import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apiOf } from '../../../lib/compose/routes.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { httpTo } from '../../../lib/testing/http.ts';
import { notesApp } from '../../support/notes.ts';
import { timed } from '../statistics.ts';

const TENTH = 100_000;
const EVENTS_PER_KEY = 20;

/** A million events through one hop on the embedded target, a tenth at a time. */
export default async function () {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  const embedded = await startEmbedded(notesApp(), { data });
  const api = apiOf(embedded);
  const http = httpTo((request) => api(request, { actor: 'bench' }));
  const figures = {};
  for (let tenth = 1; tenth <= 10; tenth++) {
    const ms = await timed(async () => {
      for (let sent = 0; sent < TENTH; sent += 1000) {
        const keyOf = (n: number) => `${tenth}-${Math.floor((sent + n) / EVENTS_PER_KEY)}`;
        const events = Array.from({ length: 1000 }, (_, n) => ({
          type: 'Noted',
          key: keyOf(n),
          data: { text: 'x'.repeat(100) },
        }));
        const { status } = await http.post('/events', events);
        if (status !== 202) throw new Error(`Publishing answered ${status}`);
      }
      await embedded.idle();
    });
    if (![1, 5, 10].includes(tenth)) continue;
    globalThis.gc?.();
    const { rss, heapUsed } = process.memoryUsage();
    Object.assign(figures, {
      [`tenth ${tenth}: events a second`]: (1000 * TENTH) / ms,
      [`tenth ${tenth}: heap, MB`]: heapUsed / 1e6,
      [`tenth ${tenth}: resident, MB`]: rss / 1e6,
    });
  }
  await embedded.close();
  rmSync(data, { recursive: true });
  return figures;
}
