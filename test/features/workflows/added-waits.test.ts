// A deploy adds a wait, a race or `cancelOn`, and code that knows nothing of it stores a message that is then held up.
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { afterDeploy, beforeDeploy } from '../../../lib/compose/deploy.ts';
import { planApp } from '../../../lib/compose/plan.ts';
import { apiOf } from '../../../lib/compose/routes.ts';
import { domain, processor } from '../../../lib/index.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { tempFolder } from '../../support/run.ts';
import { Do, jobApp, Noted, Nudge, Remote, runJob, what } from './support.ts';

vi.mock('../../../lib/compose/deploy.ts', { spy: true });

const Rival = domain('lab').event('Rival', { stream: 'job', open: true, data: z.any() });
const modules = { 'lab/messages.ts': { Rival } };
const byJob = ({ key, data }) => data?.job ?? key;
const day = { seconds: 86_400 };

const appOf = (steps, options = {}) => jobApp(steps, { modules, ...options });
const waitingFor = (...types) =>
  appOf((flow) => types.reduce((steps, type, n) => steps.waitFor(`wait${n}`, type, day), flow));
const racing = (types, key?) =>
  appOf((flow) => flow.waitForAny('first', types, { ...day, key }).returns(({ first }) => first.type));
const trading = (cancelOn?, more = {}) =>
  appOf((flow) => flow.waitFor('go', Nudge, day).send('trade', Do, what('trade')), {
    cancelOn,
    modules: { ...modules, ...more },
  });

/** Runs `before`, and leaves a deploy of `after` as on AWS half done: its workflow is live, and the old API still is. */
async function halfDeployed(before, after, prepare = async (_old) => {}) {
  const folder = { data: tempFolder(), clock: virtualClock() };
  let live = await runJob(before, folder);
  await live.advance(600);
  await prepare(live);
  function as({ app }, settings = {}) {
    const plan = planApp(app, { fanOut: 'direct' });
    const { runtime } = live;
    const clock = { ...runtime.clock, sleep: async () => {} };
    const own = { wiring: plan.wiring, settings: { ...runtime.settings, ...settings }, clock };
    return { app, plan, runtime: { ...runtime, ...own } };
  }
  const onAws = (app = after) => as(app, { stopsBeforeDeploy: false, indexLagMs: 60_000 });
  async function swap(next) {
    await live.close();
    const steps = [beforeDeploy, afterDeploy].map((step) => vi.mocked(step).mockResolvedValue());
    live = await runJob(next, folder);
    for (const step of steps) step.mockReset();
    Object.assign(live.runtime.settings, { indexLagMs: 60_000 });
    return live;
  }
  await beforeDeploy(onAws());
  const job = await swap(after);
  return {
    job,
    swap,
    begin: () => beforeDeploy(onAws()),
    finish: (app?) => afterDeploy(onAws(app)).then(() => live.idle()),
    async postToOld(path, body) {
      const request = new Request(`http://127.0.0.1${path}`, { method: 'POST', body: JSON.stringify(body) });
      expect((await apiOf(as(before))(request, { actor: 'test' })).status).toBe(202);
      await job.advance(5);
    },
  };
}

const delayed = (job, seconds) => ({
  type: 'Noted',
  key: 'k',
  data: 1,
  deliverAt: new Date(job.clock.now() + seconds * 1000),
});

/** Each way for a message to be outside its run's log, and the subscriber whose pause holds it there. */
const HELD = {
  'a signal': { type: Nudge, holder: 'lab.job', request: () => ['/commands/Nudge?key=k&wait=0', 1] },
  'a delayed event': { type: Noted, holder: 'lab._courier', request: (job) => ['/events', delayed(job, 2)] },
  'an event for a step with a key': {
    type: Remote,
    key: byJob,
    holder: 'lab.job._events',
    request: () => ['/events', { type: 'Remote', key: 'far', data: { job: 'k' } }],
  },
};

