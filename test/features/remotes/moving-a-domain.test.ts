// Follows "Move a domain out" in docs/several-teams.md, with a domain that has each thing of its closing table.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import {
  aggregate,
  BadEvent,
  defineApp,
  domain,
  processor,
  projection,
  remote,
  retired,
  share,
  topic,
  workflow,
} from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { exported } from '../../support/erasing.ts';
import { appOf, world } from './apps.ts';

const [orders, billing] = [domain('orders'), domain('billing')];
const data = z.object({ id: z.string(), cents: z.int() });
const event = (of, name, stream) => of.event(name, { stream, key: 'id', data, shared: true, open: true });
const Shipped = event(orders, 'OrderShipped', 'order');
const [Invoiced, Overdue, Paid, Disputed] = ['InvoiceSent', 'Overdue', 'Paid', 'Disputed'].map((name) =>
  event(billing, name, 'invoice'),
);
const Pay = billing.command('Pay', { key: 'id', data, result: z.int(), open: true });
const Remind = billing.command('Remind', { key: 'id', data });
const reminded = [];

function checked(cents: number) {
  if (cents === 13) throw new BadEvent('Unlucky');
  return cents;
}

const total = (name, on) =>
  projection({
    name,
    on,
    key: () => 'all',
    initial: 0,
    evolve: (sum, { data }) => sum + checked(data.cents),
  });

const invoiced = projection({
  name: 'invoiced',
  on: [Invoiced],
  key: () => 'all',
  initial: 0,
  evolve: (n) => n + 1,
});

const billingFiles = {
  'billing/invoice.ts': processor({
    on: [Shipped],
    emits: [Invoiced, Overdue, Remind],
    handle: ({ data }) => [
      Invoiced(data),
      Overdue(data, { delaySeconds: 3600 }),
      Remind(data, { delaySeconds: 4000 }),
    ],
  }),
  'billing/remind.ts': processor({ on: [Remind], handle: ({ key }) => void reminded.push(key) }),
  'billing/account.ts': aggregate({
    stream: 'invoice',
    on: [Pay],
    events: [Paid],
    initial: 0,
    decide: (payments, { data }) => [Paid(data), Pay.reply(payments + 1)],
    evolve: (payments) => payments + 1,
  }),
  'billing/paid.ts': total('paid', [Paid]),
  'billing/shipped.ts': total('shipped', [Shipped]),
  'billing/invoices.ts': topic({ name: 'invoices', on: [Invoiced] }),
  'billing/dispute.ts': workflow({
    name: 'dispute',
    on: Disputed,
    steps: (flow) =>
      flow
        .waitFor('paid', Paid, { seconds: 60 })
        .waitFor('shipped', Shipped, { seconds: 60 })
        .returns(({ paid, shipped }) => [paid.cents, shipped.cents]),
  }),
};

const Returned = event(orders, 'OrderReturned', 'order');
const refund = workflow({
  name: 'refund',
  on: Returned,
  steps: (flow) => flow.waitFor('paid', Paid, { seconds: 60 }).returns(({ paid }) => paid.cents),
});

const before = [Invoiced, Overdue, Paid, Disputed];
/** What the shop keeps of the domain's events: they are neither open nor shared. */
const kept = before.map(({ type }) => billing.event(type, { stream: 'invoice', key: 'id', data }));

const shopWith = (files, messages = kept) =>
  defineApp({ ...appOf(files).modules, 'billing/messages.ts': { ...messages } });

function linesFor(app, lines) {
  const script = join(import.meta.dirname, '../../cli/teams/moved/billing-lines.mjs');
  const input = lines.map((line) => JSON.stringify(line)).join('\n');
  return execFileSync(process.execPath, [script, app], { input, encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

it('moves a domain with its delayed messages, replies, topics, waiting messages and corrections', async () => {
  const { start } = world(['shop', 'billing']);
  let shop = await start(
    'shop',
    shopWith(
      {
        ...billingFiles,
        'orders/invoiced.ts': invoiced,
        'orders/refund.ts': refund,
      },
      before,
    ),
  );
  for (const [id, cents] of [
    ['a', 100],
    ['b', 13],
  ]) {
    await shop.publish(Shipped, { id, cents });
    await shop.send(Pay, { id, cents }, { idempotencyKey: `pay-${id}` });
  }
  for (const { id } of await shop.incidents())
    await shop.post(`/incidents/${id}/retry`, { data: { id: 'b', cents: 14 }, reason: 'A typo' });
  await shop.publish(Disputed, { id: 'b', cents: 0 });
  await shop.advance({ minutes: 1 });
  expect([await shop.view('paid', 'all'), await shop.view('shipped', 'all')]).toEqual([114, 114]);

  const lines = await exported(shop);
  expect(lines.filter(({ kind }) => kind === 'unfinished')).toEqual([]);
  const moved = await start(
    'billing',
    appOf({
      ...billingFiles,
      'billing/shop.ts': remote({ app: 'shop', events: [Shipped], historyUntil: shop.now().toISOString() }),
      'billing/share.ts': share({ events: [Invoiced, Paid], with: ['shop'] }),
    }),
  );
  const imported = await moved.post('/import', linesFor('billing', lines));
  expect(imported.status, JSON.stringify(imported.body)).toBe(200);
  await moved.advance({ minutes: 1 });

  const rest = {
    'orders/share.ts': share({ events: [Shipped], with: ['billing'] }),
    'orders/billing.ts': remote({ app: 'billing', events: [Invoiced, Paid] }),
    'orders/refund.ts': refund,
    'orders/invoiced.ts': invoiced,
  };
  await expect(start('shop', shopWith(rest))).rejects.toThrow(/billing.remind/);
  shop = await start(
    'shop',
    shopWith({ ...rest, 'orders/retired.ts': retired({ subscriber: 'billing.remind' }) }),
  );
  expect((await shop.post('/import', linesFor('shop', lines))).status).toBe(200);
  await shop.publish(Returned, { id: 'a', cents: 0 });
  await shop.publish(Shipped, { id: 'c', cents: 1000 });
  await moved.publish(Disputed, { id: 'a', cents: 0 });
  await shop.advance({ hours: 2 });

  const typesIn = async (app, key) => (await app.log('invoice', key)).map(({ type }) => type);
  expect(await typesIn(moved, 'a')).toEqual(['InvoiceSent', 'Paid', 'Disputed', 'Overdue']);
  expect(await typesIn(shop, 'a')).toEqual(['InvoiceSent', 'Paid', 'Overdue']);
  expect((await shop.post('/events', { type: 'Paid', data: { id: 'a', cents: 1 } })).status).toBe(403);
  expect((await shop.get('/workflows/refund/runs/a')).body).toMatchObject({
    status: 'succeeded',
    result: 100,
  });
  expect(reminded.sort()).toEqual(['a', 'b', 'c']);
  expect(await shop.view('invoiced', 'all')).toBe(3);

  expect(await moved.send(Pay, { id: 'a', cents: 100 }, { idempotencyKey: 'pay-a' })).toBe(1);
  expect(await moved.view('paid', 'all')).toBe(114);
  expect((await moved.get('/topics/invoices/events')).body.events.map(({ key }) => key)).toEqual(['c']);
  expect((await moved.get('/workflows/dispute/runs/a')).body).toMatchObject({
    status: 'succeeded',
    result: [100, 100],
  });
  expect((await moved.get('/workflows/dispute/runs/b')).status).toBe(410);

  expect(await moved.incidents()).toMatchObject([{ subscriber: 'billing.shipped', key: 'b' }]);
  expect(await shop.incidents()).toEqual([]);
});
