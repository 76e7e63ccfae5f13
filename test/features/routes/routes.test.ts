import { auth, defineApp, projection, route, secret } from 'baton-events';
import { simulate, testApp } from 'baton-events/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { routesOf } from '../../../lib/compose/routes.ts';
import { requestOf, resultOf } from '../../../lib/targets/aws/gateway.ts';
import { httpSpecs, platformSpecs } from '../../../lib/targets/cdk/functions/specs.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import * as messages from '../../behaviour/cafe/cafe/messages.ts';
import tab from '../../behaviour/cafe/cafe/tab.ts';
import till from '../../behaviour/cafe/cafe/till.ts';
import { run } from '../../support/run.ts';

const { Charge, Charged, Tipped } = messages;
const signIn = auth({ issuer: 'https://login.example', audience: 'cafe', origins: ['https://cafe.example'] });

function cafe(...declarations) {
  const files = declarations.map((one, index) => [`cafe/file${index}.ts`, { default: one }]);
  return defineApp({
    'cafe/messages.ts': { ...messages },
    'cafe/tab.ts': { default: tab },
    ...Object.fromEntries(files),
  });
}

const hook = (options) => route({ path: '/hook', emits: [Charge, Tipped], ...options });
const charge = (options = {}) =>
  route({
    path: '/me/charge',
    emits: [Charge],
    allow: (caller) => caller.id !== 'banned',
    handle: ({ caller, json }) => ({ command: Charge({ ...json(), tab: caller.id }) }),
    ...options,
  });
const key = { 'idempotency-key': 'k' };
const incidentsOf = async (baton) => (await baton.get('/incidents')).body.incidents;

async function started(app) {
  const baton = await testApp(app);
  onTestFinished(() => baton.close());
  return baton;
}

describe('a route with allow', () => {
  it('runs only for a caller whom it plainly allows', async () => {
    const baton = await started(
      cafe(signIn, charge(), charge({ path: '/me/async', allow: async () => false })),
    );
    const statuses = [
      await baton.post('/me/charge', { cents: 1 }),
      await baton.post('/me/charge', { cents: 1 }, { authorization: 'Bearer nonsense' }),
      await baton.as({ id: 'banned' }).post('/me/charge', { cents: 1 }),
      await baton.as({ id: 'ada' }).post('/me/async', { cents: 1 }),
    ].map(({ status }) => status);

    expect(statuses).toEqual([401, 401, 403, 403]);
    expect(await baton.events(Charged)).toEqual([]);
  });

  it("keeps each caller's idempotency keys apart, and stores the caller but no undeclared field", async () => {
    const baton = await started(cafe(signIn, charge()));
    const send = async (id, cents) =>
      (await baton.as({ id }).post('/me/charge', { cents, admin: true }, key)).body;
    const [first, other, again] = [await send('ada', 1), await send('bob', 2), await send('ada', 1)];

    expect([first.result, other.result, again]).toEqual([{ total: 1 }, { total: 2 }, first]);
    const flow = JSON.stringify((await baton.get(`/flows/${first.correlationId}`)).body);
    expect(flow).toContain('"caller":{"id":"ada"}');
    expect(JSON.stringify(await baton.events(Charged))).not.toContain('admin');
  });

  it('opens no incident for a refused command, even one that it does not wait for', async () => {
    const handle = () => ({ send: [Charge({ tab: 'a', cents: 5000 })] });
    const baton = await started(cafe(signIn, charge({ handle }), hook({ handle })));

    expect((await baton.as({ id: 'ada' }).post('/me/charge')).status).toBe(202);
    await baton.advance({ seconds: 1 });
    expect(await incidentsOf(baton)).toEqual([]);
    await baton.post('/hook');
    await baton.advance({ seconds: 1 });
    expect(await incidentsOf(baton)).toHaveLength(1);
  });

  it("answers an allowed origin's preflight, and lets it read a redirect", async () => {
    const handle = () => Response.redirect('https://cafe.example/done', 303);
    const baton = await started(cafe(signIn, charge({ method: 'PATCH', handle })));
    const origin = { origin: 'https://cafe.example' };
    const preflight = await baton.call('OPTIONS', '/me/charge', undefined, origin);
    const answer = await baton.as({ id: 'ada' }).call('PATCH', '/me/charge', undefined, origin);

    expect(preflight.headers.get('access-control-allow-methods')).toContain('PATCH');
    expect([answer.status, answer.headers.get('access-control-allow-origin')]).toEqual([303, origin.origin]);
  });
});

