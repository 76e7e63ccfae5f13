import { defineApp, domain, processor, query } from 'baton-events';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { rankOf } from '../../../lib/features/views/indexes.ts';
import { run } from '../../support/run.ts';
import { game, perMatch, perPlayer, Scored, scored } from './tallies.ts';

const keys = ({ body }) => body.items.map(({ key }) => key);

it('ranks numbers and text as they compare', () => {
  const number = fc.double({ noNaN: true, noDefaultInfinity: true });
  const order = (a, b) => (a < b ? -1 : Number(a > b));
  const ranked = (as, a, b) => order(rankOf({ as }, a), rankOf({ as }, b));
  fc.assert(
    fc.property(number, number, (a, b) => ranked('number', a, b) === order(a, b)),
    { seed: 1 },
  );
  fc.assert(
    fc.property(fc.string(), fc.string(), (a, b) => ranked('text', a, b) === order(a, b)),
    { seed: 1 },
  );
});

it('pages through ranges in both directions, with ties, and without a scan', async () => {
  const baton = await run(game({ matches: perMatch() }));
  const points = Array.from({ length: 30 }, (_, n) => ((n * 7) % 10) - 4.5);
  await baton.post(
    '/events',
    points.map((value, n) => scored(`m/${n}`, value)),
  );
  await baton.idle();
  async function all(filters: string) {
    const found = [];
    for (let cursor = ''; cursor !== null; ) {
      const { body } = await baton.get(`/views/matches?limit=4&${filters}&cursor=${cursor}`);
      found.push(...body.items.map(({ value }) => value.points));
      cursor = body.cursor;
    }
    return found;
  }
  const sorted = points.toSorted((a, b) => a - b);

  expect(await all('sort=-key')).toHaveLength(30);
  const scans = vi.spyOn(baton.runtime.store, 'query');
  expect(await all('points.gt=-2.5&points.lte=3.5')).toEqual(
    sorted.filter((value) => value > -2.5 && value <= 3.5),
  );
  expect(await all('sort=-points')).toEqual(sorted.toReversed());
  expect(await all('points=0.5')).toEqual([0.5, 0.5, 0.5]);
  expect(await all('points.gt=3&points.lt=1')).toEqual([]);
  expect(scans).not.toHaveBeenCalled();
});

it.each([
  ['/views/nothing/x', 404, 'no view "nothing"'],
  ['/views/matches/x', 404, 'no row "x"'],
  ['/views/matches?note=x', 400, 'It has: sorted on points'],
  ['/views/matches?points.gt=lots', 400, 'points: must be a number'],
  ['/views/matches?points.gt=', 400, 'points: must be a number'],
  ['/views/matches?points.above=1', 400, 'points.above: use gt'],
  ['/views/matches?points=1&points=2', 400, 'given twice'],
  ['/views/matches?cursor=!', 400, 'cursor'],
  ['/views/matches?cursor=bTE', 400, 'cursor'],
  ['/views/matches?includes=m1', 400, 'stream/key'],
  ['/views/matches?includes=macth/m1', 400, 'a log of match'],
])('answers %s with its cause', async (path, status, detail) => {
  const baton = await run(game({ matches: perMatch() }));
  expect(await baton.get(path)).toMatchObject({ status, body: { detail: expect.stringContaining(detail) } });
});

it("waits for a caller's own write, and finds it although the index lags", async () => {
  const baton = await run(game({ matches: perMatch() }));
  await baton.post('/events', [scored('a', 1), scored('b', 5)]);
  await baton.idle();
  const stale = await baton.runtime.store.lookup(
    0,
    (await baton.runtime.store.query('view#game.matches#1')).items[0].indexes[0].partition,
  );
  vi.spyOn(baton.runtime.store, 'lookup').mockResolvedValueOnce(stale).mockResolvedValueOnce(stale);
  await baton.post('/events', scored('a', 9));

  expect(keys(await baton.get('/views/matches?sort=points&includes=match/a'))).toEqual(['b', 'a']);
  expect(keys(await baton.get('/views/matches?points.lt=6'))).toEqual(['b']);

  await baton.post('/subscribers/game.matches/pause');
  await baton.post('/events', scored('a', 1));
  expect((await baton.get('/views/matches/a?includes=match/a&wait=0')).body.code).toBe('view-behind');
});

