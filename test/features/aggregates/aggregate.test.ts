import { aggregate, defineApp, domain } from 'baton-events';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { publicationOf } from '../../../lib/core/publish/publication.ts';
import { publish } from '../../../lib/core/publish/publish.ts';
import { run, tempFolder } from '../../support/run.ts';

const counting = domain('counting');
const Add = counting.command('Add', {
  key: 'id',
  data: z.object({ id: z.string(), by: z.array(z.int()) }),
  refusals: ['negative'],
  open: true,
});
const Added = counting.event('Added', { stream: 'counter', data: z.object({ by: z.int() }), open: true });

const counter = (options = {}) =>
  defineApp({
    'counting/counter.ts': {
      default: aggregate({
        stream: 'counter',
        on: [Add],
        events: [Added],
        initial: { total: 0 },
        decide: (state, { data }) =>
          data.by.some((by) => state.total + by < 0)
            ? Add.refuse('negative', 'It would go below zero')
            : [...data.by.map((by) => Added({ by })), Add.reply(state)],
        evolve: ({ total }, { data }) => ({ total: total + data.by }),
        ...options,
      }),
    },
  });

async function start(app = counter(), options = {}) {
  const baton = await run(app, options);
  return {
    ...baton,
    add: (by: number[], query = '') => baton.post(`/commands/Add${query}`, { id: 'c', by }),
    state: async (query = '') => (await baton.get(`/states/counter/c${query}`)).body,
    snapshots: async () => (await baton.runtime.store.query('snapshot#counter#c')).items,
  };
}

it.each([5, false])(
  'adds up 200 concurrent increments, and a rival writer, with snapshotEvery %s',
  async (snapshotEvery) => {
    const baton = await start(counter({ snapshotEvery }));
    const rival = async () => {
      for (let n = 0; n < 20; n++)
        await baton.post('/events', { type: 'Added', key: 'c', data: { by: 1000 } });
    };
    const [answers] = await Promise.all([
      Promise.all(Array.from({ length: 200 }, () => baton.add([1]))),
      rival(),
    ]);

    expect(await baton.state()).toMatchObject({ sequence: 220, state: { total: 20_200 } });
    expect(new Set(answers.map(({ body }) => body.result.total % 1000)).size).toBe(200);
    expect(await baton.snapshots()).toHaveLength(snapshotEvery ? 1 : 0);
  },
);

