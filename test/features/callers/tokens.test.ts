import { SignJWT } from 'jose';
import { expect, it } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { authenticate } from '../../../lib/features/callers/index.ts';
import { authOf } from '../../../lib/model/auth.ts';
import { tempFolder } from '../../support/run.ts';
import { cafeWith, runCafe } from './cafe.ts';

async function start(options?: object, data?: string) {
  const cafe = await runCafe(options, data);
  return {
    ...cafe,
    pass: (seconds: number) => cafe.clock.set(cafe.clock.now() + seconds * 1000),
    /** `ok`, or the status and the detail of the refusal. */
    async outcome(token: string | Promise<string>) {
      const { status, body } = await cafe.bearing(await token).get('/me/tasks');
      return status === 200 ? 'ok' : `${status} ${body.detail}`;
    },
  };
}

const ada = { sub: 'ada' };

it('says what is wrong with a token', async () => {
  const { issuer, outcome, clock } = await start();
  const bad = await issuer.badTokens(ada);
  const withSharedSecret = new SignJWT({ ...ada, iss: issuer.issuer, aud: issuer.audience, exp: 9e9 })
    .setProtectedHeader({ alg: 'HS256', kid: 'key-1' })
    .sign(Buffer.from(JSON.stringify(issuer.state.keys[0].jwk)));
  for (const [token, reason] of [
    [bad.expired, 'has expired'],
    [bad['wrong audience'], 'is for another audience'],
    [bad['wrong issuer'], 'is from another issuer'],
    [bad['wrong key'], 'is not signed by a key of its issuer'],
    [bad['unknown key'], 'is not signed by a key of its issuer'],
    [bad['alg none'], "is not signed with an issuer's private key"],
    [withSharedSecret, "is not signed with an issuer's private key"],
    [issuer.token({ ...ada, aud: undefined }), 'is for another audience'],
    [issuer.token({ ...ada, aud: 'another', client_id: issuer.audience }), 'is for another audience'],
    [issuer.token({ ...ada, exp: undefined }), 'lacks a valid claim "exp"'],
    [issuer.token({ ...ada, nbf: clock.now() / 1000 + 60 }), 'is not valid yet'],
    [issuer.token({}), 'lacks a valid claim "sub"'],
    [issuer.token({ sub: '' }), 'names nobody in its claim "sub"'],
    ['a.b.c', 'is not a signed JWT'],
    ['hello', 'is not a signed JWT'],
  ])
    expect(await outcome(token)).toBe(`401 The token ${reason}`);
});

it('takes a list of audiences, and the `client_id` of a token that has none', async () => {
  const { issuer, outcome } = await start({ audience: ['web', 'phone'] });
  expect(await outcome(issuer.token({ ...ada, aud: ['other', 'phone'] }))).toBe('ok');
  expect(await outcome(issuer.token({ ...ada, aud: undefined, client_id: 'web' }))).toBe('ok');
});

it('refuses an oversized or foreign token without asking the issuer', async () => {
  const { issuer, outcome } = await start();
  expect(await outcome(issuer.token({ ...ada, filler: 'x'.repeat(6200) }))).toBe(
    '401 The token is past the limit of 8192 bytes',
  );
  const bad = await issuer.badTokens(ada);
  for (const token of [bad['wrong issuer'], bad['alg none'], 'hello'])
    expect(await outcome(token)).toMatch(/^401/);
  expect(issuer.state.requests).toBe(0);
  expect(await outcome(issuer.token({ ...ada, filler: 'x'.repeat(5800) }))).toBe('ok');
});

it('fetches keys once in ten seconds, however many tokens name an unknown key', async () => {
  const { issuer, outcome, pass } = await start();
  const unknown = (await issuer.badTokens(ada))['unknown key'];
  for (const requests of [2, 4]) {
    const outcomes = await Promise.all(Array.from({ length: 100 }, () => outcome(unknown)));
    expect([...new Set(outcomes), await outcome(unknown)].every((text) => text.startsWith('401'))).toBe(true);
    expect(issuer.state.requests).toBe(requests);
    pass(10);
  }
});

it('takes a rotated key, and drops a withdrawn one within ten minutes', async () => {
  const { issuer, outcome, pass } = await start();
  expect(await outcome(issuer.token(ada))).toBe('ok');
  await issuer.rotate();
  pass(10);
  const second = await issuer.token(ada);
  expect(await outcome(second)).toBe('ok');
  await issuer.rotate();
  pass(600);
  expect(await outcome(second)).toMatch(/^401/);
});

it('outlasts an issuer that is down for an hour, then answers 503, and recovers', async () => {
  const { issuer, outcome, pass, baton } = await start();
  expect(await outcome(issuer.token(ada))).toBe('ok');
  issuer.state.isDown = true;
  pass(3590);
  expect(await outcome(issuer.token(ada))).toBe('ok');
  pass(10);
  for (let n = 0; n < 20; n++) expect(await outcome(issuer.token(ada))).toMatch(/^503/);
  expect(issuer.state.requests).toBe(4);
  expect(baton.reports.at(-1)).toMatchObject({
    what: 'issuer-failed',
    message: expect.stringContaining('500'),
  });
  issuer.state.isDown = false;
  pass(10);
  expect(await outcome(issuer.token(ada))).toBe('ok');
});

it('does not ask an issuer on loopback unless it runs locally', async () => {
  const { baton, issuer } = await start();
  const runtime = { ...baton.runtime, settings: { ...baton.runtime.settings, allowLoopback: false } };
  const refusal = authenticate(runtime, authOf(baton.app), await issuer.token(ada));
  await expect(refusal).rejects.toMatchObject({ code: 'issuer-unavailable' });
  expect(issuer.state.requests).toBe(0);
});

it('refuses a caller without an id', async () => {
  const { issuer, outcome } = await start({ caller: (claims) => ({ id: claims.email }) });
  expect(await outcome(issuer.token(ada))).toBe('401 The token gives its caller no `id` that is text');
});

it("takes a local server's own token after a restart, and no other server does", async () => {
  const data = tempFolder();
  const first = await start({}, data);
  const { token, caller } = (
    await first.baton.post('/local-tokens', { claims: { ...ada, role: 'clerk' }, seconds: 60 })
  ).body;
  expect(caller).toEqual({ id: 'ada', clerk: true });
  await first.baton.close();

  expect(await (await start()).outcome(token)).toMatch(/^401/);
  const restarted = await start({}, data);
  expect(await restarted.outcome(token)).toBe('ok');
  restarted.pass(60);
  expect(await restarted.outcome(token)).toBe('401 The token has expired');
});

it.each([
  [{ issuer: 'http://login.cafe.test' }, 'must be a URL that starts with https://'],
  [{ issuer: 'login.cafe.test' }, 'must be a URL that starts with https://'],
  [{ audience: [] }, '`audience` is empty'],
  [{ origins: ['*'] }, 'no path and no wildcard'],
  [{ origins: ['https://cafe.test/'] }, 'no path and no wildcard'],
  [{ lambda: { concurrency: 5 } }, 'lambda.concurrency does not apply'],
])('refuses an app whose auth has %j', (options, problem) => {
  expect(() => planApp(cafeWith(options))).toThrow(problem);
});
