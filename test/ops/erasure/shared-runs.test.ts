// A payroll is one run about many people, of whom an erasure removes one.

import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { BadEvent, processor, workflow } from '../../../lib/index.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { shop, shopApp } from './shop.ts';

const STAFF = ['Alma Quist', 'Boris Rehn', 'Cleo Sandor', 'Dirk Tamm'].map((name, index) => ({
  id: `e${index}`,
  name,
  cents: 1100 * (index + 1),
}));
const LONG = { seconds: 864_000 };
const IN_TURN = { concurrency: 1 };

const dropping = (staff, subject) => staff.filter(({ id }) => id !== subject);
const blanking = (staff, subject) =>
  staff.map((one) => (one.id === subject ? { ...one, name: '', cents: 0 } : one));

const ofBatch = { stream: 'batch', key: 'batch', open: true };
const Go = shop.event('Go', { ...ofBatch, data: z.object({ batch: z.string() }) });
const Undo = shop.command('Undo', { data: z.object({ ref: z.string() }) });
const payment = z.object({ id: z.string(), cents: z.int().check(z.minimum(50)) });
const paying = (personal) =>
  shop.command('Pay', { data: payment, result: z.object({ ref: z.string(), cents: z.int() }), personal });
const Pay = paying({ subject: 'id', erase: (data) => data, eraseResult: (result) => result });
const PayWithoutResult = paying({ subject: 'id', erase: (data) => data });

const items = ({ input }) => input.staff.map(({ id, cents }) => ({ id, cents }));

/** The bank fails on the payment with the index `stop`, until a retry. */
async function payroll(
  steps,
  {
    without = dropping,
    type = Pay,
    stop = Infinity,
    more = {},
    subject = ({ staff }) => staff.map(({ id }) => id),
  } = {},
) {
  const Opened = shop.event('Opened', {
    ...ofBatch,
    data: z.object({
      batch: z.string(),
      staff: z.array(z.object({ id: z.string(), name: z.string(), cents: z.int() })),
    }),
    personal: {
      subject,
      erase: (data, erased) => ({ ...data, staff: without(data.staff, erased) }),
    },
  });
  const [paid, undone] = [[], []];
  let limit = stop;
  const bank = processor({
    on: [type, Undo],
    handle({ type: name, data }) {
      if (name === 'Undo') return void undone.push(data.ref);
      if (paid.length === limit) throw new BadEvent('Down');
      paid.push(data);
      return type.reply({ ref: `ref-${data.id}`, cents: data.cents });
    },
  });
  const batches = workflow({ name: 'batches', on: Opened, steps });
  const baton = await run(shopApp({ Opened, Go }, { bank, batches, ...more }));
  await baton.publish(Opened, { batch: 'p', staff: STAFF });
  return {
    baton,
    paid,
    undone,
    erase: async (subject) => expect((await erase(baton, subject)).status).toBe('succeeded'),
    go: () => baton.publish(Go, { batch: 'p' }),
    state: async () => (await baton.get('/workflows/batches/runs/p')).body,
    task: async () => (await baton.get('/tasks')).body.tasks[0],
    holds: async () => (await baton.incidents()).map(({ error }) => error.message),
    async retry() {
      limit = Infinity;
      for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
      await baton.idle();
    },
  };
}

describe('an open `each`', () => {
  it('takes nobody in who moves up into its list', async () => {
    const batch = await payroll((flow) => flow.each('pay', Pay, (run) => items(run).slice(0, 3), IN_TURN), {
      stop: 1,
    });
    await batch.erase('e2');
    await batch.retry();
    expect(batch.paid.map(({ id }) => id)).toEqual(['e0', 'e1', 'e2']);
  });

  it("keeps other people's shares of a total", async () => {
    function shares({ input: { staff } }) {
      const total = staff.reduce((sum, { cents }) => sum + cents, 0);
      return staff.map(({ id, cents }) => ({ id, cents: Math.round((cents / total) * 10_000) }));
    }
    const batch = await payroll((flow) => flow.each('pay', Pay, shares, IN_TURN), {
      stop: 1,
      without: blanking,
    });
    await batch.erase('e0');
    await batch.retry();
    expect(batch.paid.map(({ cents }) => cents)).toEqual([1000, 2000, 3000, 4000]);
  });

  it('gives a lost number a placeholder that its schema accepts', async () => {
    const type = paying(undefined);
    const batch = await payroll((flow) => flow.each('pay', type, items, IN_TURN), { stop: 1, type });
    await batch.erase('e2');
    for (const _ of ['the bank', 'the hold']) await batch.retry();
    expect(batch.paid.slice(2)).toEqual([
      { id: '[erased]', cents: 50 },
      { id: 'e3', cents: 4400 },
    ]);
  });

  it('is compensated if it is cancelled while it is held for a reply', async () => {
    const compensate = { command: Undo, data: ({ result }) => ({ ref: result?.ref ?? 'none' }) };
    const type = PayWithoutResult;
    const steps = (flow) => flow.each('pay', type, items, { ...IN_TURN, compensate }).waitFor('go', Go, LONG);
    const batch = await payroll(steps, { stop: 2, type });
    await batch.erase('e0');
    await batch.retry();
    await batch.baton.post('/workflows/batches/cancel', { key: 'p', reason: 'No' });
    for (const _ of ['the reply', 'the compensation']) await batch.retry();
    expect([(await batch.state()).status, batch.undone.sort()]).toEqual([
      'compensated',
      ['none', 'ref-e1', 'ref-e2', 'ref-e3'],
    ]);
  });
});

