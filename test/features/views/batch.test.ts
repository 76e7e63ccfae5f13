import { BadEvent, externalProjection, fixed, processor, RetryLater, service } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { expect, it, vi } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { byHand, gate, never } from '../../support/by-hand.ts';
import { run, tempFolder } from '../../support/run.ts';
import { game, Scored, scored } from './tallies.ts';

/** An app whose projection notes each `write` that `check` lets through. */
function loading(options = {}, check = (_events) => {}) {
  const calls = [];
  const written = [];
  const table = externalProjection({
    name: 'table',
    on: [Scored],
    batch: { size: 100, seconds: 30 },
    async write(events, { generation }) {
      calls.push(events.length);
      await check(events);
      written.push({ generation, names: events.map(({ key, sequence }) => `${key}#${sequence}`) });
    },
    ...options,
  });
  const names = (generation = 1) =>
    written.flatMap((one) => (one.generation === generation ? one.names : []));
  return { app: game({ table }), calls, names, written };
}

async function started(...args) {
  const { app, ...rest } = loading(...args);
  const baton = await run(app);
  await baton.advance(10);
  const post = (events) => baton.post('/events', events).finally(baton.settle);
  return { baton, post, ...rest };
}

const matches = (count, prefix = 'm') => Array.from({ length: count }, (_, n) => scored(`${prefix}${n}`, 1));
const noNegatives = (events) => {
  if (events.some(({ data }) => data.points < 0)) throw new BadEvent('Violates a constraint');
};

it('writes a full batch at once, and the rest after its wait', async () => {
  const { baton, post, calls, names } = await started();
  await post(matches(250));
  expect(calls).toEqual([100, 100]);
  await baton.advance(29);
  expect(calls).toEqual([100, 100]);
  await baton.advance(1);
  expect([calls, new Set(names()).size, baton.reports]).toEqual([[100, 100, 50], 250, []]);
  expect((await baton.runtime.store.query('batch#game.table')).items).toEqual([]);
});

it('shows the wait in a flow', async () => {
  const { baton, post } = await started();
  await post(matches(1));
  const [{ correlationId }] = await baton.log('match', 'm0');
  const handling = async () =>
    (await baton.get(`/flows/${encodeURIComponent(correlationId)}`)).body.root.handlings[0];
  expect(await handling()).toMatchObject({ state: 'waiting', reason: 'batch' });
  await baton.advance(30);
  expect(await handling()).toMatchObject({ state: 'done' });
});

it('keeps the order of a log that spans batches', async () => {
  const { baton, post, calls, names } = await started();
  await post([...Array(350).fill(scored('long', 1)), ...matches(20)]);
  await baton.advance(30);
  expect(names().filter((name) => name.startsWith('long'))).toEqual(
    Array.from({ length: 350 }, (_, n) => `long#${n + 1}`),
  );
  expect([names().length, Math.max(...calls)]).toEqual([370, 100]);
});

it('names the one bad event, and lets the other logs go on', async () => {
  const { baton, post, calls, names } = await started({}, noNegatives);
  await post([...matches(40), ...[1, -1, 1].map((points) => scored('bad', points)), ...matches(40, 'n')]);
  await baton.advance(35);
  const incidents = await baton.incidents();
  expect(incidents.map(({ key, event, attempts }) => [key, event.sequence, attempts])).toEqual([
    ['bad', 2, 1],
  ]);
  expect([names().length, names().filter((name) => name.startsWith('bad'))]).toEqual([81, ['bad#1']]);
  expect(calls.length).toBeLessThan(20);

  await baton.post(`/incidents/${incidents[0].id}/discard`);
  await baton.advance(2);
  expect(names().slice(81)).toEqual(['bad#3']);
});

it('rebuilds in batches without the full wait, and leaves a discarded event out', async () => {
  const { baton, post, calls, names } = await started({ batch: { size: 125, seconds: 600 } }, noNegatives);
  await post([...matches(499), scored('bad', -1)]);
  await baton.advance(605);
  await baton.post(`/incidents/${(await baton.incidents())[0].id}/discard`);
  await baton.advance(5);
  calls.length = 0;
  const { id } = (await baton.post('/rebuilds/table')).body;
  await baton.advance(30);
  expect((await baton.get(`/jobs/${id}`)).body.status).toBe('succeeded');
  expect(names(2).toSorted()).toEqual(names(1).toSorted());
  expect(calls.length).toBeLessThanOrEqual(6);
});

it('waits as a whole after RetryLater', async () => {
  let isBusy = true;
  const { baton, post, calls, names } = await started({ retry: fixed({ attempts: 1 }) }, () => {
    if (isBusy) throw new RetryLater('Busy', { seconds: 60 });
  });
  await post(matches(100));
  await baton.advance(59);
  isBusy = false;
  await baton.advance(3);
  expect([calls, names().length, await baton.incidents()]).toEqual([[100, 100], 100, []]);
});

