// A run about one person, whose functions throw on the erased data or have changed.

import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { processor, workflow } from '../../../lib/index.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { shop, shopApp } from './shop.ts';

const LONG = { seconds: 864_000 };
const GONE = 'erased@example.invalid';
const ofClaim = { stream: 'claim', key: 'id', open: true };
const Go = shop.event('Go', { ...ofClaim, data: z.object({ id: z.string() }) });
const Screen = shop.command('Screen', {
  data: z.object({ person: z.string() }),
  result: z.object({
    card: z.string(),
    score: z.int(),
    convictions: z.array(z.string()),
    risk: z.enum(['low', 'mid', 'high']),
  }),
  personal: { subject: 'person', erase: (data) => data },
});
const Call = shop.command('Call', { data: z.object({ phone: z.string() }) });
const agency = processor({
  on: [Screen, Call],
  handle: ({ type }) =>
    type === 'Screen'
      ? Screen.reply({ card: '40009876', score: 412, convictions: ['fraud'], risk: 'high' })
      : undefined,
});

const claimed = (subject) =>
  shop.event('Claimed', {
    ...ofClaim,
    data: z.object({ id: z.string(), person: z.string(), email: z.email(), phones: z.array(z.string()) }),
    personal: subject && { subject, erase: (data) => ({ ...data, email: GONE, phones: ['none'] }) },
  });

const screened = (flow) => flow.send('screen', Screen, () => ({ person: 'ada' }));
const asking = (flow, title, data?) => flow.ask('decide', { title, data, answer: z.object({}), ...LONG });
const taskOf = async (baton) => (await baton.get('/tasks')).body.tasks[0];
const holdsOf = async (baton) => (await baton.incidents()).map(({ error }) => error.message);
const runOf = async (baton) => (await baton.get('/workflows/claims/runs/c1')).body;

const appOf = (Claimed, steps, more = {}) =>
  shopApp({ Claimed, Go }, { agency, claims: workflow({ name: 'claims', on: Claimed, steps }), ...more });

async function claim(Claimed, steps, { person = 'ada', more = {}, options = {} } = {}) {
  const baton = await run(appOf(Claimed, steps, more), options);
  await baton.publish(Claimed, {
    id: 'c1',
    person,
    email: `${person}@example.org`,
    phones: ['555-1', '555-2'],
  });
  return baton;
}

const withTwoNames = claimed(({ person, email }) => [person, email]);

describe.each([
  ['its id', claimed('person'), 'ada'],
  ['an id and an address', withTwoNames, 'ada'],
  ['no `personal`', claimed(undefined), 'ada'],
  ['another person', claimed('person'), 'bob'],
])('a task in a run whose start event has %s', (_, Claimed, person) => {
  it('loses the verdicts that were made from a reply', async () => {
    const title = ({ input, screen }) => `${input.id} ${screen.score < 500 ? 'bad' : 'good'}`;
    const data = ({ screen }) => ({
      hasRecord: screen.convictions.length > 0,
      isRisky: screen.risk !== 'low',
    });
    const baton = await claim(Claimed, (flow) => asking(screened(flow), title, data), { person });
    await erase(baton, 'ada');
    expect(JSON.stringify(Object.values(await taskOf(baton)))).not.toMatch(/\bbad\b|true/);
  });

  it('loses a value that a later step has too', async () => {
    const echo = workflow({
      name: 'echo',
      input: z.any(),
      steps: (flow) => flow.sleep('wait', 0).returns(({ input }) => input),
    });
    // It throws on a mask too.
    const digits = ({ screen }) => screen.card.match(/\d+/)[0];
    const steps = (flow) =>
      screened(flow)
        .call('echo', echo, (run) => ({ card: digits(run), [run.screen.convictions[0].toUpperCase()]: '🚔' }))
        .ask('decide', { title: digits, answer: z.object({}), seconds: 1, onTimeout: 'continue' })
        .send('again', Screen, () => ({ person: 'ada' }));
    const baton = await claim(Claimed, steps, { person, more: { echo } });
    await baton.advance(60);
    expect((await runOf(baton)).status).toBe('succeeded');
    await erase(baton, 'ada');
    expect(await rawStore(baton.runtime)).not.toMatch(/40009876|fraud|🚔/i);
  });

  it('loses what an earlier version of its function has made', async () => {
    const data = tempFolder();
    const titled = (title) => (flow) => asking(screened(flow), title);
    const first = await claim(
      Claimed,
      titled(({ screen }) => `Card ${screen.card.slice(-4)}`),
      { person, options: { data } },
    );
    await first.close();
    const baton = await run(
      appOf(
        Claimed,
        titled(({ input }) => `Review ${input.id}`),
      ),
      { data, clock: first.clock },
    );
    await erase(baton, 'ada');
    expect((await taskOf(baton)).title).toBe('Review c1');
  });
});

describe("the subject's own run", () => {
  it('leaves a called run the parts of its input that no reply gave', async () => {
    const input = z.object({ id: z.string(), email: z.email(), card: z.string() });
    const steps = (flow) => flow.waitFor('go', Go, LONG).returns(({ input: { id, email } }) => [id, email]);
    const tell = workflow({ name: 'tell', input, steps });
    const calling = (flow) =>
      screened(flow)
        .call('tell', tell, ({ input: { id, email }, screen }) => ({ id, email, card: screen.card }))
        .returns((run) => run.tell);
    const baton = await claim(withTwoNames, calling, { more: { tell } });
    await erase(baton, 'ada');
    await baton.publish(Go, { id: 'c1' });
    for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
    await baton.idle();
    expect((await runOf(baton)).result).toEqual(['c1', GONE]);
  });

  it('is not held for a list that has lost an item', async () => {
    const round = (body) =>
      body
        .each('call', Call, ({ input }) => input.phones.map((phone) => ({ phone })))
        .waitFor('go', Go, LONG);
    const until = ({ input, call, round }) => Boolean(input.id) && call.length + round > 0;
    const baton = await claim(withTwoNames, (flow) => flow.repeat(round, { until }));
    await erase(baton, 'ada');
    await baton.publish(Go, { id: 'c1' });
    expect((await runOf(baton)).status).toBe('succeeded');
  });

  it('gets what its functions make of the erased data, although a list is shorter', async () => {
    const Ordered = shop.event('Claimed', {
      ...ofClaim,
      data: z.object({
        id: z.string(),
        person: z.string(),
        phones: z.array(z.string()),
        isIll: z._default(z.boolean(), true),
      }),
      personal: {
        subject: 'person',
        erase: (data) => ({ ...data, phones: data.phones.slice(1), isIll: false }),
      },
    });
    const steps = (flow) =>
      flow
        .send('first', Call, ({ input }) => ({ phone: input.phones[0] }))
        .each('all', Call, ({ input }) => input.phones.map((phone) => ({ phone })))
        .waitFor('go', Go, LONG)
        .returns(({ input, all }) => ({ isIll: input.isIll, calls: all.length }));
    const baton = await claim(Ordered, steps);
    await erase(baton, 'ada');
    await baton.publish(Go, { id: 'c1' });
    expect((await runOf(baton)).result).toEqual({ isIll: false, calls: 2 });
  });

  it('still says why it is held after a second erasure', async () => {
    const baton = await claim(withTwoNames, (flow) =>
      screened(flow)
        .waitFor('go', Go, LONG)
        .returns(({ screen }) => screen),
    );
    await erase(baton, 'ada');
    await baton.publish(Go, { id: 'c1' });
    await erase(baton, 'ada');
    expect(await holdsOf(baton)).toEqual([expect.stringContaining('the result of step screen')]);
  });
});
