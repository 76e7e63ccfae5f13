import { domain, route } from 'baton-events';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { run } from '../../support/run.ts';
import { game, perMatch, scored } from './tallies.ts';

const Cheered = domain('game').event('Cheered', { stream: 'match', data: z.object({}), open: true });

function start() {
  const matches = perMatch();
  const score = route({
    method: 'GET',
    path: '/score',
    emits: [Cheered],
    reads: { matches },
    handle: async (_request, { matches }) => ({ reply: await matches.get('a') }),
  });
  return run(game({ matches, score }));
}

it.each([
  ["a handler's `get`", '/score', (body) => body],
  ['`includes`', '/views/matches/a?includes=match/a', (body) => body.value],
])('does not read the events that a view ignores again for each %s', async (_, path, rowIn) => {
  const baton = await start();
  const cheer = () => baton.post('/events', { type: 'Cheered', key: 'a', data: {} });
  const row = async () => rowIn((await baton.get(path)).body);
  await baton.post('/events', scored('a', 1));
  await baton.idle();
  for (let n = 0; n < 60; n++) await cheer();
  expect(await row()).toEqual({ points: 1 });

  await cheer();
  const queries = vi.spyOn(baton.runtime.store, 'query');
  expect(await row()).toEqual({ points: 1 });
  const pages = await Promise.all(queries.mock.results.map(({ value }) => value));
  expect(pages.flatMap(({ items }) => items).length).toBeLessThan(10);

  await baton.post('/events', scored('a', 2));
  await cheer();
  expect(await row()).toEqual({ points: 3 });
});

it('still applies an event that a paused view has yet to handle, behind many that it ignores', async () => {
  const baton = await start();
  const cheers = Array(30).fill({ type: 'Cheered', key: 'a', data: {} });
  await baton.post('/subscribers/game.matches/pause');
  await baton.post('/events', [...cheers, scored('a', 1), ...cheers]);

  for (let n = 0; n < 2; n++) {
    expect((await baton.get('/score')).body).toEqual({ points: 1 });
    expect((await baton.get('/views/matches/a?includes=match/a&wait=0')).body.code).toBe('view-behind');
  }
});