describe.each(Object.entries(HELD))('%s that old code stores, and that is held,', (_, held) => {
  const { type, key, holder, request } = held;
  const rival = type === Remote ? Nudge : Rival;
  const sendRival = (job) =>
    rival === Nudge ? job.nudge() : job.settled('/events', { type: 'Rival', key: 'k', data: 1 });

  async function expectToWin({ job, postToOld }, meanwhile = async () => {}) {
    await job.start();
    await job.settled(`/subscribers/${holder}/pause`);
    await postToOld(...request(job));
    await sendRival(job);
    await job.advance(20);
    await meanwhile();
    await job.advance(900);
    expect((await job.status()).status).toBe('waiting');
    await job.settled(`/subscribers/${holder}/resume`);
    await job.advance(5);
    expect((await job.status()).result).toBe(type.type);
  }

  it('wins a race during the deploy', async () => {
    const stage = await halfDeployed(waitingFor(type, rival), racing([type, rival], key));
    await expectToWin(stage, stage.finish);
  });

  it('wins a race if an old invocation outlasts the deploy', async () => {
    const stage = await halfDeployed(waitingFor(Nudge), racing([type, rival], key));
    await stage.finish();
    await stage.job.advance(5);
    await expectToWin(stage);
  });

  if (type !== Nudge)
    it('is in time for a new waitFor', async () => {
      const waits = appOf((flow) => flow.waitFor('it', type, { seconds: 30, key }));
      const { job, finish, postToOld } = await halfDeployed(waitingFor(Rival), waits);
      await finish();
      await job.advance(5);
      await job.start();
      await job.settled(`/subscribers/${holder}/pause`);
      await postToOld(...request(job));
      await job.advance(900);
      await job.settled(`/subscribers/${holder}/resume`);
      await job.advance(5);
      expect((await job.status()).status).toBe('succeeded');
    });
});

describe('an event that was delayed before cancelOn was added', () => {
  async function prepare(old) {
    await old.start();
    await old.start({}, 'spared');
    await old.settled('/events', delayed(old, 10));
    await old.settled('/subscribers/lab._courier/pause');
  }

  async function expectCancelled(job, seconds) {
    await job.advance(20);
    for (const key of ['k', 'spared']) await job.settled(`/commands/Nudge?key=${key}`, 1);
    await job.advance(seconds);
    expect([(await job.status()).reason, (await job.status('spared')).status, job.done]).toEqual([
      'Noted cancelled it',
      'succeeded',
      ['trade'],
    ]);
  }

  it('lets no step begin', async () => {
    const { job, finish } = await halfDeployed(trading(), trading([Noted]), prepare);
    await finish();
    await expectCancelled(job, 240);
  });

  it('lets no step begin on the embedded target, where no run has to wait for that', async () => {
    const folder = { data: tempFolder(), clock: virtualClock() };
    const old = await runJob(trading(), folder);
    await prepare(old);
    await old.close();
    await expectCancelled(await runJob(trading([Noted]), folder), 0);
  });
});

describe('no run waits', () => {
  it('for a deploy that adds cancelOn to end', async () => {
    const { job } = await halfDeployed(trading(), trading([Noted]), (old) => old.start());
    await job.nudge();
    expect((await job.status()).status).toBe('succeeded');
  });

  it('after a deploy that was rolled back', async () => {
    const before = appOf((flow) => flow.waitFor('it', Noted, { seconds: 10, onTimeout: 'continue' }));
    const job = await (await halfDeployed(before, racing([Noted, Rival]))).swap(before);
    await job.start();
    await job.advance(80);
    expect((await job.status()).status).toBe('succeeded');
  });

  it('for types that are new to the app, or were raced before', async () => {
    const { job, finish } = await halfDeployed(
      jobApp((flow) => flow.waitForAny('old', [Noted, Remote], day)),
      racing([Noted, Remote, Nudge, Rival]),
    );
    await finish();
    await job.advance(5);
    await job.start();
    await job.nudge();
    expect([(await job.status()).result, (await job.get('/jobs')).body.jobs]).toEqual(['Nudge', []]);
  });
});

describe('a run that would wait for good gets an incident, and goes on after a deploy,', () => {
  async function expectIncident({ job, finish }, cause, seconds = 4600) {
    await job.advance(seconds);
    const incidents = await job.incidents();
    expect(incidents.map(({ error }) => error.message)).toEqual([expect.stringContaining(cause)]);
    vi.restoreAllMocks();
    await finish();
    await job.resolve('retry');
    await job.advance(300);
    expect([(await job.status()).status, await job.incidents()]).toEqual(['succeeded', []]);
  }

  it('if the deploy that adds its race does not end', async () => {
    const stage = await halfDeployed(waitingFor(Nudge, Rival), racing([Nudge, Rival]));
    await stage.job.start();
    await stage.job.nudge();
    await expectIncident(stage, 'no deploy of this code has ended');
  });

  it('if its race was swapped in', async () => {
    const stage = await halfDeployed(waitingFor(Nudge, Rival), waitingFor(Nudge, Rival));
    await stage.job.advance(5000);
    const after = racing([Nudge, Rival]);
    const job = await stage.swap(after);
    await job.start();
    await job.nudge();
    await expectIncident({ job, finish: () => stage.finish(after) }, 'no deploy of this code has ended', 0);
  });

  it('if the backfill fails', async () => {
    const stage = await halfDeployed(trading(), trading([Noted]), (old) => old.start());
    await stage.finish();
    const { store } = stage.job.runtime;
    const { lookup } = store;
    await stage.job.nudge();
    vi.spyOn(store, 'lookup').mockImplementation((index, ...rest) =>
      index === 0 && !/^(jobs|incident)/.test(rest[0])
        ? Promise.reject(new Error('broken'))
        : lookup(index, ...rest),
    );
    await stage.job.advance(1000);
    vi.restoreAllMocks();
    expect((await stage.job.get('/jobs')).body.jobs).toMatchObject([{ status: 'failed' }]);
    await expectIncident(stage, 'has stopped');
  });
});

