import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import type { Issuer } from '../support/issuer.ts';
import type { httpTo } from '../support/run.ts';
import { openSocket } from '../support/socket.ts';

export const DEPOT_FOLDER = fileURLToPath(new URL('./depot', import.meta.url));

export interface Depot {
  readonly issuer: Issuer;
  /** Answers a request that has no credentials but its own. */
  answer(request: Request): Promise<Response>;
  readonly base: string;
  readonly service: Pick<ReturnType<typeof httpTo>, 'post'>;
  idle(): Promise<void>;
  advance(seconds: number): Promise<void>;
  now(): number;
}

export async function socketUrl({ issuer, answer, base }: Depot): Promise<string> {
  const headers = { authorization: `Bearer ${await issuer.token({ sub: 'anyone' })}` };
  return (await (await answer(new Request(`${base}/me/live`, { headers }))).json()).url;
}

/** Signs in, and starts a watch for each entry, which is a view with or without a key. */
export async function watcher(depot: Depot, claims: object, ...watches: string[]) {
  const socket = await openSocket(await socketUrl(depot), 'https://depot.test');
  expect(await socket.ask({ type: 'auth', token: await depot.issuer.token({ ...claims }) })).toEqual({
    type: 'ready',
  });
  for (const id of watches) {
    const [view, key] = id.split('/');
    expect(await socket.ask({ type: 'watch', id, view, key })).toEqual({ type: 'ready', id });
  }
  return socket;
}

export async function scan(depot: Depot, parcel: string, owner: string, place: string) {
  const { status } = await depot.service.post('/events', { type: 'Scanned', data: { parcel, owner, place } });
  expect(status).toBe(202);
  await depot.idle();
}

/** What holds for the socket of live views on every target. */
export function liveBehaviour(start: () => Promise<Depot>) {
  it('tells only those who see a row that it has appeared, changed or gone from them', async () => {
    const depot = await start();
    const all = ['parcels', 'parcels/p1', 'shelves/s1'];
    const sockets = [
      await watcher(depot, { sub: 'ada' }, ...all),
      await watcher(depot, { sub: 'bob' }, ...all),
      await watcher(depot, { sub: 'cleo', role: 'clerk' }, 'parcels', 'parcels/other'),
      await watcher(depot, { sub: 'ada', role: 'banned' }, 'parcels', 'parcels/p1'),
    ];
    async function after(owner: string, place: string) {
      await scan(depot, 'p1', owner, place);
      return Promise.all(sockets.map((socket) => socket.changed()));
    }

    expect(await after('ada', 's1')).toEqual([all, [], ['parcels'], []]);
    // The parcel's row stays as it is, and the shelf counts the scan.
    expect(await after('ada', 's1')).toEqual([['shelves/s1'], [], [], []]);
    expect(await after('bob', 's1')).toEqual([all, all, ['parcels'], []]);
    expect(await after('bob', 's1')).toEqual([[], ['shelves/s1'], [], []]);
    sockets[1].send({ type: 'unwatch', id: 'parcels' });
    await sockets[1].heard();
    await depot.idle();
    expect(await after('bob', 'lost')).toEqual([[], ['parcels/p1'], ['parcels'], []]);
  });

  it('ends a connection that has no good token, or comes from another site', async () => {
    const depot = await start();
    const url = await socketUrl(depot);
    const bad = {
      ...(await depot.issuer.badTokens({ sub: 'ada' })),
      none: undefined,
      long: 'a'.repeat(9000),
    };
    for (const [kind, token] of Object.entries(bad)) {
      const socket = await openSocket(url);
      const code = { expired: 'token-expired', none: 'no-token' }[kind] ?? 'invalid-token';
      expect(await socket.ask({ type: 'auth', token }), kind).toMatchObject({ type: 'error', code });
      await socket.closed;
    }
    const stranger = await openSocket(url);
    expect((await stranger.ask({ type: 'watch', id: 1, view: 'parcels' })).code).toBe('no-token');
    await stranger.closed;
    for (const origin of ['https://other.test', 'https://depot.test.other.test', 'null'])
      await expect(openSocket(url, origin)).rejects.toThrow('403');
    expect((await depot.answer(new Request(`${depot.base}/me/live`))).status).toBe(401);
  });

  it('says nothing once a token has expired, and catches up after a new one', async () => {
    const depot = await start();
    const dan = await watcher(depot, { sub: 'dan', exp: Math.floor(depot.now() / 1000) + 60 }, 'parcels');
    await depot.advance(61);
    await scan(depot, 'p2', 'dan', 's2');
    expect(await dan.heard()).toEqual([]);

    await dan.ask({ type: 'auth', token: await depot.issuer.token({ sub: 'dan' }) });
    expect(await dan.next()).toEqual({ type: 'changed', id: 'parcels' });
    await scan(depot, 'p2', 'dan', 's3');
    expect(await dan.changed()).toEqual(['parcels']);
  });

  it('follows a token with fewer rights at once, and ends with a sign-out', async () => {
    const depot = await start();
    const eve = await watcher(depot, { sub: 'eve', role: 'clerk' }, 'parcels');
    await eve.ask({ type: 'auth', token: await depot.issuer.token({ sub: 'eve' }) });
    expect(await eve.next()).toEqual({ type: 'changed', id: 'parcels' });
    await scan(depot, 'p3', 'fay', 's4');
    expect(await eve.heard()).toEqual([]);
    await scan(depot, 'p4', 'eve', 's4');
    expect(await eve.changed()).toEqual(['parcels']);

    expect((await eve.ask({ type: 'auth', token: null })).code).toBe('no-token');
    await eve.closed;
  });

  it('refuses what is past a limit or is not live, and says why', async () => {
    const depot = await start();
    const gus = await watcher(depot, { sub: 'gus' });
    for (const view of ['audit', 'nothing'])
      expect(await gus.ask({ type: 'watch', id: 1, view })).toMatchObject({ id: 1, code: 'not-live' });
    expect((await gus.ask({ type: 'watch', id: 1, view: 'parcels', key: '' })).code).toBe('invalid-key');
    for (let id = 0; id < 40; id++)
      expect((await gus.ask({ type: 'watch', id, view: 'parcels', key: `g${id}` })).type).toBe('ready');
    expect(await gus.ask({ type: 'watch', id: 40, view: 'parcels' })).toMatchObject({
      id: 40,
      code: 'too-many-watches',
      detail: 'A connection may have 40 watches at once',
    });
    await scan(depot, 'g39', 'gus', 's5');
    expect(await gus.changed()).toEqual([39]);

    for (const [frame, code] of [
      ['x'.repeat(10_001), 'frame-too-large'],
      ['{', 'invalid-frame'],
      ['null', 'invalid-frame'],
      [{ type: 'watch', id: {}, view: 'parcels' }, 'invalid-frame'],
    ]) {
      const socket = await openSocket(await socketUrl(depot));
      expect((await socket.ask(frame)).code).toBe(code);
      await socket.closed;
    }
    gus.send('x'.repeat(200_000));
    expect(await gus.closed).toBe(1009);
  });

  it('tells the watchers of a view when its rebuild has switched in', async () => {
    const depot = await start();
    await scan(depot, 'p5', 'hal', 's6');
    const hal = await watcher(depot, { sub: 'hal' }, 'parcels', 'shelves/s6');
    expect((await depot.service.post('/rebuilds/shelves')).status).toBe(202);
    await depot.advance(300);
    expect(await hal.heard()).toEqual([{ type: 'changed', id: 'shelves/s6' }]);
  });
}
