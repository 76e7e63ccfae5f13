import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineApp } from 'baton-events';
import pMap from 'p-map';
import { WebSocket } from 'ws';
import { apiOf } from '../../../lib/compose/routes.ts';
import { LOCAL_SOCKET_PATH } from '../../../lib/core/ports/index.ts';
import { publicationOf, publish } from '../../../lib/core/publish/index.ts';
import { localTokenFor } from '../../../lib/features/callers/index.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import * as auth from '../../behaviour/depot/depot/auth.ts';
import { Scanned } from '../../behaviour/depot/depot/messages.ts';
import * as parcels from '../../behaviour/depot/depot/parcels.ts';

const ROUNDS = 200;
const IDLE_WATCHERS = 1000;

/** The time from the start of an event's commit, on disk, until a watcher hears of it, and until it has read the row. */
export default async function (): Promise<Record<string, number>> {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  const embedded = await startEmbedded(defineApp({ 'depot/auth.ts': auth, 'depot/parcels.ts': parcels }), {
    data,
  });
  const { runtime } = embedded;
  const server = await serveLocally(apiOf(embedded), 0, [], embedded.socket);

  async function watch(id: string) {
    const token = await localTokenFor(runtime, { id });
    const socket = new WebSocket(server.url.replace('http', 'ws') + LOCAL_SOCKET_PATH);
    await once(socket, 'open');
    for (const frame of [
      { type: 'auth', token },
      { type: 'watch', id: 1, view: 'parcels' },
    ]) {
      socket.send(JSON.stringify(frame));
      const [answer] = await once(socket, 'message');
      if (JSON.parse(answer).type !== 'ready') throw new Error(`${answer}`);
    }
    return { socket, headers: { authorization: `Bearer ${token}` } };
  }

  const { socket, headers } = await watch('ada');
  let scans = 0;
  async function measure() {
    const [heard, read]: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const place = `shelf-${++scans}`;
      const event = publicationOf(runtime, Scanned, { data: { parcel: 'p', owner: 'ada', place } });
      const start = performance.now();
      await Promise.all([once(socket, 'message'), publish(runtime, [event])]);
      heard.push(performance.now() - start);
      const { value } = await (await fetch(`${server.url}/me/views/parcels/p`, { headers })).json();
      read.push(performance.now() - start);
      if (value.place !== place) throw new Error('The watcher heard of a change that it could not read');
      await embedded.idle();
    }
    return [heard, read].map((times) => times.toSorted((a, b) => a - b)[ROUNDS >> 1]);
  }

  // The first pass warms the process up.
  await measure();
  const [heardMs, readMs] = await measure();
  await pMap(Array(IDLE_WATCHERS).keys(), (n) => watch(`other-${n}`), { concurrency: 50 });
  const [heardAmongOthers, readAmongOthers] = await measure();
  await server.close();
  await embedded.close();
  rmSync(data, { recursive: true });
  return {
    heardMs,
    readMs,
    [`heardWith${IDLE_WATCHERS}IdleWatchersMs`]: heardAmongOthers,
    [`readWith${IDLE_WATCHERS}IdleWatchersMs`]: readAmongOthers,
  };
}
