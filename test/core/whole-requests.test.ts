import { defineApp, domain, processor, route } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { Unavailable } from '../../lib/core/ports/unavailable.ts';
import { run } from '../support/run.ts';

const grid = domain('grid');
const data = z.object({ meter: z.string(), n: z.int() });
const Read = grid.event('Read', { stream: 'meter', key: 'meter', data, open: true });
const Billed = grid.event('Billed', { stream: 'bill', key: 'meter', data });
const Bill = grid.command('Bill', { key: 'meter', data });

const app = defineApp({
  'grid/upload.ts': {
    default: route({
      path: '/readings',
      emits: [Read, Bill],
      handle: (request) => ({
        send: request
          .json()
          .map(({ bill, id, ...reading }) => (bill ? Bill(reading) : Read(reading, { id }))),
      }),
    }),
  },
  'grid/billing.ts': {
    default: processor({ on: [Bill], emits: [Billed], handle: async ({ data }) => Billed(data) }),
  },
});

const readings = (meters, n = 0) => Array.from({ length: meters }, (_, index) => ({ meter: `m${index}`, n }));
const asEvents = (list) => list.map((data) => ({ type: 'Read', data }));
const numbersIn = async (baton, stream, key) => (await baton.log(stream, key)).map(({ data }) => data.n);

/** The store takes so many more writes, and then none until `mend` is called. */
function breakAfter({ runtime: { store } }, writes) {
  const { write } = store;
  let left = writes;
  store.write = (all) => (left-- > 0 ? write(all) : Promise.reject(new Unavailable('The store is down')));
  return () => Object.assign(store, { write });
}

describe.each([
  ['a route', '/readings', (list) => list],
  ['POST /events', '/events', asEvents],
])('a request to %s', (_, path, bodyOf) => {
  it.each([3, 40].flatMap((meters) => [0, 1, 2, 9].map((writes) => [meters, writes])))(
    'for %i keys is stored whole or not at all, if the store fails after %i writes',
    async (meters, writes) => {
      const baton = await run(app);
      const mend = breakAfter(baton, writes);
      const { status } = await baton.post(path, bodyOf(readings(meters)));
      mend();
      await baton.advance(60);

      expect(await baton.events(Read)).toHaveLength(writes === 0 ? 0 : meters);
      if (path === '/readings') expect(status).toBe(writes === 0 ? 503 : 202);
    },
  );

  it('for many keys is in its logs when it is answered, and leaves no job', async () => {
    const baton = await run(app);
    expect((await baton.post(path, bodyOf(readings(600)))).status).toBe(202);
    expect(await numbersIn(baton, 'meter', 'm599')).toEqual([0]);
    expect((await baton.get('/jobs')).body.jobs).toEqual([]);
  });

  it('is never stored in part, under every fault', () =>
    simulate(app, {
      seeds: 4,
      async scenario(baton) {
        const withIds = (n) => bodyOf(readings(27, n)).map((one, index) => ({ ...one, id: `${n}-${index}` }));
        await Promise.all([0, 1].map((n) => baton.post(path, withIds(n))));
      },
      invariants: { once: async (baton) => (await baton.events(Read)).length === 54 },
    }));
});

it('gives each event of a large request its own id', async () => {
  const baton = await run(app);
  const { body } = await baton.post('/events', asEvents([...readings(30, 0), ...readings(30, 1)]));
  const stored = await baton.log('meter', 'm7');
  expect([body.events[7], body.events[37]]).toEqual(stored.map(({ id }) => ({ id, duplicate: false })));
});

it('answers a slow route in time, and lets no later request overtake it', async () => {
  const baton = await run(app);
  const { store } = baton.runtime;
  const { write } = store;
  store.write = (all) => {
    baton.clock.set(baton.clock.now() + 30);
    return write(all);
  };
  // Without its queue the job does not start, so the first request stays unfinished.
  const { send } = baton.runtime.queues;
  baton.runtime.queues.send = async () => {};
  const started = baton.clock.now();
  expect((await baton.post('/readings', readings(1200, 0))).status).toBe(202);
  expect(baton.clock.now() - started).toBeLessThan(29_000);
  expect(await numbersIn(baton, 'meter', 'm1199')).toEqual([]);

  await baton.post('/readings', [{ meter: 'm1199', n: 1 }]);
  expect(await numbersIn(baton, 'meter', 'm1199')).toEqual([0, 1]);

  await baton.idle();
  Object.assign(store, { write });
  Object.assign(baton.runtime.queues, { send });
  await baton.post('/reconcile');
  await baton.advance(60);
  expect(await baton.events(Read)).toHaveLength(1201);
});

it('stores nothing of a request whose command repeats an id with other content', async () => {
  const baton = await run(app);
  const post = (n) =>
    baton.post(
      '/readings',
      [
        { meter: 'a', n },
        { meter: 'a', n, bill: true },
      ],
      { 'idempotency-key': 'k' },
    );
  expect([(await post(1)).status, (await post(1)).status, (await post(2)).status]).toEqual([202, 202, 409]);
  await baton.idle();
  expect([await numbersIn(baton, 'meter', 'a'), await numbersIn(baton, 'bill', 'a')]).toEqual([[1], [1]]);
});

it("carries out one request's commands for a key in order", () =>
  simulate(app, {
    seeds: 8,
    faults: ['delay', 'throttle', 'handler-error'],
    scenario: (baton) =>
      baton.post(
        '/readings',
        [0, 1, 2, 3].map((n) => ({ meter: 'a', n, bill: true })),
      ),
    invariants: {
      order: async (baton) => void expect(await numbersIn(baton, 'bill', 'a')).toEqual([0, 1, 2, 3]),
    },
  }));

it('keeps no copy of a large request', async () => {
  const baton = await run(app);
  const put = vi.spyOn(baton.runtime.blobs, 'put');
  await baton.post(
    '/readings',
    Array.from({ length: 4000 }, (_, n) => ({ meter: 'a', n })),
  );
  await baton.advance({ days: 1 });
  const [[copy]] = put.mock.calls;
  await expect(baton.runtime.blobs.get(copy)).rejects.toThrow();
});
