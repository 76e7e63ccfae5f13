import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineApp, domain, processor } from 'baton-events';
import { spec, type TestAppOptions, testApp } from 'baton-events/testing';
import { Webhook } from 'standardwebhooks';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod/mini';
import { FileUploaded } from './files/lambdas/files/uploads.ts';
import { BookLent, BookReturned } from './library/lambdas/library/messages.ts';
import { LabelPrinted, ParcelPacked } from './parcels/lambdas/parcels/label.ts';
import { InvoicePaid } from './recipes/lambdas/billing/webhook.ts';
import { RefundApproved, RefundPaid } from './recipes/lambdas/refunds/refund.ts';
import { CancelReminder, ReminderDue, SetReminder } from './recipes/lambdas/reminders/reminder.ts';
import { ItemSold } from './recipes/lambdas/sales/totals.ts';
import { ClaimName } from './recipes/lambdas/users/username.ts';
import { DayClosed } from './shop/lambdas/shop/closing.ts';
import { OrderPaid } from './shop/lambdas/shop/messages.ts';
import booking from './trips/lambdas/trips/booking.ts';
import { ChooseCity, OfferAccepted } from './trips/lambdas/trips/flexible.ts';
import hotel from './trips/lambdas/trips/hotel.ts';
import { RoomBooked, RoomCancelled, TripRequested } from './trips/lambdas/trips/messages.ts';
import { CardIssued, IssueCard } from './wallets/lambdas/wallets/card.ts';
import { Deposit, Deposited, Spend, Spent } from './wallets/lambdas/wallets/messages.ts';
import wallet from './wallets/lambdas/wallets/wallet.ts';

async function start(name: string, options?: TestAppOptions) {
  const app = await testApp(new URL(`./${name}/lambdas`, import.meta.url), options);
  onTestFinished(app.close);
  return app;
}

describe('the page on processors', () => {
  const services = { gateway: { charge: async () => {} } };

  it('answers and refuses a command, and charges the order', async () => {
    const app = await start('shop', { services });
    const placed = await app.post('/commands/PlaceOrder', { orderId: 'o1', cents: 450 });
    expect(placed).toMatchObject({ status: 200, body: { result: { receiptUrl: '/receipts/o1' } } });
    const refused = await app.post('/commands/PlaceOrder', { orderId: 'o2', cents: 5 });
    expect(refused).toMatchObject({ status: 409, body: { code: 'too-small' } });
    await app.settle();
    expect((await app.log('order', 'o1')).map(({ type }) => type)).toEqual(['OrderPlaced', 'OrderPaid']);
  });

  it('closes each day', async () => {
    const app = await start('shop', { services });
    await app.advance({ days: 2 });
    expect((await app.events(DayClosed)).map(({ key }) => key)).toEqual(['2030-01-01', '2030-01-02']);
  });

  it('takes a form once for each idempotency key', async () => {
    const app = await start('shop', { services });
    const post = (form: string) => app.post('/order-form', form, { 'idempotency-key': form });
    const answers = [await post('cents=450'), await post('cents=450'), await post('cents=x')];
    expect(answers.map(({ status }) => status)).toEqual([202, 202, 400]);
    await app.settle();
    expect(await app.events(OrderPaid)).toHaveLength(1);
  });
});

it('repairs one ZIP code by rule, and leaves another to a person', async () => {
  const app = await start('parcels');
  await app.publish(ParcelPacked, { id: 'p1', zip: '10 001' });
  await app.publish(ParcelPacked, { id: 'p2', zip: 'none' });
  const incidents = await app.incidents();
  expect(incidents).toMatchObject([{ key: 'p2', attempts: 1 }]);
  await app.post(`/incidents/${incidents[0]?.id}/retry`, { data: { id: 'p2', zip: '94103' } });
  await app.settle();
  expect((await app.events(LabelPrinted)).map(({ data }) => data.zip).sort()).toEqual(['10001', '94103']);
});

describe('the page on event sourcing', () => {
  it('spends no more than was deposited, and consults the balance', async () => {
    const app = await start('wallets');
    await app.send(Deposit, { owner: 'ada', cents: 500 });
    await expect(app.send(Spend, { owner: 'ada', cents: 900 })).rejects.toMatchObject({ code: 'no-funds' });
    expect((await app.get('/states/wallet/ada')).body).toMatchObject({ state: { balance: 500 } });
    await app.send(IssueCard, { owner: 'ada' });
    expect(await app.events(CardIssued)).toMatchObject([{ key: 'ada', data: { limit: 500 } }]);
  });

  it('decides from earlier events', async () => {
    await spec(wallet)
      .given(Deposited({ owner: 'ada', cents: 500 }))
      .when(Spend({ owner: 'ada', cents: 200 }))
      .thenEmits(Spent({ owner: 'ada', cents: 200 }))
      .thenState({ balance: 300 });
  });
});

