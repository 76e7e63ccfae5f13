import { query } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { run } from '../../support/run.ts';
import { game, perMatch, scored } from './tallies.ts';

/** The keys that a handler finds among three matches, one on each of three days, or the error that it gets. */
async function found(search) {
  const matches = perMatch({
    evolve: (_row, { data }) => ({ day: `2030-01-0${data.points}T12:00:00Z`, team: data.match }),
    indexes: [{ sort: 'day', as: 'time' }, { by: ['team'] }],
  });
  const find = query({
    name: 'Find',
    data: z.object({}),
    result: z.any(),
    reads: { matches },
    open: true,
    async handle(_data, { matches }) {
      try {
        return (await matches.find(search)).items.map(({ key }) => key);
      } catch (error) {
        return error.message;
      }
    },
  });
  const baton = await run(game({ matches, find }));
  await baton.post('/events', [scored('a', 1), scored('b', 2), scored('c', 3)]);
  await baton.idle();
  return (await baton.post('/queries/Find', {})).body.result;
}

it('finds what a search asks for', async () => {
  expect(await found({ where: { day: { gt: '2030-01-02' } }, cursor: undefined })).toEqual(['c']);
});

it.each([
  [{ team: 'a' }, '`team` is unknown'],
  [(row) => row.team === 'a', 'must be an object'],
  [{ where: (row) => row.team === 'a' }, 'where: must be an object'],
  [{ where: { team: [] } }, 'where.team: must be'],
  [{ where: { day: Promise.resolve('2030-01-02') } }, 'where.day: must be'],
  [{ where: { day: new Date(0) } }, 'where.day: must be'],
])('refuses the search %o, which would find rows that were not asked for', async (search, cause) => {
  expect(await found(search)).toContain(cause);
});

it('opens an incident for a list in a field of an index, where no search would find the row', async () => {
  const matches = perMatch({ evolve: (_row, { data }) => data, indexes: [{ by: ['players'] }] });
  const baton = await run(game({ matches }));
  await baton.post('/events', scored('a', 1));
  await baton.idle();

  expect((await baton.get('/incidents')).body.incidents[0]?.error.message).toContain('matches.players');
});
