import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { BadEvent, processor, workflow } from '../../../lib/index.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { shop, shopApp } from './shop.ts';

const ofLoan = { stream: 'loan', key: 'id', open: true };
const Applied = shop.event('Applied', {
  ...ofLoan,
  data: z.object({ id: z.string(), person: z.string(), name: z.string(), euros: z.int() }),
  personal: { subject: 'person', erase: (data) => ({ ...data, name: '' }) },
});
const Go = shop.event('Go', { ...ofLoan, data: z.object({ id: z.string() }) });
const Check = shop.command('Check', {
  key: 'person',
  data: z.object({ person: z.string() }),
  result: z.object({
    name: z.string(),
    score: z.int(),
    notes: z.optional(z.record(z.string(), z.array(z.string()))),
  }),
  personal: { subject: 'person', erase: (data) => data },
});
const PEOPLE = {
  ada: { name: 'Ada Lovelace', score: 7351 },
  dan: { name: 'Dan', score: 1, notes: { epilepsy: ['takes a pill on each day'], 'dan@example.org': [] } },
  bob: { name: 'Bob Smith', score: 6242 },
  cy: { name: 'Cy Jones', score: 5133 },
};
const LONG = { seconds: 864_000 };

/** Starts Bob's run. The checks of the people in `down` fail until a retry. */
async function loan(steps, more = {}, down: string[] = [], types = {}) {
  const agency = processor({
    on: [Check],
    handle({ data: { person } }) {
      if (down.includes(person)) throw new BadEvent(`${down.pop()} is down`);
      return Check.reply(PEOPLE[person]);
    },
  });
  const loans = workflow({ name: 'loans', on: Applied, steps });
  const baton = await run(shopApp({ Applied, Go, ...types }, { agency, loans, ...more }));
  await baton.publish(Applied, { id: 'b1', person: 'bob', name: 'Bob Smith', euros: 900 });
  return baton;
}

const checking = (flow, person = 'ada') => flow.send('check', Check, () => ({ person }));
const checkingAll = (flow) => flow.each('all', Check, () => ['ada', 'cy'].map((person) => ({ person })));
const asking = (flow, title, data?) => flow.ask('decide', { title, data, answer: z.object({}), ...LONG });
const runOf = async (baton) => (await baton.get('/workflows/loans/runs/b1')).body;
const taskOf = async (baton) => (await baton.get('/tasks')).body.tasks[0];
const holdsOf = async (baton) => (await baton.incidents()).map(({ error }) => error.message);

async function retry(baton) {
  for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
  await baton.idle();
}

describe("another person's run whose function throws on an erased reply", () => {
  it('keeps the parts of a task that do not depend on the reply', async () => {
    const title = ({ input, check }) =>
      `Lend ${input.name} ${input.euros * 2}, backed by ${check.name.toUpperCase()}?`;
    const data = ({ input, check }) => ({
      rate: input.euros / 12,
      limit: check.score * 2,
      ok: check.score > 600,
    });
    const baton = await loan((flow) => asking(checking(flow), title, data));
    for (const _ of ['once', 'again']) {
      await erase(baton, 'ada');
      expect(await taskOf(baton)).toMatchObject({
        title: 'Lend Bob Smith 1800, backed by [erased]',
        data: { rate: 75, limit: null, ok: null },
      });
    }
    await erase(baton, 'bob');
    expect(await rawStore(baton.runtime)).not.toMatch(/Smith|lovelace/i);
  });

  it("keeps only the run's own words and numbers if the function throws on any stand-in", async () => {
    const title = ({ input, check }) =>
      `Lend ${input.name} ${input.euros}? Mrs ${check.name.split(' ')[1].toUpperCase()} has ${check.score * 2}`;
    const data = ({ input, check }) => [input.euros, check.score * 2, check.name.split(' ')[1].length];
    const baton = await loan((flow) => asking(checking(flow), title, data));
    await erase(baton, 'ada');
    expect(await taskOf(baton)).toMatchObject({
      title: '[erased] Bob Smith 900? [erased]',
      data: [900, null, null],
    });
  });

  it('loses the replies of two people in turn from its result', async () => {
    const result = ({ input, all }) => ({
      of: input.name,
      all: all.map(({ name, score }) => ({ name, score })),
    });
    const baton = await loan((flow) => checkingAll(flow).returns(result));
    const gone = { name: '[erased]', score: null };
    await erase(baton, 'ada');
    expect((await runOf(baton)).result).toEqual({ of: 'Bob Smith', all: [gone, PEOPLE.cy] });
    await erase(baton, 'cy');
    expect((await runOf(baton)).result).toMatchObject({ of: 'Bob Smith', all: [gone, { score: null }] });
    expect(await rawStore(baton.runtime)).not.toContain('Jones');
  });

  it('keeps the input of a run that it has called, which is held before it reads the null', async () => {
    const review = workflow({
      name: 'review',
      input: z.object({ of: z.string(), score: z.int() }),
      steps: (flow) => asking(flow, ({ input }) => input.of).returns(({ input }) => Number(input.score)),
    });
    const input = ({ input: { name }, check }) => ({ of: name, score: check.score });
    const baton = await loan((flow) => checking(flow).call('review', review, input), { review });
    await erase(baton, 'ada');
    const { id, title } = await taskOf(baton);
    await baton.post(`/tasks/${id}`, {});
    await baton.idle();
    expect([title, await holdsOf(baton)]).toEqual(['Bob Smith', [expect.stringContaining('input (score)')]]);
  });
});

