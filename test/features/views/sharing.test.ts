import { BadEvent, domain, externalProjection, fixed, repair } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { relay } from '../../../lib/compose/relay.ts';
import { byHand } from '../../support/by-hand.ts';
import { run, tempFolder } from '../../support/run.ts';
import { asStartedByFirstRelease, game, perMatch, perPlayer, Scored, scored } from './tallies.ts';

const total = (options = {}) => perMatch({ name: 'total', key: () => 'all', ...options });
const three = (changes = {}) =>
  game({ matches: perMatch(), players: perPlayer(), total: total(), ...changes });
const Ended = domain('game').event('Ended', {
  stream: 'match',
  key: 'match',
  data: z.object({ match: z.string() }),
  open: true,
});
const ends = () => total({ name: 'ends', on: [Ended], evolve: ({ points }) => ({ points: points + 1 }) });
const OWN_FUNCTION = { lambda: { memoryMb: 256 } };

async function points(baton, rows = ['matches/m', 'players/p', 'total/all']) {
  return Promise.all(rows.map(async (row) => (await baton.get(`/views/${row}`)).body.value?.points));
}

const openIncidents = async (baton) => (await baton.get('/incidents?status=open')).body.incidents;

function strict(row, { data }) {
  if (data.points < 0) throw new BadEvent('No negative points');
  return { points: row.points + data.points };
}

it('gives a function of its own only to an external projection and to a view with `lambda`', () => {
  const outside = externalProjection({ name: 'outside', on: [Scored], write() {} });
  const { functions } = planApp(three({ outside, big: perMatch({ name: 'big', ...OWN_FUNCTION }) }));
  const own = functions.filter(({ handler }) => handler.startsWith('features/views'));
  expect(own.map(({ id }) => id).sort()).toEqual(['game._views', 'game.big', 'game.outside']);
  const { grants, files } = own.find(({ id }) => id === 'game._views');
  expect(files).toEqual(['game/matches.ts', 'game/players.ts', 'game/total.ts']);
  expect(JSON.stringify(grants)).not.toMatch(/game\.(big|outside)/);
});

it('reads a log once for all views, and stores one progress for those across keys', async () => {
  const baton = await byHand(three());
  for (const n of [1, 2, 4]) await baton.post('/events', scored('m', n));
  const wakeups = await baton.take();
  expect(wakeups.map(({ queue }) => queue)).toEqual(Array(3).fill('game._views'));
  baton.calls.length = baton.written.length = 0;

  for (const wakeup of wakeups) await baton.deliver([wakeup]);
  expect(baton.calls.filter((call) => call === 'query')).toHaveLength(1);
  expect(baton.calls.filter((call) => call === 'write')).toHaveLength(2);
  expect(baton.written.map(({ pk }) => pk).sort()).toEqual([
    'progress#game._views#match',
    'view#game.matches#1',
    'view#game.players#1',
    'view#game.total#1',
  ]);
  expect(await points(baton)).toEqual([7, 7, 7]);
});

it.each(['bus', 'direct'])(
  'is woken once for the commits that the relay gets together (%s)',
  async (fanOut) => {
    const baton = await byHand(game({ matches: perMatch(), ends: ends() }), { fanOut });
    await baton.post('/events', scored('m', 2));
    await baton.post('/events', { type: 'Ended', data: { match: 'm' } });
    await baton.post('/events', scored('other', 4));
    await baton.take();
    await relay(baton.runtime, baton.written.toReversed());
    const wakeups = await baton.take();
    expect(wakeups).toHaveLength(2);
    await baton.deliver(wakeups);
    expect(await points(baton, ['matches/m', 'matches/other', 'ends/all'])).toEqual([2, 4, 1]);
  },
);

it('spends nothing on a view that does not listen to the event', async () => {
  const baton = await byHand(game({ matches: perMatch(), ends: ends() }));
  await baton.post('/events', scored('m', 1));
  const wakeups = await baton.take();
  baton.calls.length = 0;
  await baton.deliver(wakeups);
  expect(baton.calls).toEqual(['get', 'get', 'query', 'write']);
});

