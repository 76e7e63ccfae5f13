import { expect, it } from 'vitest';
import { viewReader } from '../../../lib/features/views/reading/read.ts';
import { run } from '../../support/run.ts';
import { game, perMatch, scored } from './tallies.ts';

it('a read of its own write waits for a commit whose transaction is still being stored', async () => {
  const matches = perMatch();
  const baton = await run(game({ matches }));
  await baton.post('/events', scored('m', 1));
  await baton.idle();
  await baton.post('/subscribers/game.matches/pause');
  await baton.post('/events', scored('m', 2));

  const { store } = baton.runtime;
  const [hidden] = (await store.query('log#match#m', { reverse: true })).items;
  let isWhole = false;
  const halfStored = {
    ...store,
    async query(pk, range) {
      const { items, more } = await store.query(pk, { ...range, limit: undefined });
      return { items: items.filter(({ token }) => isWhole || token !== hidden.token), more };
    },
    async awaitWrite({ pk, sk }) {
      isWhole ||= pk === hidden.pk && sk === hidden.sk;
    },
  };
  const fresh = { log: { stream: 'match', key: 'm' }, seconds: 0 };
  const reader = viewReader({ ...baton.runtime, store: halfStored }, matches, fresh);
  await expect(reader.get('m')).rejects.toMatchObject({ code: 'view-behind' });
});
