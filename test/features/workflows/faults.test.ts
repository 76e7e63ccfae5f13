import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { Unavailable } from '../../../lib/core/ports/unavailable.ts';
import { defineApp, workflow } from '../../../lib/index.ts';
import { byHand, gate, never } from '../../support/by-hand.ts';
import { tempFolder } from '../../support/run.ts';
import { Do, jobApp, Nudge, runJob, Started, undone, what } from './support.ts';

const threeSteps = (flow) =>
  flow.send('a', Do, what('a'), undone).waitFor('go', Nudge, { seconds: 1e6 }).send('b', Do, what('b'));

/** Ends the execution with an error that the machine does not catch. */
async function abort(job) {
  await job.runtime.workflows.fail((await job.stored()).tokens.go[0], 'States.Runtime', '');
  await job.idle();
}

/** Loses the messages of one kind, and answers that the mediator gives itself if that is the kind, until the returned function is called. */
function lose(job, kind) {
  const send = job.runtime.queues.send;
  const spy = vi.spyOn(job.runtime.queues, 'send');
  spy.mockImplementation((wakeups) => send(wakeups.filter(({ message }) => message.kind !== kind)));
  const succeed = vi.spyOn(job.runtime.workflows, 'succeed');
  if (kind === 'answer') succeed.mockResolvedValue();
  return () => {
    spy.mockRestore();
    succeed.mockRestore();
  };
}

describe("a command's incident", () => {
  it.each([
    ['retry', 'succeeded', ['a', 'b']],
    ['discard', 'compensated', ['a', 'undo a']],
  ])('after %s leaves the run %s', async (action, status, done) => {
    const job = await runJob(jobApp(threeSteps));
    job.breaks.add('b');
    await job.start();
    await job.nudge();
    expect(await job.incidents()).toMatchObject([{ subscriber: 'lab.doer', event: { type: 'Do' } }]);

    job.breaks.clear();
    await job.resolve(action);
    expect((await job.status()).status).toBe(status);
    expect(job.done).toEqual(done);
  });
});

describe('an execution that ends before its run', () => {
  it('is an incident, and a retry goes on where the run stood', async () => {
    const job = await runJob(jobApp(threeSteps));
    await job.start();
    await abort(job);
    expect((await job.status()).status).toBe('failed');
    expect(await job.incidents()).toMatchObject([
      {
        subscriber: 'lab.job',
        key: 'k',
        event: { type: 'WorkflowRunFailed', data: { workflow: 'job', key: 'k' } },
      },
    ]);

    await job.resolve('retry');
    expect(await job.status()).toMatchObject({ status: 'waiting', steps: { length: 2 } });
    await job.nudge();
    expect((await job.status()).status).toBe('succeeded');
    expect(job.done).toEqual(['a', 'b']);
  });

  it('stays failed after a discard, with nothing undone', async () => {
    const job = await runJob(jobApp(threeSteps));
    await job.start();
    await abort(job);
    await job.resolve('discard');
    expect(await job.status()).toMatchObject({ status: 'failed', endedAt: expect.any(String), at: [] });
    expect(job.done).toEqual(['a']);
  });

  it('closes more tasks at a discard than a transaction takes', async () => {
    const asks = Array.from(
      { length: 60 },
      (_, n) => (side) => side.ask(`q${n}`, { title: 'Well?', answer: z.any(), seconds: 60 }),
    );
    const job = await runJob(jobApp((flow) => flow.parallel(threeSteps, ...asks)));
    await job.start();
    await abort(job);
    await job.resolve('discard');
    expect(await job.status()).toMatchObject({ status: 'failed', endedAt: expect.any(String), at: [] });
    expect((await job.get('/tasks')).body.tasks).toEqual([]);
  });

  it('is noticed when nobody reports it', async () => {
    const job = await runJob(jobApp(threeSteps));
    await job.start();
    lose(job, 'execution-ended');
    await abort(job);
    expect(await job.incidents()).toEqual([]);
    await job.advance(3600);
    expect(await job.incidents()).toMatchObject([
      { error: { message: expect.stringContaining('States.Runtime') } },
    ]);
  });
});

