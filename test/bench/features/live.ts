import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineApp } from 'baton-events';
import { build } from 'esbuild';
import pMap from 'p-map';
import { WebSocket } from 'ws';
import { apiOf } from '../../../lib/compose/routes.ts';
import { LOCAL_SOCKET_PATH } from '../../../lib/core/ports/index.ts';
import { publicationOf, publish } from '../../../lib/core/publish/index.ts';
import { localTokenFor } from '../../../lib/features/callers/index.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import auth from '../../behaviour/depot/depot/auth.ts';
import { Scanned } from '../../behaviour/depot/depot/messages.ts';
import * as parcels from '../../behaviour/depot/depot/parcels.ts';
import { launchChromium } from '../../console/browser.ts';

const ROUNDS = 200;
const IDLE_WATCHERS = 1000;

/** The page shows the place of the caller's parcel. `shownAt` gives the time at which it put a place in the document. */
const PAGE = `
  import { connectAsCaller } from './browser.ts';

  const times = new Map();
  const timeOf = (place) => times.get(place) ?? times.set(place, Promise.withResolvers()).get(place);
  globalThis.shownAt = (place) => timeOf(place).promise;

  function show({ items: [{ value }] }) {
    document.body.textContent = value.place;
    timeOf(value.place).resolve(Date.now());
  }
  const { url, token } = Object.fromEntries(new URLSearchParams(location.search));
  connectAsCaller({ url, token: () => token }).watch('parcels', {}, show, {
    onStatus: (status) => (document.title = status),
  });
`;

async function servePage() {
  const stdin = { contents: PAGE, resolveDir: join(import.meta.dirname, '../../../lib/client') };
  const [script] = (await build({ stdin, bundle: true, write: false })).outputFiles;
  const site = createServer(({ url }, response) => {
    const [type, body] =
      url === '/main.js'
        ? ['text/javascript', script.text]
        : ['text/html', '<body><script src="/main.js"></script>'];
    response.writeHead(200, { 'content-type': type }).end(body);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  return { site, origin: `http://127.0.0.1:${site.address().port}` };
}

const median = (times: number[]) => times.toSorted((a, b) => a - b)[times.length >> 1];

/**
 * The median time from the start of an event's commit, on disk, until a socket client in this process hears of it, until
 * that client has read the row, and until a page in Chromium has the row from `watch`.
 */
export default async function (): Promise<Record<string, number>> {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  const { site, origin } = await servePage();
  const app = defineApp({
    'depot/auth.ts': { default: { ...auth, origins: [origin] } },
    'depot/parcels.ts': parcels,
  });
  const embedded = await startEmbedded(app, { data });
  const { runtime } = embedded;
  const server = await serveLocally(apiOf(embedded), 0, [origin], embedded.socket);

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
  function nextScan() {
    const place = `shelf-${++scans}`;
    return { place, event: publicationOf(runtime, Scanned, { data: { parcel: 'p', owner: 'ada', place } }) };
  }

  async function measure() {
    const [heard, read]: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const { place, event } = nextScan();
      const start = performance.now();
      await Promise.all([once(socket, 'message'), publish(runtime, [event])]);
      heard.push(performance.now() - start);
      const { value } = await (await fetch(`${server.url}/me/views/parcels/p`, { headers })).json();
      read.push(performance.now() - start);
      if (value.place !== place) throw new Error('The watcher heard of a change that it could not read');
      await embedded.idle();
    }
    return [heard, read].map(median);
  }

  /** Chromium runs only during this pass, so that it does not slow the socket client's. */
  async function measurePage() {
    const browser = await launchChromium();
    try {
      const page = await browser.newPage();
      const token = await localTokenFor(runtime, { id: 'ada' });
      await page.goto(`${origin}/?${new URLSearchParams({ url: server.url, token })}`);
      await page.waitForFunction('document.title === "live"');
      const times: number[] = [];
      for (let round = 0; round < 2 * ROUNDS; round++) {
        const { place, event } = nextScan();
        // The two processes share only the system's clock, which counts whole milliseconds.
        const start = Date.now();
        await Promise.all([once(socket, 'message'), publish(runtime, [event])]);
        times.push((await page.evaluate<number>(`shownAt('${place}')`)) - start);
        await embedded.idle();
      }
      // The first half warms the browser up.
      return median(times.slice(ROUNDS));
    } finally {
      await browser.close();
    }
  }

  // The first pass warms the process up.
  await measure();
  const [heardMs, readMs] = await measure();
  const pageMs = await measurePage();
  await pMap(Array(IDLE_WATCHERS).keys(), (n) => watch(`other-${n}`), { concurrency: 50 });
  const [heardAmongOthers, readAmongOthers] = await measure();
  const pageAmongOthers = await measurePage();
  site.close();
  await server.close();
  await embedded.close();
  rmSync(data, { recursive: true });
  return {
    heardMs,
    readMs,
    pageMs,
    [`heardWith${IDLE_WATCHERS}IdleWatchersMs`]: heardAmongOthers,
    [`readWith${IDLE_WATCHERS}IdleWatchersMs`]: readAmongOthers,
    [`pageWith${IDLE_WATCHERS}IdleWatchersMs`]: pageAmongOthers,
  };
}
