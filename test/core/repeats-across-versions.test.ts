import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { defineApp, domain, processor } from '../../lib/index.ts';
import { erase } from '../support/erasing.ts';
import { run, tempFolder } from '../support/run.ts';

const till = domain('till');
const inCents = { data: z.object({ bill: z.string(), cents: z.number() }) };
const inEuros = {
  data: z.object({ bill: z.string(), euros: z.number() }),
  version: 2,
  upcast: { 1: ({ bill, cents }) => ({ bill, euros: cents / 100 }) },
};

function appOf(shape) {
  const Paid = till.event('Paid', { stream: 'bill', key: 'bill', open: true, ...shape });
  const Pay = till.command('Pay', { key: 'bill', open: true, result: z.string(), ...shape });
  const desk = processor({ on: [Pay], handle: () => Pay.reply(`version ${Pay.version}`) });
  return defineApp({ 'till/desk.ts': { default: desk, Paid, Pay } });
}

/** Sends 500 cents, raises the version, and sends 5 and then 6 euros under the same id. */
async function answersTo(send, more = {}, meanwhile?) {
  const data = tempFolder();
  const first = await run(appOf({ ...inCents, ...more }), { data });
  await first.put('/topics/bills', {});
  expect((await send(first, { bill: 'a', cents: 500 })).status).toBeLessThan(300);
  await first.idle();
  await meanwhile?.(first);
  await first.close();
  const baton = await run(appOf({ ...inEuros, ...more }), { data, clock: first.clock });
  return [await send(baton, { bill: 'a', euros: 5 }), await send(baton, { bill: 'a', euros: 6 })];
}

it.each([
  ['an event', {}],
  ['a delayed event', { deliverAt: '2030-06-01T00:00:00Z' }],
  ['an event for a topic', { topics: ['bills'] }],
])('recognises %s that is repeated in the shape of its next version', async (_, options) => {
  const send = (baton, data) => baton.post('/events', { type: 'Paid', id: 'p1', data, ...options });
  expect(await answersTo(send)).toMatchObject([
    { status: 202, body: { events: [{ id: 'p1', duplicate: true }] } },
    { status: 409 },
  ]);
});

it('gives a command that is repeated in the shape of its next version the first reply', async () => {
  const send = (baton, data) => baton.post('/commands/Pay', data, { 'idempotency-key': 'p1' });
  expect(await answersTo(send)).toMatchObject([{ body: { result: 'version 1' } }, { status: 409 }]);
});

it('recognises an erased event that is repeated in the shape of its next version', async () => {
  const personal = {
    subject: 'bill',
    erase: (data) => ({ ...data, ['cents' in data ? 'cents' : 'euros']: 0 }),
  };
  const send = (baton, data) => baton.post('/events', { type: 'Paid', id: 'p1', data });
  const [repeat] = await answersTo(send, { personal }, (baton) => erase(baton, 'a'));
  expect(repeat.body).toEqual({ events: [{ id: 'p1', duplicate: true }] });
});
