import { exponential, externalProjection, processor } from 'baton-events';
import { expect, it } from 'vitest';
import { registrationKey } from '../../../lib/core/runtime/registry.ts';
import { currentRow } from '../../../lib/features/views/reading/readers.ts';
import { run, tempFolder } from '../../support/run.ts';
import { game, perMatch, perPlayer, rowsOf, Scored, scored } from './tallies.ts';

const listed = {
  initial: { all: [] },
  evolve: (row, { data }) => ({ all: [...row.all, data.points] }),
  indexes: [],
};
const tenfold = { evolve: (row, { data }) => ({ points: row.points + 10 * data.points }) };

/** Deploys a change whose rebuild cannot end until `release` is called. */
async function redeployed(before, after, { earlier = [], readers = (_view) => ({}) } = {}) {
  const data = tempFolder();
  const first = await run(game({ view: before, ...readers(before) }), { data });
  await first.post('/events', [scored('m', 1), scored('quiet', 1, { players: [] }), ...earlier]);
  await first.advance(10);
  await first.post('/subscribers/game.view/pause');
  await first.close();

  return withHeldRebuild(game({ view: after, ...readers(after) }), { data, clock: first.clock });
}

/** The view must have been paused, so that the rebuild gets nowhere before its wake-ups are held back. */
async function withHeldRebuild(app, options) {
  const baton = await run(app, options);
  const { queues } = baton.runtime;
  const { send } = queues;
  await baton.idle();
  // The job's own wake-ups name a generation.
  queues.send = (all) =>
    send(all.filter(({ message }) => message.subscriber !== 'game.view' || !message.branch));
  await baton.post('/subscribers/game.view/resume');
  async function release() {
    queues.send = send;
    await baton.advance(120);
  }
  return {
    ...baton,
    options,
    release,
    row: async (path: string) => (await baton.get(`/views/${path}`)).body,
  };
}

it.each([
  ['rules', tenfold, { points: 30 }],
  ['shape', listed, { all: [1, 2] }],
])('gives each row of a log wholly by the old %s or wholly by the new', async (_, change, expected) => {
  const baton = await redeployed(perMatch(), perMatch(change));
  await baton.post('/events', scored('m', 2));
  await baton.idle();

  expect((await baton.row('matches/m?includes=match/m&wait=0')).value).toEqual(expected);
  expect((await baton.row('matches/quiet?includes=match/quiet&wait=0')).value).toEqual({ points: 1 });
  expect((await baton.row('matches?includes=match/m&wait=0')).items).toEqual([
    { key: 'm', value: expected },
    { key: 'quiet', value: { points: 1 } },
  ]);
  await baton.release();
  expect((await baton.row('matches')).items[0].value).toEqual(expected);
  expect((await baton.get('/incidents')).body.incidents).toEqual([]);
});

it('refuses to read a view across logs until the switch, which a waiting reader then sees', async () => {
  const baton = await redeployed(perPlayer(), perPlayer(tenfold));
  await baton.post('/events', scored('m', 2));
  await baton.idle();
  for (const path of ['players/p', 'players', 'players?sort=-points'])
    expect(await baton.get(`/views/${path}`)).toMatchObject({
      status: 503,
      body: { code: 'view-not-ready' },
    });
  expect((await baton.get('/views')).body.views).toMatchObject([{ ready: false }]);

  const waiting = baton.api(new Request('http://127.0.0.1/views/players/p?includes=match/m&wait=20'), {
    actor: 'tester',
  });
  await baton.idle();
  await baton.release();
  expect((await (await waiting).json()).value).toEqual({ points: 30 });
});

it('keeps lists following, page by page, by key and by index', async () => {
  const keys = Array.from({ length: 12 }, (_, n) => `k${String(n).padStart(2, '0')}`);
  const tenfoldOrGone = (row, event) => (event.data.note ? null : tenfold.evolve(row, event));
  const earlier = keys.map((key, n) => scored(key, n + 2));
  const baton = await redeployed(perMatch(), perMatch({ evolve: tenfoldOrGone }), { earlier });
  await baton.post('/events', [scored('k00', 1), scored('k05', 0, { note: 'void' }), scored('k07x', 0.45)]);
  await baton.idle();

  async function paged(query: string) {
    const rows = [];
    for (let cursor = ''; cursor !== null; ) {
      const page = await baton.row(`matches?limit=2&${query}${cursor && `&cursor=${cursor}`}`);
      rows.push(...page.items.map(({ key, value }) => [key, value.points]));
      cursor = page.cursor;
    }
    return rows;
  }
  const { k05, ...old } = Object.fromEntries(keys.map((key, n) => [key, n + 2]));
  const expected = Object.entries({ ...old, k00: 30, k07x: 4.5, m: 1, quiet: 1 }).sort();
  expect(await paged('')).toEqual(expected);
  expect(await paged('sort=-key')).toEqual(expected.toReversed());
  const ranked = expected.filter(([, points]) => points > 1).sort((a, b) => b[1] - a[1]);
  expect(await paged('sort=-points&points.gt=1')).toEqual(ranked);
  expect((await baton.get('/views')).body.views).toMatchObject([{ ready: true }]);
});

