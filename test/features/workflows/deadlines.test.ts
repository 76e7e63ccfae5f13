import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { Unavailable } from '../../../lib/core/ports/unavailable.ts';
import { domain, processor, route } from '../../../lib/index.ts';
import { simulate } from '../../../lib/testing/index.ts';
import { tempFolder } from '../../support/run.ts';
import { jobApp, Noted, Nudge, Remote, runJob, Started } from './support.ts';

const SECONDS = 600;
const deadline = { seconds: SECONDS, onTimeout: 'continue' };
const byJob = { ...deadline, key: ({ data }) => data.job };
const remote = (job, key = `to-${job}`) => ({ type: 'Remote', key, data: { job } });

/** Each kind of wait, with the subscriber that takes its message and a request that sends one to a run. */
const KINDS = {
  "an event of the run's key": {
    wait: (flow) => flow.waitFor('it', Noted, deadline),
    taker: 'lab.job._events',
    send: ({ post }, key) => post('/events', { type: 'Noted', id: `for-${key}`, key, data: 1 }),
  },
  'an event of another key': {
    wait: (flow) => flow.waitFor('it', Remote, byJob),
    taker: 'lab.job._events',
    send: ({ post }, key) => post('/events', { ...remote(key), id: `for-${key}` }),
  },
  'a signal': {
    wait: (flow) => flow.waitFor('it', Nudge, deadline),
    taker: 'lab.job',
    send: ({ post }, key) => post(`/commands/Nudge?key=${key}&wait=0`, 1),
  },
};

const appFor = (wait, options) => jobApp((flow) => wait(flow).returns(({ it }) => it !== undefined), options);
const results = (job, ...keys) => Promise.all(keys.map(async (key) => (await job.status(key)).result));

/** Loses the messages that pass the test, until the returned function is called. */
function lose(job, test) {
  const send = job.runtime.queues.send;
  const spy = vi.spyOn(job.runtime.queues, 'send');
  spy.mockImplementation((wakeups) => send(wakeups.filter((wakeup) => !test(wakeup))));
  return () => spy.mockRestore();
}

describe.each(Object.entries(KINDS))('a wait for %s', (_, { wait, taker, send }) => {
  it('takes what came in time if the process stops, and its wake-up is lost', async () => {
    const data = tempFolder();
    const before = await runJob(appFor(wait), { data });
    for (const key of ['k', 'none']) await before.start({}, key);
    lose(before, ({ message }) => message.kind === 'wake');
    await send(before, 'k');
    await before.idle();
    await before.close();

    before.clock.set(before.clock.now() + 2 * SECONDS * 1000);
    const after = await runJob(appFor(wait), { data, clock: before.clock });
    await after.advance(5);
    expect(await results(after, 'k', 'none')).toEqual([true, false]);
  });

  it('counts the last millisecond before the deadline, and not the deadline itself', async () => {
    const job = await runJob(appFor(wait));
    for (const key of ['early', 'late']) await job.start({}, key);
    await job.post(`/subscribers/${taker}/pause`);
    await job.advance(SECONDS - 0.001);
    await send(job, 'early');
    await job.advance(0.001);
    await send(job, 'late');
    await job.advance(86_400);
    expect(await results(job, 'early', 'late')).toEqual([undefined, false]);
    await job.settled(`/subscribers/${taker}/resume`);
    expect(await results(job, 'early')).toEqual([true]);
  });

  it('does not take a late message that it sees before its timer', async () => {
    const job = await runJob(appFor(wait));
    const restore = lose(job, ({ at }) => at !== undefined);
    await job.start();
    restore();
    await job.advance(SECONDS);
    expect((await job.status()).status).toBe('waiting');
    await send(job, 'k');
    await job.advance(5);
    expect(await results(job, 'k')).toEqual([false]);
  });

  it('takes what came in time under faults, and nothing that came late', async () => {
    let judged = 0;
    await simulate(appFor(wait).app, {
      seeds: Number(process.env.PROPERTY_RUNS ?? 8),
      async scenario(app) {
        const read = async (key) => (await app.get(`/workflows/job/runs/${key}`)).body;
        const keys = ['early', 'late'];
        for (const key of keys) await app.publish(Started, {}, { key });
        const deadlines = [];
        for (const key of keys) {
          while (!(await read(key)).steps?.length) await app.advance({ seconds: 5 });
          deadlines.push(Date.parse((await read(key)).steps[0].deadline));
        }
        // A process's clock may be two seconds off.
        const goTo = (time) => app.advance({ seconds: Math.max(time - app.now(), 0) / 1000 });
        await goTo(deadlines[0] - 10_000);
        await send(app, 'early');
        const inTime = app.now() < deadlines[0] - 2000;
        await goTo(deadlines[1] + 3000);
        await send(app, 'late');
        for (const key of keys)
          while ((await read(key)).result === undefined) await app.advance({ seconds: 300 });
        expect((await read('late')).result).toBe(false);
        if (!inTime) return;
        judged++;
        expect((await read('early')).result).toBe(true);
      },
    });
    expect(judged).toBeGreaterThan(0);
  });
});