it('counts each event once in rows that many logs race for', async () => {
  const baton = await run(game({ players: perPlayer() }));
  const events = Array.from({ length: 120 }, (_, n) =>
    scored(`m${n % 40}`, 1, { players: ['all', `p${n % 3}`, 'all'] }),
  );
  await Promise.all(events.map((event) => baton.post('/events', event)));
  await baton.post('/reconcile');
  await baton.idle();
  const { items } = (await baton.get('/views/players?sort=-points')).body;
  expect(items.map(({ value }) => value.points)).toEqual([120, 40, 40, 40]);
});

it.each([perMatch, perPlayer])(
  'keeps a row as it was when evolve changes it and then fails',
  async (kind) => {
    function evolve(row, { data }) {
      row.points += data.points;
      if (data.note) row.seen = new Date();
      return row;
    }
    const baton = await run(game({ view: kind({ name: 'view', evolve }) }));
    await baton.post('/events', [scored('p', 1), scored('p', 10, { note: 'bad' }), scored('p', 100)]);
    await baton.idle();
    expect((await baton.get('/views/view/p')).body.value).toEqual({ points: 1 });
    const [incident] = (await baton.get('/incidents')).body.incidents;
    expect(incident.error.message).toContain('view.seen: a Date is not a JSON value');
    expect((await baton.get('/views/view/p?includes=match/p')).body.detail).toContain('an incident holds');
    await baton.post(`/incidents/${incident.id}/discard`);
    await baton.idle();
    expect((await baton.get('/views/view?points=101')).body.items).toHaveLength(1);
  },
);

it('names the limit when one event changes too many rows', async () => {
  const baton = await run(game({ players: perPlayer() }));
  const players = (count) => Array.from({ length: count }, (_, n) => `p${n}`);
  await baton.post('/events', [
    scored('a', 1, { players: players(50) }),
    scored('b', 1, { players: players(51) }),
  ]);
  await baton.idle();
  expect((await baton.get('/views/players?points=1')).body.items).toHaveLength(50);
  expect((await baton.get('/incidents')).body.incidents).toMatchObject([
    { key: 'b', error: { code: 'too-many-rows' } },
  ]);
});

it('lets another domain ask a shared query, with no grant to write, and read nothing else', async () => {
  const matches = perMatch();
  const Ask = domain('press').command('Ask', { data: z.string(), open: true });
  const pointsQuery = (shared) =>
    query({
      name: 'Points',
      data: z.string(),
      result: z.number(),
      reads: { matches },
      shared,
      handle: async (match, { matches }) => (await matches.get(match))?.points ?? 0,
    });
  const withReporter = (points, read = points) =>
    defineApp({
      ...game({ matches, points }).modules,
      'press/reporter.ts': {
        default: processor({
          on: [Ask],
          reads: { read },
          handle: async ({ data }, { read }) => Ask.reply(await read(data)),
        }),
      },
    });
  expect(() => planApp(withReporter(pointsQuery(false)))).toThrow('reads.read is private to game');
  expect(() => planApp(withReporter(pointsQuery(true), matches))).toThrow('reads.read belongs to game');

  const baton = await run(withReporter(pointsQuery(true)));
  await baton.post('/events', scored('a', 3));
  await baton.idle();
  expect((await baton.post('/commands/Ask', '"a"')).body.result).toBe(3);
  expect((await baton.post('/queries/Points', '"a"')).status).toBe(403);
  const { grants } = baton.plan.functions.find(({ id }) => id === 'press.reporter');
  expect(grants.read).toContain('view#game.matches#*');
  expect([...grants.write, ...grants.read.filter((name) => name.startsWith('log#'))].join()).not.toMatch(
    /game|match/,
  );
});

it('refuses a projection that cannot work, and names its file', () => {
  const Joined = domain('game').event('Joined', { stream: 'player', data: z.object({}) });
  const problem = (options) => () => planApp(game({ matches: perMatch(options), players: perPlayer() }));
  expect(problem({ on: [Scored, Joined] })).toThrow(/game\/matches.ts: .* needs a `key` function/);
  expect(problem({ initial: { seen: new Set() } })).toThrow('initial.seen: a Set');
  expect(problem({ indexes: [{ by: ['limit'] }] })).toThrow('indexes[0]');
  expect(problem({ name: 'players' })).toThrow('already used by game/matches.ts');
});