it('keeps the views of the library', async () => {
  const app = await start('library');
  await app.publish(BookLent, { bookId: 'b1', member: 'ada', due: '2030-01-15' });
  await app.publish(BookLent, { bookId: 'b2', member: 'ada', due: '2030-03-01' });
  await app.publish(BookLent, { bookId: 'b3', member: 'bob', due: '2030-01-15' });
  await app.publish(BookReturned, { bookId: 'b3' });
  const body = async (path: string) => (await app.get(path)).body;
  const loan = { key: 'b1', value: { member: 'ada', due: '2030-01-15' } };
  expect(await body('/views/loans/b1?includes=book/b1')).toEqual(loan);
  expect(await app.view('loans', 'b3')).toBeUndefined();
  expect(await body('/views/loans?member=ada&due.lt=2030-02-01')).toMatchObject({ items: [loan] });
  expect(await body('/views/readers?sort=-books&limit=10')).toMatchObject({
    items: [{ key: 'ada', value: { books: 2 } }, { key: 'bob' }],
  });
  const overdue = await app.post('/queries/Overdue', { member: 'ada', today: '2030-02-01' });
  expect(overdue.body).toEqual({ result: { bookIds: ['b1'], cursor: null } });
});

describe('the page on workflows', () => {
  const trip = { tripId: 't1', city: 'Oslo' };

  it.each([
    { approved: true, status: 'succeeded', cancelled: 0 },
    { approved: false, status: 'compensated', cancelled: 1 },
    { approved: undefined, status: 'compensated', cancelled: 1 },
  ])('ends as $status when the answer is $approved', async ({ approved, status, cancelled }) => {
    const app = await start('trips');
    await app.publish(TripRequested, trip);
    const { tasks } = (await app.get<{ tasks: { id: string }[] }>('/tasks')).body;
    if (approved !== undefined) await app.post(`/tasks/${tasks[0]?.id}`, { approved });
    await app.advance({ days: 1 });
    expect((await app.get('/workflows/booking/runs/t1')).body).toMatchObject({ status });
    expect(await app.events(RoomCancelled)).toHaveLength(cancelled);
  });

  it('recovers from a refusal with a signal', async () => {
    const app = await start('trips');
    await app.publish(OfferAccepted, { ...trip, city: 'Venice' });
    expect(await app.events(RoomBooked)).toEqual([]);
    await app.send(ChooseCity, trip);
    expect(await app.events(RoomBooked)).toMatchObject([{ key: 't1' }]);
  });

  it('gives the event of a step only to those that heardBy allows', async () => {
    const heard: string[] = [];
    const listener = (name: string) => ({
      default: processor({ on: [RoomBooked], handle: () => void heard.push(name) }),
    });
    const appWith = (options: { heardBy?: Record<string, boolean> }) =>
      testApp(
        defineApp({
          'trips/booking.ts': { default: { ...booking, ...options } },
          'trips/hotel.ts': { default: hotel },
          'trips/confirmation.ts': listener('confirmation'),
          'trips/statistics.ts': listener('statistics'),
        }),
      );
    await expect(appWith({})).rejects.toThrow(/heardBy/);
    const app = await appWith({
      heardBy: { 'trips.confirmation': false, 'trips.statistics': true },
    });
    onTestFinished(app.close);
    await app.publish(TripRequested, trip);
    expect(heard).toEqual(['statistics']);
  });
});

it('takes an upload once, however often the bus announces it', async () => {
  const app = await start('files');
  const detail = { object: { key: 'scan.png', size: 7, sequencer: '0A' } };
  const post = (id: string) =>
    app.post('/sources/files.uploads', { id, source: 'aws.s3', 'detail-type': 'Object Created', detail });
  expect(await post('1')).toMatchObject({ status: 202, body: { duplicate: false } });
  expect(await post('2')).toMatchObject({ status: 202, body: { duplicate: true } });
  await app.settle();
  expect(await app.events(FileUploaded)).toMatchObject([{ data: { name: 'scan.png', bytes: 7 } }]);
});