it('holds, pauses and shows the lag of one view while the others go on', async () => {
  const baton = await run(three({ players: perPlayer({ evolve: strict }) }));
  await baton.post('/events', scored('m', 8));
  await baton.idle();
  await baton.post('/subscribers/game.matches/pause');
  await baton.post('/events', [scored('m', -1), scored('m', 2)]);
  await baton.idle();
  expect(await points(baton)).toEqual([8, 8, 9]);
  const lag = (await baton.get('/lag')).body.subscribers.filter(({ pending }) => pending > 0);
  expect(lag).toMatchObject([
    { id: 'game.matches', paused: true, pending: 2, incidents: 0 },
    { id: 'game.players', paused: false, pending: 2, incidents: 1 },
  ]);

  await baton.post(`/incidents/${(await openIncidents(baton))[0].id}/discard`);
  await baton.post('/subscribers/game.matches/resume');
  await baton.post('/events', scored('m', 16));
  await baton.idle();
  expect(await points(baton)).toEqual([25, 26, 25]);
});

it("repairs an event for one view, with no right to write the others' progress", async () => {
  const mend = repair({
    on: [Scored],
    rules: { positive: ({ data }) => ({ ...data, points: -data.points }) },
  });
  const baton = await run(three({ players: perPlayer({ evolve: strict }), 'players.repair': mend }));
  await baton.post('/events', [scored('m', 8), scored('m', -1)]);
  await baton.idle();
  expect(await points(baton)).toEqual([7, 9, 7]);
  const { grants } = baton.plan.functions.find(({ id }) => id === 'game.players.repair');
  expect(grants.read).toContain('progress#game._views#*');
  expect(grants.write).not.toContain('progress#game._views#*');
});

it('counts an event once when a stalled worker meets a view that has since failed and recovered', async () => {
  let fails = false;
  const evolve = (row, event) => strict(row, fails ? { data: { points: -1 } } : event);
  const baton = await byHand(game({ players: perPlayer({ evolve }) }));
  await baton.post('/events', scored('m', 3));
  const wakeups = await baton.take();
  const { store } = baton.runtime;
  const { getMany } = store;
  // The stalled worker has read its position, and reads the row only after the other has applied the event.
  store.getMany = async (keys) => {
    store.getMany = getMany;
    baton.restart();
    fails = true;
    await baton.deliver(wakeups);
    fails = false;
    await baton.post(`/incidents/${(await openIncidents(baton))[0].id}/retry`);
    await baton.deliver(await baton.take());
    return getMany(keys);
  };
  await baton.deliver(wakeups);
  expect(await points(baton, ['players/p'])).toEqual([3]);
});

it('has the invocations of one process take turns at a row, so that none folds in vain', async () => {
  let folds = 0;
  const evolve = (row, event) => {
    folds++;
    return strict(row, event);
  };
  const baton = await byHand(game({ total: total({ evolve }) }));
  for (const match of ['a', 'b', 'c', 'd']) await baton.post('/events', scored(match, 1));
  await Promise.all((await baton.take()).map((wakeup) => baton.deliver([wakeup])));

  expect(await points(baton, ['total/all'])).toEqual([4]);
  expect(folds).toBe(4);
});

it.each(['matches', 'players'])('blames only the view %s when its code never comes back', async (name) => {
  let died: () => void;
  const evolve = () => {
    died();
    throw new Error('The process is dead');
  };
  const baton = await byHand(three({ [name]: (name === 'matches' ? perMatch : perPlayer)({ evolve }) }));
  await baton.post('/events', scored('m', 5));
  const wakeups = await baton.take();
  const { store } = baton.runtime;
  const { write } = store;
  for (let receives = 0; receives < 4; receives++) {
    await new Promise((resolve) => {
      died = () => {
        store.write = () => new Promise(() => resolve(undefined));
      };
      baton.deliver(wakeups, { redelivered: true }).then(resolve);
    });
    store.write = write;
    baton.restart();
  }
  expect(await openIncidents(baton)).toMatchObject([
    { subscriber: `game.${name}`, error: { code: 'crashed' } },
  ]);
  expect(await points(baton)).toEqual(name === 'matches' ? [undefined, 5, 5] : [5, undefined, 5]);
});

it('stays within a transaction when many views fail or change many rows at once', async () => {
  const views = Array.from({ length: 24 }, (_, n) => [
    `v${n}`,
    perPlayer({ name: `v${n}`, ...(n % 12 < 11 && { evolve: strict, key: () => 'p' }) }),
  ]);
  const baton = await byHand(game(Object.fromEntries(views)));
  const players = Array.from({ length: 50 }, (_, n) => `p${n}`);
  for (const match of ['a', 'b', 'c'])
    await baton.post('/events', [scored(match, 2), scored(match, -1, { players })]);
  const { store } = baton.runtime;
  const { write } = store;
  const sizes = [];
  store.write = (writes) => sizes.push(writes.length) && write(writes);
  expect(await baton.deliver(await baton.take())).toEqual([]);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(100);
  expect(await points(baton, ['v0/p', 'v11/p49', 'v23/p'])).toEqual([6, -3, 6]);
});