it.each([
  ["an event of the run's key", Noted, Noted(1, { key: 'k' }), {}],
  ['an event of another key', Remote, Remote({ job: 'k' }, { key: 'other' }), { key: byJob.key }],
  ['a signal', Nudge, Nudge(1, { key: 'k' }), {}],
])(
  'waits for %s in a large request that was acknowledged and is not in its logs',
  async (_, type, sent, by) => {
    const others = Array.from({ length: 30 }, (_, n) => Noted(1, { key: `other-${n}` }));
    const handle = () => ({ send: [...others, sent] });
    const modules = {
      'lab/up.ts': { default: route({ path: '/up', emits: [...new Set([Noted, type])], handle }) },
    };
    const job = await runJob(appFor((flow) => flow.waitFor('it', type, { ...deadline, ...by }), { modules }));
    for (const key of ['k', 'none']) await job.start({}, key);
    await job.advance(SECONDS - 5);

    // The store takes the request as a whole, and then fails until the request is answered.
    const { store } = job.runtime;
    const { write } = store;
    let writes = 0;
    store.write = (all) =>
      writes++ === 0 ? write(all) : Promise.reject(new Unavailable('The store is down'));
    expect((await job.post('/up', {})).status).toBe(202);
    store.write = write;

    // Only the deadline's own search can then find the message.
    const restore = lose(job, ({ queue, message }) => queue.startsWith('lab.job') && message.kind === 'wake');
    await job.advance(120);
    restore();
    await job.advance(900);
    expect(await results(job, 'k', 'none')).toEqual([true, false]);
  },
);

describe('a log that was written while the clock was ahead', () => {
  const Asked = domain('lab').event('Asked', { stream: 'remote', open: true, data: z.any() });
  const answering = (type, result) => ({
    modules: {
      'lab/answer.ts': {
        default: processor({
          on: [Asked],
          emits: [type],
          handle: ({ data }) => (data === 'now' ? result : undefined),
        }),
      },
    },
  });
  const asked = (data) => ({ type: 'Asked', key: 'other', data });

  it.each([
    ['its own event', Noted, { type: 'Remote', key: 'other', data: { job: 'none' } }, remote('k', 'other')],
    ['an event that it sends', Noted, asked('before'), asked('now'), Noted(1, { key: 'k' })],
    ['a signal that it sends', Nudge, asked('before'), asked('now'), Nudge(1, { key: 'k' })],
  ])('does not make %s late', async (_, type, earlier, inTime, result = undefined) => {
    const wait = (flow) => (result ? flow.waitFor('it', type, deadline) : flow.waitFor('it', Remote, byJob));
    const job = await runJob(appFor(wait, result ? answering(type, result) : {}));
    const ahead = vi.spyOn(job.clock, 'now').mockReturnValue(job.clock.now() + 86_400_000);
    await job.settled('/events', earlier);
    ahead.mockRestore();

    await job.start();
    // The deadline must find the message without its wake-up, too.
    const restore = lose(job, ({ queue, message }) => queue.startsWith('lab.job') && message.kind === 'wake');
    await job.settled('/events', inTime);
    restore();
    await job.advance(SECONDS + 5);
    expect(await results(job, 'k')).toEqual([true]);
  });
});

