import {
  externalProjection,
  fixed,
  processor,
  RetryLater,
  repair,
  route,
  schedule,
  service,
} from 'baton-events';
import { describe, expect, it } from 'vitest';
import { planApp } from '../../lib/compose/plan.ts';
import { loadCursor } from '../../lib/core/delivery/cursors/cursor.ts';
import { withdraw } from '../../lib/core/limits/admit.ts';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import {
  appOf,
  Call,
  inOrder,
  jobs,
  mostInWindow,
  publishAll,
  Requested,
  recorder,
} from '../support/limited.ts';
import { openIncidents } from '../support/notes.ts';
import { run, tempFolder } from '../support/run.ts';

const perMinute = (runs, by?) => ({ runs, seconds: 60, by });

async function running(options, files = {}, settings = {}) {
  const { calls, handle } = recorder();
  const baton = await run(appOf({ handle, ...options }, files), settings);
  return { baton, calls };
}

/** A handler that takes `seconds` of the virtual clock, and notes how many run at once for each tenant. */
function slow(clock, seconds) {
  const { calls, handle } = recorder();
  const now = { all: 0 };
  const most = {};
  return {
    calls,
    most,
    async handle(event, context) {
      handle(event, context);
      for (const name of ['all', event.data.tenant]) {
        now[name] = (now[name] ?? 0) + 1;
        most[name] = Math.max(most[name] ?? 0, now[name]);
      }
      await new Promise((resolve) => clock.after(seconds * 1000, resolve));
      for (const name of ['all', event.data.tenant]) now[name]--;
    },
  };
}

/** Counts the calls to the store from now on. */
function countCalls({ runtime: { store } }) {
  const counted = { calls: 0 };
  for (const method of ['get', 'getMany', 'query', 'write']) {
    const original = store[method];
    store[method] = (...args) => {
      counted.calls++;
      return original(...args);
    };
  }
  return counted;
}

/** Like `advance`, which would wait for ever for a handler that waits for the virtual clock. */
async function tick(baton, seconds, events) {
  const counted = countCalls(baton);
  await baton.post('/events', events);
  for (let second = 0; second <= seconds; second++) {
    for (let before = -1; before !== counted.calls; ) {
      before = counted.calls;
      for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
    }
    baton.clock.set(baton.clock.now() + 1000);
  }
}

const handlingOf = async (baton, id) => (await baton.get(`/flows/${id}`)).body;

