import { defineApp, domain, fixed, processor } from 'baton-events';
import { loadApp, simulate, spec, testApp } from 'baton-events/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod/mini';
import { AddProduct, OrderShipped, PlaceOrder } from '../../lambdas/orders/messages.ts';
import payment from '../../lambdas/orders/payment.ts';

const app = await loadApp('lambdas');
const order = {
  customerId: 'c1',
  email: 'c1@example.com',
  items: [{ sku: 'tea', quantity: 2 }],
  card: 'tok_ok',
};

async function start(source, options = {}) {
  const started = await testApp(source, options);
  onTestFinished(started.close);
  return started;
}

it('ships an order once the card provider is back', async () => {
  const charge = vi.fn().mockRejectedValueOnce(new Error('down'));
  charge.mockResolvedValue({ approved: true, id: 'ch_1' });
  const shop = await testApp(app, { services: { gateway: { charge } } });
  onTestFinished(shop.close);

  await shop.send(AddProduct, { sku: 'tea', priceCents: 450, stock: 10 });
  const { orderId } = await shop.send(PlaceOrder, order);
  expect(await shop.events(OrderShipped)).toEqual([]);

  await shop.advance({ seconds: 2 });
  expect(await shop.events(OrderShipped)).toMatchObject([{ key: orderId }]);
  expect(shop.reports).toMatchObject([{ what: 'handler-failed', subscriber: 'orders.payment' }]);
});

it('refuses a misspelt service, which would leave the real one to be called', async () => {
  await expect(testApp(app, { services: { gatway: {} } })).rejects.toThrow(/"gatway" is none of .*gateway/);
});

it('refuses fake timers, under which it would hang', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  await expect(testApp(app)).rejects.toMatchObject({ code: 'fake-timers' });
});

it('throws a refusal with its code, and takes a folder as a URL', async () => {
  const shop = await start(new URL('../../lambdas', import.meta.url));
  await expect(shop.send(PlaceOrder, order)).rejects.toMatchObject({ code: 'unknown-product', status: 409 });
  expect(await shop.post('/commands/PlaceOrder', {})).toMatchObject({ status: 400 });
});

const desk = domain('desk');
const Ask = desk.command('Ask', { data: z.object({}) });
const Rang = desk.event('Rang', { stream: 'bell', data: z.object({}) });
const fail = () => {
  throw new TypeError('no ink');
};
const small = defineApp({
  'desk/messages.ts': { Rang },
  'desk/clerk.ts': { default: processor({ on: [Ask], handle: fail }) },
});

it('says what the handler threw when a command gets no reply', async () => {
  const office = await start(small);
  await expect(office.send(Ask, {})).rejects.toThrow('desk.clerk failed with TypeError: no ink');
});

it('starts at the given time, and delivers a delayed event when its time has come', async () => {
  const office = await start(small, { now: '2031-05-01T00:00:00Z' });
  await office.publish(Rang, {}, { key: 'front', delaySeconds: 40 * 86_400 });
  await office.advance({ days: 39, hours: 23 });
  expect(await office.log('bell', 'front')).toEqual([]);
  await office.advance(3600);
  expect(await office.log('bell', 'front')).toMatchObject([{ time: '2031-06-10T00:00:00.000Z' }]);
});

it('names a wrong duration, time or type', async () => {
  const office = await start(small);
  await expect(office.advance({ weeks: 1 })).rejects.toThrow('{"weeks":1} is no duration');
  await expect(office.send(PlaceOrder, order)).rejects.toThrow('The app has no command PlaceOrder');
  await expect(testApp(small, { now: 'soon' })).rejects.toThrow('now: is not a time');
});

it('says why an incident is open when a command gets no reply', async () => {
  const clerk = processor({ on: [Ask], retry: fixed({ attempts: 1 }), handle: fail });
  const office = await start(defineApp({ 'desk/clerk.ts': { default: clerk } }));
  await expect(office.send(Ask, {})).rejects.toThrow('failed with TypeError: no ink, and incident');
});

it('says that a command without a reply waits at a limit', async () => {
  const clerk = processor({ on: [Ask], throttle: { runs: 1, seconds: 60 }, handle() {} });
  const office = await start(defineApp({ 'desk/clerk.ts': { default: clerk } }));
  await office.send(Ask, {}, { key: 'first' });
  await expect(office.send(Ask, {}, { key: 'second' })).rejects.toThrow(
    'waits at a limit (throttle). It runs after `advance`',
  );
});

it('refuses a misspelt option, which would leave real services to be called or an invariant unchecked', async () => {
  const shop = await start(app);
  const shipped = { orderId: 'o1' };

  await expect(testApp(app, { service: {} })).rejects.toThrow('testApp: `service` is unknown');
  await expect(simulate(app, { seeds: 1, scenario() {}, invariant: {} })).rejects.toThrow(
    '`invariant` is unknown',
  );
  expect(() => spec(payment, { service: {} })).toThrow('spec: `service` is unknown');
  await expect(shop.publish(OrderShipped, shipped, { delay: 60 })).rejects.toThrow('`delay` is unknown');
  await expect(shop.send(PlaceOrder, order, { id: 'once' })).rejects.toThrow('`id` is unknown');
});

it('refuses a command where an event belongs, and the reverse, and a bare name', async () => {
  const shop = await start(app);

  await expect(shop.publish(PlaceOrder, order)).rejects.toThrow('PlaceOrder is not an event');
  await expect(shop.events(PlaceOrder)).rejects.toThrow('PlaceOrder is not an event');
  await expect(shop.send(OrderShipped, {})).rejects.toThrow('OrderShipped is not a command');
  await expect(shop.events('OrderShipped')).rejects.toThrow('Give the declared event, and not its name');
});
