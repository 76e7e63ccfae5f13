import { aggregate, BadEvent, defineApp, domain, processor, workflow } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { openIncidents } from '../support/notes.ts';
import { run, tempFolder } from '../support/run.ts';

const gym = domain('gym');
const data = z.object({ id: z.string(), n: z.optional(z.int()), lockers: z.optional(z.int()) });
const event = (name, stream) => gym.event(name, { stream, key: 'id', data, open: true });
const appOf = (files) =>
  defineApp(
    Object.fromEntries(Object.entries(files).map(([name, one]) => [`gym/${name}.ts`, { default: one }])),
  );
const typesIn = async (baton, stream, key) => (await baton.log(stream, key)).map(({ type }) => type);
const numbersIn = async (baton, stream, key) => (await baton.log(stream, key)).map(({ data }) => data.n);
const upTo = (length) => Array.from({ length }, (_, n) => n);

describe('the results of a processor of commands', () => {
  const [Arrived, Cleaned, Entered, Left] = [
    event('Arrived', 'door'),
    event('Cleaned', 'locker'),
    event('Entered', 'member'),
    event('Left', 'member'),
  ];
  const [Enter, Leave, Greet] = ['Enter', 'Leave', 'Greet'].map((name) =>
    gym.command(name, { key: 'id', data, open: true }),
  );
  const Greeted = event('Greeted', 'screen');
  const files = {
    desk: processor({
      on: [Enter, Leave],
      emits: [Cleaned, Entered, Left, Greet],
      handle: ({ type, data: { id, lockers = 1 } }) =>
        type === 'Enter'
          ? [...upTo(lockers).map((n) => Cleaned({ id: `${id}-${n}` })), Entered({ id }), Greet({ id, n: 1 })]
          : [Left({ id }), Greet({ id, n: 2 })],
    }),
    screen: processor({ on: [Greet], emits: [Greeted], handle: ({ data }) => Greeted(data) }),
  };
  const senders = {
    handler: processor({
      on: [Arrived],
      emits: [Enter, Leave],
      handle: ({ data }) => [Enter(data), Leave(data)],
    }),
    workflow: workflow({
      name: 'visit',
      on: Arrived,
      steps: (flow) => flow.send('in', Enter, ({ input }) => input).send('out', Leave, ({ input }) => input),
    }),
  };
  const cases = [1, 30].flatMap((lockers) => ['handler', 'workflow', 'caller'].map((by) => [by, lockers]));

  it.each(cases)(
    'reach one log in order, when a %s sends the commands and one writes to %i more logs',
    (by, lockers) =>
      simulate(appOf(by === 'caller' ? files : { ...files, sender: senders[by] }), {
        seeds: 6,
        faults: ['delay', 'duplicate', 'crash'],
        async scenario(app) {
          const visit = { id: 'm', lockers };
          if (by !== 'caller') return app.publish(Arrived, visit);
          await app.send(Enter, visit);
          await app.send(Leave, visit);
        },
        invariants: {
          async order(app) {
            expect(await typesIn(app, 'member', 'm')).toEqual(['Entered', 'Left']);
            expect(await numbersIn(app, 'screen', 'm')).toEqual([1, 2]);
          },
        },
      }),
  );

  it('are not announced by a reply while some are still on their way', async () => {
    const baton = await run(appOf(files));
    await baton.post('/subscribers/gym._courier/pause');
    const { correlationId } = (await baton.post('/commands/Enter?wait=0', { id: 'm', lockers: 30 })).body;
    await baton.idle();
    expect((await baton.get(`/replies/${correlationId}?wait=0`)).status).toBe(202);

    await baton.post('/subscribers/gym._courier/resume');
    await baton.idle();
    expect((await baton.get(`/replies/${correlationId}?wait=0`)).status).toBe(200);
    expect(await typesIn(baton, 'locker', 'm-29')).toEqual(['Cleaned']);
  });
});