it("opens an incident when a step's function throws or gives wrong data", async () => {
  let data = () => ({ what: 7 });
  const job = await runJob(jobApp((flow) => flow.send('a', Do, what('a')).send('b', Do, () => data())));
  await job.start();
  expect(await job.incidents()).toMatchObject([
    { error: { message: expect.stringContaining('Step b: Do.data.what') } },
  ]);

  data = () => {
    throw new TypeError('still wrong');
  };
  await job.resolve('retry');
  expect(await job.status()).toMatchObject({ status: 'failed', reason: 'Step b: still wrong' });
  data = what('b');
  await job.resolve('retry');
  expect(job.done).toEqual(['a', 'b']);
  expect(await job.incidents()).toEqual([]);
});

describe('a turn that does not come back', () => {
  async function twoTasks() {
    const job = await byHand(jobApp((flow) => flow.send('a', Do, what('a'))).app);
    const settle = async (held) => {
      const kept = [];
      for (let due = await job.take(); due.length > 0; due = await job.take())
        for (const wakeup of due.filter(({ at }) => !at)) {
          if (wakeup.message.kind === held) kept.push(wakeup);
          else await job.deliver([wakeup]);
        }
      return kept;
    };
    for (const key of ['good', 'bad']) await job.post('/events', { type: 'Started', key, data: {} });
    const tasks = await settle('task');
    const statuses = async () =>
      Object.fromEntries(
        (await job.get('/workflows/job/runs')).body.runs.map((run) => [run.key, run.status]),
      );
    // A step's functions run right after its run's input is read.
    const { getMany } = job.runtime.store;
    const spy = vi.spyOn(job.runtime.store, 'getMany');
    const strike = (fault) =>
      spy.mockImplementation((keys) => (keys[0].pk.endsWith(tasks[1].group) ? fault() : getMany(keys)));
    /** Delivers both tasks, and returns once the bad run hangs and the good run's write has landed. */
    async function hang(options) {
      const reached = gate();
      strike(() => {
        reached.open();
        return never();
      });
      const returned = job.deliver(tasks, options).then(() => 'returned');
      expect(await Promise.race([reached.opened.then(() => 'hangs'), returned])).toBe('hangs');
      await job.idle();
    }
    return { ...job, tasks, settle, statuses, strike, hang, heal: () => spy.mockRestore() };
  }

  it('gives that run alone an incident, and a retry goes on', async () => {
    const job = await twoTasks();
    for (const death of [1, 2, 3, 4]) {
      await job.hang({ redelivered: death > 1 });
      job.restart();
    }
    expect(await job.deliver(job.tasks, { redelivered: true })).toEqual([]);
    await job.settle();
    const { incidents } = (await job.get('/incidents')).body;
    expect(incidents).toMatchObject([{ key: 'bad', error: { code: 'crashed' } }]);
    expect(await job.statuses()).toEqual({ good: 'succeeded', bad: 'failed' });

    job.heal();
    await job.post(`/incidents/${incidents[0].id}/retry`, {});
    await job.settle();
    expect(await job.statuses()).toEqual({ good: 'succeeded', bad: 'succeeded' });
  });

  it('is not counted by turns that begin while it still has time', async () => {
    const job = await twoTasks();
    for (let turns = 0; turns < 5; turns++) await job.hang({ redelivered: true });
    job.heal();
    await job.deliver(job.tasks, { redelivered: true });
    await job.settle();
    expect(await job.statuses()).toEqual({ good: 'succeeded', bad: 'succeeded' });
  });

  it('is not counted when it was the store that failed', async () => {
    const job = await twoTasks();
    job.strike(() => Promise.reject(new Unavailable('Throttled')));
    for (let tries = 0; tries < 6; tries++) {
      expect(await job.deliver(job.tasks, { redelivered: true })).toEqual(['1']);
      job.restart();
    }
    job.heal();
    await job.deliver(job.tasks, { redelivered: true });
    await job.settle();
    expect(await job.statuses()).toEqual({ good: 'succeeded', bad: 'succeeded' });
  });
});