describe("another person's task", () => {
  it.each([
    ['can be given a mask', (check) => check.name],
    ['throws on a mask too', (check) => check.name === 'Dan' || check.name.no.more],
  ])('loses free text and keys if its function %s', async (_, read) => {
    const title = ({ input, check }) =>
      `${input.name}: ${Object.keys(check.notes).join(' ')} ${read(check) && 'ok'}`;
    const data = ({ check }) =>
      read(check) && { notes: check.notes, count: check.notes.epilepsy?.length * 17 || 0 };
    const baton = await loan((flow) => asking(checking(flow, 'dan'), title, data));
    await erase(baton, 'dan');
    expect(await rawStore(baton.runtime)).not.toMatch(/epilepsy|pill|each day|dan@/);
    expect(await taskOf(baton)).toMatchObject({
      title: expect.stringMatching(/^Bob Smith: /),
      data: { count: null },
    });
  });

  it("keeps that person's words between two of the subject's", async () => {
    const title = ({ input, check }) => `${check.name} vouches for ${input.name} with ${check.score}`;
    const baton = await loan((flow) => asking(checking(flow), title));
    await erase(baton, 'ada');
    expect((await taskOf(baton)).title).toBe('[erased] vouches for Bob Smith with [erased]');
  });

  it('shows no false amount if its function takes the null for a zero', async () => {
    const data = ({ input, all }) => ({
      euros: input.euros,
      sum: all.reduce((sum, one) => sum + (one?.score ?? 0), 0),
    });
    const baton = await loan((flow) => asking(checkingAll(flow), 'Lend?', data));
    for (const subject of ['ada', 'ada', 'cy']) {
      await erase(baton, subject);
      expect((await taskOf(baton)).data).toEqual({ euros: 900, sum: null });
    }
  });
});

describe('what a function has made from a reply that has become null', () => {
  const makers = [
    ['throws on it', ({ check }) => ({ payee: check.name })],
    ['takes it for a no', ({ check }) => ({ payee: check ? 'them' : 'nobody' })],
  ];
  const paying = (flow, from) => flow.waitFor('go', Go, LONG).returns((run) => run[from].payee);

  it.each(makers.flatMap(([name, make]) => ['ada', 'bob'].map((person) => [person, name, make])))(
    "holds a caller, if it is about %s and the called run's function %s",
    async (person, _, make) => {
      const vet = workflow({
        name: 'vet',
        input: z.null(),
        steps: (flow) => checking(flow, person).returns(make),
      });
      const baton = await loan(
        (flow) =>
          paying(
            flow.call('vet', vet, () => null),
            'vet',
          ),
        { vet },
      );
      await erase(baton, person);
      await baton.publish(Go, { id: 'b1' });
      expect(await holdsOf(baton)).toEqual([expect.stringContaining('the result of step vet')]);
    },
  );

  it.each(makers)("holds a called run, if its caller's function %s", async (_, make) => {
    const pay = workflow({
      name: 'pay',
      input: z.object({ payee: z.string() }),
      steps: (flow) => paying(flow, 'input'),
    });
    const baton = await loan((flow) => checking(flow).call('pay', pay, make), { pay });
    await erase(baton, 'ada');
    await baton.publish(Go, { id: 'b1' });
    expect(await holdsOf(baton)).toEqual([expect.stringContaining("the run's input (payee)")]);
  });
});

describe('a run whose reply has become null', () => {
  it.each(['ada', 'bob'])('is held before it reads the reply about %s, until a retry', async (person) => {
    const result = ({ input, check }) => `${input.name} ${check?.score ?? 0}`;
    const baton = await loan((flow) => checking(flow, person).waitFor('go', Go, LONG).returns(result));
    await erase(baton, person);
    await baton.publish(Go, { id: 'b1' });
    expect(await holdsOf(baton)).toEqual([expect.stringContaining('the result of step check')]);
    await retry(baton);
    expect((await runOf(baton)).result).toBe(person === 'bob' ? ' 0' : 'Bob Smith 0');
  });

  it('goes on if it reads only other replies', async () => {
    const baton = await loan((flow) =>
      checkingAll(flow)
        .waitFor('go', Go, LONG)
        .returns(({ all }) => all[1].score),
    );
    await erase(baton, 'ada');
    await baton.publish(Go, { id: 'b1' });
    expect((await runOf(baton)).result).toBe(5133);
  });

  it('is not held for what a later erasure takes from a message', async () => {
    const Signed = shop.event('Signed', { ...Applied.options, stream: 'signature' });
    const steps = (flow) =>
      checking(flow)
        .waitFor('signed', Signed, LONG)
        .waitFor('go', Go, LONG)
        .returns(({ signed }) => signed.name);
    const baton = await loan(steps, {}, [], { Signed });
    await baton.publish(Signed, { id: 'b1', person: 'cy', name: 'Cy Jones', euros: 0 });
    for (const subject of ['ada', 'cy']) await erase(baton, subject);
    await baton.publish(Go, { id: 'b1' });
    expect(await runOf(baton)).toMatchObject({ status: 'succeeded', result: '' });
  });

  it('is held if the step was still open', async () => {
    const result = ({ all }) => all.filter(Boolean).length;
    const baton = await loan((flow) => checkingAll(flow).returns(result), {}, ['cy']);
    await erase(baton, 'ada');
    await retry(baton);
    expect(await holdsOf(baton)).toEqual([expect.stringContaining('the result of step all (index 0)')]);
  });
});
