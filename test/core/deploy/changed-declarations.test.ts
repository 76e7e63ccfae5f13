import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { defineApp, domain, retired, route, schedule, topic } from '../../../lib/index.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { run, tempFolder } from '../../support/run.ts';

const pool = domain('pool');
const Booked = pool.event('Booked', {
  stream: 'lane',
  key: 'id',
  data: z.object({ id: z.string() }),
  open: true,
});

const DAY = 86_400_000;

/** Returns a function that starts the next version of an app on one data folder, after a time without any. */
function stage() {
  const folder = { data: tempFolder(), clock: virtualClock(Date.parse('2030-01-01T00:00:00Z')) };
  let live: Awaited<ReturnType<typeof run>> | undefined;
  return async (files, downMs = 1000) => {
    await live?.close();
    live = undefined;
    folder.clock.set(folder.clock.now() + downMs);
    const modules = Object.entries(files).map(([name, one]) => [`pool/${name}.ts`, { default: one }]);
    live = await run(defineApp({ 'pool/messages.ts': { Booked }, ...Object.fromEntries(modules) }), folder);
    await live.advance(1);
    return live;
  };
}

const refusal = (part: string) => ({ code: 'unsafe-deploy', message: expect.stringContaining(part) });

describe("a route's file that is renamed", () => {
  const booking = (formerly?) =>
    route({ path: '/book', formerly, emits: [Booked], handle: () => ({ send: [Booked({ id: 'a' })] }) });
  const book = (baton, key?) => baton.post('/book', {}, key && { 'idempotency-key': key });

  it('is refused without `formerly`, and with it carries out no request twice', async () => {
    const deploy = stage();
    await book(await deploy({ book: booking() }), 'once');
    await expect(deploy({ booking: booking() })).rejects.toMatchObject(refusal("formerly: 'pool.book'"));
    const baton = await deploy({ booking: booking('pool.book') });
    expect((await book(baton, 'once')).status).toBe(202);
    expect(await baton.log('lane', 'a')).toHaveLength(1);
  });

  it.each([
    ['no request had an Idempotency-Key', undefined, {}],
    ['those keys are given up', 'once', { retired: retired({ subscriber: 'pool.book' }) }],
  ])('is allowed if %s', async (_, key, more) => {
    const deploy = stage();
    await book(await deploy({ book: booking() }), key);
    expect((await book(await deploy({ booking: booking(), ...more }))).status).toBe(202);
  });
});

describe("a topic's new name", () => {
  const named = (name) => ({ feed: topic({ name, on: [Booked] }) });

  it('is refused until no subscription follows the old one', async () => {
    const deploy = stage();
    await (await deploy(named('old'))).put('/subscriptions/reader', { topics: ['old'] });
    await expect(deploy(named('new'))).rejects.toMatchObject(refusal('subscription reader'));
    await (await deploy(named('old'))).call('DELETE', '/subscriptions/reader');
    expect((await (await deploy(named('new'))).get('/topics/new')).status).toBe(200);
  });
});

describe('a schedule', () => {
  function ticking() {
    const times: string[] = [];
    const at = (cron) => ({
      daily: schedule({
        cron,
        timeZone: 'UTC',
        emits: [],
        handle: ({ time }) => void times.push(time.slice(8, 13)),
      }),
    });
    return { times, at };
  }

  it('runs the ticks of the time when the app was down, although its pattern has changed', async () => {
    const [deploy, { times, at }] = [stage(), ticking()];
    await deploy(at('0 6 * * *'));
    await deploy(at('0 6,18 * * *'), 2 * DAY);
    expect(times.toSorted()).toEqual(['01T06', '01T18', '02T06', '02T18']);
  });

  it('skips the ticks of the time when it was not in the app', async () => {
    const [deploy, { times, at }] = [stage(), ticking()];
    await deploy(at('0 6 * * *'));
    await deploy({});
    await (await deploy(at('0 6 * * *'), 3 * DAY)).advance(86_400);
    expect(times).toEqual(['04T06']);
  });
});