it('retries each log after an outage of the database', async () => {
  let isDown = true;
  const { baton, post, names } = await started({ retry: fixed({ attempts: 2, seconds: 60 }) }, () => {
    if (isDown) throw new Error('No connection');
  });
  await post([...matches(10), ...matches(10)]);
  await baton.advance(40);
  isDown = false;
  await baton.advance(60);
  expect([names().length, await baton.incidents()]).toEqual([20, []]);
});

it.each([
  ['', {}],
  [
    ' and is throttled',
    { uses: { api: service('api', { throttle: { runs: 50, seconds: 1 }, create: () => ({}) }) } },
  ],
])('keeps to its size for a log that is retried by itself%s', async (_, options) => {
  let isDown = true;
  const { baton, post, calls, names } = await started({ batch: { size: 5, seconds: 1 }, ...options }, () => {
    if (isDown) throw new Error('The database is down');
  });
  await post(Array(30).fill(scored('long', 1)));
  await baton.advance(1);
  isDown = false;
  await baton.advance(120);
  expect([names().length, Math.max(...calls)]).toEqual([30, 5]);
});

it('finds an event that kills its process, and keeps a batch whole after one crash', async () => {
  let death = gate();
  const { app, calls, names } = loading({ batch: { size: 6, seconds: 30 } }, (events) => {
    if (events.every(({ data }) => data.points > 0)) return undefined;
    death.open('died');
    return never();
  });
  const baton = await byHand(app);
  await baton.take();
  await baton.post('/events', [...matches(3), scored('bad', -1), ...matches(2, 'n')]);
  await baton.idle();
  const wakes = ['m0', 'm1', 'm2', 'bad', 'n0', 'n1'].map((key) => ({
    queue: 'game.table',
    message: { kind: 'wake', stream: 'match', key },
  }));
  await baton.deliver(wakes);
  const looks = (await baton.take()).filter(({ message, at }) => message.kind === 'batch' && !at);
  for (let tries = 0; tries < 10; tries++) {
    if ((await Promise.race([baton.deliver(looks, { redelivered: tries > 0 }), death.opened])) !== 'died')
      break;
    death = gate();
    baton.restart();
  }
  expect(calls.slice(0, 3)).toEqual([6, 6, 1]);
  expect(names()).toEqual(['m0#1', 'm1#1', 'm2#1', 'n0#1', 'n1#1']);
  expect(await baton.incidents()).toMatchObject([{ key: 'bad', error: { code: 'crashed' } }]);
});

it('isolates a write that hangs, although no invocation has time to halve its batch', async () => {
  const options = { batch: { size: 4, seconds: 5 }, retry: fixed({ attempts: 1 }) };
  const { baton, post, names } = await started(options, (events) => {
    if (events.every(({ data }) => data.points > 0)) return undefined;
    // A handler that hangs keeps the app from being idle, so the clock is moved on to its deadline.
    setImmediate(() => {
      for (const ms of [29_000, 1000]) baton.clock.set(baton.clock.now() + ms);
    });
    return never();
  });
  await post([scored('bad', -1), ...matches(3)]);
  await baton.advance(10);
  expect(names().toSorted()).toEqual(['m0#1', 'm1#1', 'm2#1']);
  expect(await baton.incidents()).toMatchObject([{ key: 'bad', error: { code: 'timeout' } }]);
});

it('loses nothing while it is paused', async () => {
  const { baton, post, names } = await started();
  await post(matches(5));
  await baton.post('/subscribers/game.table/pause');
  await baton.advance(60);
  expect(names()).toEqual([]);
  await baton.post('/subscribers/game.table/resume');
  await baton.advance(60);
  expect(names()).toHaveLength(5);
});

const throttled = (more = {}) => ({
  api: service('api', { throttle: { runs: 1, seconds: 60, ...more }, create: () => ({}) }),
});

it('counts each write as one start of a throttled service', async () => {
  const { baton, post, calls, names } = await started({ uses: throttled() });
  await post(matches(250));
  await baton.advance(59);
  expect(calls).toEqual([100]);
  await baton.advance(3);
  expect(calls).toEqual([100, 100]);
  await baton.advance(62);
  expect([calls, new Set(names()).size, baton.reports]).toEqual([[100, 100, 50], 250, []]);
  expect((await baton.runtime.store.query('batch#game.table')).items).toEqual([]);
});

it('finds the one bad event of a batch, although a throttle allows one write at a time', async () => {
  const { baton, post, calls, names } = await started({ uses: throttled() }, noNegatives);
  await post([...matches(40), scored('bad', -1), ...matches(59, 'n')]);
  await baton.advance({ minutes: 20 });
  expect((await baton.incidents()).map(({ key, attempts }) => [key, attempts])).toEqual([['bad', 1]]);
  expect([names().length, new Set(names()).size]).toEqual([99, 99]);
  expect(calls.length).toBeLessThan(16);
});