describe('a held event cancels its run', () => {
  async function expectCancelled(job, seconds) {
    await job.nudge();
    await job.advance(seconds);
    expect([(await job.status()).reason, job.done, await job.incidents()]).toEqual([
      'Noted cancelled it',
      [],
      [],
    ]);
  }

  it('if it was stored by a deploy that dropped cancelOn and was rolled back', async () => {
    const before = trading([Noted]);
    const { job, swap } = await halfDeployed(before, trading(), (old) => old.start());
    await job.settled('/subscribers/lab._courier/pause');
    await job.settled('/events', delayed(job, 2));
    await job.advance(10);
    await expectCancelled(await swap(before), 3700);
  });

  it('if an old invocation with a longer timeout stores it long after the deploy', async () => {
    const slow = appOf((flow) => flow.waitFor('go', Nudge, day).send('trade', Do, what('trade')), {
      lambda: { timeoutSeconds: 600 },
    });
    const { job, finish, postToOld } = await halfDeployed(slow, trading([Noted]), (old) => old.start());
    await finish();
    await job.settled('/subscribers/lab._courier/pause');
    await job.advance(500);
    await postToOld('/events', delayed(job, 2));
    await expectCancelled(job, 300);
  });

  it.each([0, 30])('if the run starts months later, and its commit has %i other keys', async (others) => {
    const keys = ['k', ...Array.from({ length: others }, (_, n) => `other-${n}`)];
    const sender = processor({
      on: [Remote],
      emits: [Noted],
      handle: () => keys.map((key) => Noted(1, { key })),
    });
    const job = await runJob(trading([Noted], { 'lab/sender.ts': { default: sender } }));
    await job.settled('/subscribers/lab._courier/pause');
    await job.settled('/events', { type: 'Remote', key: 'far', data: { job: 'k' } });
    await job.advance(100 * 86_400);
    await job.runtime.store.expire();
    await job.start();
    await expectCancelled(job, 0);
  });
});

it.each([
  ['the same app', trading([Noted])],
  ['an app that drops cancelOn', trading()],
])('no run waits during or after a deploy of %s', async (_, after) => {
  const { job, finish } = await halfDeployed(trading([Noted]), after, (old) => old.start());
  await job.nudge();
  await finish();
  await job.start({}, 'later');
  await job.settled('/commands/Nudge?key=later', 1);
  expect([(await job.status()).status, (await job.status('later')).status]).toEqual([
    'succeeded',
    'succeeded',
  ]);
  await job.advance(5000);
  expect((await job.get('/jobs')).body.jobs.filter(({ status }) => status !== 'succeeded')).toEqual([]);
});

it('opens no incident during a deploy that is tried again long after it was rolled back', async () => {
  const [before, after] = [waitingFor(Nudge, Rival), racing([Nudge, Rival])];
  const stage = await halfDeployed(before, after);
  await (await stage.swap(before)).advance(86_400);
  await stage.begin();
  const job = await stage.swap(after);
  await job.start();
  await job.nudge();
  await stage.finish();
  await job.advance(300);
  expect([(await job.status()).status, await job.incidents()]).toEqual(['succeeded', []]);
});

it('no run waits after the first deploy of a stage', async () => {
  const app = trading([Noted]);
  for (const step of [beforeDeploy, afterDeploy]) vi.mocked(step).mockResolvedValueOnce();
  const job = await runJob(app);
  const runtime = { ...job.runtime, settings: { ...job.runtime.settings, stopsBeforeDeploy: false } };
  const deployment = { app: app.app, plan: planApp(app.app, { fanOut: 'direct' }), runtime };
  await beforeDeploy(deployment);
  await afterDeploy(deployment);
  await job.start();
  await job.nudge();
  expect([(await job.status()).status, (await job.get('/jobs')).body.jobs]).toEqual(['succeeded', []]);
});
