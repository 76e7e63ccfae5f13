import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectAsCaller } from '../../lib/client/index.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const seconds = (count: number) => vi.advanceTimersByTimeAsync(count * 1000);
const problem = (status: number, code: string) => Response.json({ code, detail: code }, { status });

function tokenFor(lifetime: number, clockError = 0) {
  const iat = Math.floor(Date.now() / 1000) + clockError;
  return `head.${Buffer.from(JSON.stringify({ iat, exp: iat + lifetime })).toString('base64url')}.signature`;
}

/** A server that is played by hand. `answer` may replace its response to any request. */
function played(token = 'good') {
  const server = {
    row: 1,
    requests: [],
    sockets: [],
    isSilent: false,
    isDown: false,
    answer: () => undefined,
  };
  async function fetch(request: Request) {
    if (server.isDown) throw new Error('offline');
    const url = new URL(request.url);
    const call = { route: url.pathname + url.search, token: request.headers.get('authorization').slice(7) };
    server.requests.push(call);
    const value = server.row;
    const own = await server.answer(call);
    if (own) return own;
    if (url.pathname === '/me/live') return Response.json({ url: 'ws://127.0.0.1:9' });
    if (request.method === 'GET') return Response.json({ value });
    return Response.json({ correlationId: 'c', result: 'done', includes: `w${++server.row}` });
  }
  function socket() {
    const events = new EventTarget();
    const say = (frame) => events.dispatchEvent(new MessageEvent('message', { data: JSON.stringify(frame) }));
    const made = {
      say,
      frames: [],
      isClosed: false,
      addEventListener: events.addEventListener.bind(events),
      send(text) {
        const frame = JSON.parse(text);
        made.frames.push(frame);
        if (server.isSilent || frame.type === 'unwatch') return;
        queueMicrotask(() => say({ type: frame.type === 'ping' ? 'pong' : 'ready', id: frame.id }));
      },
      close() {
        made.isClosed = true;
        events.dispatchEvent(new Event('close'));
      },
    };
    server.sockets.push(made);
    queueMicrotask(() => events.dispatchEvent(new Event('open')));
    return made;
  }
  const me = connectAsCaller({ url: 'http://127.0.0.1:9', token, fetch, socket });
  onTestFinished(me.signOut);
  function watch(what = 'A1') {
    const seen = { rows: [], statuses: [], errors: [] };
    const stop = me.watch('orders', what, (row) => seen.rows.push(row), {
      onStatus: (status) => seen.statuses.push(status),
      onError: ({ code }) => seen.errors.push(code),
    });
    return { ...seen, stop };
  }
  function change(row: number) {
    server.row = row;
    server.sockets.at(-1).say({ type: 'changed', id: '1' });
  }
  /** Holds back the response to the next request, until the returned function is called. */
  function holdNext() {
    let release: () => void;
    server.answer = () => {
      server.answer = () => undefined;
      return new Promise((resolve) => {
        release = resolve;
      });
    };
    return () => release();
  }
  const routes = () => server.requests.map(({ route }) => route);
  return { server, me, watch, change, holdNext, routes };
}

describe("a caller's calls", () => {
  it('share one refresh when their token is refused', async () => {
    const token = vi.fn(({ refresh }) => (refresh ? 'new' : 'old'));
    const { server, me } = played(token);
    server.answer = (call) => call.token === 'old' && problem(401, 'token-expired');
    expect(await Promise.all([me.get('orders', 1), me.get('orders', 2)])).toEqual([1, 1]);
    expect(token.mock.calls.filter(([{ refresh }]) => refresh)).toHaveLength(1);
  });

  it('fail when the new token is refused too', async () => {
    const { server, me } = played(({ refresh }) => (refresh ? 'new' : 'old'));
    server.answer = () => problem(401, 'invalid-token');
    await expect(me.get('orders', 1)).rejects.toMatchObject({ code: 'invalid-token' });
    expect(server.requests).toHaveLength(2);
  });

  it("are not repeated with another person's token", async () => {
    const tokenOf = (sub) => `head.${btoa(JSON.stringify({ sub }))}.signature`;
    const { server, me } = played(({ refresh }) => tokenOf(refresh ? 'grace' : 'ada'));
    server.answer = () => problem(401, 'token-expired');
    await expect(me.request('Place', {})).rejects.toMatchObject({ code: 'signed-out' });
    expect(server.requests).toHaveLength(1);
  });

  it('do not wait for a command that has no reply yet', async () => {
    const { server, me, routes } = played();
    server.answer = () => Response.json({ correlationId: 'c', includes: 'c' }, { status: 202 });
    await me.send('Place', {});
    await me.find('orders');
    expect(routes().at(-1)).toBe('/me/views/orders');
  });

  it('tell a missing row from a missing view', async () => {
    const { server, me } = played();
    server.answer = ({ route }) => problem(404, route.includes('orders') ? 'not-found' : 'unknown-view');
    expect(await me.get('orders', 1)).toBeUndefined();
    await expect(me.get('odrers', 1)).rejects.toMatchObject({ code: 'unknown-view' });
  });

  it('write a search as parameters', async () => {
    const { me, routes } = played();
    await me.find('orders', { where: { by: 'a&b', cents: { gt: 5 } }, sort: 'cents', descending: true });
    expect(routes()).toEqual(['/me/views/orders?by=a%26b&cents.gt=5&sort=-cents']);
  });

  it('wait for each recent write, and for an earlier one only once', async () => {
    const { server, me, routes } = played();
    await me.request('Place', {});
    await me.request('Place', {});
    server.requests.length = 0;
    await me.find('orders');
    await me.find('orders');
    await seconds(61);
    await me.find('orders');
    expect(routes().map((route) => route.split('includes=')[1])).toEqual(['w2', 'w3', 'w3', undefined]);
  });
});