it("goes on after a reconciliation if the throttle's timer was lost", async () => {
  const { baton, post, names } = await started({ uses: throttled({ seconds: 600 }) });
  const { queues } = baton.runtime;
  const send = queues.send.bind(queues);
  const purged = vi
    .spyOn(queues, 'send')
    .mockImplementation((wakeups) => send(wakeups.filter(({ message }) => message.kind !== 'limit')));
  await post(matches(150));
  await baton.advance(60);
  purged.mockRestore();
  await baton.post('/reconcile');
  await baton.advance({ minutes: 25 });
  expect(new Set(names()).size).toBe(150);
});

const ways = { batch: { uses: {} }, throttle: { batch: undefined }, both: {} };

it.each([
  ['both', 'batch'],
  ['both', 'throttle'],
  ['batch', 'both'],
  ['throttle', 'both'],
])('writes a backlog when a deploy goes from %s to %s', async (from, to) => {
  const starts = [];
  const written = new Set();
  const folder = { data: tempFolder(), clock: virtualClock() };
  const write = async (events) => {
    starts.push(folder.clock.now());
    for (const { key } of events) written.add(key);
  };
  const options = { uses: throttled(), batch: { size: 2, seconds: 30 }, write };
  const first = await run(loading({ ...options, ...ways[from] }).app, folder);
  await first.advance(10);
  await first.post('/events', matches(7));
  await first.advance(5);
  await first.close();
  expect(written.size).toBeLessThan(7);
  if (from === 'batch') starts.length = 0;

  const next = await run(loading({ ...options, ...ways[to] }).app, folder);
  const query = vi.spyOn(next.runtime.store, 'query');
  await next.advance({ minutes: 20 });
  // On AWS, a function may read only the logs that it follows.
  expect(query.mock.calls.filter(([pk]) => /^log#(?!match#)/.test(pk))).toEqual([]);
  expect([written.size, next.reports]).toEqual([7, []]);
  const gaps = starts.slice(1).map((time, index) => time - starts[index]);
  if (to !== 'batch') expect(Math.min(...gaps)).toBeGreaterThanOrEqual(60_000);
});

it('does not wait behind the places that its logs had at a throttle before it had `batch`', async () => {
  const folder = { data: tempFolder(), clock: virtualClock() };
  const first = await run(loading({ uses: throttled(), batch: undefined }).app, folder);
  await first.advance(10);
  await first.post('/events', matches(40));
  await first.advance(5);
  await first.close();
  const { app, names } = loading({ uses: throttled() });
  await (await run(app, folder)).advance({ minutes: 3 });
  expect(new Set([...names(1), ...names(2)]).size).toBeGreaterThanOrEqual(39);
});

it('takes turns at a throttle with the backlog of a processor', async () => {
  const uses = throttled();
  const starts = [];
  const baton = await run(
    game({
      each: processor({ on: [Scored], uses, handle: () => void starts.push('each') }),
      table: externalProjection({
        name: 'table',
        on: [Scored],
        uses,
        batch: { size: 2, seconds: 1 },
        write: async () => void starts.push('batch'),
      }),
    }),
  );
  await baton.advance(10);
  await baton.post('/events', Array(6).fill(scored('one', 1)));
  await baton.advance({ minutes: 6 });
  expect(starts.toSorted()).toEqual([...Array(3).fill('batch'), ...Array(3).fill('each')]);
});

it.each([
  [{ batch: { size: 0, seconds: 1 } }, '`batch.size` must be a whole number from 1 to 5000'],
  [{ batch: { size: 10 } }, '`batch.seconds` is missing'],
  [{ uses: throttled({ by: 'match' }) }, '`batch` cannot go with `by` in the throttle of the service api'],
])('refuses %j', (options, message) => {
  expect(() => planApp(loading(options).app)).toThrow(message);
});

it.each([
  ['no limit', {}],
  ['a throttle', throttled()],
])('writes every event under faults, with %s', async (_, uses) => {
  const { app, calls, names, written } = loading({ uses, batch: { size: 4, seconds: 20 } });
  await simulate(app, {
    seeds: 20,
    scenario: (simulation) =>
      Promise.all(
        ['a', 'b', 'c'].map(async (match) => {
          for (let n = 0; n < 3; n++) await simulation.publish(Scored, scored(match, 1).data);
        }),
      ),
    invariants: {
      all() {
        // A rebuild can replace a generation before that has caught up.
        const newest = Math.max(...written.map(({ generation }) => generation));
        expect(new Set(names(newest)).size).toBe(9);
        written.length = 0;
      },
    },
  });
  expect(Math.max(...calls)).toBe(4);
});
