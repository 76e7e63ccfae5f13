import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { domain, processor, route } from '../../../lib/index.ts';
import { simulate } from '../../../lib/testing/index.ts';
import { setBack } from '../../support/clock.ts';
import { Do, jobApp, Noted, Nudge, Remote, runJob, Started, what } from './support.ts';

const lab = domain('lab');
const Dropped = lab.event('Dropped', { stream: 'job', open: true, data: z.any() });
const Ordered = lab.event('Ordered', { stream: 'order', open: true, data: z.array(z.string()) });
const Passed = lab.event('Passed', { stream: 'order', data: z.null() });

const modules = {
  'lab/passer.ts': {
    default: processor({
      on: [Ordered],
      emits: [Noted, Passed],
      handle: ({ data }) => [Passed(null), ...data.map((key) => Noted('held', { key }))],
    }),
  },
  'lab/bulk.ts': {
    default: route({
      method: 'POST',
      path: '/bulk',
      emits: [Noted],
      handle: () => ({ send: others(60).map((key) => Noted('held', { key })) }),
    }),
  },
};

function others(count: number) {
  return [...Array.from({ length: count }, (_, index) => `other${index}`), 'k'];
}

const byJob = ({ key, data }) => data?.job ?? key;
const race = (types, key?) =>
  jobApp((flow) => flow.waitForAny('first', types, { seconds: 86_400, key }).returns(({ first }) => first), {
    modules,
  });

async function publish({ post }, type, data, fields = {}) {
  const id = `${type}-${JSON.stringify(data).length}`;
  expect((await post('/events', { type, key: 'k', id, data, ...fields })).status).toBe(202);
}

const after = (job, seconds) => ({
  deliverAt: new Date(Number(job.clock?.now() ?? job.now()) + seconds * 1000),
});

/** Each way for a message to be outside its run's log, and the subscriber whose pause holds it there. */
const HELD = {
  'a signal': {
    type: Nudge,
    holder: 'lab.job',
    send: ({ post }) => post('/commands/Nudge?key=k&wait=0', '"held"'),
  },
  'an event for a step with a key': {
    type: Remote,
    key: byJob,
    holder: 'lab.job._events',
    send: (job) => publish(job, 'Remote', { job: 'k' }, { key: 'far' }),
  },
  'a delayed event': {
    type: Noted,
    holder: 'lab._courier',
    send: (job) => publish(job, 'Noted', 'held', after(job, 2)),
  },
  'an event from another log': {
    type: Noted,
    holder: 'lab._courier',
    viaHandler: true,
    send: (job) => publish(job, 'Ordered', ['k']),
  },
  'one of many events from another log': {
    type: Noted,
    holder: 'lab._courier',
    viaHandler: true,
    send: (job) => publish(job, 'Ordered', others(30)),
  },
};

async function withLaggingIndex(app) {
  const job = await runJob(app);
  Object.assign(job.runtime.settings, { indexLagMs: 60_000 });
  await job.start();
  return job;
}

async function hold(job, { holder, send }) {
  expect((await job.settled(`/subscribers/${holder}/pause`)).status).toBeLessThan(300);
  await send(job);
  await job.advance(5);
}

describe.each(Object.entries(HELD))('a race in which %s is held', (_, held) => {
  const { type, key, holder } = held;
  const sendRival = (job) =>
    holder === 'lab.job' ? publish(job, 'Dropped', 1) : job.post('/commands/Nudge?key=k&wait=0', 1);
  const app = () => race([type, holder === 'lab.job' ? Dropped : Nudge], key);

  it('is won by that message', async () => {
    const job = await withLaggingIndex(app());
    await hold(job, held);
    await sendRival(job);
    await job.advance(5);
    expect((await job.status()).status).toBe('waiting');
    await job.settled(`/subscribers/${holder}/resume`);
    expect((await job.status()).result.type).toBe(type.type);
  });

  it('is won at once by a message that came before it', async () => {
    const job = await withLaggingIndex(app());
    await job.settled(`/subscribers/${holder}/pause`);
    await sendRival(job);
    job.clock.set(job.clock.now() + 1);
    await held.send(job);
    await job.idle();
    expect((await job.status()).result.data).toBe(1);
  });

  it('is won by that message under faults, with no more than the planned grants', async () => {
    await simulate(app().app, {
      seeds: Number(process.env.PROPERTY_RUNS ?? 3),
      async scenario(job) {
        await job.publish(Started, {}, { key: 'k' });
        while ((await job.get('/workflows/job/runs/k')).body.status !== 'waiting') await job.advance(5);
        await job.post(`/subscribers/${holder}/pause`, {});
        await job.advance(60);
        await held.send(job);
        while (held.viaHandler && (await job.log('order', 'k')).length < 2) await job.advance(1);
        await job.advance(10);
        await sendRival(job);
        await job.advance(30);
        await job.post(`/subscribers/${holder}/resume`, {});
      },
      invariants: {
        async 'the message that was stored first wins'(job) {
          await job.advance(3600);
          expect((await job.get('/workflows/job/runs/k')).body.result.type).toBe(type.type);
        },
      },
    });
  });
});

