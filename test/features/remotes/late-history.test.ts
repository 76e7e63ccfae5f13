// A type that is shared later brings events that are older than those which the reader's log already has.

import { BadEvent, domain, externalProjection, processor, projection, remote, route } from 'baton-events';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { loadCursor, nextDelivery } from '../../../lib/core/delivery/index.ts';
import { exported } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { appOf, desk, Lost, Priced, parcel, parcels, post, Sent, trail, world } from './apps.ts';

const a = (n) => ({ id: 'a', n });
const both = [Sent, Lost];
const data = z.object({ id: z.string(), n: z.number() });
const personal = { subject: 'id', erase: ({ id, n }) => ({ id, n: -Math.abs(n) }) };
const personalTypes = ['Lost', 'Sent'].map((name) =>
  domain('parcels').event(name, { stream: 'parcel', key: 'id', data, personal }),
);

/** The owner has Lost 1, Sent 2, Lost 3 and Sent 4, a minute apart. The reader's log has 2, 4, 1 and 3. */
async function sharedLater(files = {}, options = {}) {
  const { start, folder } = world();
  let owner = await start('post', post([Sent]));
  const reader = await start('desk', desk(both, files, options));
  const times = [];
  for (const [index, type] of [Lost, Sent, Lost, Sent].entries()) {
    times.push(owner.now().toISOString());
    await owner.publish(type, a(index + 1));
    await owner.advance({ minutes: 1 });
  }
  owner = await start('post', post(both));
  await owner.advance({ minutes: 10 });
  expect((await reader.log('post.parcel', 'a')).map(({ data }) => data.n)).toEqual([2, 4, 1, 3]);
  return { start, folder, owner, reader, times };
}

describe('a replay', () => {
  it.each([
    [0, [1, 2, 3, 4]],
    [1, [2, 3, 4]],
    [2, [3, 4]],
    [3, [4]],
  ])('since the time of event %i runs exactly the events from then on', async (index, expected) => {
    const seen = [];
    const handle = ({ data }) => void seen.push(data.n);
    const { reader, times } = await sharedLater({ 'claims/open.ts': processor({ on: both, handle }) });
    seen.length = 0;
    const { body } = await reader.post('/replays', { subscriber: 'claims.open', since: times[index] });
    await reader.advance({ minutes: 1 });
    expect(seen).toEqual(expected);
    expect((await reader.get(`/jobs/${body.id}`)).body.result).toMatchObject({ events: expected.length });
  });

  it('still leaves the older events out after a retry', async () => {
    const seen = [];
    let failures = 0;
    function handle({ data }) {
      if (failures-- > 0) throw new Error('Not now');
      seen.push(data.n);
    }
    const { reader, times } = await sharedLater({ 'claims/open.ts': processor({ on: both, handle }) });
    [seen.length, failures] = [0, 1];
    await reader.post('/replays', { subscriber: 'claims.open', since: times[2] });
    await reader.advance({ minutes: 10 });
    expect(seen).toEqual([3, 4]);
  });
});

it('does not let an older event stand for a newer one in a debounced burst', async () => {
  const seen = [];
  const handle = ({ data }) => void seen.push(data.n);
  const { start } = await sharedLater();
  const open = processor({ on: both, from: 'beginning', debounce: { seconds: 5 }, handle });
  await (await start('desk', desk(both, { 'claims/open.ts': open }))).advance({ minutes: 1 });
  expect(seen).toEqual([2, 4, 1, 3]);
});

