import { fileURLToPath } from 'node:url';
import { expect, it, vi } from 'vitest';
import { routesOf } from '../../lib/compose/routes.ts';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import type { Issuer } from '../support/issuer.ts';
import { httpTo } from '../support/run.ts';

export const CAFE_FOLDER = fileURLToPath(new URL('./signed-in', import.meta.url));
export const cafeApp = await loadApp(CAFE_FOLDER);
export const ORIGIN = 'https://cafe.test';

type Http = ReturnType<typeof httpTo>;

/** The app in `CAFE_FOLDER`, running. Tests may share one, so each has customers of its own. */
export interface Cafe {
  readonly issuer: Issuer;
  /** Answers a request as it comes from the network. */
  answer(request: Request): Response | Promise<Response>;
  /** Calls with whatever a service has on this target. */
  readonly service: Http;
  idle(): Promise<void>;
}

function withHeaders({ answer }: Pick<Cafe, 'answer'>, headers: Record<string, string>): Http {
  return httpTo((request) => {
    for (const [name, value] of Object.entries(headers)) request.headers.set(name, value);
    return answer(request);
  });
}

export const bearing = (cafe: Pick<Cafe, 'answer'>, token: string) =>
  withHeaders(cafe, { authorization: `Bearer ${token}` });

export const signIn = async (cafe: Cafe, sub: string, role?: string) =>
  bearing(cafe, await cafe.issuer.token({ sub, role }));

const routes = routesOf({ app: cafeApp });
const isMine = ({ path }) => path.startsWith('/me/');
const nameOf = ({ method, path }) => `${method} ${path}`;
const filled = (path: string) => path.replace(/\{.*?\}/g, 'x');
const keysOf = ({ body }) => body.items.map(({ key }) => key);
const seen = ({ status, body }) => ({ status, body });

/** The tasks of the runs with these keys. Moto runs state machines in its own time, so they may take a moment. */
function tasksOf(cafe: Cafe, keys: string[]) {
  return vi.waitFor(
    async () => {
      await cafe.idle();
      const tasks = (await cafe.service.get('/tasks')).body.tasks.filter(({ key }) => keys.includes(key));
      expect(tasks).toHaveLength(keys.length);
      return tasks;
    },
    { timeout: 30_000, interval: 200 },
  );
}