describe('delayed messages of one sender and key', () => {
  const [Booked, Rang] = [event('Booked', 'booking'), event('Rang', 'bell')];
  const Ring = gym.command('Ring', { key: 'id', data });
  const booker = (emits, handle) => processor({ on: [Booked], emits, handle });
  const ringAt = (baton, times) =>
    baton.post(
      '/events',
      times.map(([n, ms]) => ({
        type: 'Rang',
        data: { id: 'k', n },
        deliverAt: new Date(baton.clock.now() + ms).toISOString(),
      })),
    );
  const idle = appOf({ listener: processor({ on: [Rang], handle() {} }) });

  it('keep the order of sending when they are due together, over several requests', async () => {
    const baton = await run(idle);
    await ringAt(
      baton,
      upTo(70).map((n) => [n, 5000]),
    );
    await ringAt(baton, [[70, 5000]]);
    await baton.advance(4);
    expect(await numbersIn(baton, 'bell', 'k')).toEqual([]);
    await baton.advance(1);
    expect(await numbersIn(baton, 'bell', 'k')).toEqual(upTo(71));
  });

  it('keep the order of their times when these pass while the app is down', async () => {
    const [folder, clock] = [tempFolder(), virtualClock()];
    const first = await run(idle, { data: folder, clock });
    await ringAt(
      first,
      upTo(30).map((n) => [29 - n, 9000 - n]),
    );
    await first.idle();
    await first.close();
    clock.set(clock.now() + 60_000);

    const baton = await run(idle, { data: folder, clock });
    await baton.idle();
    expect(await numbersIn(baton, 'bell', 'k')).toEqual(upTo(30));
  });

  it('are not overtaken by a later one whose time has already passed', async () => {
    const baton = await run(idle);
    await baton.post('/subscribers/gym._courier/pause');
    await ringAt(baton, [[0, 1000]]);
    await baton.advance(10);
    await ringAt(baton, [[1, -5000]]);
    await baton.post('/subscribers/gym._courier/resume');
    await baton.idle();
    expect(await numbersIn(baton, 'bell', 'k')).toEqual([0, 1]);
  });

  it.each([
    [
      'events',
      {
        book: booker([Rang], ({ data }) =>
          [0, 1].map((n) => Rang({ id: 'k', n: data.n + n }, { delaySeconds: 60 })),
        ),
      },
    ],
    ...[
      processor({ on: [Ring], emits: [Rang], handle: async ({ data }) => Rang(data) }),
      aggregate({
        stream: 'bell',
        on: [Ring],
        events: [Rang],
        initial: 0,
        decide: (_, { data }) => Rang(data),
        evolve: () => 0,
      }),
    ].map((bell) => [
      `commands to a ${bell.kind}`,
      {
        bell,
        book: booker([Ring], async ({ data }) =>
          [0, 1].map((n) => Ring({ id: 'k', n: data.n + n }, { delaySeconds: 60 })),
        ),
      },
    ]),
  ])('keep their order as %s, under every fault', (_, files) =>
    simulate(appOf(files), {
      seeds: 12,
      async scenario(app) {
        for (const n of [0, 2, 4]) await app.publish(Booked, { id: 'k', n });
        await app.settle();
        await app.advance({ hours: 2 });
      },
      invariants: { order: async (app) => void expect(await numbersIn(app, 'bell', 'k')).toEqual(upTo(6)) },
    }),
  );

  it.each([
    [true, [0], [0, 2]],
    [false, [0, 2], [0, 2]],
  ])('wait behind one that fails if `ordered` is %s', async (ordered, before, after) => {
    const book = booker([Ring], () => upTo(3).map((n) => Ring({ id: 'k', n }, { delaySeconds: 5 + n })));
    const bell = processor({
      on: [Ring],
      emits: [Rang],
      ordered,
      handle({ data }) {
        if (data.n === 1) throw new BadEvent('The bell is cracked');
        return Rang(data);
      },
    });
    const baton = await run(appOf({ book, bell }));
    await baton.post('/events', { type: 'Booked', data: { id: 'k' } });
    await baton.advance(60);
    expect(await numbersIn(baton, 'bell', 'k')).toEqual(before);

    const [{ id, event }] = await openIncidents(baton);
    const flow = JSON.stringify((await baton.get(`/flows/${event.correlationId}`)).body);
    expect(flow.includes('"state":"held"')).toBe(ordered);
    await baton.post(`/incidents/${id}/discard`);
    await baton.idle();
    expect(await numbersIn(baton, 'bell', 'k')).toEqual(after);
  });
});

describe('a message that schedules the next', () => {
  const Ticked = event('Ticked', 'clock');
  const ticker = (later) =>
    processor({
      on: [Ticked],
      emits: [Ticked],
      handle: ({ data }, { now }) => Ticked({ ...data, n: data.n + 1 }, later(now())),
    });

  it('goes on past the limit of hops when it really waits', async () => {
    const baton = await run(appOf({ ticker: ticker(() => ({ delaySeconds: 10 })) }));
    await baton.post('/events', { type: 'Ticked', data: { id: 'k', n: 0 } });
    await baton.advance(120 * 10);
    expect(await numbersIn(baton, 'clock', 'k')).toEqual(upTo(121));
    expect(await openIncidents(baton)).toEqual([]);
  });

  it('goes on too when it is a workflow that sleeps and starts its next run', async () => {
    const next = ({ input: { n } }) => ({ id: `k${n + 1}`, n: n + 1 });
    const steps = (flow) => flow.sleep('rest', 10).publish('next', Ticked, next);
    const baton = await run(appOf({ ticker: workflow({ name: 'tick', on: Ticked, steps }) }));
    await baton.post('/events', { type: 'Ticked', data: { id: 'k0', n: 0 } });
    await baton.advance(105 * 10);
    expect(await numbersIn(baton, 'clock', 'k105')).toEqual([105]);
  });

  it.each([
    ['a millisecond', () => ({ delaySeconds: 0.001 })],
    ['a time that has passed', (now) => ({ deliverAt: now })],
  ])('ends as a loop when it waits for %s', async (_, later) => {
    const baton = await run(appOf({ ticker: ticker(later) }));
    await baton.post('/events', { type: 'Ticked', data: { id: 'k', n: 0 } });
    await baton.advance(1);
    expect(await openIncidents(baton)).toMatchObject([{ error: { code: 'too-many-hops' } }]);
  });
});