describe('a view with a row for each key', () => {
  const inOrder = ['Lost 1', 'Sent 2', 'Lost 3', 'Sent 4'];

  it("has the owner's order, also after a rebuild and after an import", async () => {
    const { start, owner, reader } = await sharedLater();
    expect(await reader.view('trail', 'a')).toEqual(inOrder);
    await owner.publish(Lost, a(5));
    expect(await reader.view('trail', 'a')).toEqual([...inOrder, 'Lost 5']);

    const more = desk(both, { 'claims/again.ts': trail(both, 'again') });
    const upgraded = await start('desk', more);
    expect(await upgraded.view('again', 'a')).toEqual([...inOrder, 'Lost 5']);

    const lines = await exported(upgraded);
    await owner.close();
    const moved = await start('desk', more, 'moved');
    await moved.post('/import', lines);
    await moved.advance({ minutes: 1 });
    expect(await moved.view('trail', 'a')).toEqual([...inOrder, 'Lost 5']);
  });

  it('has it for events of the same millisecond, and folds a long history a few times only', async () => {
    const { start } = world();
    const owner = await start('post', post());
    await start('desk', desk([Sent]));
    const events = Array.from({ length: 100 }, (_, n) => ({ type: n % 2 ? 'Sent' : 'Lost', data: a(n) }));
    for (const [n, { type, data }] of events.entries())
      await owner.publish(type === 'Sent' ? Sent : Lost, data, { id: `e${n}` });
    let folds = 0;
    const count = projection({ name: 'count', on: both, initial: {}, evolve: () => ({ folds: ++folds }) });
    const reader = await start('desk', desk(both, { 'claims/count.ts': count }));
    await reader.advance({ minutes: 1 });
    expect(await reader.view('trail', 'a')).toEqual(events.map(({ type, data }) => `${type} ${data.n}`));
    expect(folds).toBeLessThan(400);
  });

  it('folds a history that arrives in many pages once, and not once for each page', async () => {
    const { start } = world();
    const types = [Sent, Lost].map(({ type }) => parcels.event(type, { ...parcel, open: true }));
    const owner = await start('post', post(types, { ...types }));
    for (let from = 0; from < 3000; from += 100)
      await owner.post(
        '/events',
        Array.from({ length: 100 }, (_, n) => ({ type: 'Lost', data: a(from + n) })),
      );
    await owner.publish(types[0], a(3000));
    let folds = 0;
    const inTurn = projection({
      name: 'turn',
      on: types,
      initial: 0,
      evolve: (next, { data }) => (++folds && data.n === next ? next + 1 : -1),
    });
    const app = appOf({ 'claims/post.ts': remote({ app: 'post', events: types }), 'claims/turn.ts': inTurn });
    await start('post', post(types.slice(0, 1), { ...types }));
    const reader = await start('desk', app);
    await (await start('post', post(types, { ...types }))).advance({ minutes: 6 });
    expect([await reader.view('turn', 'a'), await reader.incidents()]).toEqual([3001, []]);
    expect(folds).toBeLessThan(6500);
  });

  it('folds a history a few times only if one of its events is bad, and holds the key at that event', async () => {
    const { start } = world();
    const owner = await start('post', post([Sent]));
    for (let n = 0; n <= 100; n++) await owner.publish(n < 100 ? Lost : Sent, a(n));
    let folds = 0;
    function evolve(count, { data }) {
      folds++;
      if (data.n === 90) throw new BadEvent('Not this one');
      return count + 1;
    }
    const count = projection({ name: 'count', on: both, initial: 0, evolve });
    const reader = await start('desk', desk(both, { 'claims/count.ts': count }));
    await (await start('post', post())).advance({ minutes: 10 });
    const incidents = await reader.incidents();
    expect(incidents).toMatchObject([{ event: { data: a(90) } }]);
    expect(await reader.view('count', 'a')).toBe(91);
    await reader.post(`/incidents/${incidents[0].id}/discard`, { reason: 'Looked at' });
    await reader.settle();
    expect(await reader.view('count', 'a')).toBe(100);
    expect(folds).toBeLessThan(1000);
  });

  it('keeps it through an erasure', async () => {
    const types = personalTypes;
    const { start } = world();
    const owner = await start('post', post(types, { ...types }));
    await start('desk', desk(types.slice(1)));
    for (const [n, type] of types.entries()) await owner.publish(type, a(n + 1));
    const reader = await start('desk', desk(types));
    await owner.erase('a');
    await reader.advance({ minutes: 30 });
    expect(await reader.view('trail', 'a')).toEqual(['Lost -1', 'Sent -2']);
  });

  it('may count on the first event having come first', async () => {
    const strict = projection({
      name: 'strict',
      on: both,
      initial: null,
      evolve: (row, { data }) => (data.n === 1 ? [1] : [...row, data.n]),
    });
    const { start } = await sharedLater();
    const reader = await start('desk', desk(both, { 'claims/strict.ts': strict }));
    expect([await reader.view('strict', 'a'), await reader.incidents()]).toEqual([[1, 2, 3, 4], []]);
  });

  it('has it for a handler that reads the row while the view is behind', async () => {
    const { start } = world();
    const view = trail(both);
    const read = route({
      method: 'GET',
      path: '/trail',
      reads: { view },
      handle: async (_, tools) => ({ reply: await tools.view.get('a') }),
    });
    const owner = await start('post', post([Sent]));
    const reader = await start('desk', desk(both, { 'claims/trail.ts': view, 'claims/read.ts': read }));
    await owner.publish(Lost, a(1));
    await owner.publish(Sent, a(2));
    await reader.post('/subscribers/claims.trail/pause');
    await (await start('post', post())).advance({ minutes: 10 });
    expect((await reader.get('/trail')).body).toEqual(['Lost 1', 'Sent 2']);
  });
});