it.each([
  ['needs a file of the app that declares `auth`', [charge()]],
  ['must be like /me/orders', [signIn, charge({ path: '/charge' })]],
  ['must be like /me/orders', [signIn, charge({ path: '/me/{anything}' })]],
  ["paths under /me/views are Baton's own", [signIn, charge({ path: '/me/views/x' })]],
  ['so it needs `allow`', [signIn, charge({ allow: undefined })]],
  ['not both', [signIn, charge({ verify: () => true })]],
  ['`respond` would never run', [hook({ emits: [Tipped], handle() {}, respond() {} })]],
  ['reads.view is not an aggregate', [hook({ handle() {}, reads: { view: projection({ name: 'v' }) } })]],
])('refuses to start with a route of which it says: %s', (problem, declarations) => {
  const app = cafe(...declarations);
  expect(() => planApp(app) && routesOf({ app })).toThrow(problem);
});

it('still serves a path under /me in an app without auth', async () => {
  const baton = await run(cafe(hook({ path: '/me/{part}', handle: () => ({ send: [], reply: 'hi' }) })));
  expect(await baton.post('/me/x')).toMatchObject({ status: 202, body: 'hi' });
});

const tipped = Tipped({ tab: 'a', cents: 1 });
const charged = Charge({ tab: 'a', cents: 1 });

it.each([
  ['must return', () => undefined],
  ['must return', () => [tipped]],
  ['must return', () => tipped],
  ['must return', () => ({ sned: [tipped] })],
  ['both `command` and `reply`', () => ({ send: [tipped], command: charged, reply: 1 })],
  ['as its `command`', () => ({ command: tipped })],
  ['does not declare', () => ({ send: [tipped, Charged(tipped.data)] })],
  ['past the limit of 4 MB', () => ({ send: [tipped], reply: new Response('x'.repeat(5_000_000)) })],
])('stores nothing of a wrong result, and logs: %s', async (cause, handle) => {
  const baton = await run(cafe(hook({ handle })));

  expect((await baton.post('/hook')).status).toBe(500);
  expect(baton.reports).toMatchObject([{ what: 'request-failed', message: expect.stringContaining(cause) }]);
  expect(await baton.events(Tipped)).toEqual([]);
});

it('shapes the answer to a command with respond', async () => {
  const baton = await run(
    cafe(
      hook({
        handle: ({ json }) => ({ command: Charge({ tab: 'a', cents: json().cents }, json().options) }),
        respond: (outcome) =>
          outcome.status === 'refused' ? new Response(outcome.refusal.detail, { status: 402 }) : undefined,
      }),
    ),
  );

  expect(await baton.post('/hook', { cents: 5000 })).toMatchObject({
    status: 402,
    body: 'A tab holds 10.00',
  });
  expect(await baton.post('/hook', { cents: 5 })).toMatchObject({ body: { result: { total: 5 } } });
  expect((await baton.post('/hook', { cents: 5, options: { delaySeconds: 60 } })).status).toBe(202);
});

it('stores nothing more for a repeated request, though what the route reads has changed', async () => {
  const reading = hook({
    reads: { tab },
    async handle(_, { tab }) {
      const { total } = await tab.get('a');
      return { send: total > 0 ? [tipped] : [], command: Charge({ tab: 'a', cents: total + 10 }) };
    },
  });
  const baton = await run(cafe(reading));
  const first = await baton.post('/hook', {}, key);

  expect(first.body.result).toEqual({ total: 10 });
  expect((await baton.post('/hook', {}, key)).body).toEqual(first.body);
  expect(await baton.events(Tipped)).toEqual([]);
});

it('refuses an id with other data by default', async () => {
  const baton = await run(cafe(hook({ handle: ({ json }) => ({ send: [{ ...Tipped(json()), id: 'n' }] }) })));
  const send = async (cents) => (await baton.post('/hook', { tab: 'a', cents })).status;
  expect([await send(1), await send(1), await send(2)]).toEqual([202, 202, 409]);
});