it('stops trying to start the execution of a run that has ended', async () => {
  const job = await byHand(jobApp(threeSteps).app);
  vi.spyOn(job.runtime.workflows, 'start').mockRejectedValue(new Error('There is no such machine'));
  await job.post('/events', { type: 'Started', key: 'k', data: {} });
  await job.deliver(await job.take());
  const starts = (await job.take()).filter(({ message }) => message.kind === 'start');
  expect(await job.deliver(starts, { redelivered: true })).toEqual(['0']);

  await job.post('/workflows/job/cancel', { key: 'k' });
  await job.deliver(await job.take());
  expect(await job.deliver(starts, { redelivered: true })).toEqual([]);
});

it('ends a superseded execution whose task was lost', async () => {
  const job = await runJob(jobApp(threeSteps));
  const restore = lose(job, 'task');
  await job.start();
  restore();
  const { execution } = await job.stored();
  await job.settled('/reconcile', {});
  const describeOld = () => job.runtime.workflows.describe(job.plan.machines[0].id, execution);
  expect((await describeOld()).status).toBe('running');

  await job.advance(86_400);
  expect(await describeOld()).toEqual({ status: 'failed', error: 'Baton.Superseded' });
  expect(await job.status()).toMatchObject({ status: 'waiting', at: ['go'] });
  expect(job.done).toEqual(['a']);
});

it('goes on after a step has outlasted many of its tasks', async () => {
  const job = await runJob(jobApp(threeSteps));
  job.breaks.add('a');
  await job.start();
  await job.advance(10 * 86_400);
  expect((await job.stored()).tokens.a).toHaveLength(2);
  job.breaks.clear();
  await job.resolve('retry');
  expect(await job.status()).toMatchObject({ status: 'waiting', at: ['go'] });
  expect(job.done).toEqual(['a']);
});

it.each(['start', 'task', 'answer', 'advance'])(
  'is brought back by reconciling after lost `%s` messages',
  async (kind) => {
    const job = await runJob(jobApp((flow) => flow.send('a', Do, what('a')).send('b', Do, what('b'))));
    const restore = lose(job, kind);
    await job.start();
    expect((await job.status()).status).toBe('running');
    restore();
    await job.settled('/reconcile', {});
    expect((await job.status()).status).toBe('succeeded');
    expect(job.done).toEqual(['a', 'b']);
  },
);

it("is brought back by reconciling while it waits, after one branch's answer was lost", async () => {
  const job = await runJob(
    jobApp((flow) =>
      flow
        .parallel(
          (side) => side.send('a', Do, what('a')),
          (side) => side.waitFor('go', Nudge, { seconds: 60 }),
        )
        .send('b', Do, what('b')),
    ),
  );
  const restore = lose(job, 'answer');
  await job.start();
  restore();
  await job.settled('/reconcile', {});
  await job.nudge();
  expect(job.done).toEqual(['a', 'b']);
});

it('takes no step twice when every earlier message comes again in each round of a loop', async () => {
  const job = await runJob(
    jobApp((flow) =>
      flow.repeat(
        (round) =>
          round.send('a', Do, what('a')).waitFor('go', Nudge, { seconds: 60 }).send('b', Do, what('b')),
        { until: ({ go }) => go === 3 },
      ),
    ),
  );
  const send = vi.spyOn(job.runtime.queues, 'send');
  await job.start();
  for (const round of [1, 2, 3]) {
    await job.runtime.queues.send([...new Set(send.mock.calls.flatMap(([wakeups]) => wakeups))].reverse());
    await job.idle();
    expect(job.done).toHaveLength(2 * round - 1);
    await job.nudge(round);
  }
  expect(job.done.join('')).toBe('ababab');
  expect((await job.status()).status).toBe('succeeded');
});

it('takes no step early when its task comes again just as a loop goes back', async () => {
  const job = await runJob(
    jobApp((flow) =>
      flow.repeat((round) => round.waitFor('go', Nudge, { seconds: 60 }).send('b', Do, what('b')), {
        until: () => false,
      }),
    ),
  );
  const { send } = job.runtime.queues;
  let late = [];
  job.runtime.queues.send = (wakeups) => {
    const at = (state) => wakeups.filter(({ message }) => message.state === state);
    if (at('b').length > 0) late = at('b');
    return send(at('repeat 1').length > 0 ? [...late.splice(0), ...wakeups] : wakeups);
  };
  await job.start();
  await job.nudge();
  expect(job.done).toEqual(['b']);
  expect((await job.status()).at).toEqual(['go']);
});