it('refuses an index that the generations do not share, and rows under another kind of key', async () => {
  const asText = {
    ...listed,
    indexes: [
      { by: ['kind'], sort: 'points', as: 'number' },
      { sort: 'points', as: 'text' },
    ],
  };
  const reindexed = await redeployed(perMatch(), perMatch(asText));
  expect((await reindexed.row('matches?sort=points')).code).toBe('view-not-ready');
  const rekeyed = await redeployed(perMatch(), perPlayer({ name: 'matches' }));
  expect((await rekeyed.row('matches')).code).toBe('view-not-ready');
});

it.each([
  ['a row for each log', perMatch, 'matches/m', { value: { points: 30 } }],
  ['rows across logs', perPlayer, 'players/p', { code: 'view-not-ready' }],
])('does not take %s for current when the old code comes back', async (_, view, path, expected) => {
  const changed = await redeployed(view(), view(tenfold));
  await changed.post('/events', scored('m', 2));
  await changed.idle();
  await changed.post('/subscribers/game.view/pause');
  await changed.close();

  const baton = await withHeldRebuild(game({ view: view() }), changed.options);
  expect(await baton.row(path)).toMatchObject(expected);
  await baton.release();
  expect((await baton.row(path)).value).toEqual({ points: 3 });
});

it.each([true, false])(
  'lets a handler wait for the switch without using an attempt (ordered: %s)',
  async (ordered) => {
    const seen = [];
    const readers = (view) => ({
      reader: processor({
        on: [Scored],
        reads: { view },
        ordered,
        retry: exponential({ attempts: 1 }),
        async handle({ key }, { view, attempt }) {
          if (key === 'late') seen.push({ attempt, ...(await view.get('p')) });
        },
      }),
    });
    const baton = await redeployed(perPlayer(), perPlayer(tenfold), { readers });
    await baton.post('/events', scored('late', 2));
    await baton.advance(600);
    expect(seen).toEqual([]);
    await baton.release();
    expect(seen).toEqual([{ attempt: 1, points: 30 }]);
    expect((await baton.get('/incidents')).body.incidents).toEqual([]);
    expect(baton.reports).toEqual([]);
  },
);

it("keeps new code away from an old generation in the user's database", async () => {
  const written: string[] = [];
  const before = externalProjection({ name: 'table', on: [Scored], write: async () => {} });
  const after = externalProjection({
    name: 'table',
    on: [Scored],
    write: async (events, { generation }) => void written.push(`${generation}:${events.length}`),
  });
  const baton = await redeployed(before, after);
  await baton.post('/events', scored('m', 2));
  await baton.release();
  expect(written.filter((batch) => batch.startsWith('1'))).toEqual([]);
  expect(written).toContain('2:1');
});

it('leaves the view alone while a deploy is under way, and loses nothing if that is rolled back', async () => {
  const view = perMatch(tenfold);
  const baton = await run(game({ view }));
  await baton.post('/events', scored('m', 1));
  await baton.idle();
  const { store } = baton.runtime;
  const own = await store.get(registrationKey('game.view'));
  const payload = own.payload.replace(/"fingerprint":"\w+"/, '"fingerprint":"other"');
  await store.write([{ put: { ...own, payload } }]);

  await baton.post('/events', scored('m', 2));
  // Here the jobs function has the new code too, so after a minute it would rebuild the view.
  await baton.advance(55);
  expect((await rowsOf(baton.runtime, 'view', 1))[0].value).toEqual({ points: 10 });
  expect(await currentRow(baton.runtime, perMatch(listed), 'm')).toEqual({ all: [1, 2] });

  await store.write([{ put: own }]);
  await baton.advance(60);
  expect((await baton.get('/views/matches/m')).body.value).toEqual({ points: 30 });
  expect(baton.reports).toEqual([]);
});