describe('a view across keys', () => {
  const all = (on, check = (_row, _n) => {}) =>
    projection({
      name: 'all',
      on,
      key: () => 'all',
      initial: [],
      evolve: (row, { data }) => check(row, data.n) ?? [...row, data.n],
    });

  it("is rebuilt once, in the owner's order, and so is a table outside", async () => {
    const tables = {};
    const table = externalProjection({
      name: 'table',
      on: both,
      async write(events, { generation }) {
        tables[generation] = [...(tables[generation] ?? []), ...events.map(({ data }) => data.n)];
      },
    });
    const one = projection({ name: 'one', on: [Lost], key: () => 'all', initial: 0, evolve: (n) => n + 1 });
    const files = { 'claims/all.ts': all(both), 'claims/table.ts': table, 'claims/one.ts': one };
    const { owner, reader } = await sharedLater(files);
    await owner.publish(Lost, a(5));
    await owner.advance({ hours: 1 });
    expect(await reader.view('all', 'all')).toEqual([1, 2, 3, 4, 5]);
    expect(tables).toEqual({ 1: [2, 4, 1, 3], 2: [1, 2, 3, 4, 5] });
    const rebuilds = (await reader.get('/jobs')).body.jobs.filter(({ kind }) => kind === 'rebuild');
    expect(rebuilds.map(({ params }) => params.view).sort()).toEqual(['all', 'table']);
  });

  it("starts a rebuild with the owner's first event, even on a late wake-up for the log's first commit", async () => {
    const files = { 'claims/all.ts': all(both) };
    const { reader, folder } = await sharedLater(files);
    await reader.close();
    const { runtime } = await run(desk(both, files), { data: folder('desk') });
    const log = { stream: 'post.parcel', key: 'a' };
    const wake = { kind: 'wake', ...log, commit: 1, sequence: 1, last: 1 } as const;
    const plan = { ...runtime.wiring.subscribers['claims.all'], id: 'claims.all' };
    const cursor = await loadCursor(runtime, plan, { ...log, subscriber: plan.id, branch: '3' }, [wake]);
    expect((await nextDelivery(runtime, cursor, { since: {}, revisits: true })).envelope.data).toEqual(a(1));
  });

  it('that failed without the earlier events is left with no incident', async () => {
    const inTurn = (row, n) => void expect(n).toBe(row.length + 1);
    const { reader } = await sharedLater({ 'claims/all.ts': all(both, inTurn) });
    await reader.advance({ hours: 1 });
    expect([await reader.view('all', 'all'), await reader.incidents()]).toEqual([[1, 2, 3, 4], []]);
  });

  it('keeps each event once through an erasure, also while it is held between the parts of a log', async () => {
    const { start } = world();
    const owner = await start('post', post(personalTypes, { ...personalTypes }));
    await start('desk', desk(personalTypes.slice(1)));
    for (const n of [1, 2, 3, 4, 5, 6]) await owner.publish(personalTypes[1 - (n % 2)], a(n));
    await start('desk', desk(personalTypes));
    let isBroken = true;
    const view = all(personalTypes, (_, n) => void (isBroken && Math.abs(n) === 4 && expect.unreachable()));
    const reader = await start('desk', desk(personalTypes, { 'claims/all.ts': view }));
    await owner.erase('a');
    await reader.advance({ hours: 1 });
    isBroken = false;
    for (const { id } of await reader.incidents()) await reader.post(`/incidents/${id}/retry`, {});
    await reader.advance({ hours: 1 });
    expect(await reader.view('all', 'all')).toEqual([-1, -2, -3, -4, -5, -6]);
  });
});

