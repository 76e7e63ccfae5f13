import { BadEvent, domain, fixed, repair } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../lib/compose/plan.ts';
import { Copied, copies, Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run, tempFolder } from '../support/run.ts';

const textOf = (last, earlier) => [...earlier, last].map(({ data }) => data.text).join(' ');
const joining = (options = {}, check = (_text, _context) => {}, files = {}) =>
  notesApp(
    {
      debounce: { seconds: 10 },
      handle(last, context) {
        const text = textOf(last, context.earlier);
        check(text, context);
        return Copied({ text });
      },
      ...options,
    },
    files,
  );
const refuseX = (text) => {
  if (text.includes('x')) throw new BadEvent('No x');
};
const handlingOf = async (baton, { correlationId }) =>
  (await baton.get(`/flows/${encodeURIComponent(correlationId)}`)).body.root.handlings[0];

async function noteEvery(baton, seconds, ...texts) {
  for (const text of texts) {
    await noteAll(baton, text);
    await baton.advance(seconds);
  }
}

it.each(['log', 'outbox', 'item'])(
  'runs once when a key has gone quiet, with its progress in the %s',
  async (progress) => {
    const attempts = [];
    const baton = await run(joining({ progress }, (_, { attempt }) => attempts.push(attempt)));
    await noteAll(baton, 'B1');
    await noteEvery(baton, 9, 'A1', 'A2', 'A3');
    expect([await copies(baton, 'A'), await copies(baton, 'B')]).toEqual([[], ['B1']]);
    const [first] = await baton.log('pad', 'A');
    expect(await handlingOf(baton, first)).toMatchObject({ state: 'waiting', reason: 'debounce' });

    await baton.advance(1);
    expect(await copies(baton, 'A')).toEqual(['A1 A2 A3']);
    expect(await handlingOf(baton, first)).toMatchObject({ state: 'done' });
    expect([attempts, baton.reports]).toEqual([[1, 1], []]);
  },
);

it('runs after maxSeconds for a key that never goes quiet', async () => {
  const baton = await run(joining({ debounce: { seconds: 10, maxSeconds: 20 } }));
  await noteEvery(baton, 8, 'A1', 'A2', 'A3', 'A4', 'A5', 'A6');
  expect(await copies(baton, 'A')).toEqual(['A1 A2 A3', 'A4 A5 A6']);
});

it('gives a backlog and a replay the bursts that the events had', async () => {
  const baton = await run(joining());
  await baton.post('/subscribers/notes.copier/pause');
  await noteEvery(baton, 5, 'A1', 'A2');
  await baton.advance(60);
  await noteEvery(baton, 5, 'A3', 'A4');
  await baton.post('/subscribers/notes.copier/resume');
  await baton.advance(60);
  expect(await copies(baton, 'A')).toEqual(['A1 A2', 'A3 A4']);

  await noteAll(baton, 'A5', 'A6');
  await baton.post('/replays', { subscriber: 'notes.copier', since: '2020-01-01' });
  await baton.advance(60);
  expect((await copies(baton, 'A')).slice(2)).toEqual(['A1 A2', 'A3 A4', 'A5 A6']);
});

it('counts a burst as one run of a throttle', async () => {
  const baton = await run(joining({ throttle: { runs: 1, seconds: 60 } }));
  await noteEvery(baton, 1, 'A1', 'A2', 'B1', 'B2');
  await baton.advance(20);
  expect([await copies(baton, 'A'), await copies(baton, 'B')]).toEqual([['A1 A2'], []]);
  await baton.advance(70);
  expect(await copies(baton, 'B')).toEqual(['B1 B2']);
});

it('ends a burst at 1,000 events, and drops none', async () => {
  const sizes = [];
  const baton = await run(joining({ handle: (_, { earlier }) => void sizes.push(earlier.length + 1) }));
  for (let n = 0; n < 3; n++) await noteAll(baton, ...Array(700).fill('A'));
  await baton.advance(30);
  expect(sizes).toEqual([1000, 1000, 100]);
});

it('retries a burst with the same events and key, although more have come', async () => {
  const runs = [];
  const failOnce = (text, { idempotencyKey }) => {
    if (runs.push([text, idempotencyKey]) === 1) throw new Error('Not yet');
  };
  const baton = await run(joining({ retry: fixed({ attempts: 2, seconds: 60 }) }, failOnce));
  await noteEvery(baton, 6, 'A1', 'A2');
  await baton.advance(5);
  await noteEvery(baton, 100, 'A3');
  expect(runs[1]).toEqual(runs[0]);
  expect(await copies(baton, 'A')).toEqual(['A1 A2', 'A3']);
});

