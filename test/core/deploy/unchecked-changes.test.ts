// Changes that a deploy's check cannot see: code that is swapped in without it, and commands that are sent after it.
import { defineApp, domain, fixed, processor, retired } from 'baton-events';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { afterDeploy, beforeDeploy } from '../../../lib/compose/deploy.ts';
import { planApp } from '../../../lib/compose/plan.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { run, tempFolder } from '../../support/run.ts';

vi.mock('../../../lib/compose/deploy.ts', { spy: true });

const shop = domain('shop');
const data = z.object({ id: z.string() });
const event = (type, stream) => shop.event(type, { stream, key: 'id', data, open: true });
const [Opened, Closed, Filed] = [event('Opened', 'case'), event('Closed', 'case'), event('Filed', 'file')];
const Archive = shop.command('Archive', { key: 'id', data, open: true });

function appOf(files) {
  const modules = Object.entries(files).map(([name, found]) => [`shop/${name}.ts`, { default: found }]);
  return defineApp({ 'shop/messages.ts': { Opened, Closed, Filed }, ...Object.fromEntries(modules) });
}

function stage(options = {}) {
  const folder = { data: tempFolder(), clock: virtualClock() };
  const handled: string[] = [];
  const outage = { on: false };
  let live: Awaited<ReturnType<typeof run>> | undefined;
  async function deploy(files) {
    await live?.idle();
    await live?.close();
    live = undefined;
    live = await run(appOf(files), folder);
    return live;
  }
  /** One of a deploy's steps as on AWS, beside whichever code is running. */
  function onAws(step, files) {
    const app = appOf(files);
    const plan = planApp(app, { fanOut: 'direct' });
    const settings = { ...live.runtime.settings, stopsBeforeDeploy: false };
    const clock = { ...folder.clock, sleep: async () => {} };
    return step({ app, plan, runtime: { ...live.runtime, wiring: plan.wiring, settings, clock } });
  }
  return {
    handled,
    outage,
    deploy,
    check: (files) => onAws(beforeDeploy, files),
    finish: (files) => onAws(afterDeploy, files),
    /** Replaces the code without either step. */
    swap(files) {
      const steps = [beforeDeploy, afterDeploy].map((step) => vi.mocked(step).mockResolvedValue());
      return deploy(files).finally(() => {
        for (const step of steps) step.mockReset();
      });
    },
    noting: (...on) =>
      processor({
        on,
        ...options,
        retry: fixed({ seconds: 600 }),
        handle({ type, data }) {
          if (outage.on) throw new Error('down');
          handled.push(`${type} ${data.id}`);
        },
      }),
    async publish(type, id) {
      expect((await live.post('/events', { type, data: { id } })).status).toBe(202);
      await live.settle();
    },
  };
}

describe('a type that leaves `on` without a check', () => {
  it('gets an incident, and is handled once it is back', async () => {
    const { deploy, swap, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting(Opened, Closed) });
    outage.on = true;
    for (const type of ['Opened', 'Closed', 'Opened']) await publish(type, 'a');
    outage.on = false;
    const swapped = await swap({ mail: noting(Opened) });
    await swapped.advance(700);
    const [incident] = await swapped.incidents();
    expect(incident).toMatchObject({ event: { type: 'Closed' }, error: { code: 'unknown-type' } });
    await expect(deploy({ mail: noting(Opened) })).rejects.toThrow('has not handled Closed');

    const back = await deploy({ mail: noting(Opened, Closed) });
    await back.post(`/incidents/${incident.id}/retry`);
    await back.idle();
    expect(handled).toEqual(['Opened a', 'Closed a', 'Opened a']);
  });

  it('is not recorded as done by a reconciliation', async () => {
    const { deploy, swap, publish, noting } = stage();
    const first = await deploy({ mail: noting(Opened, Closed) });
    await first.post('/subscribers/shop.mail/pause');
    await publish('Closed', 'a');
    await first.advance({ days: 1 });
    const swapped = await swap({ mail: noting(Opened) });
    await swapped.post('/reconcile');
    await expect(deploy({ mail: noting(Opened) })).rejects.toThrow('has not handled Closed');
  });

  it('keeps its wake-up if its whole stream is left', async () => {
    const { deploy, swap, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting(Opened, Filed) });
    outage.on = true;
    await publish('Filed', 'a');
    outage.on = false;
    const swapped = await swap({ mail: noting(Opened) });
    await swapped.advance(610);
    expect(swapped.reports).toContainEqual(expect.objectContaining({ what: 'worker-interrupted' }));
    await (await swap({ mail: noting(Opened, Filed) })).advance(1200);
    expect(handled).toEqual(['Filed a']);
  });
});

