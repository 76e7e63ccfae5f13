// DynamoDB commits a transaction item by item, so a delay queue can lack entries while the rest can be read.
import { aggregate, defineApp, domain, processor } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { setBack } from '../support/clock.ts';
import { run } from '../support/run.ts';

const gym = domain('gym');
const data = z.object({ id: z.string(), n: z.int() });
const Booked = gym.event('Booked', { stream: 'booking', key: 'id', data, open: true });
const Rang = gym.event('Rang', { stream: 'bell', key: 'id', data });
const Book = gym.command('Book', { key: 'id', data, open: true });
const Ring = gym.command('Ring', { key: 'id', data, open: true });
const bell = processor({ on: [Ring], emits: [Rang], handle: ({ data }) => Rang(data) });
const appOf = (sender) =>
  defineApp({ 'gym/sender.ts': { default: sender }, 'gym/bell.ts': { default: bell } });
const rings = async (baton) => (await baton.log('bell', 'k')).map(({ data }) => data.n);
const twice = (make, { n }, when) => [make({ id: 'k', n }, when), make({ id: 'k', n: n + 1 }, when)];

const ringer = (progress) => (when) =>
  processor({ on: [Booked], emits: [Rang], progress, handle: ({ data }) => twice(Rang, data, when) });
const book = (baton, n) => baton.post('/events', { type: 'Booked', data: { id: 'k', n } });

function hideDelayQueues({ runtime: { store } }) {
  const { query } = store;
  return vi
    .spyOn(store, 'query')
    .mockImplementation((pk, range) => query(pk.startsWith('delay#') ? 'delay#hidden' : pk, range));
}

async function whileBehind({ clock, idle }, ms, send) {
  const undo = setBack(clock, ms);
  await send();
  await idle();
  undo();
}

describe.each([
  ['a processor with its progress in the log', ringer('log'), book],
  ['a processor with its progress in an item', ringer('item'), book],
  [
    'an aggregate',
    (when) =>
      aggregate({
        stream: 'booking',
        on: [Book],
        events: [Booked],
        sends: [Ring],
        initial: 0,
        decide: (_, { data }) => [Booked(data), ...twice(Ring, data, when)],
        evolve: () => 0,
      }),
    (baton, n) => baton.post('/commands/Book?wait=0', { id: 'k', n }),
  ],
])('%s that cannot read its earlier delayed messages yet', (_, sender, send) => {
  it.each([
    ['for the same time', { deliverAt: '2030-01-01T01:00:00Z' }, 0],
    ['with the same delay, by a clock that is behind', { delaySeconds: 60 }, 2000],
  ])('keeps the order of those %s', async (_, when, behindMs) => {
    const baton = await run(appOf(sender(when)));
    baton.clock.set(Date.parse('2030-01-01T00:00:00Z'));
    const hiding = hideDelayQueues(baton);
    await whileBehind(baton, 0, () => send(baton, 0));
    await whileBehind(baton, behindMs, () => send(baton, 2));
    hiding.mockRestore();

    await baton.advance(3700);
    expect(await rings(baton)).toEqual([0, 1, 2, 3]);
  });
});

it('keeps the order of what a processor delays for separate commands, which share no progress', async () => {
  const when = { deliverAt: '2030-01-01T01:00:00Z' };
  const handle = ({ data }) => twice(Rang, data, when);
  const baton = await run(appOf(processor({ on: [Book], emits: [Rang], handle })));
  baton.clock.set(Date.parse('2030-01-01T00:00:00Z'));
  const hiding = hideDelayQueues(baton);
  for (const n of [0, 2, 4]) {
    await baton.post('/commands/Book?wait=0', { id: 'k', n });
    await baton.idle();
    baton.clock.set(baton.clock.now() + 1);
  }
  hiding.mockRestore();

  await baton.advance(3700);
  expect(await rings(baton)).toEqual([0, 1, 2, 3, 4, 5]);
});

it('takes no overdue message ahead of one that its transaction does not show yet', () =>
  simulate(appOf(ringer()({ deliverAt: '2020-01-01T00:00:00Z' })), {
    seeds: 20,
    faults: ['half-commit', 'delay'],
    async scenario(app) {
      for (let n = 0; n < 20; n += 2) await app.publish(Booked, { id: 'k', n });
    },
    invariants: {
      order: async (app) => void expect(await rings(app)).toEqual(Array.from({ length: 20 }, (_, n) => n)),
    },
  }));

it('keeps the shorter of two delays first when both must follow one from a clock that was ahead', async () => {
  const after = (n, delaySeconds) => Rang({ id: 'k', n }, { delaySeconds });
  const handle = ({ data: { n } }) => (n === 0 ? after(0, 5) : [after(2, 6), after(1, 5)]);
  const baton = await run(appOf(processor({ on: [Booked], emits: [Rang], handle })));
  for (const n of [0, 1])
    await whileBehind(baton, n * 2000, () =>
      baton.post('/events', { type: 'Booked', data: { id: `log-${n}`, n } }),
    );
  await baton.advance(60);
  expect(await rings(baton)).toEqual([0, 1, 2]);
});
