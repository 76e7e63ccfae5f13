import { aggregate, defineApp, domain } from 'baton-events';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { aggregateReader } from '../../../lib/features/aggregates/index.ts';
import { run } from '../../support/run.ts';

const counting = domain('counting');
const data = z.object({ id: z.string() });
const Add = counting.command('Add', { key: 'id', data, open: true });
const Added = counting.event('Added', { stream: 'counter', key: 'id', data });

const counter = aggregate({
  stream: 'counter',
  on: [Add],
  events: [Added],
  initial: { total: 0 },
  decide: (_, command) => Added(command.data),
  evolve: ({ total }) => ({ total: total + 1 }),
});

async function start() {
  const baton = await run(defineApp({ 'counting/counter.ts': { default: counter } }));
  const add = (id: string) => baton.post('/commands/Add', { id });
  const get = (id: string) => aggregateReader(baton.runtime, counter).get(id);
  await add('a');
  await get('a');
  return { store: baton.runtime.store, add, get };
}

it('reads a log once for the handlers that ask for its state at once, and gives each its own copy', async () => {
  const { store, add, get } = await start();
  await add('a');
  const query = vi.spyOn(store, 'query');
  const states = await Promise.all(['a', 'b', 'a'].map(get));

  expect(states).toEqual([{ total: 2 }, { total: 0 }, { total: 2 }]);
  expect(states[0]).not.toBe(states[2]);
  expect(query.mock.calls.filter(([pk]) => pk === 'log#counter#a')).toHaveLength(1);
});

it('does not answer from a read that began before the handler asked', async () => {
  const { store, add, get } = await start();
  const { query } = store;
  let later: Promise<unknown>;
  vi.spyOn(store, 'query').mockImplementationOnce(async (...input) => {
    const page = await query(...input);
    await add('a');
    later = get('a');
    return page;
  });

  expect(await get('a')).toEqual({ total: 1 });
  expect(await later).toEqual({ total: 2 });
});