describe('throttle', () => {
  it('takes 1,000 events of 200 keys through 100 a minute within 11 minutes, in order', async () => {
    const { baton, calls } = await running({ throttle: perMinute(100), retry: fixed({ attempts: 1 }) });
    await publishAll(baton, jobs(1000, 200));
    await baton.advance({ minutes: 11 });
    expect(calls).toHaveLength(1000);
    expect(mostInWindow(calls, 60)).toBe(100);
    expect(inOrder(calls)).toBe(true);
    expect(await openIncidents(baton)).toEqual([]);
    expect(baton.reports).toEqual([]);
  });

  it('holds in every window, not only in those that start with the first event', async () => {
    const { baton, calls } = await running({ throttle: perMinute(5) });
    await publishAll(baton, jobs(1, 1, 'early'));
    await baton.advance({ seconds: 59 });
    await publishAll(baton, jobs(12, 12));
    await baton.advance({ minutes: 3 });
    expect([calls.length, mostInWindow(calls, 60)]).toEqual([13, 5]);
  });

  it('with `by`, runs one tenant at once behind the backlog of another', async () => {
    const api = service('api', { throttle: perMinute(1000), create: () => ({}) });
    const { baton, calls } = await running({ throttle: perMinute(5, 'tenant'), uses: { api } });
    const cost = [];
    for (const [backlog, tenant] of [
      [0, 'first'],
      [200, 'second'],
    ]) {
      if (backlog) await publishAll(baton, jobs(backlog, backlog, 'big'));
      const counted = countCalls(baton);
      const at = baton.clock.now();
      await publishAll(baton, jobs(1, 1, tenant));
      expect(calls.at(-1)).toMatchObject({ tenant, at });
      cost.push(counted.calls);
    }
    expect(calls.filter(({ tenant }) => tenant === 'big')).toHaveLength(5);
    expect(cost[1]).toBeLessThanOrEqual(cost[0]);
  });

  it('makes as many store calls for each event of a long backlog as of a short one, and none while it waits', async () => {
    const perEvent = [];
    for (const events of [40, 160]) {
      const { baton, calls } = await running({ throttle: perMinute(4), concurrency: { limit: 2 } });
      const counted = countCalls(baton);
      await publishAll(baton, jobs(events, events / 2));
      await baton.advance({ seconds: 32 });
      const before = counted.calls;
      await baton.advance({ seconds: 27 });
      expect(counted.calls).toBe(before);
      await baton.advance({ hours: 1 });
      expect(calls).toHaveLength(events);
      perEvent.push(counted.calls / events);
    }
    expect(perEvent[1]).toBeLessThan(perEvent[0] * 1.15);
  });

  it('makes up for no time after a pause, and lets other users of a service go on meanwhile', async () => {
    const api = service('api', { throttle: perMinute(5), create: () => ({}) });
    const other = recorder();
    const { baton, calls } = await running(
      { uses: { api } },
      { 'other.ts': processor({ on: [Call], uses: { api }, handle: other.handle }) },
    );
    await publishAll(baton, jobs(40, 40));
    await baton.post('/subscribers/saas.worker/pause');
    await baton.post('/commands/Call?wait=0&key=c', { tenant: 'a', n: 0 });
    await baton.advance({ seconds: 62 });
    expect([calls.length, other.calls.length]).toEqual([5, 1]);
    await baton.advance({ hours: 2 });
    await baton.post('/subscribers/saas.worker/resume');
    await baton.advance({ minutes: 8 });
    expect([calls.length, mostInWindow(calls, 60)]).toEqual([40, 5]);
  });

  it('remembers its starts through a restart, and makes up for no outage', async () => {
    const { calls, handle } = recorder();
    const app = appOf({ handle, throttle: perMinute(5) });
    const settings = { data: tempFolder(), clock: virtualClock() };
    const first = await run(app, settings);
    await publishAll(first, jobs(30, 10));
    await first.close();
    const second = await run(app, settings);
    await publishAll(second, jobs(1, 1, 'late'));
    expect(calls).toHaveLength(5);
    await second.close();
    const third = await run(app, { ...settings, clock: virtualClock(settings.clock.now() + 3_600_000) });
    await third.advance({ minutes: 7 });
    expect([calls.length, mostInWindow(calls, 60), inOrder(calls)]).toEqual([31, 5, true]);
  });

  it.each([
    ['raised', perMinute(1000)],
    ['removed', undefined],
  ])('lets its backlog go when a deploy has %s it', async (_, throttle) => {
    const { calls, handle } = recorder();
    const settings = { data: tempFolder(), clock: virtualClock() };
    const before = await run(appOf({ handle, throttle: { runs: 1, seconds: 86_400 } }), settings);
    await publishAll(before, jobs(50, 50));
    await before.close();
    const after = await run(appOf({ handle, throttle }), settings);
    await after.advance({ seconds: 10 });
    expect(calls).toHaveLength(50);
    await after.advance({ days: 2 });
    expect([calls.length, after.reports]).toEqual([50, []]);
  });

  it.each([
    ['field', 'tenant', 'n'],
    ['function', ({ data }) => data.tenant, ({ data }) => data.n],
  ])('deals its backlog out again when a deploy has changed the %s in `by`', async (_, former, by) => {
    const { calls, handle } = recorder();
    const settings = { data: tempFolder(), clock: virtualClock() };
    const daily = { runs: 1, seconds: 86_400 };
    const before = await run(appOf({ handle, throttle: { ...daily, by: former } }), settings);
    await publishAll(before, jobs(8, 8));
    await before.close();
    const after = await run(appOf({ handle, throttle: { ...daily, by } }), settings);
    await after.advance({ seconds: 10 });
    expect(calls).toHaveLength(8);
  });

  it('still runs an event whose place was given up by a worker that had fallen behind', async () => {
    const { baton, calls } = await running({ throttle: perMinute(1) });
    for (const event of jobs(2, 2)) await publishAll(baton, [event]);
    const { runtime } = baton;
    const id = { subscriber: 'saas.worker', stream: 'job', key: 'a1' };
    const cursor = await loadCursor(runtime, runtime.wiring.subscribers[id.subscriber], id);
    await withdraw(runtime, cursor, cursor.progress.deliveryState.queue);
    await baton.advance({ minutes: 2 });
    expect(calls).toHaveLength(2);
  });

  it('counts a retry as a start, and uses no attempt for the wait', async () => {
    const { calls, handle } = recorder();
    const failing = (event, context) => {
      handle(event, context);
      if (context.attempt < 3) throw new Error('down');
    };
    const retry = fixed({ attempts: 3, seconds: 1 });
    const baton = await run(appOf({ handle: failing, retry, throttle: perMinute(2) }));
    await publishAll(baton, jobs(3, 3));
    await baton.advance({ minutes: 6 });
    expect([calls.length, mostInWindow(calls, 60), await openIncidents(baton)]).toEqual([9, 2, []]);
  });

  it('counts from the start of the handler when its service is slow to create', async () => {
    const clock = virtualClock();
    const create = () => new Promise((resolve) => clock.after(20_000, resolve));
    const api = service('api', { throttle: perMinute(1), create });
    const { baton, calls } = await running({ uses: { api } }, {}, { clock });
    await tick(baton, 90, jobs(2, 1));
    expect([calls.length, mostInWindow(calls, 60)]).toEqual([2, 1]);
  });

  it('applies to commands, to delayed messages and without order', async () => {
    const handle = ({ data }) => [Call(data, { key: 'now' }), Call(data, { key: 'later', delaySeconds: 5 })];
    const sender = processor({ on: [Requested], emits: [Call], handle });
    const commands = await running({ on: [Call], throttle: perMinute(2) }, { 'sender.ts': sender });
    await publishAll(commands.baton, jobs(6, 1));
    await commands.baton.advance({ minutes: 6 });
    const sent = commands.calls;
    expect([sent.length, mostInWindow(sent, 60), inOrder(sent)]).toEqual([12, 2, true]);

    const { baton, calls } = await running({ ordered: false, throttle: perMinute(2) });
    await publishAll(baton, jobs(6, 1));
    await baton.advance({ minutes: 3 });
    expect([calls.length, mostInWindow(calls, 60)]).toEqual([6, 2]);
  });

  it('opens an incident for a message that has no value for `by`, and takes no permit for it', async () => {
    const by = ({ data }) => (data.n === 0 ? undefined : data.tenant);
    const { baton, calls } = await running({ throttle: perMinute(1, by) });
    await publishAll(baton, jobs(2, 2));
    expect(calls).toMatchObject([{ n: 1 }]);
    expect(await openIncidents(baton)).toMatchObject([{ error: { code: 'invalid-limit-key' } }]);
  });
});