it('takes a message that came in time from behind a late one, and keeps that for the next wait', async () => {
  const steps = (flow) =>
    flow
      .waitFor('first', Nudge, deadline)
      .waitFor('second', Nudge, deadline)
      .waitFor('third', Nudge, deadline)
      .returns(({ first, second, third }) => [first, second, third ?? 'none']);
  const job = await runJob(jobApp(steps));
  await job.start();
  const restore = lose(job, ({ message }) => message.kind === 'wake');
  await job.settled('/commands/Nudge?key=k&wait=0', { came: 'early' });
  await job.advance(SECONDS + 0.5);
  restore();
  await job.nudge({ came: 'late' });
  await job.advance(2 * SECONDS);
  expect(await results(job, 'k')).toEqual([[{ came: 'early' }, { came: 'late' }, 'none']]);
});

it('waits for an event behind an incident only in the run that it is for', async () => {
  const key = ({ data }) => (data.job === 'bad' ? undefined : data.job);
  const job = await runJob(appFor((flow) => flow.waitFor('it', Remote, { ...deadline, key })));
  for (const name of ['none', 'held']) {
    await job.start({}, name);
    await job.advance(10);
  }
  await job.settled('/events', [remote('bad', 'shared'), remote('held', 'shared')]);
  await job.advance(86_400);
  expect(await results(job, 'none', 'held')).toEqual([false, undefined]);
  await job.resolve('discard');
  expect(await results(job, 'held')).toEqual([true]);
});

it("counts a handler's event and signal from its commit, though they still have to travel", async () => {
  const forward = processor({
    on: [Remote],
    emits: [Noted, Nudge],
    handle: ({ data }) => [Noted(1, { key: data.job }), Nudge(1, { key: data.job })],
  });
  const steps = (flow) =>
    flow.parallel(
      (side) => side.waitFor('noted', Noted, { seconds: SECONDS }),
      (side) => side.waitFor('nudged', Nudge, { seconds: SECONDS }),
    );
  const job = await runJob(jobApp(steps, { modules: { 'lab/forward.ts': { default: forward } } }));
  await job.start();
  const restore = lose(job, ({ queue, message }) => message.kind === 'wake' && queue !== 'lab.forward');
  await job.settled('/events', remote('k'));
  restore();
  await job.advance(SECONDS + 10);
  expect((await job.status()).status).toBe('succeeded');
});

it('takes an answer that was given in time, though the run hears of it after the deadline', async () => {
  const job = await runJob(
    appFor((flow) => flow.ask('it', { ...deadline, title: 'Fine?', answer: z.any() })),
  );
  await job.start();
  const restore = lose(job, () => true);
  await job.settled(`/tasks/${(await job.get('/tasks')).body.tasks[0].id}`, {});
  restore();
  await job.advance(SECONDS);
  expect(await results(job, 'k')).toEqual([true]);
});

it('reads each indexed event once, however many runs time out', async () => {
  const job = await runJob(appFor(KINDS['an event of another key'].wait));
  const keys = Array.from({ length: 20 }, (_, index) => `k${index}`);
  for (const key of keys) {
    await job.start({}, key);
    await job.advance(10);
  }
  const events = Array.from({ length: 1200 }, (_, index) => remote(`other-${index}`));
  for (const half of [events.slice(0, 600), events.slice(600)]) await job.settled('/events', half);
  const lookup = vi.spyOn(job.runtime.store, 'lookup');
  await job.advance(2 * SECONDS);
  expect(await results(job, ...keys)).toEqual(keys.map(() => false));
  const pages = await Promise.all(lookup.mock.results.map(({ value }) => value));
  expect(pages.flatMap(({ items }) => items)).toHaveLength(events.length);
});
