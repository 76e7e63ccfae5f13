import assert from 'node:assert/strict';
import { defineApp, domain, processor, projection } from 'baton-events';
import * as z from 'zod/mini';
import { system } from '../system.ts';

// Many short logs at once: full batches, and sweeps over logs that are not listed yet.

const crowd = domain('crowd');
const Knocked = crowd.event('Knocked', { stream: 'door', data: z.int(), open: true });
const Answered = crowd.event('Answered', { stream: 'door', data: z.int() });

const app = defineApp({
  'crowd/porter.ts': {
    default: processor({ on: [Knocked], emits: [Answered], handle: ({ data }) => Answered(data) }),
  },
  'crowd/answers.ts': {
    default: projection({
      name: 'answers',
      on: [Answered],
      initial: [],
      evolve: (all, { data }) => [...all, data],
    }),
  },
});

export default system(app, {
  async scenario(house) {
    const knocks = Array.from({ length: 16 }, (_, data) => ({
      type: 'Knocked',
      id: `knock-${data}`,
      key: `door-${house.random.int(1, 12)}`,
      data,
    }));
    for (const wave of [knocks.slice(0, 2), knocks.slice(2, 10), knocks.slice(10)]) {
      assert.equal((await house.post('/events', wave)).status, 202);
      await house.advance(house.random.next() / 3);
    }
    return knocks;
  },
  invariants: {
    async 'each knock is answered once, in order'(house, knocks) {
      const { items } = (await house.get('/views/answers')).body;
      const wanted = {};
      for (const { key, data } of knocks) wanted[key] = [...(wanted[key] ?? []), data];
      assert.deepEqual(Object.fromEntries(items.map(({ key, value }) => [key, value])), wanted);
    },
  },
});