it('refuses a command that expects version 7 of a log at 3, and leaves no gap', async () => {
  const baton = await start();
  await baton.add([1, 1, 1], '?expectedVersion=0');
  expect(await baton.add([1], '?expectedVersion=7')).toMatchObject({
    status: 409,
    body: { code: 'version-conflict', detail: 'expectedVersion: is 7, but the log is at 3' },
  });
  const racing = await Promise.all([1, 2].map((by) => baton.add([by], '?expectedVersion=3')));
  expect(racing.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect((await baton.log('counter', 'c')).map(({ sequence }) => sequence)).toEqual([1, 2, 3, 4]);
});

it('never reads a snapshot that another evolve made', async () => {
  const data = tempFolder();
  const before = await start(counter({ snapshotEvery: 1 }), { data });
  await before.add([1, 2]);
  expect(await before.snapshots()).toHaveLength(1);
  await before.close();
  const evolve = ({ total }, { data }) => ({ total: total + 10 * data.by });
  const after = await start(counter({ snapshotEvery: 1, evolve }), { data });
  expect((await after.add([0])).body.result).toEqual({ total: 30 });
});

it('shows evolve, while deciding, each event exactly as it is read later', async () => {
  const baton = await start(
    counter({ initial: { seen: [] }, evolve: ({ seen }, event) => ({ seen: [...seen, event] }) }),
  );
  let now = baton.clock.now();
  vi.spyOn(baton.clock, 'now').mockImplementation(() => now++);
  await Promise.all([baton.add([1, 2]), baton.add([3])]);
  expect((await baton.add([])).body.result.seen).toEqual(await baton.log('counter', 'c'));
});

it.each([
  ['a Map', new Map(), 'state.extra: a Map is not a JSON value'],
  ['a Date', new Date(0), 'state.extra: a Date is not a JSON value. Store the text of its toISOString()'],
  ['an Error', new Error('no'), 'state.extra: an Error is not a JSON value'],
  ['NaN', Number.NaN, 'state.extra: NaN is not a JSON value'],
  ['a BigInt', 1n, 'state.extra: bigint is not a JSON value'],
])('refuses %s in state with its path, and keeps nothing of that decision', async (_, extra, message) => {
  function evolve(state, { data }) {
    state.total += data.by;
    return data.by === 13 ? { ...state, extra } : state;
  }
  const baton = await start(counter({ evolve, snapshotEvery: 1 }));
  await Promise.all([baton.add([1]), baton.add([5, 13], '?wait=0'), baton.add([2])]);
  await baton.idle();
  expect((await baton.add([])).body.result).toEqual({ total: 3 });
  expect((await baton.get('/incidents')).body.incidents[0].error.message).toContain(message);
});

it('gives the state as of a sequence or a time, and the commands that led to it', async () => {
  const baton = await start(counter({ snapshotEvery: 2 }));
  await baton.add([1, 2]);
  await baton.advance(60);
  const { correlationId } = (await baton.add([4])).body;

  const totals = await Promise.all(
    [
      'sequence=0',
      'sequence=1',
      'sequence=2',
      'at=2029-12-31',
      'at=2030-01-01T00:00:59Z',
      'at=2030-01-01T01:01:00+01:00',
    ].map(async (query) => (await baton.state(`?${query}`)).state.total),
  );
  expect(totals).toEqual([0, 1, 3, 0, 3, 7]);
  expect((await baton.state('?sequence=9')).detail).toBe('sequence: is 9, but the log ends at 3');
  expect((await baton.state('?sequence=1&at=2030-01-01')).detail).toContain('not both');
  expect((await baton.get('/decisions/counter/c')).body.decisions).toMatchObject([
    { sequence: 1, command: { type: 'Add', data: { id: 'c', by: [1, 2] } } },
    { sequence: 3, correlationId, command: { data: { by: [4] } } },
  ]);
});

it('says what would be, and stores nothing', async () => {
  const baton = await start();
  await baton.add([1, 2]);
  await baton.idle();
  const writes = vi.spyOn(baton.runtime.store, 'write');
  const commands = [[10], [-50], [5]].map((by) => ({ type: 'Add', data: { id: 'c', by } }));

  expect((await baton.post('/what-if/counter/c?sequence=1', { commands })).body).toMatchObject({
    sequence: 3,
    state: { total: 16 },
    decisions: [
      { events: [{ sequence: 2 }] },
      { refusal: { code: 'negative' }, events: [] },
      { result: { total: 11 } },
    ],
  });
  expect((await baton.post('/what-if/counter/other', { commands })).body.detail).toContain('commands[0].key');
  expect(writes).not.toHaveBeenCalled();
});

it('folds little of a long log, in a cold process and for a past state', async () => {
  const data = tempFolder();
  let folds = 0;
  const app = counter({ evolve: ({ total }, event) => ({ total: total + event.data.by + 0 * folds++ }) });
  const first = await start(app, { data });
  const one = () => publicationOf(first.runtime, Added, { key: 'c', data: { by: 1 } });
  await publish(first.runtime, Array.from({ length: 12_000 }, one));
  await first.add([1]);
  await first.close();

  const cold = await start(app, { data });
  folds = 0;
  expect((await cold.add([1])).body.result).toEqual({ total: 12_001 });
  expect(folds).toBe(1);
  expect((await cold.state('?sequence=10500')).state).toEqual({ total: 10_500 });
  expect(folds).toBeLessThan(2500);
});
