import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import {
  BadEvent,
  defineApp,
  domain,
  externalProjection,
  processor,
  projection,
  repair,
  retired,
  route,
  schedule,
  source,
  topic,
  workflow,
} from '../../../lib/index.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { erase, exported } from '../../support/erasing.ts';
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
  return async (files, downMs = 1000, messages = { Booked }) => {
    await live?.close();
    live = undefined;
    folder.clock.set(folder.clock.now() + downMs);
    const modules = Object.entries(files).map(([name, one]) => [`pool/${name}.ts`, { default: one }]);
    live = await run(defineApp({ 'pool/messages.ts': messages, ...Object.fromEntries(modules) }), folder);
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

describe('a declaration that comes back in another file', () => {
  const Book = pool.command('Book', { key: 'id', data: z.object({ id: z.string() }), open: true });
  const emitting = { emits: [Booked], handle: () => Booked({ id: 'a' }) };
  const headers = { 'idempotency-key': 'once' };
  const kinds = {
    route: {
      of: (formerly?) =>
        route({ ...emitting, path: '/book', formerly, handle: () => ({ send: [Booked({ id: 'a' })] }) }),
      use: (baton) => baton.post('/book', {}, headers),
    },
    source: {
      of: (formerly?) =>
        source({ ...emitting, formerly, pattern: { source: ['till'] }, detail: z.unknown() }),
      use: (baton) =>
        baton.post('/sources/pool.old', { id: 'once', source: 'till', 'detail-type': 'Sale', detail: {} }),
    },
    'handler of a command': {
      of: (formerly?) => processor({ ...emitting, formerly, on: [Book] }),
      use: (baton) => baton.post('/commands/Book', { id: 'a' }, headers),
    },
  };

  async function removed({ of, use }) {
    const deploy = stage();
    const first = await deploy({ old: of() });
    await use(first);
    await first.idle();
    await deploy({});
    await deploy({});
    return deploy;
  }

  it.each(Object.entries(kinds))('needs `formerly` as a %s, and then knows a repeat', async (_, kind) => {
    const deploy = await removed(kind);
    await expect(deploy({ next: kind.of() })).rejects.toMatchObject(refusal("subscriber: 'pool.old'"));
    const baton = await deploy({ next: kind.of('pool.old') });
    expect((await kind.use(baton)).status).toBeLessThan(300);
    await baton.idle();
    expect(await baton.log('lane', 'a')).toHaveLength(1);
  });

  it.each(Object.entries(kinds))(
    'is allowed for good as a %s once the old one is given up',
    async (_, kind) => {
      const deploy = await removed(kind);
      await deploy({ next: kind.of(), retired: retired({ subscriber: 'pool.old' }) });
      await expect(deploy({ next: kind.of() })).resolves.toBeDefined();
    },
  );
});

describe("a source's new `idOf`", () => {
  const tills = (idOf, detail: z.ZodMiniType = z.object({ sale: z.string() })) => ({
    tills: source({
      pattern: { source: ['till'] },
      detail,
      idOf,
      emits: [Booked],
      handle() {},
    }),
  });

  async function used(files = tills(({ detail }) => detail.sale)) {
    const deploy = stage();
    const baton = await deploy(files);
    await baton.post('/sources/pool.tills', {
      id: 'e1',
      source: 'till',
      'detail-type': 'Sale',
      detail: { sale: 's1' },
    });
    return deploy;
  }

  it('is refused if it gives other ids, until the earlier ones are given up', async () => {
    const deploy = await used();
    const changed = tills(({ source, detail }) => `${source} ${detail.sale}`);
    await expect(deploy(changed)).rejects.toMatchObject(refusal('another id for the stored event "e1"'));
    await deploy({ ...changed, retired: retired({ subscriber: 'pool.tills' }) });
    await expect(deploy(changed)).resolves.toBeDefined();
  });

  it('is refused if only its schema gives other ids', async () => {
    const deploy = await used();
    const detail = z.object({ sale: z.string().check(z.toUpperCase()) });
    await expect(deploy(tills(({ detail }) => detail.sale, detail))).rejects.toMatchObject(
      refusal('another id'),
    );
  });

  it("is refused in place of the bus's ids", async () => {
    const deploy = await used(tills(undefined));
    await expect(deploy(tills(({ detail }) => detail.sale))).rejects.toMatchObject(refusal('another id'));
  });

  it('is allowed if it mends an event that had no id', async () => {
    const deploy = await used(tills(({ detail }) => detail.sale, z.object({ sale: z.number() })));
    await expect(deploy(tills(({ detail }) => detail.sale))).resolves.toBeDefined();
  });

  it('is allowed if it makes ids at random', async () => {
    const files = tills(() => crypto.randomUUID());
    await expect((await used(files))(files)).resolves.toBeDefined();
  });

  it('is not taken for changed because an event was erased', async () => {
    const Sold = pool.event('Sold', {
      ...Booked.options,
      personal: { subject: 'id', erase: (data) => data },
    });
    const idOf = ({ id, detail }) => detail?.sale ?? id;
    const selling = source({
      pattern: { source: ['till'] },
      detail: z.any(),
      idOf,
      emits: [Sold],
      handle: () => Sold({ id: 'ada' }),
    });
    const deploy = stage();
    const baton = await deploy({ selling }, 0, { Sold });
    await baton.post('/sources/pool.selling', {
      id: 'e1',
      source: 'till',
      'detail-type': 'Sale',
      detail: { sale: 's1' },
    });
    expect((await erase(baton, 'ada')).result.found['outside events']).toBe(1);
    await expect(deploy({ selling }, 0, { Sold })).resolves.toBeDefined();
  });

  it('is allowed if it gives the same ids', async () => {
    const deploy = await used();
    await expect(deploy(tills((event) => String(event.detail.sale)))).resolves.toBeDefined();
  });
});

it('keeps `startAgain` in a workflow until no start event waits', async () => {
  const swims = (startAgain) => ({
    swims: workflow({
      name: 'swims',
      on: Booked,
      startAgain,
      steps: (flow) => flow.sleep('swim', 3600),
    }),
  });
  const deploy = stage();
  const first = await deploy(swims(true));
  for (const _ of ['first', 'second']) await first.publish(Booked, { id: 'a' });
  await expect(deploy(swims(false))).rejects.toMatchObject(refusal('waits for the end of the run "a"'));
  await (await deploy(swims(true))).advance(3700);
  expect((await (await deploy(swims(false))).get('/workflows/swims/runs/a')).body.number).toBe(2);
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

  it('runs the tick that it missed if the new pattern has none since', async () => {
    const [deploy, { times, at }] = [stage(), ticking()];
    await deploy(at('0 6 * * *'));
    await (await deploy(at('0 5 * * *'), DAY / 2)).advance(86_400);
    expect(times).toEqual(['01T06', '02T05']);
  });

  it('skips the ticks of the time when it was not in the app', async () => {
    const [deploy, { times, at }] = [stage(), ticking()];
    await deploy(at('0 6 * * *'));
    await deploy({});
    await (await deploy(at('0 6 * * *'), 3 * DAY)).advance(86_400);
    expect(times).toEqual(['04T06']);
  });
});

describe('a renamed file needs `formerly`, although it has caught up,', () => {
  const Pay = pool.command('Pay', { data: z.object({}) });
  const Paid = pool.event('Paid', { stream: 'lane', data: z.object({}) });
  const paying = (hearer) => ({
    till: processor({ on: [Pay], emits: [Paid], handle: () => Paid({}) }),
    flow: workflow({
      name: 'flow',
      on: Booked,
      heardBy: { [`pool.${hearer}`]: true },
      steps: (flow) => flow.send('pay', Pay, () => ({})),
    }),
    [hearer]: processor({ on: [Paid], handle() {} }),
  });

  it.each([
    [
      'if it takes the history',
      (name) => ({ [name]: processor({ on: [Booked], from: 'beginning', handle() {} }) }),
    ],
    [
      'if it writes to a database',
      (name) => ({ [name]: externalProjection({ name: 'rows', on: [Booked], write() {} }) }),
    ],
    ["if it hears the events of a workflow's commands", paying],
  ])('%s', async (_, filesWith) => {
    const deploy = stage();
    await (await deploy(filesWith('old'))).publish(Booked, { id: 'a' });
    await expect(deploy(filesWith('new'))).rejects.toMatchObject(refusal("formerly: 'pool.old'"));
  });
});

it('refuses to move a type to another stream while a delayed event is for the old one', async () => {
  const deploy = stage();
  await (await deploy({})).post('/events', {
    type: 'Booked',
    data: { id: 'a' },
    deliverAt: '2030-06-01T00:00:00Z',
  });
  const moved = pool.event('Booked', { stream: 'track', key: 'id', data: Booked.schema, open: true });
  await expect(deploy({}, 1000, { Booked: moved })).rejects.toMatchObject(
    refusal('from stream lane to track'),
  );
});

it('sends a compensation to the handler that its command has moved to', async () => {
  const [Hold, Free] = ['Hold', 'Free'].map((name) => pool.command(name, { data: z.object({}) }));
  const compensate = { command: Free, data: () => ({}) };
  const flow = workflow({
    name: 'flow',
    on: Booked,
    steps: (flow) =>
      flow
        .send('hold', Hold, () => ({}), { compensate })
        .sleep('nap', 60)
        .fail('no', 'No'),
  });
  const handled: string[] = [];
  const taking = (name, on) => processor({ on, handle: ({ type }) => void handled.push(`${name} ${type}`) });
  const deploy = stage();
  await (await deploy({ flow, desk: taking('desk', [Hold, Free]) })).publish(Booked, { id: 'a' });
  const baton = await deploy({ flow, desk: taking('desk', [Hold]), back: taking('back', [Free]) });
  await baton.advance(60);
  expect([handled, await baton.incidents()]).toEqual([['desk Hold', 'back Free'], []]);
});

describe('an export', () => {
  async function movedTwice(first, files) {
    let baton = first;
    for (const _ of [1, 2]) {
      const lines = await exported(baton);
      baton = await stage()(files, DAY);
      expect((await baton.post('/import', lines)).status).toBe(200);
      await baton.advance(1);
    }
    return baton;
  }

  it("has the ids of a source's events", async () => {
    const handle = () => Booked({ id: 'a' });
    const files = {
      inbox: source({ pattern: { source: ['desk'] }, detail: z.object({}), emits: [Booked], handle }),
    };
    async function feed(baton, id) {
      const { body } = await baton.post('/sources/pool.inbox', {
        id,
        source: 'desk',
        'detail-type': 'x',
        detail: {},
      });
      await baton.idle();
      return body.duplicate;
    }
    const first = await stage()(files);
    await feed(first, '1');
    const baton = await movedTwice(first, files);
    expect([await feed(baton, '1'), await feed(baton, '2')]).toEqual([true, false]);
    expect(await baton.log('lane', 'a')).toHaveLength(2);
  });

  it('has the corrections of a repair delegate that was removed', async () => {
    const Timed = pool.event('Timed', { stream: 'lap', data: z.object({ seconds: z.number() }), open: true });
    function evolve(_, { data: { seconds } }) {
      if (seconds < 0) throw new BadEvent('Negative');
      return seconds;
    }
    const laps = projection({ name: 'laps', on: [Timed], initial: 0, evolve });
    const mending = repair({ on: [Timed], rules: { sign: ({ data }) => ({ seconds: -data.seconds }) } });
    const deploy = stage();
    await (await deploy({ laps, 'laps.repair': mending })).publish(Timed, { seconds: -5 }, { key: 'a' });
    const baton = await movedTwice(await deploy({ laps }), { laps });
    expect((await baton.get('/views/laps/a')).body.value).toBe(5);
  });
});