describe('a processor that starts from the beginning afterwards', () => {
  it.each([
    ['retry', [1, 2, 3, 4, 5]],
    ['discard', [1, 3, 4, 5]],
  ])("gets the owner's order, also across an incident that ends with a %s", async (action, expected) => {
    const seen = [];
    let isBroken = true;
    function handle({ data }) {
      if (isBroken && data.n === 2) throw new BadEvent('Not this one');
      seen.push(data.n);
    }
    const { start, owner } = await sharedLater();
    const open = processor({ on: both, from: 'beginning', handle });
    const reader = await start('desk', desk(both, { 'claims/open.ts': open }));
    await owner.publish(Sent, a(5));
    await reader.advance({ minutes: 10 });
    const [{ id }] = await reader.incidents();
    expect(seen).toEqual([1]);
    expect((await reader.get(`/incidents/${id}`)).body).toMatchObject({ held: 3 });
    isBroken = false;
    await reader.post(`/incidents/${id}/${action}`, { reason: 'Looked at' });
    await reader.advance({ minutes: 1 });
    expect(seen).toEqual(expected);
  });

  it('gets it one event at a time under a throttle', async () => {
    const seen = [];
    const handle = ({ data }) => void seen.push(data.n);
    const { start } = await sharedLater();
    const open = processor({ on: both, from: 'beginning', throttle: { runs: 1, seconds: 60 }, handle });
    await (await start('desk', desk(both, { 'claims/open.ts': open }))).advance({ minutes: 20 });
    expect(seen).toEqual([1, 2, 3, 4]);
  });
});

it('merges three parts that are longer than a worker holds at once, through failures on the way', async () => {
  const { start } = world();
  const all = [Sent, Lost, Priced].map((type) => parcels.event(type.type, { ...parcel, open: true }));
  const owner = await start('post', post(all, { ...all }));
  const numbers = Array.from({ length: 1500 }, (_, n) => n);
  for (const from of [0, 500, 1000])
    await owner.post(
      '/events',
      numbers.slice(from, from + 500).map((n) => ({ type: all[(n * n + (n >> 3)) % 3].type, data: a(n) })),
    );
  for (const count of [1, 2, 3])
    await start('desk', appOf({ 'claims/post.ts': remote({ app: 'post', events: all.slice(0, count) }) }));

  const seen = [];
  const failing = new Set([0, 7, 1001, 1499]);
  function handle({ data }) {
    if (failing.delete(data.n)) throw new Error('Not now');
    seen.push(data.n);
  }
  const inTurn = projection({
    name: 'turn',
    on: all,
    key: () => 'all',
    initial: 0,
    evolve: (next, { data }) => (data.n === next ? next + 1 : -1),
  });
  const reader = await start(
    'desk',
    appOf({
      'claims/post.ts': remote({ app: 'post', events: all }),
      'claims/open.ts': processor({ on: all, from: 'beginning', handle }),
      'claims/turn.ts': inTurn,
    }),
  );
  await reader.advance({ minutes: 2 });
  expect([seen, await reader.view('turn', 'all')]).toEqual([numbers, 1500]);
});