it('opens the incident on the last event, and runs the burst with its edit', async () => {
  const baton = await run(joining({}, refuseX));
  await noteEvery(baton, 6, 'A1', 'Ax');
  await baton.advance(10);
  await noteEvery(baton, 20, 'A3');
  const [incident] = await openIncidents(baton);
  const [first] = await baton.log('pad', 'A');
  expect(incident.event.data.text).toBe('Ax');
  expect(await handlingOf(baton, first)).toMatchObject({ state: 'failed', incident: incident.id });

  await baton.post(`/incidents/${incident.id}/retry`, { data: { text: 'A2' } });
  await baton.advance(1);
  expect(await copies(baton, 'A')).toEqual(['A1 A2', 'A3']);
});

it('discards only the last event, and runs the rest of the burst', async () => {
  const baton = await run(joining({}, refuseX));
  await noteAll(baton, 'A1', 'Ax', 'Axx', 'Bx');
  for (let round = 0; round < 2; round++) {
    await baton.advance(10);
    for (const { id } of await openIncidents(baton)) await baton.post(`/incidents/${id}/discard`);
  }
  await noteEvery(baton, 10, 'B2');
  expect([await copies(baton, 'A'), await copies(baton, 'B')]).toEqual([['A1'], ['B2']]);
  expect(await openIncidents(baton)).toEqual([]);
});

it('gives the last event to a repair rule', async () => {
  const fixer = repair({
    on: [Noted],
    rules: { noX: ({ data }) => ({ text: data.text.replace('x', '2') }) },
  });
  const baton = await run(joining({}, refuseX, { 'notes/copier.repair.ts': fixer }));
  await noteAll(baton, 'A1', 'Ax');
  await baton.advance(10);
  expect(await copies(baton, 'A')).toEqual(['A1 A2']);
});

it('names an earlier event that no longer fits its schema', async () => {
  const data = tempFolder();
  const before = await run(joining(), { data });
  await noteAll(before, 'A1', 'Ax', 'A3');
  await before.close();
  const schema = z.object({
    text: z.string().check(z.refine((text) => text !== 'Ax')),
    extra: z.optional(z.unknown()),
  });
  const Strict = domain('notes').event('Noted', { stream: 'pad', data: schema, open: true });
  const baton = await run(joining({ on: [Strict] }), { data, clock: before.clock });
  await baton.advance(20);
  expect((await openIncidents(baton)).map(({ event }) => event.sequence)).toEqual([2]);
});

it.each([
  [{ debounce: { seconds: 0 } }, '`debounce.seconds` must be a number of seconds above 0'],
  [{ debounce: 5 }, '`debounce` must be an object'],
  [{ debounce: { seconds: 5, maxSeconds: 4 } }, 'must be at least `debounce.seconds`'],
  [{ ordered: false }, 'cannot go with `ordered: false`'],
  [{ on: [notes.command('Note', { data: z.string() })] }, '`debounce` is for events'],
])('refuses %j', (options, message) => {
  expect(() => planApp(joining(options))).toThrow(message);
});

it('covers each event with exactly one stored run under faults', async () => {
  const texts = ['A1', 'A2', 'A3', 'A4', 'A5', 'A6'];
  await simulate(joining({ debounce: { seconds: 5, maxSeconds: 8 } }), {
    seeds: 30,
    async scenario(app) {
      for (const text of texts) {
        await app.publish(Noted, { text }, { key: 'A' });
        await app.advance(app.random.int(0, 6));
      }
    },
    invariants: { covered: async (app) => expect((await copies(app, 'A')).join(' ')).toBe(texts.join(' ')) },
  });
});

it.each([
  ['a shorter wait', { seconds: 60 }, ['A1 A2'], 40],
  ['a longer wait', { seconds: 7200 }, ['A1 A2'], 7180],
  ['no wait', undefined, ['A1', 'A2'], 0],
])('applies %s to a burst that is waiting', async (_, debounce, expected, seconds) => {
  const data = tempFolder();
  const old = await run(joining({ debounce: { seconds: 3600 } }), { data });
  await noteEvery(old, 10, 'A1', 'A2');
  await old.close();
  const handle = (last, { earlier = [] }) => Copied({ text: textOf(last, earlier) });
  const baton = await run(joining({ debounce, handle }), { data, clock: old.clock });
  await baton.advance(seconds);
  if (debounce) expect(await copies(baton, 'A')).toEqual([]);
  await baton.advance(10);
  expect(await copies(baton, 'A')).toEqual(expected);
});