describe('steps that pick from a list by index', () => {
  const approval = (index) => ({
    title: ({ input }) => `For ${input.staff[index].name}`,
    data: ({ input }) => input,
    answer: z.object({}),
    ...LONG,
  });
  const steps = (flow) => flow.ask('first', approval(1)).send('pay', Pay, (run) => items(run)[2]);

  async function afterErasing(subject) {
    const batch = await payroll(steps);
    await batch.erase(subject);
    const { id, title } = await batch.task();
    await batch.baton.post(`/tasks/${id}`, {});
    await batch.baton.idle();
    return { title, paid: batch.paid.map((one) => one.id), holds: await batch.holds() };
  }

  it('keep their picks, and are held before the next if those have moved', async () => {
    expect(await afterErasing('e0')).toEqual({
      title: 'For Boris Rehn',
      paid: [],
      holds: [expect.stringContaining('would now pick another item')],
    });
  });

  it('go on if a placeholder only has a word of a list', async () => {
    const without = (staff, subject) =>
      staff.map((one) => (one.id === subject ? { ...one, name: 'Gone Tamm' } : one));
    const batch = await payroll(steps, { without });
    await batch.erase('e1');
    expect((await batch.task()).title).toBe('For Gone Tamm');
  });

  it('go on if no pick has moved', async () => {
    expect(await afterErasing('e3')).toEqual({ title: 'For Boris Rehn', paid: ['e2'], holds: [] });
  });
});

describe('a loop', () => {
  const skippingFirstRound = (steps) => (flow) =>
    flow.repeat((body) => body.sleep('wait', 0).branch(({ round }) => round > 1, steps), {
      until: ({ round }) => round === 3,
    });

  it("keeps an open step's round, although an earlier round skipped the step", async () => {
    const list = ({ input, round }) => input.staff.map(({ id }) => ({ id, cents: round * 100 }));
    const batch = await payroll(
      skippingFirstRound((yes) => yes.each('pay', Pay, list, IN_TURN)),
      { stop: 5 },
    );
    await batch.erase('e0');
    await batch.retry();
    expect(batch.paid.slice(4).map(({ cents }) => cents)).toEqual([300, 300, 300, 300]);
  });

  it("keeps an ended step's round too", async () => {
    const note = {
      title: ({ input, round }) => `Round ${round}: ${input.staff[0].name}.`,
      answer: z.object({}),
      seconds: 1,
      onTimeout: 'continue',
    };
    const batch = await payroll(
      skippingFirstRound((yes) => yes.ask('note', note)),
      { without: blanking },
    );
    await batch.baton.advance(60);
    await batch.erase('e0');
    expect((await rawStore(batch.baton.runtime)).match(/Round \d: \w*\./g)).toEqual([
      'Round 2: .',
      'Round 3: .',
    ]);
  });

  it('is held before it picks by its round from a list that has lost an item', async () => {
    const next = (run) => items(run)[run.round - 1];
    const until = ({ input, round }) => round >= input.staff.length;
    const batch = await payroll((flow) => flow.repeat((body) => body.send('pay', Pay, next), { until }), {
      stop: 1,
    });
    await batch.erase('e0');
    await batch.retry();
    expect([batch.paid.length, await batch.holds()]).toEqual([
      2,
      [expect.stringContaining('no longer fit `round`')],
    ]);
  });
});