describe('the recipes', () => {
  it('calls the bank with one idempotency key, and tells its answers apart', async () => {
    const statuses = [500, 429, 200, 422];
    const keys: unknown[] = [];
    const bank = vi.spyOn(globalThis, 'fetch').mockImplementation(async (_url, request) => {
      keys.push(new Headers(request?.headers).get('idempotency-key'));
      return new Response(null, { status: statuses.shift() });
    });
    onTestFinished(() => bank.mockRestore());
    const app = await start('recipes');
    await app.publish(RefundApproved, { orderId: 'o1', cents: 450 });
    await app.advance({ seconds: 59 });
    expect(await app.events(RefundPaid)).toEqual([]);
    await app.advance({ seconds: 5 });
    expect(await app.events(RefundPaid)).toHaveLength(1);
    expect(keys).toEqual([expect.any(String), keys[0], keys[0]]);
    await app.publish(RefundApproved, { orderId: 'o2', cents: 450 });
    expect(await app.incidents()).toMatchObject([{ key: 'o2', attempts: 1 }]);
  });

  it('stores a signed notice once, and refuses an unsigned one', async () => {
    const signingKey = `whsec_${btoa('only for this test')}`;
    const app = await start('recipes', { services: { BILLING_SIGNING_KEY: signingKey } });
    const text = JSON.stringify({ id: 'n1', invoiceId: 'i1' });
    const now = new Date();
    const signed = {
      'webhook-id': 'n1',
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': new Webhook(signingKey).sign('n1', now, text),
    };
    const post = async (headers = {}) => (await app.post('/webhooks/billing', text, headers)).status;
    expect([await post(), await post(signed), await post(signed)]).toEqual([401, 202, 202]);
    expect(await app.events(InvoicePaid)).toHaveLength(1);
  });

  it('reminds at the last time that was set, unless the reminder was cancelled', async () => {
    const app = await start('recipes');
    const at = '2030-01-02T00:00:00Z';
    for (const id of ['kept', 'kept', 'cancelled', 'moved']) await app.send(SetReminder, { id, at });
    await app.send(CancelReminder, { id: 'cancelled' });
    await app.send(SetReminder, { id: 'moved', at: '2030-01-03T00:00:00Z' });
    await app.advance({ days: 5 });
    const due = (await app.events(ReminderDue)).map(({ key, time }) => `${key} ${time.slice(0, 10)}`);
    expect(due.sort()).toEqual(['kept 2030-01-02', 'moved 2030-01-03']);
    expect(await app.incidents()).toEqual([]);
  });

  it('gives a name to one of two who claim it at once', async () => {
    const app = await start('recipes');
    const claims = ['Ada', ' ada'].map((name) => app.post('/commands/ClaimName', { name, userId: name }));
    expect((await Promise.all(claims)).map(({ status }) => status).sort()).toEqual([200, 409]);
    await expect(app.send(ClaimName, { name: 'ADA', userId: 'u' })).rejects.toMatchObject({ code: 'taken' });
  });

  it('counts and reports sales across logs', async () => {
    const app = await start('recipes');
    await app.publish(ItemSold, { saleId: 's1', shop: 'oslo', cents: 100 });
    await app.publish(ItemSold, { saleId: 's2', shop: 'oslo', cents: 200 });
    await app.publish(ItemSold, { saleId: 's3', shop: 'rome', cents: 900 });
    expect(await app.view('totals', 'all')).toEqual({ sales: 3 });
    expect(await app.view('totals', 'shop:oslo')).toEqual({ sales: 2 });
    const month = await app.get('/views/daily?shop=oslo&day.gte=2030-01-01&day.lte=2030-01-31');
    expect(month.body).toMatchObject({ items: [{ value: { day: '2030-01-01', cents: 300 } }] });
    const best = await app.get('/views/daily?day=2030-01-01&sort=-cents');
    expect(best.body).toMatchObject({ items: [{ value: { shop: 'rome' } }, { value: { shop: 'oslo' } }] });
  });

  it('reads an event that the first version stored', async () => {
    const data = mkdtempSync(join(tmpdir(), 'baton-recipes-'));
    onTestFinished(() => rmSync(data, { recursive: true }));
    const PriceSet = domain('prices').event('PriceSet', {
      stream: 'price',
      key: 'sku',
      data: z.object({ sku: z.string(), dollars: z.number() }),
    });
    const before = await testApp(defineApp({ 'prices/messages.ts': { PriceSet } }), { data });
    await before.publish(PriceSet, { sku: 'tea', dollars: 4.5 });
    await before.close();
    const app = await start('recipes', { data });
    await app.advance({ minutes: 1 });
    expect(await app.view('prices', 'tea')).toEqual({ cents: 450, currency: 'USD' });
  });
});