describe('concurrency', () => {
  it.each([1, 3])('runs %i at once, with no gaps and in order', async (limit) => {
    const clock = virtualClock();
    const { calls, most, handle } = slow(clock, 2);
    const baton = await run(appOf({ handle, concurrency: { limit } }), { clock });
    await tick(baton, 60 / limit + 2, jobs(30, 10));
    expect([calls.length, most.all, inOrder(calls)]).toEqual([30, limit, true]);
  });

  it('with `by`, gives each tenant its own', async () => {
    const clock = virtualClock();
    const { calls, most, handle } = slow(clock, 2);
    const baton = await run(appOf({ handle, concurrency: { limit: 2, by: 'tenant' } }), { clock });
    await tick(baton, 30, [...jobs(20, 20, 'big'), ...jobs(2, 2, 'small')]);
    expect(most).toEqual({ all: 4, big: 2, small: 2 });
    expect(calls.findLast(({ tenant }) => tenant === 'small').at).toBe(calls[0].at);
  });

  it('is not taken up by a key that has failed', async () => {
    const { calls, handle } = recorder();
    const failing = (event, context) => {
      if (event.data.n === 0) throw new Error('down');
      handle(event, context);
    };
    const baton = await run(appOf({ handle: failing, concurrency: { limit: 1 } }));
    await publishAll(baton, jobs(5, 5));
    expect(calls).toHaveLength(4);
  });
});

