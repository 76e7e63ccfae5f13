import { Webhook } from 'standardwebhooks';
import { expect, it } from 'vitest';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { referenceApp, run, tempFolder } from '../support/run.ts';

const app = await referenceApp();
const secret = `whsec_${btoa('known to the provider')}`;
const services = { REFUND_SIGNING_SECRET: secret };

function notify(baton, notice, signWith = secret) {
  const body = JSON.stringify(notice);
  const now = new Date();
  return baton.post('/webhooks/refunds', body, {
    'webhook-id': 'msg',
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(signWith).sign('msg', now, body),
  });
}

const refund = { id: 're_1', chargeId: 'ch_1', cents: 450 };

it('counts a notice that is sent twice once, and refuses a forged one', async () => {
  const baton = await run(app, { services });

  expect([(await notify(baton, refund)).status, (await notify(baton, refund)).status]).toEqual([202, 202]);
  expect((await notify(baton, { ...refund, id: 're_2' }, `whsec_${btoa('a guess')}`)).status).toBe(401);
  expect((await baton.post('/webhooks/refunds', { ...refund, id: 're_3' })).status).toBe(401);
  expect(await notify(baton, { ...refund, cents: 'all' })).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining('cents') },
  });
  expect(await baton.log('ledger', 'sandbox')).toMatchObject([{ id: 're_1', type: 'RefundReceived' }]);
});

it('settles once each night in its time zone, over a clock change and a night that the app was down', async () => {
  const data = tempFolder();
  const clock = virtualClock(Date.parse('2030-03-09T12:00:00Z'));
  const first = await run(app, { services, data, clock });
  await notify(first, refund);
  await first.post('/reconcile');
  await first.advance({ days: 2 });
  await first.close();
  clock.set(Date.parse('2030-03-12T12:00:00Z'));
  const baton = await run(app, { services, data, clock });
  await baton.idle();

  expect(
    (await baton.log('ledger', 'sandbox')).slice(1).map(({ time, data }) => ({ time, ...data })),
  ).toEqual([
    { time: '2030-03-10T04:55:00.000Z', date: '2030-03-09', refunds: 1, cents: 450 },
    { time: '2030-03-11T03:55:00.000Z', date: '2030-03-10', refunds: 0, cents: 0 },
    { time: '2030-03-12T12:00:00.000Z', date: '2030-03-11', refunds: 0, cents: 0 },
  ]);
});
