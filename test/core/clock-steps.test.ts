import { BadEvent, defineApp, domain, processor, schedule } from 'baton-events';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { afterDeploy } from '../../lib/compose/deploy.ts';
import { apiOf } from '../../lib/compose/routes.ts';
import { registrationKey } from '../../lib/core/runtime/registry.ts';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { httpTo, run, tempFolder } from '../support/run.ts';

const HOUR = 3_600_000;

const Ordered = domain('shop').event('Ordered', { stream: 'order', open: true, data: z.any() });
const order = (key: string, more = {}) => ({ type: 'Ordered', key, data: {}, ...more });

/** A clock that can be set, while its timers run on as Node's do. */
function laptop() {
  const steady = virtualClock();
  let offset = 0;
  const clock = {
    ...steady,
    now: () => steady.now() + offset,
    next: () => steady.next() && steady.next() + offset,
    set: (time: number) => steady.set(time - offset),
  };
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  return {
    options: { clock, data: tempFolder() },
    step(ms: number) {
      offset += ms;
    },
    aSecondPasses: () => vi.advanceTimersByTime(1000),
  };
}

function shop() {
  const handled: string[] = [];
  const charge = processor({ on: [Ordered], handle: async ({ key }) => void handled.push(key) });
  const messages = { 'shop/messages.ts': { Ordered } };
  return {
    handled,
    bare: defineApp(messages),
    app: defineApp({ ...messages, 'shop/charge.ts': { default: charge } }),
  };
}

describe('a subscriber', () => {
  it('gets the events that are stored after the clock went back', async () => {
    const [{ options, step }, { app, handled }] = [laptop(), shop()];
    const baton = await run(app, options);
    step(-HOUR);
    await baton.post('/events', order('a'));
    await baton.idle();
    expect(handled).toEqual(['a']);
  });

  it.each([-HOUR, 0, HOUR])(
    'that is added later gets just the later events, across steps of %d ms',
    async (ms) => {
      const [{ options, step }, { app, bare, handled }] = [laptop(), shop()];
      const before = await run(bare, options);
      await before.post('/events', [order('old'), order('both')]);
      await before.close();
      step(ms);
      const after = await run(app, options);
      step(-2 * HOUR);
      await after.post('/events', [order('new'), order('both')]);
      await after.post('/reconcile', {});
      await after.idle();
      expect(handled.toSorted()).toEqual(['both', 'new']);
    },
  );

  it('that is added among processes gets what follows its deploy from one whose clock is behind', async () => {
    const { app, handled } = shop();
    const baton = await run(app);
    const { clock, runtime } = baton;
    const skewed = (ms: number) => ({
      ...baton,
      runtime: {
        ...runtime,
        nextOrder: undefined,
        clock: {
          ...clock,
          now: () => clock.now() + ms,
          sleep: async (pause) => clock.set(clock.now() + pause),
        },
      },
    });
    await runtime.store.write([{ delete: registrationKey('shop.charge') }]);
    await afterDeploy(skewed(2000));
    const api = apiOf(skewed(-2000));
    await httpTo((request) => api(request, { actor: 'test' })).post('/events', order('a'));
    await baton.idle();
    expect(handled).toEqual(['a']);
  });

  it('stays paused when the clock goes back', async () => {
    const [{ options, step }, { app, handled }] = [laptop(), shop()];
    const baton = await run(app, options);
    await baton.advance(60);
    await baton.post('/events', order('a'));
    await baton.idle();
    await baton.post('/subscribers/shop.charge/pause');
    step(-30_000);
    await baton.post('/events', order('b'));
    await baton.idle();
    expect(handled).toEqual(['a']);
  });
});

it('a replay takes the events that were stored while the clock was ahead', async () => {
  const [{ options, step }, { app, handled }] = [laptop(), shop()];
  const baton = await run(app, options);
  step(HOUR);
  await baton.post('/events', order('a'));
  await baton.idle();
  step(-HOUR);
  await baton.post('/replays', { subscriber: 'shop.charge', since: '2020-01-01T00:00:00Z' });
  await baton.advance(10);
  expect(handled).toEqual(['a', 'a']);
});

it('discarding a cause takes the incidents that opened while the clock was ahead', async () => {
  const { options, step } = laptop();
  const refuse = processor({ on: [Ordered], handle: () => Promise.reject(new BadEvent('No')) });
  const baton = await run(defineApp({ 'shop/refuse.ts': { default: refuse, Ordered } }), options);
  step(HOUR);
  await baton.post('/events', order('a'));
  await baton.idle();
  step(-HOUR);
  const [{ cause }] = (await baton.get('/incidents')).body.incidents;
  await baton.post(`/incident-causes/${cause}/discard`, { reason: 'A test' });
  await baton.idle();
  expect((await baton.get('/incidents')).body.incidents).toEqual([]);
});

it('a timer fires within a second of a step past its time', async () => {
  const [{ options, step, aSecondPasses }, { app, handled }] = [laptop(), shop()];
  const baton = await run(app, options);
  await baton.post('/events', order('a', { deliverAt: new Date(baton.clock.now() + HOUR).toISOString() }));
  await baton.idle();
  step(2 * HOUR);
  aSecondPasses();
  await baton.idle();
  expect(handled).toEqual(['a']);
});

it('a long poll is not held for as long as the clock went back', async () => {
  const { options, step } = laptop();
  const baton = await run(shop().app, options);
  await baton.put('/topics/t');
  const polled = baton.get('/topics/t/events?wait=5');
  await baton.idle();
  step(-HOUR);
  await baton.advance(11);
  expect(await Promise.race([polled, baton.idle()])).toMatchObject({ body: { events: [] } });
});

it('a schedule that started while the clock was ahead runs every tick once', async () => {
  const { options, step, aSecondPasses } = laptop();
  const hours: number[] = [];
  const hourly = schedule({
    cron: '0 * * * *',
    emits: [],
    handle: async ({ time }) => void hours.push(new Date(time).getUTCHours()),
  });
  step(2 * HOUR);
  const baton = await run(defineApp({ 'shop/hourly.ts': { default: hourly } }), options);
  await baton.advance(3600);
  step(-3 * HOUR);
  aSecondPasses();
  await baton.advance(5 * 3600);
  expect(hours).toEqual([3, 1, 2, 4, 5]);
});
