import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import type { Target } from './target.ts';

export const CAFE_FOLDER = fileURLToPath(new URL('./cafe', import.meta.url));

/** An app's own routes. On moto, each case also shows that their function has the grants that it needs. */
export function routesBehaviour(open: () => Promise<Omit<Target, 'ports'>>): void {
  const tip = (tab: string, cents: number, more = {}) => ({ type: 'Tipped', tab, cents, ...more });
  const centsIn = (events) => events.map(({ data }) => data.cents);

  it("answers a provider's challenges", async () => {
    const { get, call } = await open();
    const { status, headers, body } = await get('/till?token=till&challenge=%3Cb%3E%C3%A9');

    expect([status, body]).toEqual([200, '<b>é']);
    expect(headers.get('content-type')).toMatch(/^text\/plain/);
    expect(headers.get('x-content-type-options')).toBe('nosniff');
    expect((await get('/till?token=wrong&challenge=1')).status).toBe(401);
    expect((await call('HEAD', '/till')).status).toBe(204);
  });

  it("answers with a command's reply or refusal, and opens no incident", async () => {
    const { call, get, idle } = await open();
    const charge = (cents: number, key: string) =>
      call('PATCH', '/tabs/ada', `${cents}`, { 'idempotency-key': key });

    expect(await charge(600, 'a')).toMatchObject({ status: 200, body: { result: { total: 600 } } });
    expect(await charge(600, 'a')).toMatchObject({ status: 200, body: { result: { total: 600 } } });
    expect(await charge(600, 'b')).toMatchObject({ status: 409, body: { code: 'over-limit' } });
    expect(await charge(1, 'a')).toMatchObject({ status: 409, body: { code: 'id-conflict' } });
    await idle();
    expect((await get('/incidents')).body.incidents).toEqual([]);
  });

  it('reads an aggregate and a view', async () => {
    const { call, post, get } = await open();
    await call('PATCH', '/tabs/bob', '250');
    await post('/till', [tip('bob', 50)]);

    expect(await get('/tabs/bob')).toMatchObject({
      status: 200,
      body: { tab: { total: 250 }, tip: { cents: 50 } },
    });
  });

  it('keeps the first message with an id, but takes no other type or key for a repeat', async () => {
    const { post, log, advance } = await open();
    const notice = (cents: number) => [
      tip('cy', cents, { id: 'now' }),
      tip('cy', cents + 1, { id: 'now' }),
      tip('cy', cents + 2, { id: 'later', delaySeconds: 5 }),
      tip('cy', cents, { id: 'charge', type: 'Charge' }),
    ];

    for (const cents of [10, 20])
      expect(await post('/till', notice(cents))).toMatchObject({ status: 200, body: '[accepted]' });
    await advance(0);
    expect((await post('/till', [tip('cy', 30, { id: 'now' })])).status).toBe(200);
    for (const id of ['now', 'later']) {
      const delaySeconds = id === 'later' ? 5 : undefined;
      for (const other of [{ type: 'Untipped' }, { tab: 'other' }])
        expect((await post('/till', [tip('cy', 10, { id, delaySeconds, ...other })])).status).toBe(409);
    }
    await advance(10);
    expect([centsIn(await log('tip', 'cy')), centsIn(await log('tab', 'cy'))]).toEqual([[10, 12], [10]]);
  });

  it('takes an id that Baton made for a stream which the route cannot read', async () => {
    const { post, log } = await open();
    const id = `evt_aaaaaaaaaaaa_1_${Buffer.from('parcel#7').toString('base64url')}`;

    for (const cents of [1, 2]) expect((await post('/till', [tip('di', cents, { id })])).status).toBe(200);
    expect(centsIn(await log('tip', 'di'))).toEqual([1]);
  });

  it("carries out a key's commands in order, and emits onRefusal for one that is refused", async () => {
    const { post, get, log, advance } = await open();
    const charges = [700, 400, 300].map((cents) => tip('eve', cents, { type: 'Charge' }));
    await post('/till', charges);
    await advance(2);

    expect([centsIn(await log('tab', 'eve')), centsIn(await log('decline', 'eve'))]).toEqual([
      [700, 300],
      [400],
    ]);
    expect((await get('/incidents')).body.incidents).toEqual([]);
  });

  it('stages a large request, and leaves no job', async () => {
    const { post, get, log } = await open();
    const tips = Array.from({ length: 6 }, (_, n) => tip('fay', n, { note: 'x'.repeat(60_000) }));

    expect((await post('/till', tips)).status).toBe(200);
    expect(centsIn(await log('tip', 'fay'))).toEqual([0, 1, 2, 3, 4, 5]);
    expect((await log('tip', 'fay'))[0].data.note).toHaveLength(60_000);
    expect((await get('/jobs')).body.jobs.filter(({ kind }) => kind === 'store-request')).toEqual([]);
  });
}