describe('a watch', () => {
  it('shows each change once, and reads nothing while idle', async () => {
    const { server, watch, change } = played();
    const { rows, statuses } = watch();
    await seconds(1);
    change(2);
    change(2);
    await seconds(1);
    const calls = server.requests.length;
    await seconds(1800);
    expect({ rows, statuses }).toEqual({ rows: [1, 2], statuses: ['live'] });
    expect(server.requests).toHaveLength(calls);
    expect(server.sockets).toHaveLength(1);
  });

  it('never shows an older result after a newer one, and reads once for a burst', async () => {
    const { server, watch, change, holdNext } = played();
    const { rows } = watch();
    await seconds(1);
    server.requests.length = 0;
    const release = holdNext();
    for (let row = 2; row <= 50; row++) {
      change(row);
      await seconds(0.01);
    }
    release();
    await seconds(1);
    expect(rows).toEqual([1, 2, 50]);
    expect(server.requests).toHaveLength(2);
  });

  it('shows its own write without a notice, and drops a read from before it', async () => {
    const { me, watch, change, holdNext, routes } = played();
    const { rows } = watch();
    await seconds(1);
    const release = holdNext();
    change(2);
    await seconds(1);
    await me.request('Place', {});
    release();
    await seconds(1);
    expect(rows).toEqual([1, 3]);
    expect(routes().at(-1)).toBe('/me/views/orders/A1?includes=w3');
  });

  it('finds a row that reaches the index after its notice', async () => {
    const { server, watch, change } = played();
    const { rows } = watch({});
    await seconds(5);
    change(1);
    await seconds(1);
    server.row = 2;
    await seconds(2);
    expect(rows).toEqual([{ value: 1 }, { value: 2 }]);
  });

  it('backs off while the server is away, and then catches up', async () => {
    const token = vi.fn(() => 'good');
    const { server, watch } = played(token);
    const { rows, statuses } = watch();
    await seconds(1);
    server.isDown = true;
    server.sockets[0].close();
    server.row = 2;
    token.mockClear();
    await seconds(600);
    expect(token.mock.calls.length).toBeGreaterThan(19);
    expect(token.mock.calls.length).toBeLessThan(50);
    server.isDown = false;
    await seconds(31);
    expect({ rows, statuses }).toEqual({ rows: [1, 2], statuses: ['live', 'reconnecting', 'live'] });
  });

  it('replaces a connection that has gone silent', async () => {
    const { server, watch } = played();
    const { rows } = watch();
    await seconds(1);
    Object.assign(server, { isSilent: true, row: 2 });
    await seconds(61);
    server.isSilent = false;
    await seconds(15);
    expect(server.sockets.map(({ isClosed }) => isClosed)).toEqual([true, false]);
    expect(rows).toEqual([1, 2]);
  });

  it('tries a failed read again', async () => {
    const { server, watch, change } = played();
    const { rows, statuses } = watch();
    await seconds(1);
    server.answer = () => problem(503, 'view-not-ready');
    change(2);
    await seconds(5);
    server.answer = () => undefined;
    await seconds(30);
    expect({ rows, statuses }).toEqual({ rows: [1, 2], statuses: ['live', 'reconnecting', 'live'] });
  });

  it.each([0, 7200, -7200])('renews its token in time, with clocks %i seconds apart', async (clockError) => {
    let token = tokenFor(300, clockError);
    const { server, watch } = played(({ refresh }) => {
      if (refresh) token = tokenFor(300, clockError);
      return token;
    });
    watch();
    await seconds(299);
    const sent = server.sockets[0].frames.filter(({ type }) => type === 'auth');
    expect(new Set(sent.map((frame) => frame.token)).size).toBe(2);
    expect(sent).toHaveLength(2);
    expect(server.sockets[0].frames.filter(({ type }) => type === 'watch')).toHaveLength(1);
  });

  it.each(['signOut', 'no token'])('ends with %s, and shows no read that was under way', async (way) => {
    let token = 'good';
    const { server, me, watch, change, holdNext } = played(() => token);
    const { rows, errors } = watch();
    await seconds(1);
    const release = holdNext();
    change(2);
    await seconds(1);
    if (way === 'signOut') me.signOut();
    else token = undefined;
    await expect(me.find('orders')).rejects.toMatchObject({ code: 'signed-out' });
    release();
    await seconds(1);
    expect({ rows, errors }).toEqual({ rows: [1], errors: ['signed-out'] });
    expect(server.sockets[0].isClosed).toBe(true);
    expect(vi.getTimerCount()).toBe(0);
  });

  it('ends alone when it is refused, and the socket closes with the last watch', async () => {
    const { server, watch } = played();
    const [first, second] = [watch('A1'), watch('A2')];
    await seconds(1);
    const [socket] = server.sockets;
    socket.say({ type: 'error', id: '1', code: 'too-many-watches', detail: '' });
    expect([first.errors, second.errors, socket.isClosed]).toEqual([['too-many-watches'], [], false]);
    second.stop();
    await seconds(100);
    expect(server.sockets.map(({ isClosed }) => isClosed)).toEqual([true]);
  });
});