it('limits the body of every method, and lets no other site embed a local route', async () => {
  const handle = ({ bytes }) => ({ reply: bytes.length });
  const baton = await run(cafe(...['PATCH', 'DELETE', 'GET'].map((method) => hook({ method, handle }))));
  const server = await serveLocally(baton.api, 0);
  onTestFinished(server.close);
  const url = `${server.url}/hook`;

  for (const method of ['PATCH', 'DELETE']) {
    const streamed = { method, body: new Blob(['abc']).stream(), duplex: 'half' };
    expect(await (await fetch(url, streamed)).json()).toBe(3);
    expect((await baton.call(method, '/hook', 'x'.repeat(6_000_000))).status).toBe(413);
  }
  expect((await fetch(url, { mode: 'no-cors', headers: { 'sec-fetch-site': 'cross-site' } })).status).toBe(
    403,
  );
});

it("passes bytes and cookies in the forms of API Gateway's two APIs", async () => {
  const cookies = ['a=1', 'b=2'];
  const response = () =>
    new Response(new Uint8Array([0xff]), { headers: cookies.map((one) => ['set-cookie', one]) });
  const event = { routeKey: 'GET /hook', cookies, requestContext: {} };
  const bytes = { statusCode: 200, headers: {}, body: '/w==', isBase64Encoded: true };

  expect(await resultOf(response(), event)).toEqual({ ...bytes, cookies });
  expect(await resultOf(response(), {})).toEqual({ ...bytes, multiValueHeaders: { 'set-cookie': cookies } });
  const request = requestOf(event, { route: { method: 'GET' }, path: '/hook' });
  expect(request.headers.get('cookie')).toBe('a=1; b=2');
});

describe("the routes' function", () => {
  it('has no grants for routes that declare nothing, and does not exist without routes', () => {
    const [{ grants }] = planApp(cafe(route({ path: '/ping', handle: () => ({}) }))).httpFunctions;
    expect([grants.read, grants.write, grants.delete, grants.wake, grants.secrets].flat()).toEqual([]);
    expect(planApp(cafe()).httpFunctions).toEqual([]);
  });

  it("has the routes' secrets, which the operator's API lacks", () => {
    const token = secret('TOKEN');
    const app = cafe(hook({ uses: { token }, handle: () => ({}) }));
    const plan = planApp(app);
    expect(httpSpecs(app, plan)[0].grants.secrets).toEqual([token]);
    expect(platformSpecs(app, plan).api.grants.secrets).toEqual([]);
  });

  it('is refused, under simulate, what no route declares', async () => {
    // The aggregate is added to `reads` after the app is planned, so it has no grant.
    const reads = {};
    const app = cafe(hook({ reads, handle: async (_, { tab }) => ({ reply: await tab.get('a') }) }));
    const scenario = (baton) => Object.assign(reads, { tab }) && baton.post('/hook');
    await expect(simulate(app, { seeds: 1, faults: [], scenario })).rejects.toThrow(
      /platform\.routes has no grant to read/,
    );
  });

  it('keeps the first of racing notices, and charges each caller once, under every fault', () =>
    simulate(cafe(signIn, charge({ method: 'PUT' }), till), {
      seeds: 4,
      async scenario(baton) {
        const notice = (cents, tabs) =>
          Array.from({ length: tabs }, (_, n) => ({ type: 'Tipped', tab: `t${n}`, id: `n${n}`, cents }));
        const answers = await Promise.all([
          ...[notice(1, 27), notice(2, 27), notice(3, 2)].map((body) => baton.post('/till', body)),
          ...['ada', 'bob'].map((id) => baton.as({ id }).put('/me/charge', { cents: 7 })),
          baton.as({ id: 'cy' }).put('/me/charge', { cents: 7000 }),
        ]);
        expect(answers.slice(0, 3).map(({ status }) => status)).toEqual([200, 200, 200]);
      },
      invariants: {
        tips: async (baton) => (await baton.events(Tipped)).length === 27,
        charges: async (baton) => (await baton.events(Charged)).length === 2,
      },
    }));
});
