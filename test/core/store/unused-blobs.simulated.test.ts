import assert from 'node:assert/strict';
import { simulate } from 'baton-events/testing';
import { it } from 'vitest';
import { loadApp } from '../../../lib/toolchain/load-app.ts';
import { system } from '../../simulation/system.ts';

const LENGTH = 360_000;

const { app, ...notebook } = system(await loadApp('test/fixtures/notebook'), {
  async scenario(desk) {
    for (const id of ['one', 'two', 'one']) {
      await desk.post('/commands/Write', { id, letter: 'a', length: LENGTH });
      if (id === 'two') await desk.post('/rebuilds/copies');
    }
  },
  invariants: {
    async 'every large row and state can be read'(desk) {
      for (const path of ['views/pages/one', 'views/pages/two', 'views/copies/first', 'states/note/one']) {
        const { body } = await desk.get(`/${path}`);
        assert.equal((body.value ?? body.state)?.text.length, LENGTH, path);
      }
    },
  },
});

it('removes no live blob under crashes and lost answers', async () => {
  await simulate(app, { ...notebook, seeds: 4 });
});
