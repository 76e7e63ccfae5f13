import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import type { Target } from './target.ts';

export const CARELESS_FOLDER = fileURLToPath(new URL('./careless', import.meta.url));

interface CarelessTarget extends Omit<Target, 'ports'> {
  setSecret(name: string, value: string): Promise<void>;
  /** The lines that the app has logged. */
  logged(): object[];
}

/** An app with two services of one name, a connection that hangs, secrets that change, and a schema that throws. */
export function carelessBehaviour(open: () => Promise<CarelessTarget>): void {
  it('takes JSON as other languages write it', async () => {
    const { post, log } = await open();
    const data = '{"ticket":42,"amount":64.319999999999993,"wei":null,"lines":[{"sku":"a","note":null}]}';
    const event = `{"type":"Paid","id":null,"key":42,"topics":null,"deliverAt":null,"data":${data}}`;

    expect((await post('/events', event)).status).toBe(202);
    expect((await log('ticket', '42')).map((stored) => stored.data)).toEqual([
      { ticket: 42, amount: 64.32, lines: [{ sku: 'a' }] },
    ]);
  });

  it('answers 400 to data on which a schema throws, and to a long wrong list', async () => {
    const { post } = await open();
    const send = (data: object) => post('/events', { type: 'Paid', data: { ticket: 1, ...data } });

    expect(await send({ wei: '12.5' })).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('Cannot convert 12.5 to a BigInt') },
    });
    expect(await send({ lines: Array(200_000).fill(0) })).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('body.data.lines[0]') },
    });
  });

  it('reads the files beside a handler and a route, and keeps the name of a class', async () => {
    const { post, log, advance } = await open();

    expect((await post('/join', { member: 'ada', language: 'de' })).body).toEqual({ terms: 'Be kind.' });
    await advance(1);
    expect((await log('member', 'ada')).at(-1)?.data).toEqual({
      text: 'Hallo, ada. See you soon.',
      by: 'Letter',
    });
  });

  it('gives a route its services, and follows its secret from missing to rotated', async () => {
    const { post, setSecret, advance, logged } = await open();
    const call = (key?: string) => post('/hook', {}, key ? { 'x-key': key } : {});

    const missing = await call('old');
    expect(missing.status).toBe(500);
    expect(JSON.stringify(missing.body)).not.toContain('HOOK_KEY');
    expect(logged()).toContainEqual(
      expect.objectContaining({ route: '/hook', message: expect.stringContaining('HOOK_KEY is missing') }),
    );

    await setSecret('HOOK_KEY', 'old');
    expect((await call('old')).body).toEqual({ shopDb: 'shop', payrollDb: 'payroll' });

    await setSecret('HOOK_KEY', 'new');
    await advance(2);
    expect([(await call('new')).status, (await call('old')).status]).toEqual([202, 401]);

    expect((await call()).status).toBe(401);
    expect(logged()).toContainEqual(
      expect.objectContaining({ what: 'verify-failed', route: '/hook', error: 'TypeError' }),
    );
  });

  it('builds a service anew after it hung, and after its secret was rotated', async () => {
    const { post, get, log, setSecret, advance } = await open();
    async function book(ticket: number, token: string) {
      await post('/events', { type: 'Due', data: { ticket, token } });
      await advance(30);
      return (await log('ticket', String(ticket))).find(({ type }) => type === 'Booked')?.data;
    }

    await setSecret('BANK_TOKEN', 'old');
    expect(await book(7, 'old')).toEqual({ token: 'old', attempt: 2 });
    expect(await book(70, 'old')).toEqual({ token: 'old', attempt: 1 });
    await setSecret('BANK_TOKEN', 'new');
    expect(await book(8, 'new')).toEqual({ token: 'new', attempt: 2 });

    await setSecret('BANK_TOKEN', 'newest');
    await advance(300);
    expect(await book(9, 'newest')).toEqual({ token: 'newest', attempt: 1 });

    expect(await book(10, 'wrong')).toBeUndefined();
    expect((await get('/incidents')).body.incidents).toMatchObject([
      { key: '10', error: { message: 'fetch failed (caused by Error: The token is refused)' } },
    ]);
  });
}
