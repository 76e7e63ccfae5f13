import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { aggregate, fixed, processor, projection, workflow } from '../../../lib/index.ts';
import { erase, exported, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { shop, shopApp } from './shop.ts';

const ofTrip = { key: 'trip', data: z.object({ trip: z.string() }), open: true };
const member = z.object({ trip: z.string(), person: z.string(), town: z.string() });
const personal = { subject: 'person', erase: (data) => ({ ...data, town: 'nowhere' }) };
const joined = (options = { personal }) =>
  shop.event('Joined', { ...ofTrip, stream: 'trip', data: member, ...options });
const Joined = joined();
const Ask = shop.command('Ask', { ...ofTrip, result: z.unknown() });
const Plan = shop.event('Plan', { ...ofTrip, stream: 'plan' });
const Go = shop.event('Go', { ...ofTrip, stream: 'plan' });

const members = { initial: [], evolve: (all, { data: { person, town } }) => [...all, { person, town }] };

const deciding = (decide, type = Joined) =>
  aggregate({ stream: 'trip', on: [Ask], events: [type], ...members, decide });

async function join(baton, people, type = Joined) {
  for (const [person, town] of Object.entries(people)) await baton.publish(type, { trip: 't', person, town });
}

/** Sends the command once, and gives its stored reply from then on. */
async function ask(baton, name = 'once') {
  const headers = { 'idempotency-key': name };
  const { correlationId } = (await baton.post('/commands/Ask?wait=0', { trip: 't' }, headers)).body;
  await baton.idle();
  const { body } = await baton.get(`/replies/${correlationId}`);
  return body.result ?? body.detail;
}

describe("an aggregate's reply", () => {
  async function afterErasure(decide, people = { ada: 'Berlin', bob: 'Berlin', cy: 'Bonn' }) {
    const baton = await run(shopApp({ Joined, Ask }, { trips: deciding(decide) }));
    await join(baton, people);
    await ask(baton);
    await join(baton, { dan: 'Kiel' });
    const counted = (await erase(baton, 'ada', { dryRun: true })).result.found.quotes;
    expect((await erase(baton, 'ada')).result.found.quotes).toBe(counted);
    return ask(baton);
  }

  it('keeps a constant that equals an erased value', async () => {
    const decide = () => Ask.reply({ depot: 'Berlin' });
    expect(await afterErasure(decide, { ada: 'Berlin' })).toEqual({ depot: 'Berlin' });
  });

  it('keeps the constant and loses the quote, if it has both', async () => {
    const decide = ([{ town }]) => Ask.reply({ depot: 'Berlin', town });
    expect(await afterErasure(decide, { ada: 'Berlin' })).toEqual({ depot: 'Berlin', town: '[erased]' });
  });

  it("loses the subject's town and keeps a neighbour's", async () => {
    expect(await afterErasure((all) => Ask.reply(all))).toEqual([
      { person: 'ada', town: '[erased]' },
      { person: 'bob', town: 'Berlin' },
      { person: 'cy', town: 'Bonn' },
    ]);
  });

  it('does so in a list whose order the erasure would change', async () => {
    const sorted = (all) => Ask.reply(all.toSorted((a, b) => a.town.localeCompare(b.town)));
    expect((await afterErasure(sorted)).map(({ town }) => town)).toEqual(['[erased]', 'Berlin', 'Bonn']);
  });

  it('does so in a list that the subject would no longer be in', async () => {
    const locals = (all) => Ask.reply(all.filter(({ town }) => town === 'Berlin'));
    expect(await afterErasure(locals)).toEqual([
      { person: 'ada', town: '[erased]' },
      { person: 'bob', town: 'Berlin' },
    ]);
  });

  const present = (all) => all.filter(({ town }) => town !== 'nowhere');

  it('does so in a list whose items would all change', async () => {
    const numbered = (all) => Ask.reply(present(all).map((one, place) => ({ ...one, place })));
    expect((await afterErasure(numbered)).map(({ town }) => town)).toEqual(['[erased]', 'Berlin', 'Bonn']);
  });

  it('does so in fields that other people would move up to', async () => {
    function decide(all) {
      const [first, second] = present(all);
      return Ask.reply({ first, second });
    }
    expect(await afterErasure(decide)).toEqual({
      first: { person: 'ada', town: '[erased]' },
      second: { person: 'bob', town: 'Berlin' },
    });
  });

  it('loses a key whose value is an object, and keeps the entry beside an erased one', async () => {
    const byTown = ([{ town }]) => Ask.reply({ '[erased]': { seats: 1 }, [town]: { seats: 2 } });
    expect(await afterErasure(byTown, { ada: 'Berlin' })).toEqual({
      '[erased]': { seats: 1 },
      '[erased] 2': { seats: 2 },
    });
  });

  it("loses a neighbour's town where the subject's would be left out", async () => {
    const decide = ([{ town }]) => Ask.reply(town === 'nowhere' ? {} : { town });
    expect(await afterErasure(decide)).toEqual({ town: '[erased]' });
  });

  it('does so within one text', async () => {
    const text = (all) => Ask.reply(all.map(({ person, town }) => `${person} of ${town}`).join(', '));
    expect(await afterErasure(text)).toBe('ada of [erased], bob of Berlin, cy of Bonn');
  });

  it("keeps a neighbour's town in a refusal that would have had another code", async () => {
    const decide = (all) =>
      present(all).length > 2 ? Ask.refuse('full', `Ask in ${all[1].town}`) : Ask.refuse('few');
    expect(await afterErasure(decide)).toBe('Ask in Berlin');
  });

  it.each([
    ['Neustadt', 'Neustadt am Main'],
    ['Neustadt', 'Wiener Neustadt'],
    ['Kiel', 'Kielce'],
  ])('loses %s although the next person has %s', async (ada, bob) => {
    const next = (all) => Ask.reply(`From ${present(all)[0].town} today`);
    expect(await afterErasure(next, { ada, bob })).toBe('From [erased] today');
  });

  it('is decided again with work in proportion to the log', async () => {
    async function foldedFor(length) {
      const evolve = vi.fn((count) => count + 1);
      const decide = () => Ask.reply('Berlin');
      const trips = aggregate({ stream: 'trip', on: [Ask], events: [Joined], initial: 0, evolve, decide });
      const baton = await run(shopApp({ Joined, Ask }, { trips }));
      for (let n = 0; n < length; n++) {
        await join(baton, n === 0 ? { ada: 'Berlin' } : { bob: 'Bonn' });
        await baton.post('/commands/Ask', { trip: 't' });
      }
      evolve.mockClear();
      expect((await erase(baton, 'ada')).result.found.quotes).toBeUndefined();
      return evolve.mock.calls.length;
    }
    expect(await foldedFor(1000)).toBeLessThan(2.5 * (await foldedFor(500)));
  });

  it('is compared with the state that it was made from', async () => {
    const latest = (all) => Ask.reply({ latest: all.at(-1).town });
    expect(await afterErasure(latest, { ada: 'Berlin', bob: 'Berlin' })).toEqual({ latest: 'Berlin' });
    expect(await afterErasure(latest, { bob: 'Kiel', ada: 'Kiel' })).toEqual({ latest: '[erased]' });
  });

  it('keeps a constant in a refusal, and loses a quote there', async () => {
    expect(await afterErasure(() => Ask.refuse('full', 'Try Berlin'), { ada: 'Berlin' })).toBe('Try Berlin');
    expect(await afterErasure(([{ town }]) => Ask.refuse('full', `Ask in ${town}`))).toBe('Ask in [erased]');
  });

  it('loses the value if `decide` throws on the erased state', async () => {
    function decide([{ town }]) {
      if (town === 'nowhere') throw new Error('No such town');
      return Ask.reply({ town });
    }
    expect(await afterErasure(decide, { ada: 'Berlin' })).toEqual({ town: '[erased]' });
  });

  const both = ([{ town }]) => Ask.reply({ depot: 'Berlin', town });

  it('keeps a constant from before the app had `personal`', async () => {
    const [data, type] = [tempFolder(), joined({})];
    const before = await run(shopApp({ type, Ask }, { trips: deciding(both, type) }), { data });
    await join(before, { ada: 'Berlin' }, type);
    await before.advance(1);
    await ask(before);
    await before.close();
    const baton = await run(shopApp({ Joined, Ask }, { trips: deciding(both) }), {
      data,
      clock: before.clock,
    });
    await erase(baton, 'ada');
    expect(await ask(baton)).toEqual({ depot: 'Berlin', town: '[erased]' });
  });

  it.each([1, 1000])(
    'keeps a constant in an older export that comes in requests of %i lines',
    async (size) => {
      const app = shopApp({ Joined, Ask }, { trips: deciding(both) });
      const first = await run(app);
      await join(first, { ada: 'Berlin' });
      await ask(first);
      const older = await exported(first);
      await erase(first, 'ada');
      const lines = [...(await exported(first)).filter(({ kind }) => kind === 'erasure'), ...older];
      const second = await run(app, { clock: first.clock });
      while (lines.length > 0) expect((await second.post('/import', lines.splice(0, size))).status).toBe(200);
      expect(await ask(second)).toEqual({ depot: 'Berlin', town: '[erased]' });
    },
  );

  it('does not hold a run, or change it, for a constant', async () => {
    const trips = deciding(() => Ask.reply({ depot: 'Berlin' }));
    const baton = await planning((flow) => waiting(flow).returns(({ asked }) => asked), { trips });
    expect(await goOn(baton)).toMatchObject({ status: 'succeeded', result: { depot: 'Berlin' } });
  });
});

const roster = projection({ name: 'roster', on: [Joined], ...members });
const desk = processor({
  on: [Ask],
  reads: { roster },
  handle: async (_, { roster }) => Ask.reply({ seats: 3, town: (await roster.get('t'))[0].town }),
});

const waiting = (flow, options?) =>
  flow.send('asked', Ask, ({ input }) => input, options).waitFor('go', Go, { seconds: 864_000 });

/** Erases Ada while a run that is not hers waits, with a reply that has her town. */
async function planning(steps, definitions: object = { roster, desk }, on = Plan, meanwhile?) {
  const plans = workflow({ name: 'plans', on, steps });
  const baton = await run(shopApp({ Joined, Ask, Plan, Go }, { plans, ...definitions }));
  await join(baton, { ada: 'Berlin' });
  await baton.publish(Plan, { trip: 't' });
  await meanwhile?.(baton);
  expect((await erase(baton, 'ada')).status).toBe('succeeded');
  expect(await baton.incidents()).toEqual([]);
  return baton;
}

const runOf = async (baton) => (await baton.get('/workflows/plans/runs/t')).body;

async function goOn(baton) {
  await baton.publish(Go, { trip: 't' });
  return runOf(baton);
}

/** Expects one hold with this text, and returns the run once a person has retried it. */
async function retried(baton, text) {
  const [incident, ...more] = await baton.incidents();
  expect([incident.error, more]).toMatchObject([
    { code: 'erased-value', message: expect.stringContaining(text) },
    [],
  ]);
  await baton.post(`/incidents/${incident.id}/retry`);
  await baton.idle();
  expect(await baton.incidents()).toEqual([]);
  expect(await rawStore(baton.runtime)).not.toContain('Berlin');
  return runOf(baton);
}

describe("a processor's reply", () => {
  async function afterErasure(answer) {
    const lists = processor({
      on: [Ask],
      reads: { roster },
      handle: async (_, { roster }) => Ask.reply(answer(await roster.get('t'))),
    });
    const baton = await run(shopApp({ Joined, Ask }, { roster, lists }));
    await join(baton, { ada: 'Berlin', bob: 'Berlin' });
    await baton.publish(Joined, { trip: 't', person: 'ada', town: 'Kiel' });
    await ask(baton);
    await erase(baton, 'ada');
    return ask(baton);
  }

  it("loses the value in each of the subject's items, and keeps that of a neighbour whom it names", async () => {
    const homes = await afterErasure((all) => all.map(({ person, town }) => ({ person, home: { town } })));
    expect(homes.map(({ home }) => home.town)).toEqual(['[erased]', 'Berlin', '[erased]']);
  });

  it('does so if the ids are keys', async () => {
    const byId = (all) => Object.fromEntries(all.slice(0, 2).map(({ person, town }) => [person, { town }]));
    expect(await afterErasure(byId)).toEqual({ ada: { town: '[erased]' }, bob: { town: 'Berlin' } });
  });

  it("loses a value in a neighbour's item that only the subject has", async () => {
    const meeting = (all) => all.map(({ person }) => ({ person, meetIn: all[2].town }));
    expect((await afterErasure(meeting)).map(({ meetIn }) => meetIn)).toEqual(Array(3).fill('[erased]'));
  });
});

describe("another person's run with a placeholder", () => {
  it('goes on if it reads only other fields', async () => {
    const baton = await planning((flow) => waiting(flow).returns(({ asked }) => asked.seats));
    expect(await goOn(baton)).toMatchObject({ status: 'succeeded', result: 3 });
  });

  it('is held before it reads that field, until a person retries it', async () => {
    const baton = await planning((flow) => waiting(flow).returns(({ asked }) => asked.town));
    expect((await goOn(baton)).status).toBe('failed');
    expect(await retried(baton, 'the result of step asked (town)')).toMatchObject({
      status: 'succeeded',
      result: '[erased]',
    });
  });

  it('is held although its function catches the error', async () => {
    function isLocal({ asked }) {
      try {
        return asked.town === 'Berlin';
      } catch {
        return false;
      }
    }
    const baton = await planning((flow) => waiting(flow).returns(isLocal));
    expect((await goOn(baton)).status).toBe('failed');
    expect((await retried(baton, '(town)')).result).toBe(false);
  });

  it.each([2, 1001])('is held before it reads that field in the results of %i commands', async (length) => {
    const baton = await planning((flow) =>
      flow
        .each('asked', Ask, ({ input }) => Array(length).fill(input))
        .waitFor('go', Go, { seconds: 864_000 })
        .returns(({ asked }) => asked.at(-1).town),
    );
    await goOn(baton);
    expect((await retried(baton, 'step asked (town)')).result).toBe('[erased]');
  });

  it('is held if the step was still open during the erasure', async () => {
    const Slow = shop.command('Slow', { ...ofTrip, result: z.unknown() });
    const Skip = { trip: 'slow' };
    let isDown = true;
    const picky = processor({
      on: [Slow],
      reads: { roster },
      retry: fixed({ attempts: 5, seconds: 80_000 }),
      async handle({ data }, { roster }) {
        if (data.trip === Skip.trip && isDown) throw new Error('Down');
        return Slow.reply({ town: (await roster.get('t'))[0].town });
      },
    });
    const steps = (flow) =>
      flow.each('asked', Slow, ({ input }) => [input, Skip]).returns(({ asked }) => asked[0].town);
    const baton = await planning(steps, { roster, desk, picky });
    isDown = false;
    await baton.advance(80_000);
    expect((await retried(baton, 'step asked (town)')).result).toBe('[erased]');
  });

  it('is held once before it sends the compensations that have the placeholder', async () => {
    const Tell = shop.command('Tell', { ...ofTrip, data: z.object({ trip: z.string(), town: z.string() }) });
    const told = [];
    const teller = processor({ on: [Tell], handle: ({ data }) => void told.push(data.town) });
    const compensate = { command: Tell, data: ({ sent, result }) => ({ ...sent, town: result.town }) };
    const steps = (flow) =>
      waiting(
        flow.send('first', Ask, ({ input }) => input, { compensate }),
        { compensate },
      );
    const baton = await planning(steps, { roster, desk, teller });
    await baton.advance(864_100);
    expect(told).toEqual([]);
    expect((await retried(baton, 'the compensation of step asked')).status).toBe('compensated');
    expect(told).toEqual(['[erased]', '[erased]']);
  });

  it('is held in a run that it has called with the value', async () => {
    const driving = workflow({
      name: 'driving',
      input: z.object({ to: z.string() }),
      steps: (flow) => flow.waitFor('go', Go, { seconds: 864_000 }).returns(({ input }) => input.to),
    });
    const steps = (flow) =>
      flow
        .send('asked', Ask, ({ input }) => input)
        .call('driven', driving, ({ asked }) => ({ to: asked.town }))
        .returns(({ driven }) => driven);
    const baton = await planning(steps, { roster, desk, driving });
    await goOn(baton);
    expect((await retried(baton, "the run's input (to)")).result).toBe('[erased]');
  });

  const answering = (type, answer) => ({
    roster,
    desk,
    other: processor({
      on: [type],
      reads: { roster },
      handle: async (_, { roster }) => answer(await roster.get('t')),
    }),
  });
  const afterGo = (flow) => flow.waitFor('go', Go, { seconds: 864_000 });

  it("is held before it reads a refusal's text", async () => {
    const Buy = shop.command('Buy', { ...ofTrip, refusals: ['far'] });
    const steps = (flow) =>
      flow.send('bought', Buy, ({ input }) => input, {
        recover: (first) => afterGo(first).fail('no', ({ bought }) => bought.detail),
      });
    const baton = await planning(
      steps,
      answering(Buy, ([{ town }]) => Buy.refuse('far', `Go to ${town}`)),
    );
    await goOn(baton);
    expect((await retried(baton, 'step bought (detail)')).reason).toBe('Go to [erased]');
  });

  it("is held before it reads what a schema's transform has made of the field", async () => {
    const result = z.pipe(
      z.object({ town: z.string() }),
      z.transform(({ town }) => ({ town, isFar: town.length > 6 })),
    );
    const Near = shop.command('Near', { ...ofTrip, result });
    const steps = (flow) =>
      afterGo(flow.send('near', Near, ({ input }) => input)).returns(({ near }) => near.isFar);
    const baton = await planning(
      steps,
      answering(Near, ([{ town }]) => Near.reply({ town })),
    );
    await goOn(baton);
    expect((await retried(baton, 'step near (town)')).status).toBe('succeeded');
  });

  it("is not held for another person's item of a list", async () => {
    const All = shop.command('All', { ...ofTrip, result: z.unknown() });
    const steps = (flow) =>
      afterGo(flow.send('all', All, ({ input }) => input)).returns(({ all }) => all[1].town);
    const baton = await planning(
      steps,
      answering(All, (all) => All.reply([...all, { person: 'cy', town: 'Bonn' }])),
    );
    expect(await goOn(baton)).toMatchObject({ status: 'succeeded', result: 'Bonn' });
    expect(await rawStore(baton.runtime)).not.toContain('Berlin');
  });

  it('keeps what it has worked out from the value, and loses the value however it was written', async () => {
    const steps = (flow) =>
      flow
        .send('asked', Ask, ({ input }) => input)
        .returns(({ asked: { town } }) => ({
          fee: town === 'Berlin' ? 0 : 20,
          town,
          sign: town.toUpperCase(),
        }));
    expect((await runOf(await planning(steps))).result).toEqual({
      fee: 0,
      town: '[erased]',
      sign: '[erased]',
    });
  });

  it('keeps what it has worked out when the next erasure reaches it', async () => {
    const steps = (flow) =>
      flow
        .send('asked', Ask, ({ input }) => input)
        .waitFor('next', Joined, {
          seconds: 864_000,
          key: ({ data }) => (data.person === 'cy' ? 't' : 'other'),
        })
        .waitFor('go', Go, { seconds: 864_000 })
        .returns(({ asked, next }) => ({ fee: asked.town === 'Berlin' ? 0 : 20, to: `To ${next.town}` }));
    const baton = await planning(steps, undefined, Plan, async (before) => {
      await join(before, { cy: 'Bonn' });
      await goOn(before);
    });
    await erase(baton, 'cy');
    expect((await runOf(baton)).result).toEqual({ fee: 0, to: 'To nowhere' });
  });

  it('keeps the input of a called run that has no quote', async () => {
    const input = z.object({ zone: z.number() });
    const driving = workflow({
      name: 'driving',
      input,
      steps: (flow) => afterGo(flow).returns(({ input }) => input.zone),
    });
    const zones = { Berlin: { zone: 1 } };
    const steps = (flow) =>
      flow
        .send('asked', Ask, ({ input }) => input)
        .call('driven', driving, ({ asked }) => ({ zone: zones[asked.town].zone }))
        .returns(({ driven }) => driven);
    expect(await goOn(await planning(steps, { roster, desk, driving }))).toMatchObject({ result: 1 });
  });

  it("is not held if it is the subject's own", async () => {
    const steps = (flow) =>
      flow
        .waitFor('plan', Plan, { seconds: 60 })
        .send('asked', Ask, () => ({ trip: 't' }))
        .waitFor('go', Go, { seconds: 864_000 })
        .returns(({ asked }) => asked.town);
    const baton = await planning(steps, { roster, desk }, Joined);
    expect(await goOn(baton)).toMatchObject({ status: 'succeeded', result: '[erased]' });
  });
});