it('shows no task token in any answer, bus event or log line', async () => {
  const job = await runJob(jobApp(threeSteps), { fanOut: 'bus' });
  const published = vi.spyOn(job.runtime.bus, 'publish');
  await job.start();
  const [token] = (await job.stored()).tokens.go;
  const paths = ['/workflows/job/runs', '/workflows/job/runs/k', '/logs/job/k', '/incidents', '/tasks'];
  const read = () => Promise.all(paths.map(async (path) => (await job.get(path)).body));
  const waiting = await read();
  await abort(job);

  const tokenStart = token.slice(0, token.lastIndexOf('/'));
  expect(JSON.stringify([waiting, await read(), published.mock.calls, job.reports])).not.toContain(
    tokenStart,
  );
});

it('keeps a run readable after its execution is forgotten', async () => {
  const job = await runJob(jobApp((flow) => flow.send('a', Do, what('a'))));
  await job.start();
  const { id } = await job.stored();
  const { items } = await job.runtime.store.query(`run#job#${id}`);
  expect(items.map(({ sk, expires }) => [sk.split('#')[0], expires])).toEqual([
    ['input', undefined],
    ['run', undefined],
    ['step', undefined],
  ]);
});

describe('a deploy with a run in flight', () => {
  const changed = (flow) => flow.send('new', Do, what('new')).waitFor('go', Nudge, { seconds: 60 });

  async function inFlight() {
    const data = tempFolder();
    const job = await runJob(jobApp(threeSteps), { data });
    await job.start();
    await job.close();
    return { data, clock: job.clock };
  }

  it("may change a step's functions", async () => {
    const steps = (flow) =>
      flow.send('a', Do, what('a'), undone).waitFor('go', Nudge, { seconds: 5 }).send('b', Do, what('B'));
    const job = await runJob(jobApp(steps), await inFlight());
    await job.nudge();
    expect(job.done).toEqual(['B']);
  });

  it('is refused if it drops the steps or the workflow, and loses nothing by that', async () => {
    const stored = await inFlight();
    await expect(runJob(jobApp(changed), stored)).rejects.toThrow(
      /lab\/job.ts: workflow job has runs in flight, such as "k".*`earlier`/,
    );
    await expect(runJob(jobApp(threeSteps, { name: 'renamed' }), stored)).rejects.toThrow(
      'is no longer in the app',
    );

    const job = await runJob(jobApp(threeSteps), stored);
    await job.nudge();
    await job.close();
    expect(job.done).toEqual(['b']);
    await runJob(jobApp(changed), stored);
  });

  it('lets old runs end on `earlier` steps, while new ones take the new', async () => {
    const job = await runJob(jobApp(changed, { earlier: [threeSteps] }), await inFlight());
    await job.start({}, 'other');
    await job.nudge();
    expect(job.done).toEqual(['new', 'b']);
  });
});

it.each([
  [(flow) => flow, 'it has no steps'],
  [(flow) => flow.sleep('a', 1).sleep('a', 1), 'it has two steps named a'],
  [(flow) => flow.sleep('input', 1), 'a step cannot be named input'],
  [(flow) => flow.sleep('constructor', 1), 'a step cannot be named constructor'],
  [(flow) => flow.sleep('a b', 1), 'step "a b" must be'],
  [(flow) => flow.waitFor('a', Nudge, {}), 'step a waits undefined seconds'],
  [
    (flow) =>
      flow.parallel(
        (a) => a.sleep('a', 1),
        (b) => b,
      ),
    '`parallel` needs branches with steps',
  ],
  [(flow) => flow.repeat((round) => round, { until: () => true }), '`repeat` needs steps'],
  [(flow) => flow.send('a', Do, what('a')), 'nothing handles the command Do'],
  [
    (flow) => flow.call('a', workflow({ name: 'x', on: Started, steps: threeSteps }), () => 1),
    'step a calls a workflow that no file',
  ],
])('names the file of mistake %#', (steps, problem) => {
  const app = defineApp({ 'lab/job.ts': { default: workflow({ name: 'job', on: Started, steps }) } });
  expect(() => planApp(app)).toThrow(`lab/job.ts: ${problem}`);
});