it('leaves the rows and generations of the others alone when a view is added or removed', async () => {
  const data = tempFolder();
  const first = await run(game({ matches: perMatch(), players: perPlayer() }), { data });
  const { clock } = first;
  await first.post('/events', scored('m', 3));
  await first.idle();
  const stored = ({ runtime: { store } }) =>
    store.getMany([
      { pk: 'view#game.matches#1', sk: 'm' },
      { pk: 'view#game.players#1', sk: 'p' },
      { pk: 'registry#subscribers', sk: 'game.players' },
    ]);
  const before = await stored(first);
  await first.close();

  const added = await run(three(), { data, clock });
  await added.advance(60);
  expect(await points(added)).toEqual([3, 3, 3]);
  await added.close();
  const removed = await run(game({ matches: perMatch(), players: perPlayer() }), { data, clock });
  await removed.advance(60);
  expect(await stored(removed)).toEqual(before);
  await removed.post('/events', scored('m', 1));
  await removed.idle();
  expect(await points(removed, ['matches/m', 'players/p'])).toEqual([4, 4]);
});

it('takes over views that had a function and progress each, with their wake-ups, timers, incidents and rebuild', async () => {
  let isDown = true;
  const retry = fixed({ attempts: 5, seconds: 600 });
  function flaky(row, { data }) {
    if (isDown && data.points === 2) throw new Error('Not now');
    return { points: row.points + data.points };
  }
  const app = (options) =>
    game({
      matches: perMatch(options),
      players: perPlayer({ evolve: strict, ...options }),
      total: total({ evolve: flaky, retry, ...options }),
    });
  const data = tempFolder();
  const old = await run(app(OWN_FUNCTION), { data });
  await asStartedByFirstRelease(old.runtime, 'game.players', 'game.total');
  await old.post('/events', [scored('m', 8), scored('m', -1), scored('m', 2)]);
  await old.idle();
  // From here on, what is sent to a view stays in a queue that the deploy deletes.
  const { send } = old.runtime.queues;
  old.runtime.queues.send = (all) => send(all.filter(({ queue }) => !queue.startsWith('game.')));
  await old.post('/events', scored('other', 16));
  const { body: job } = await old.post('/rebuilds/matches');
  await old.advance(1).catch(() => undefined);
  await old.close();

  isDown = false;
  const baton = await run(app({}), { data, clock: old.clock });
  await baton.advance(700);
  expect((await baton.get(`/jobs/${job.id}`)).body.status).toBe('succeeded');
  expect(await points(baton)).toEqual([9, 24, 25]);
  await baton.post(`/incidents/${(await openIncidents(baton))[0].id}/discard`);
  await baton.idle();
  expect(await points(baton)).toEqual([9, 26, 25]);
  expect((await baton.runtime.store.query('progress#game._views#match')).items).toEqual([]);

  await baton.post('/rebuilds/players');
  await baton.advance(60);
  expect(await points(baton)).toEqual([9, 26, 25]);
  expect((await baton.runtime.store.query('progress#game._views#match')).items).toHaveLength(2);
});

it('keeps shared progress when a view gets a function of its own', async () => {
  const data = tempFolder();
  const first = await run(three(), { data });
  await first.post('/events', scored('m', 3));
  await first.idle();
  await first.close();
  const baton = await run(three({ players: perPlayer(OWN_FUNCTION) }), { data, clock: first.clock });
  await baton.post('/events', scored('m', 4));
  await baton.advance(60);
  expect(await points(baton)).toEqual([7, 7, 7]);
});

it('shows no view what another has changed in an event', async () => {
  function spoiling(row, event) {
    const points = row.points + event.data.points;
    event.data.points = 100;
    return { points };
  }
  function key(event) {
    event.data.points = 1000;
    return 'all';
  }
  const views = { matches: perMatch({ evolve: spoiling }), players: perPlayer({ evolve: spoiling }) };
  const baton = await run(three({ ...views, total: total({ key, evolve: spoiling }) }));
  await baton.post('/events', [scored('m', 1), scored('m', 2)]);
  await baton.idle();

  expect(await points(baton)).toEqual([3, 3, 3]);
});