export function callerBehaviour(open: () => Promise<Cafe>): void {
  async function order(http: Http, customer: string, id: string, cents = 300, headers = {}) {
    const answer = await http.post(
      '/me/commands/Order',
      { id, customer, drink: `${customer}-tea`, cents },
      headers,
    );
    expect(answer.status, JSON.stringify(answer.body)).toBe(200);
    return answer.body;
  }

  async function complain(cafe: Cafe, customer: string, ...ids: string[]) {
    await cafe.service.post(
      '/events',
      ids.map((id) => ({ type: 'Complained', data: { id, customer } })),
    );
    return tasksOf(cafe, ids);
  }

  it('refuses a service, and each kind of bad token, on every route under /me', async () => {
    const cafe = await open();
    const bad = Object.entries(await cafe.issuer.badTokens({ sub: 'ada', role: 'clerk' }));
    const strangers: [string, Http][] = [
      ['none', withHeaders(cafe, {})],
      ['service', cafe.service],
      ...bad.map(([kind, token]): [string, Http] => [kind, bearing(cafe, token)]),
    ];
    const codes = { none: 'no-token', service: 'no-token', expired: 'token-expired' };
    const guarded = routes.filter((route) => isMine(route) && route.method !== 'OPTIONS');
    expect(guarded.length).toBeGreaterThanOrEqual(7);
    for (const route of guarded)
      for (const [kind, http] of strangers) {
        const { status, body, headers } = await http.call(route.method, filled(route.path));
        expect([status, body.code, headers.get('www-authenticate')], `${kind}: ${nameOf(route)}`).toEqual([
          401,
          codes[kind] ?? 'invalid-token',
          'Bearer',
        ]);
      }
  });

  it('gives the owner, another customer and a clerk what each may have, on every route under /me', async () => {
    const cafe = await open();
    const people = {
      other: await signIn(cafe, 'bob'),
      clerk: await signIn(cafe, 'cleo', 'clerk'),
      owner: await signIn(cafe, 'ada'),
    };
    const { correlationId } = await order(people.owner, 'ada', 'o1', 777);
    const [task] = await complain(cafe, 'ada', 'ada-complaint');
    // Each has the request, what only its answer can tell, and the outcome for another customer, a clerk and the owner.
    const cases = {
      'POST /me/commands/{name}': [
        '/me/commands/Order',
        { id: 'o2', customer: 'ada', drink: 'mate', cents: 0 },
        'mate',
        [403, 403, 'sees'],
      ],
      'GET /me/replies/{correlationId}': [
        `/me/replies/${correlationId}`,
        undefined,
        'ada-tea',
        [404, 404, 'sees'],
      ],
      'GET /me/views/{name}': ['/me/views/orders', undefined, 'ada-tea', [200, 'sees', 'sees']],
      'GET /me/views/{name}/{key+}': ['/me/views/orders/o1', undefined, 'ada-tea', [404, 'sees', 'sees']],
      'POST /me/queries/{name}': ['/me/queries/Spent', { customer: 'ada' }, '777', [403, 'sees', 'sees']],
      'GET /me/tasks': ['/me/tasks', undefined, 'ada-complaint', [200, 'sees', 'sees']],
      'POST /me/tasks/{id}': [`/me/tasks/${task.id}`, { refund: true }, 'ada-complaint', [404, 'sees', 409]],
    };
    for (const route of routes.filter(
      (one) => isMine(one) && one.method !== 'OPTIONS' && one.path !== '/me/live',
    )) {
      expect(cases).toHaveProperty([nameOf(route)]);
      const [path, body, secret, expected] = cases[nameOf(route)];
      const outcomes = [];
      for (const http of Object.values(people)) {
        const answer = await http.call(route.method, path, body);
        outcomes.push(JSON.stringify(answer.body).includes(secret) ? 'sees' : answer.status);
        if (answer.status === 409) expect(answer.body.detail).not.toContain('cleo');
      }
      expect(outcomes, nameOf(route)).toEqual(expected);
    }
  });

  it("refuses a clerk's page on every other route", async () => {
    const cafe = await open();
    const token = await cafe.issuer.token({ sub: 'cleo', role: 'clerk' });
    const page = withHeaders(cafe, { origin: ORIGIN, authorization: `Bearer ${token}` });
    for (const route of routes.filter((one) => !isMine(one))) {
      const { status, headers } = await page.call(route.method, filled(route.path));
      expect([status, headers.get('access-control-allow-origin')], nameOf(route)).toEqual([403, null]);
    }
  });

  it('lets the pages of its origins, and no others, call the routes under /me and read their refusals', async () => {
    const cafe = await open();
    for (const { method, path } of routes.filter(isMine)) {
      const allowed = await withHeaders(cafe, { origin: ORIGIN }).call(method, filled(path));
      expect(allowed.status).toBe(method === 'OPTIONS' ? 204 : 401);
      expect(allowed.headers.get('access-control-allow-origin')).toBe(ORIGIN);
      if (method === 'OPTIONS')
        expect(allowed.headers.get('access-control-allow-headers')).toContain('idempotency-key');
      else expect(allowed.headers.get('cache-control')).toBe('no-store');
      const foreign = await withHeaders(cafe, { origin: `${ORIGIN}.other.test` }).call(method, filled(path));
      expect(foreign.headers.get('access-control-allow-origin')).toBeNull();
    }
  });

  it('answers for what has no `allow` or `visible` as for what does not exist, even if it is open', async () => {
    const cafe = await open();
    const clerk = await signIn(cafe, 'cleo', 'clerk');
    const { correlationId } = (await cafe.service.post('/commands/Pay', { id: 'cleo' })).body;
    const [audit] = await tasksOf(cafe, ['cleo']);
    for (const [method, path, name] of [
      ['POST', '/me/commands/?', 'Pay'],
      ['GET', '/me/replies/?', correlationId],
      ['GET', '/me/views/?', 'wages'],
      ['GET', '/me/views/?/cleo', 'wages'],
      ['POST', '/me/queries/?', 'Payments'],
      ['POST', '/me/tasks/?', audit.id],
    ]) {
      const call = (one: string) =>
        clerk.call(method, path.replace('?', one), method === 'POST' ? { id: 'x' } : undefined);
      const [closed, missing] = [await call(name), await call('Nothing')];
      expect(closed.status, path).toBe(404);
      expect(JSON.stringify(closed.body).replace(name, 'Nothing')).toBe(JSON.stringify(missing.body));
    }
    expect(JSON.stringify((await clerk.get('/me/tasks')).body)).not.toContain('audit');
  });

  it("shows nothing of another's through rows, filters, sorts and cursors", async () => {
    const cafe = await open();
    const [dan, eve] = [await signIn(cafe, 'dan'), await signIn(cafe, 'eve')];
    const missing = seen(await eve.get('/me/views/orders/d1'));
    for (const n of [1, 2]) {
      await order(dan, 'dan', `d${n}`, n * 100);
      await order(eve, 'eve', `e${n}`, n * 100 + 50);
    }
    await cafe.idle();
    expect(seen(await eve.get('/me/views/orders/d1'))).toEqual(missing);

    const { cursor } = (await dan.get('/me/views/orders?limit=1')).body;
    for (const [search, expected] of [
      ['', ['e1', 'e2']],
      ['sort=-cents', ['e2', 'e1']],
      ['cents.lte=200', ['e1']],
      ['customer=eve', ['e1', 'e2']],
      ['customer=dan', []],
      ['customer=dan&status=open', []],
      ['status=cancelled', []],
      [`cursor=${cursor}`, ['e1', 'e2']],
      ['customer.gte=a', 'invalid-query'],
      ['customer=eve&customer=dan', 'invalid-query'],
      ['drink=dan-tea', 'no-index'],
    ]) {
      const answer = await eve.get(`/me/views/orders?${search}`);
      expect(answer.body.code ?? keysOf(answer), `${search}`).toEqual(expected);
    }
    const rest = await dan.get(`/me/views/orders?limit=1&cursor=${cursor}`);
    expect([keysOf(rest), rest.body.cursor]).toEqual([['d2'], null]);
  });

  it('keeps idempotency keys, replies and `includes` to their caller', async () => {
    const cafe = await open();
    const [fay, gus] = [await signIn(cafe, 'fay'), await signIn(cafe, 'gus')];
    const key = { 'idempotency-key': 'first' };
    const hers = await order(fay, 'fay', 'f1', 300, key);
    const his = await order(gus, 'gus', 'g1', 300, key);
    expect(await order(fay, 'fay', 'f1', 300, key)).toEqual(hers);
    expect(his.result).toEqual({ drink: 'gus-tea' });

    const unsent = `Order_${'0'.repeat(32)}`;
    for (const path of ['/me/replies/', '/me/views/orders?includes=', '/me/views/orders/g1?includes=']) {
      const answer = seen(await gus.get(path + hers.includes));
      expect(answer.status).toBeGreaterThanOrEqual(400);
      expect(answer).toEqual(seen(await gus.get(path + unsent)));
    }
    expect((await gus.get('/me/views/orders?includes=order/f1')).status).toBe(400);
    expect((await gus.post('/me/commands/Cancel', { id: 'f1' })).body.code).toBe('no-such-order');
    expect((await gus.post('/me/commands/Cancel?expectedVersion=0', { id: 'f1' })).body.code).toBe(
      'invalid-query',
    );
    expect((await gus.post('/me/commands/Tip?key=fay', { note: 'x' })).body.code).toBe('invalid-key');
  });

  it("reads a caller's own write, also before its reply and in a log that the command does not name", async () => {
    const cafe = await open();
    const hal = await signIn(cafe, 'hal');
    const placed = await hal.post('/me/commands/Order?wait=0', {
      id: 'h1',
      customer: 'hal',
      drink: 'tea',
      cents: 5,
    });
    expect(placed.status).toBe(202);
    expect(keysOf(await hal.get(`/me/views/orders?includes=${placed.body.includes}`))).toEqual(['h1']);
    const { includes } = (await hal.post('/me/commands/Tip?wait=0', { note: 'thanks' })).body;
    expect(keysOf(await hal.get(`/me/views/tips?includes=${includes}`))).toEqual(['hal-thanks']);
    const spent = await hal.post(`/me/queries/Spent?includes=${includes}`, { customer: 'hal' });
    expect(spent.status).toBe(200);
  });

  it('stores no field that a schema does not declare, and no claim but those of the caller', async () => {
    const cafe = await open();
    const ivy = bearing(cafe, await cafe.issuer.token({ sub: 'ivy', email: 'ivy@cafe.test' }));
    const data = { id: 'i1', customer: 'ivy', drink: 'tea', cents: 5 };
    await ivy.post('/me/commands/Order', { ...data, paid: true });
    const [task] = await complain(cafe, 'ivy', 'ivy-complaint');
    await ivy.post(`/me/tasks/${task.id}`, { refund: false, paid: true });

    const { command } = (await cafe.service.get('/decisions/order/i1')).body.decisions[0];
    expect([command.data, command.caller]).toEqual([data, { id: 'ivy', clerk: false }]);
    const answered = (await cafe.service.get(`/tasks/${task.id}`)).body;
    expect([answered.answer, answered.caller]).toEqual([{ refund: false }, { id: 'ivy', clerk: false }]);
  });

  it("pages through a caller's tasks with cursors that name no task of another", async () => {
    const cafe = await open();
    const others = await complain(cafe, 'kim', 'k1', 'k2');
    const own = await complain(cafe, 'jon', 'j1', 'j2');
    const jon = await signIn(cafe, 'jon');
    const first = (await jon.get('/me/tasks?limit=1')).body;
    const second = (await jon.get(`/me/tasks?limit=1&cursor=${first.cursor}`)).body;
    expect([...first.tasks, ...second.tasks].map(({ id }) => id)).toEqual(own.map(({ id }) => id));
    expect(second.cursor).toBeNull();
    expect(others.filter(({ id }) => first.cursor.includes(id))).toEqual([]);
  });
}