describe('the results of a list that has shifted', () => {
  it('hold no function that reads nothing else', async () => {
    const batch = await payroll((flow) =>
      flow
        .each('pay', Pay, items)
        .waitFor('go', Go, LONG)
        .returns(({ pay }) => pay.length),
    );
    await batch.erase('e0');
    await batch.go();
    expect((await batch.state()).result).toBe(4);
  });

  it('hold a run whose only subject is one person in the list', async () => {
    const paired = ({ input, pay }) => input.staff.map(({ id }, index) => [id, pay[index].ref]);
    const batch = await payroll(
      (flow) => flow.each('pay', Pay, items).waitFor('go', Go, LONG).returns(paired),
      { subject: () => 'e0' },
    );
    await batch.erase('e0');
    await batch.go();
    expect(await batch.holds()).toEqual([expect.stringContaining('no longer fit `pay`')]);
  });

  it("leave no flag that the function no longer gives for the subject's item", async () => {
    const flags = ({ input, pay }) =>
      input.staff.map(({ id, cents }) => ({ id, isPaid: cents > 0, of: pay.length }));
    const named = (run) => items(run).filter(({ cents }) => cents > 0);
    const batch = await payroll((flow) => flow.each('pay', Pay, named).returns(flags), { without: blanking });
    await batch.erase('e0');
    expect((await batch.state()).result.map(({ isPaid }) => isPaid)).toEqual([null, true, true, true]);
  });

  it('hold a caller that got them from a called run', async () => {
    const part = workflow({
      name: 'part',
      input: z.any(),
      steps: (flow) => flow.each('pay', Pay, items).returns(({ pay }) => pay),
    });
    const paired = ({ input, part }) => input.staff.map(({ id }, index) => [id, part[index].ref]);
    const steps = (flow) =>
      flow
        .call('part', part, ({ input }) => input)
        .waitFor('go', Go, LONG)
        .returns(paired);
    const batch = await payroll(steps, { more: { part } });
    await batch.erase('e0');
    await batch.go();
    expect(await batch.holds()).toEqual([expect.stringContaining('no longer fit `part`')]);
  });

  it.each([
    ['gives a shorter list', ({ input }) => input.staff],
    ['throws', ({ input, pay }) => pay.map((_, index) => input.staff[index])],
  ])(
    "leave no word or flag that was made from the subject's data, if the function %s",
    async (_, staffOf) => {
      const rows = (run) =>
        staffOf(run).map(({ name, cents }, index) => ({
          name,
          login: name.replace(' ', '').toLowerCase(),
          isLow: cents < 2000,
          ref: run.pay[index].ref,
        }));
      const batch = await payroll((flow) => flow.each('pay', Pay, items).returns(rows));
      await batch.erase('e0');
      expect(await rawStore(batch.baton.runtime)).not.toMatch(/alma/i);
      expect((await batch.state()).result.slice(0, 2)).toMatchObject([
        { name: '[erased]', login: '[erased]', isLow: null },
        { name: 'Boris Rehn', ref: 'ref-e1' },
      ]);
    },
  );
});

describe('a reply that has become null', () => {
  const options = { type: PayWithoutResult, without: blanking };

  it.each([blanking, (staff) => staff])(
    "is not shown as a failed payment in the run's task",
    async (without) => {
      const approval = {
        title: ({ pay }) => `${pay.results.filter((one) => !one).length} payments failed`,
        data: ({ pay }) => ({
          count: pay.results.length,
          total: pay.results.reduce((sum, one) => sum + (one?.cents ?? 0), 0),
        }),
        answer: z.object({}),
        ...LONG,
      };
      const batch = await payroll(
        (flow) =>
          flow.each('pay', PayWithoutResult, items, { onRefusal: 'collect' }).ask('approve', approval),
        { ...options, without },
      );
      for (const subject of ['e1', 'e1']) {
        await batch.erase(subject);
        expect(await batch.task()).toMatchObject({
          title: '[erased] payments failed',
          data: { count: 4, total: null },
        });
      }
    },
  );

  it("leaves the other people's parts of the result, through two erasures", async () => {
    const rows = ({ input, pay }) => input.staff.map(({ name }, index) => `${name} has ${pay[index].ref}`);
    const batch = await payroll((flow) => flow.each('pay', PayWithoutResult, items).returns(rows), options);
    for (const subject of ['e0', 'e2']) await batch.erase(subject);
    expect((await batch.state()).result).toEqual([
      '[erased] has [erased]',
      'Boris Rehn has ref-e1',
      '[erased] has [erased]',
      'Dirk Tamm has ref-e3',
    ]);
  });
});