/** Leaves a request staged, as if its function had died, until the request's job takes over. */
async function stageBulk(job) {
  const { store } = job.runtime;
  const { write } = store;
  const spy = vi.spyOn(store, 'write');
  let count = 0;
  spy.mockImplementation((writes) => (count++ > 0 ? Promise.reject(new Error('Died')) : write(writes)));
  expect((await job.post('/bulk', {})).status).toBe(202);
  spy.mockRestore();
  await job.advance(1);
}

describe('a race', () => {
  it.each([[[]], [['Dropped']]])(
    'takes a held event before a later one of its type, and %j',
    async (between) => {
      const job = await withLaggingIndex(race([Noted, Dropped]));
      await hold(job, HELD['a delayed event']);
      for (const type of [...between, 'Noted']) await publish(job, type, 'later');
      await job.advance(5);
      await job.settled('/subscribers/lab._courier/resume');
      expect((await job.status()).result).toEqual({ type: 'Noted', data: 'held' });
    },
  );

  it('keeps the order of one log when a clock is set back', async () => {
    const job = await runJob(race([Noted, Dropped]));
    await publish(job, 'Noted', 'first');
    const undo = setBack(job.clock, 1000);
    for (const type of ['Dropped', 'Noted']) await publish(job, type, 'the next');
    undo();
    await job.advance(2);
    await job.start();
    expect((await job.status()).result).toEqual({ type: 'Noted', data: 'first' });
  });

  it('is won by part of a large request that is not in its log yet', async () => {
    const job = await withLaggingIndex(race([Noted, Nudge]));
    await stageBulk(job);
    await job.nudge();
    await job.advance(300);
    expect((await job.status()).result).toEqual({ type: 'Noted', data: 'held' });
  });

  it('does not wait for the held events of other runs, and reads each of them once', async () => {
    const job = await withLaggingIndex(race([Remote, Nudge], byJob));
    await job.start({}, 'next');
    await job.settled('/subscribers/lab.job._events/pause');
    for (let n = 0; n < 300; n++)
      await job.post('/events', { type: 'Remote', key: `r${n}`, data: { job: `j${n}` } });
    await job.advance(1);
    await job.nudge();
    expect((await job.status()).result.type).toBe('Nudge');
    const get = vi.spyOn(job.runtime.store, 'get');
    await job.settled('/commands/Nudge?key=next', 1);
    expect((await job.status('next')).result.type).toBe('Nudge');
    expect(get.mock.calls.filter(([{ pk }]) => pk.startsWith('log#remote#'))).toEqual([]);
  });

  it('does not wait for a message that is on its way to another run, where the index has no lag', async () => {
    const job = await runJob(race([Noted, Nudge]));
    await job.start();
    await hold(job, { holder: 'lab._courier', send: () => publish(job, 'Ordered', ['other']) });
    await job.nudge();
    expect((await job.status()).result.type).toBe('Nudge');
  });

  it("costs an app that only has waitFor no write, and no grant but its workflow's", async () => {
    const app = jobApp((flow) => flow.waitFor('it', Nudge, { seconds: 60 }));
    const granted = planApp(app.app).functions.filter((fn) => JSON.stringify(fn).includes('pointer'));
    expect(granted.map(({ id }) => id)).toEqual(['lab.job']);
    const job = await runJob(app);
    const write = vi.spyOn(job.runtime.store, 'write');
    await job.start();
    await job.nudge();
    expect(JSON.stringify(write.mock.calls)).not.toContain('pointer#');
  });
});

describe('cancelOn', () => {
  const cancellable = () =>
    withLaggingIndex(
      jobApp((flow) => flow.waitFor('go', Nudge, { seconds: 86_400 }).send('trade', Do, what('trade')), {
        modules,
        cancelOn: [Noted],
      }),
    );

  it.each(Object.keys(HELD).slice(2))('lets no step begin while %s is held', async (name) => {
    const job = await cancellable();
    await hold(job, HELD[name]);
    await job.nudge();
    expect([(await job.status()).reason, job.done]).toEqual(['Noted cancelled it', []]);
  });

  it('lets no step begin while its event is in a large request', async () => {
    const job = await cancellable();
    await stageBulk(job);
    await job.nudge();
    await job.advance(60);
    expect([(await job.status()).reason, job.done]).toEqual(['Noted cancelled it', []]);
  });

  it('goes on after a large request for other keys', async () => {
    const job = await cancellable();
    await job.start({}, 'spared');
    await stageBulk(job);
    await job.settled('/commands/Nudge?key=spared', 1);
    await job.advance(60);
    expect((await job.status('spared')).status).toBe('succeeded');
  });

  it('does not count a delayed event before it is due', async () => {
    const job = await cancellable();
    await publish(job, 'Noted', 1, after(job, 60));
    await job.nudge();
    expect((await job.status()).status).toBe('succeeded');
  });
});