describe('a throttled service', () => {
  const api = service('api', { throttle: perMinute(4), create: () => ({}) });

  it('has one limit for all who use it, also through another service', async () => {
    const { calls, handle } = recorder();
    const note = (key) => (_, context) => handle({ key, data: {} }, context);
    const client = service('client', { uses: { api }, create: () => ({}) });
    const write = () => void calls.push({ key: 'view', at: baton.clock.now() });
    const baton = await run(
      appOf(
        { handle, uses: { api } },
        {
          'second.ts': processor({ on: [Requested], uses: { client }, handle }),
          'nightly.ts': schedule({ cron: '* * * * *', emits: [], uses: { api }, handle: note('tick') }),
          'export.ts': externalProjection({ name: 'export', on: [Requested], uses: { api }, write }),
        },
      ),
    );
    await publishAll(baton, jobs(6, 6));
    await baton.advance({ minutes: 8 });
    expect(mostInWindow(calls, 60)).toBe(4);
    expect(calls.filter(({ tenant }) => tenant)).toHaveLength(12);
    expect(calls.filter(({ key }) => key === 'view')).toHaveLength(6);
    expect(calls.filter(({ key }) => key === 'tick').length).toBeGreaterThan(5);
  });

  it('holds back the other keys and the other users after a RetryLater', async () => {
    const { calls, handle } = recorder();
    const refusedOnce = (event, context) => {
      handle(event, context);
      if (calls.length === 1) throw new RetryLater('busy', { seconds: 300 });
    };
    const other = processor({ on: [Call], uses: { api }, handle });
    const baton = await run(appOf({ handle: refusedOnce, uses: { api } }, { 'other.ts': other }));
    await publishAll(baton, jobs(1, 1, 'first'));
    await publishAll(baton, jobs(2, 2));
    await baton.post('/commands/Call?wait=0&key=c', { tenant: 'a', n: 0 });
    await baton.advance({ minutes: 6 });
    expect(calls.map(({ at }) => (at - calls[0].at) / 1000)).toEqual([0, 300, 300, 300, 300]);
  });

  it('makes a route answer 429 while it has no permit', async () => {
    const quote = route({ method: 'POST', path: '/quotes', uses: { api }, handle: () => new Response('ok') });
    const { baton, calls } = await running({ uses: { api } }, { 'quote.ts': quote });
    await publishAll(baton, jobs(3, 3));
    expect((await baton.post('/quotes', {})).status).toBe(200);
    const refused = await baton.post('/quotes', {});
    expect([refused.status, refused.body.code]).toEqual([429, 'throttled']);
    expect(refused.headers.get('retry-after')).toBe('61');
    await publishAll(baton, jobs(1, 1, 'late'));
    expect(calls).toHaveLength(3);
  });
});

describe('a waiting message', () => {
  it.each([
    ['throttle', { throttle: perMinute(1) }],
    ['retry-later', { handle: () => Promise.reject(new RetryLater('busy', { seconds: 60 })) }],
  ])('shows in its flow with the reason %s', async (reason, options) => {
    const { baton } = await running(options);
    const [, second] = await publishAll(baton, jobs(2, 1));
    expect(await handlingOf(baton, second)).toMatchObject({
      status: 'waiting',
      root: { handlings: [{ state: 'waiting', reason }] },
    });
  });
});