describe.each([
  ['a processor', {}],
  ['an unordered processor', { ordered: false }],
  ['a throttled processor', { throttle: { runs: 2, seconds: 86_400 } }],
  ['a debounced processor', { debounce: { seconds: 1 } }],
])('a type that a deploy under way takes from %s', (_, options) => {
  /** The check has passed and the new code runs, which is also how a hotswap after a failed deploy looks. */
  async function halfDeployed() {
    const steps = stage(options);
    const [before, after] = [{ mail: steps.noting(Opened, Closed) }, { mail: steps.noting(Opened) }];
    await steps.deploy(before);
    await steps.check(after);
    const next = await steps.swap(after);
    await steps.publish('Closed', 'a');
    await next.advance(120);
    await steps.publish('Opened', 'a');
    await next.advance(120);
    expect(await next.incidents()).toEqual([]);
    return { ...steps, before, after, next };
  }

  it('is skipped once the deploy has ended, also at a second try', async () => {
    const { check, finish, after, next, handled } = await halfDeployed();
    await check(after);
    await finish(after);
    await next.advance(60);
    expect([handled, await next.incidents()]).toEqual([['Opened a'], []]);
  });

  it('is handled after a rollback', async () => {
    const { swap, before, handled } = await halfDeployed();
    await (await swap(before)).advance(60);
    expect(handled.sort()).toEqual(['Closed a', 'Opened a']);
  });

  it('gets an incident if the deploy does not end', async () => {
    const { next } = await halfDeployed();
    await next.advance({ hours: 1 });
    expect(await next.incidents()).toMatchObject([
      { event: { type: 'Closed' }, error: { code: 'unknown-type' } },
    ]);
  });
});

it('holds a type that is being dropped behind another event of its commit', async () => {
  const { deploy, check, swap, noting, handled } = stage();
  const before = { mail: noting(Opened, Closed) };
  await deploy(before);
  await check({ mail: noting(Opened) });
  const next = await swap({ mail: noting(Opened) });
  await next.post(
    '/events',
    ['Opened', 'Closed'].map((type) => ({ type, data: { id: 'a' } })),
  );
  await next.advance(60);
  await (await swap(before)).advance(60);
  expect(handled).toEqual(['Opened a', 'Closed a']);
});

describe('a command that is sent between the check and the end of a deploy', () => {
  const sender = processor({ on: [Opened], emits: [Archive], handle: ({ data }) => Archive(data) });

  async function deployedDuring(meanwhile, change) {
    const steps = stage();
    const before = { sender, archive: steps.noting(Archive) };
    const after = change(before);
    const old = await steps.deploy(before);
    await steps.check(after);
    await meanwhile(steps, old);
    const next = await steps.swap(after);
    await steps.finish(after);
    await next.advance({ minutes: 20 });
    const stranded = next.reports.filter(({ what }) => what === 'messages-stranded');
    const jobs = (await next.get('/jobs')).body.jobs.filter(({ kind }) => kind === 'find-stranded');
    return { ...steps, before, stranded, jobs };
  }

  /** The receiver's last version does not get to it. */
  async function send({ publish }, old) {
    await old.post('/subscribers/shop.archive/pause');
    await publish('Opened', 'a');
  }

  it.each([
    ['its receiver', () => ({})],
    ['its sender', ({ archive }) => ({ archive })],
  ])('is reported if %s is removed, and can still be carried out', async (_, change) => {
    const { deploy, before, stranded, jobs, handled } = await deployedDuring(send, change);
    expect(stranded).toMatchObject([{ subscriber: 'shop.archive' }]);
    expect(jobs).toMatchObject([{ status: 'failed', error: expect.stringContaining('Archive for key "a"') }]);
    const back = await deploy(before);
    await back.post('/subscribers/shop.archive/resume');
    await back.post('/reconcile', { subscriber: 'shop.archive' });
    await back.idle();
    expect(handled).toEqual(['Archive a']);
  });

  it('is not reported if it was carried out in time', async () => {
    const { stranded, jobs } = await deployedDuring(
      ({ publish }) => publish('Opened', 'a'),
      () => ({}),
    );
    expect([stranded, jobs]).toMatchObject([[], [{ status: 'succeeded' }]]);
  });

  it('is not looked for if it was given up', async () => {
    const { jobs } = await deployedDuring(send, () => ({ retired: retired({ subscriber: 'shop.archive' }) }));
    expect(jobs).toEqual([]);
  });
});
