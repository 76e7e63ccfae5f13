import { expect, test, vi } from 'vitest';
import { apiOf } from '../../../lib/compose/routes.ts';
import { httpTo } from '../../support/run.ts';
import { bus, numbers, upTo } from './support.ts';

/** The API as another process would serve it, with some ports of its own. */
function processWith(app, ports) {
  const api = apiOf({ ...app, runtime: { ...app.runtime, ...ports } });
  return httpTo((request) => api(request, { actor: 'test' }));
}

const note = (n: number, key: string) => ({ type: 'note', id: `n${n}`, data: { n }, topics: ['p'], key });

test('a reader that goes on after an id gets a write that lands late, however late', async () => {
  const app = await bus();
  await app.put('/topics/p', { partitions: 64 });
  const { store } = app.runtime;
  let land: () => Promise<void>;
  const write = (writes) =>
    new Promise((resolve) => {
      land = async () => resolve(await store.write(writes));
    });
  const late = processWith(app, { store: { ...store, write } }).post('/events', note(1, 'slow'));
  await vi.waitUntil(() => land, { interval: 1 });
  await app.advance(10);
  await app.post('/events', note(2, 'quick'));
  await app.advance(10);
  expect(numbers((await app.read('p')).events)).toEqual([2]);

  await land();
  await late;
  expect(numbers((await app.read('p', 'after=n2')).events)).toEqual([1]);
  expect(numbers((await app.read('p')).events)).toEqual([2, 1]);
});

test('every reader gets one order, in which each id is a place, whatever the clocks of the writers say', async () => {
  const app = await bus();
  await app.put('/topics/p', { partitions: 5 });
  const writers = [0, -3_600_000, 200, -200, 86_400_000].map((offset) =>
    processWith(app, { clock: { ...app.clock, now: () => app.clock.now() + offset } }),
  );
  const readers = [1, 3, 50].map((limit) => ({ limit, seen: [] as number[] }));
  const readOn = async ({ limit, seen }) => {
    const after = seen.length > 0 ? `&after=n${seen.at(-1)}` : '';
    const { events } = await app.read('p', `limit=${limit}${after}`);
    seen.push(...numbers(events));
    return events.length > 0;
  };
  for (const n of upTo(40)) {
    await writers[n < 30 ? n % 4 : n % 5].post('/events', note(n, `k${(n * 7) % 11}`));
    await app.advance(0.05);
    if (n % 3 === 0) await Promise.all(readers.map(readOn));
  }
  for (const reader of readers) while (await readOn(reader));

  const order = numbers((await app.read('p')).events);
  expect(order.toSorted((a, b) => a - b)).toEqual(upTo(40));
  expect(readers.map(({ seen }) => seen)).toEqual([order, order, order]);
  for (const [index, n] of order.entries())
    expect(numbers((await app.read('p', `after=n${n}`)).events)).toEqual(order.slice(index + 1));
  await app.subscribe({ topics: ['p'], from: `n${order[19]}` });
  expect(new Set(numbers(await app.pull({ limit: 100 })))).toEqual(new Set(order.slice(20)));
});

test('only a read of several partitions that finds new events writes, and only once', async () => {
  const app = await bus();
  await app.put('/topics/p', { partitions: 4 });
  await app.send(upTo(5), { topics: ['a', 'p'] });
  await app.idle();
  const write = vi.spyOn(app.runtime.store, 'write');
  await app.read('a');
  await app.read('p', 'partition=0');
  expect(write).not.toHaveBeenCalled();
  await app.read('p');
  await app.read('p');
  expect(write).toHaveBeenCalledTimes(1);
});