describe('the plan', () => {
  const planOf = (options, files = {}) => planApp(appOf({ handle() {}, ...options }, files));
  const byTenant = service('api', { throttle: perMinute(1, 'tenant'), create: () => ({}) });
  const twin = service('api', { throttle: perMinute(1), create: () => ({}) });

  it.each([
    [{ throttle: { runs: 0, seconds: 60 } }, /`throttle.runs` must be a whole number from 1/],
    [{ throttle: { runs: 1 } }, /`throttle.seconds` is missing/],
    [{ throttle: { runs: 1, seconds: 1, per: 'x' } }, /`throttle.per` is unknown/],
    [{ concurrency: 5 }, /`concurrency` must be an object/],
    [{ concurrency: { limit: 1.5 } }, /`concurrency.limit` must be a whole number/],
    [{ uses: { api: service('a', { throttle: { runs: 1, seconds: 0 }, create() {} }) } }, /throttle.seconds/],
    [{ uses: { byTenant, twin } }, /two throttled services named api/],
  ])('refuses %j', (options, message) => {
    expect(() => planOf(options)).toThrow(message);
  });

  it('refuses users of a service that could not keep to its throttle', () => {
    const nightly = schedule({ cron: '0 0 * * *', emits: [], uses: { byTenant }, handle() {} });
    expect(() => planOf({}, { 'nightly.ts': nightly })).toThrow(/needs an event or a command/);
    const rules = repair({ on: [Requested], uses: { twin }, rules: { same: ({ data }) => data } });
    expect(() => planOf({}, { 'worker.repair.ts': rules })).toThrow(/repair rule cannot wait/);
  });

  it('gives a processor without limits no grant and no code for them', () => {
    const limitsOf = (options) => {
      const { limited, grants } = planOf(options).functions.find(({ id }) => id === 'saas.worker');
      return [limited, grants.write.filter((pattern) => pattern.startsWith('limit#')).length];
    };
    expect(limitsOf({})).toEqual([undefined, 0]);
    expect(limitsOf({ uses: { twin }, concurrency: { limit: 1 } })).toEqual([true, 2]);
  });
});

describe('several limits', () => {
  it.each([
    ['a', 'b'],
    ['b', 'a'],
  ])(
    'a backlog for the slow service %s does not hold up users of the fast one',
    async (slowName, fastName) => {
      const slow = service(slowName, { throttle: { runs: 1, seconds: 600 }, create: () => ({}) });
      const fast = service(fastName, { throttle: perMinute(10), create: () => ({}) });
      const { calls, handle } = recorder();
      const other = processor({ on: [Call], uses: { fast }, handle });
      const { baton } = await running({ uses: { slow, fast } }, { 'other.ts': other });
      await publishAll(baton, jobs(30, 30));
      await baton.advance(120);
      await baton.post('/commands/Call?key=x&wait=0', { tenant: 'a', n: 0 });
      await baton.settle();
      expect(calls).toHaveLength(1);
    },
  );

  it.each([
    ['only delays', {}, 0],
    [
      'with a concurrency limit for each tenant, does not delay',
      { concurrency: { limit: 2, by: 'tenant' } },
      1,
    ],
  ])("a backlog at a slow limit %s the tenant's other users of a service", async (_, options, atOnce) => {
    const api = service('api', { throttle: perMinute(10, 'tenant'), create: () => ({}) });
    const other = recorder();
    const { baton, calls } = await running(
      { uses: { api }, throttle: perMinute(1), ...options },
      { 'other.ts': processor({ on: [Call], uses: { api }, handle: other.handle }) },
    );
    await publishAll(baton, jobs(30, 15));
    await baton.advance(30);
    await baton.post('/commands/Call?key=x&wait=0', { tenant: 'a', n: 0 });
    await baton.settle();
    expect(other.calls).toHaveLength(atOnce);
    await baton.advance({ minutes: 31 });
    expect([calls.length, other.calls.length, mostInWindow(calls, 60), inOrder(calls)]).toEqual([
      30,
      1,
      1,
      true,
    ]);
    expect(await openIncidents(baton)).toEqual([]);
  });

  it("only a tenant's share goes before another tenant at a limit that they share", async () => {
    const { baton, calls } = await running({
      concurrency: { limit: 2, by: 'tenant' },
      throttle: perMinute(1),
    });
    await publishAll(baton, jobs(20, 20));
    await baton.advance(5);
    await publishAll(baton, jobs(1, 1, 'b'));
    await baton.advance({ minutes: 22 });
    expect([calls.length, calls.findIndex(({ tenant }) => tenant === 'b')]).toEqual([21, 3]);
  });
});
