import assert from 'node:assert/strict';
import { BadEvent, defineApp, domain, processor, repair } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';

const earlier = vi.hoisted(() => ({ deployment: undefined }));

// A simulation deploys once, so an earlier version of the app is deployed just before that.
vi.mock('../../../lib/compose/deploy.ts', async (importOriginal) => {
  const real = await importOriginal();
  return {
    ...real,
    async beforeDeploy(deployment) {
      const { app, plan } = earlier.deployment;
      await real.afterDeploy({ app, plan, runtime: { ...deployment.runtime, wiring: plan.wiring } });
      await real.beforeDeploy(deployment);
    },
  };
});

const shop = domain('shop');
const data = z.object({ id: z.string(), n: z.number(), broken: z.boolean() });
const event = (type, stream) => shop.event(type, { stream, key: 'id', data, open: true });
const [Sold, Mailed, Filed] = [event('Sold', 'sale'), event('Mailed', 'sale'), event('Filed', 'file')];
const Ship = shop.command('Ship', { key: 'id', data });
const Shipped = event('Shipped', 'parcel');

const appEmitting = (emits) =>
  defineApp({
    'shop/messages.ts': { Sold, Mailed, Filed },
    'shop/mail.ts': {
      default: processor({
        on: [Sold],
        emits,
        handle({ data }) {
          if (data.broken) throw new BadEvent('broken');
          return emits.map((type) => type(data));
        },
      }),
    },
    'shop/mail.repair.ts': {
      default: repair({ on: [Sold], rules: { mend: ({ data }) => ({ ...data, broken: false }) } }),
    },
    'shop/ship.ts': {
      default: processor({ on: [Ship], emits: [Shipped], handle: ({ data }) => Shipped(data) }),
    },
  });

const emitsFor = { item: [], outbox: [Filed], log: [Mailed, Filed, Ship] };

it.each([
  ['item', 'log'],
  ['item', 'outbox'],
  ['outbox', 'log'],
  ['outbox', 'item'],
])('has every grant and keeps every promise with %s recorded and %s planned', async (recorded, planned) => {
  const app = appEmitting(emitsFor[recorded]);
  earlier.deployment = { app, plan: planApp(app) };
  const emitted = new Set();
  await simulate(appEmitting(emitsFor[planned]), {
    seeds: 6,
    async scenario(shop) {
      for (const n of [0, 1, 2, 3]) await shop.publish(Sold, { id: 'ab'[n % 2], n, broken: n === 1 });
    },
    invariants: {
      async 'nothing is emitted twice'(shop) {
        for (const type of [Mailed, Filed, Shipped]) {
          const numbers = (await shop.events(type)).map(({ data }) => data.n);
          assert.deepEqual(numbers, [...new Set(numbers)]);
          if (numbers.length === 4) emitted.add(type);
        }
      },
    },
  });
  // The simulation's own checks find a loss. Its operator may discard an event, so not every seed emits all four.
  expect(emitted.size).toBe(emitsFor[planned].length);
});

it('lets no processor write to a stream that it only reads', () => {
  const { grants } = planApp(appEmitting([])).functions.find(({ id }) => id === 'shop.mail');
  expect(grants.read.filter((pattern) => pattern.includes('sale'))).toHaveLength(1);
  expect(grants.write.filter((pattern) => pattern.includes('sale'))).toEqual([]);
});
