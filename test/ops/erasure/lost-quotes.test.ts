import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { fixed, processor, projection, workflow } from '../../../lib/index.ts';
import { erase, rawStore, withEachWriteFailing } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { ada, asking, Joined, person, teamsAnswering } from './club.ts';
import { shop, shopApp } from './shop.ts';

const ofBooking = { stream: 'booking', key: 'id', open: true };
const weighed = {
  ...ofBooking,
  data: z.object({ id: z.string(), member: z.string(), kilos: z.number() }),
  personal: { subject: 'member', erase: (data) => ({ ...data, kilos: 0 }) },
};
const Booked = shop.event('Booked', weighed);
const GuestAdded = shop.event('GuestAdded', weighed);
const Go = shop.event('Go', { ...ofBooking, data: z.object({ id: z.string() }) });
const Hold = shop.command('Hold', { data: z.object({ member: z.string() }) });
const Refund = shop.command('Refund', { data: z.object({ to: z.string() }) });

const LONG = { seconds: 864_000 };
const RETRY_SECONDS = 80_000;

/** Starts Bob's run, whose first step gets a reply about the team's members. */
async function booking(steps, given = {}) {
  const { Ask = asking(), answer = ([first]) => first, people = [ada], more, options } = given;
  const trip = workflow({
    name: 'trip',
    on: Booked,
    steps: (flow) => steps(flow.send('host', Ask, () => ({ team: 't' }), { compensate: false })),
  });
  const types = { Joined, Booked, GuestAdded, Go, Ask };
  const baton = await run(shopApp(types, { teams: teamsAnswering(Ask, answer), trip, ...more }), options);
  for (const one of people) await baton.publish(Joined, one);
  if (people.length > 0) await baton.publish(Booked, { id: 'b1', member: 'm-bob', kilos: 83.5 });
  return baton;
}

/** A processor that fails on the commands which `failsOn` picks, until it is repaired. */
function bankThat(failsOn: (command) => boolean = () => false) {
  const got: string[] = [];
  let isDown = true;
  const bank = processor({
    on: [Hold, Refund],
    retry: fixed({ attempts: 5, seconds: RETRY_SECONDS }),
    handle(command) {
      if (isDown && failsOn(command)) throw new Error('Down');
      got.push(`${command.type} ${Object.values(command.data)}`);
    },
  });
  async function repair(baton) {
    isDown = false;
    await baton.advance(RETRY_SECONDS);
  }
  return { got, repair, more: { bank } };
}

const runOf = async (baton, name = 'trip') => (await baton.get(`/workflows/${name}/runs/b1`)).body;
const holdsOf = async (baton) => (await baton.incidents()).map(({ error }) => error.message);
const tasksOf = async (baton) =>
  (await baton.get('/tasks')).body.tasks.map(({ title, data }) => ({ title, data }));

async function retry(baton) {
  for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
  await baton.idle();
}

describe('what a run has made from a quote', () => {
  const approval = (title, data?) => (flow) => flow.ask('ok', { ...LONG, answer: z.boolean(), title, data });

  it('loses only the quoted words if its function throws on the placeholder', async () => {
    const fees = { Berlin: { euros: 5 } };
    const baton = await booking(
      approval(
        ({ input, host }) => `Pay ${host.name.split(' ')[1]} ${fees[host.town].euros} for ${input.id}?`,
        ({ input, host }) => ({ voucher: `V-${input.id}`, fee: fees[host.town].euros, help: 'a@b.org' }),
      ),
    );
    await erase(baton, 'm-ada');
    expect(await tasksOf(baton)).toEqual([
      { title: 'Pay [erased] 5 for b1?', data: { voucher: 'V-b1', fee: 5, help: 'a@b.org' } },
    ]);
  });

  it('loses only the quoted words if a deploy has changed its function', async () => {
    const data = tempFolder();
    const old = approval(
      ({ input }) => `Approve ${input.id}?`,
      ({ host }) => ({ action: 'refund', sign: host.town.toUpperCase() }),
    );
    const first = await booking(old, { options: { data } });
    await first.close();
    const reworded = approval(({ input }) => `${input.id}: please approve`);
    const baton = await booking(reworded, { options: { data, clock: first.clock }, people: [] });
    await erase(baton, 'm-ada');
    expect(await tasksOf(baton)).toEqual([
      { title: 'Approve b1?', data: { action: 'refund', sign: '[erased]' } },
    ]);
  });

  it("loses a reworded quote in a run's failure, and in its caller's", async () => {
    const check = workflow({
      name: 'check',
      input: z.object({ name: z.string() }),
      steps: (flow) => flow.fail('no', ({ input }) => `Mrs ${input.name.split(' ')[1].toUpperCase()} has it`),
    });
    const baton = await booking((flow) => flow.call('checked', check, ({ host: { name } }) => ({ name })), {
      more: { check },
    });
    expect((await runOf(baton)).reason).toContain('LOVELACE');
    await erase(baton, 'm-ada');
    expect((await runOf(baton, 'check')).reason).toBe('Mrs [erased] has it');
    expect(await rawStore(baton.runtime)).not.toContain('LOVELACE');
  });

  it("keeps a constant reason for failing that has a word of the subject's", async () => {
    const baton = await booking((flow) => flow.fail('no', 'The Lovelace room is booked'));
    await erase(baton, 'm-ada');
    expect((await runOf(baton)).reason).toBe('The Lovelace room is booked');
  });

  it("loses a reworded quote in the error of a step's function", async () => {
    function pay({ host }) {
      throw new Error(`No account for Mrs ${host.name.split(' ')[1].toUpperCase()}`);
    }
    const baton = await booking((flow) => flow.send('pay', Refund, pay), { more: bankThat().more });
    await erase(baton, 'm-ada');
    expect((await runOf(baton)).reason).toBe('Step pay: No account for Mrs [erased]');
    expect(await rawStore(baton.runtime)).not.toContain('LOVELACE');
  });

  it("keeps a step's error that only shares a common word with the quote", async () => {
    function pay() {
      throw new Error('No tariff for the year');
    }
    const people = [{ ...ada, town: 'Ring at the back door' }];
    const baton = await booking((flow) => flow.send('pay', Refund, pay), { more: bankThat().more, people });
    await erase(baton, 'm-ada');
    expect(await holdsOf(baton)).toEqual(['Step pay: No tariff for the year']);
  });

  it('loses the reworded quotes of two people who are erased in turn', async () => {
    const title = ({ host }) =>
      `Pay ${host.map(({ iban }) => iban.slice(4).replace(/(...)/, '$1-')).join(', ')} now`;
    const people = [ada, person('cy', 'Bonn')];
    const baton = await booking(approval(title), { answer: (all) => all, people });
    await erase(baton, 'm-ada');
    expect((await tasksOf(baton))[0].title).toBe('Pay [erased] 990-0000 now');
    await erase(baton, 'm-cy');
    expect((await tasksOf(baton))[0].title).toBe('Pay [erased] [erased] now');
  });

  it('loses a key that was made from the quote', async () => {
    const baton = await booking(approval('Split', ({ host }) => ({ [host.town.toLowerCase()]: 1, rest: 2 })));
    await erase(baton, 'm-ada');
    expect((await tasksOf(baton))[0].data).toEqual({ '[erased]': 1, rest: 2 });
  });

  it('loses the reworded quote in every place, whichever write of the erasure fails', async () => {
    const check = workflow({
      name: 'check',
      input: z.string(),
      steps: (flow) => flow.fail('no', ({ input }) => `Mrs ${input.split(' ')[1].toUpperCase()} has it`),
    });
    const steps = (flow) => flow.call('checked', check, ({ host }) => host.name);
    const start = async () => ({ baton: await booking(steps, { more: { check } }) });
    for await (const { baton, failing } of withEachWriteFailing(start, 'm-ada'))
      expect(await rawStore(baton.runtime), `write ${failing}`).not.toContain('LOVELACE');
  });

  it("loses the numbers of the run's own person when they are erased later", async () => {
    const meal = workflow({ name: 'meal', input: z.number(), steps: (flow) => flow.sleep('nap', 0) });
    const steps = (flow) =>
      flow.call('meal', meal, ({ input }) => input.kilos).returns(({ input }) => ({ kilos: input.kilos }));
    const baton = await booking(steps, { more: { meal } });
    await erase(baton, 'm-ada');
    expect((await runOf(baton)).result).toEqual({ kilos: 83.5 });
    await erase(baton, 'm-bob');
    expect(await rawStore(baton.runtime)).not.toContain('83.5');
  });

  it('loses the numbers of a guest who is erased later, and keeps the others', async () => {
    const baton = await booking((flow) =>
      flow.waitFor('guest', GuestAdded, LONG).returns(({ host, guest: { kilos } }) => {
        const fee = host.town === 'Berlin' ? 0 : 20;
        return { fee, kilos, both: [fee, kilos], text: `Pay ${fee} for ${kilos} kilos` };
      }),
    );
    await baton.publish(GuestAdded, { id: 'b1', member: 'm-cy', kilos: 61.5 });
    await erase(baton, 'm-ada');
    await erase(baton, 'm-cy');
    expect((await runOf(baton)).result).toEqual({
      fee: 0,
      kilos: 0,
      both: [0, 0],
      text: 'Pay [erased] for [erased] kilos',
    });
  });
});

describe('a run that has lost a quote', () => {
  it('is held before it reads a placeholder in the shape of a pattern', async () => {
    const account = z.object({ number: z.string().check(z.regex(/^DE\d{10}$/)) });
    const { got, more } = bankThat();
    const baton = await booking(
      (flow) => flow.waitFor('go', Go, LONG).send('pay', Refund, ({ host }) => ({ to: host.account.number })),
      {
        Ask: asking(z.object({ account, court: z.object({ number: z.number() }) })),
        answer: ([{ iban }]) => ({ account: { number: iban }, court: { number: 1 } }),
        more,
      },
    );
    await erase(baton, 'm-ada');
    await baton.publish(Go, { id: 'b1' });
    expect([got, await holdsOf(baton)]).toEqual([[], [expect.stringContaining('step host (number)')]]);
  });

  const compensate = { command: Refund, data: (_, { host }) => ({ to: encodeURIComponent(host.email) }) };

  it('is held in the middle of the compensations of a step', async () => {
    const { got, repair, more } = bankThat(({ type }) => type === 'Refund');
    const list = () => [{ member: 'a' }, { member: 'b' }];
    const steps = (flow) => flow.each('hold', Hold, list, { concurrency: 1, compensate }).fail('no', 'No');
    const baton = await booking(steps, { more });
    await erase(baton, 'm-ada');
    await repair(baton);
    expect(got).toEqual(['Hold a', 'Hold b', 'Refund ada%40example.org']);
    expect(await holdsOf(baton)).toEqual([expect.stringContaining('the compensation of step hold')]);
    await retry(baton);
    expect([got.at(-1), (await runOf(baton)).status]).toEqual([
      expect.stringContaining('erased'),
      'compensated',
    ]);
  });

  it('is held before a compensation that was made after it was cancelled and retried', async () => {
    const { got, more } = bankThat();
    const baton = await booking(
      (flow) => flow.waitFor('go', Go, LONG).send('hold', Hold, () => ({ member: 'a' }), { compensate }),
      { more },
    );
    await erase(baton, 'm-ada');
    await baton.publish(Go, { id: 'b1' });
    await baton.post('/workflows/trip/cancel', { key: 'b1', reason: 'Undo' });
    await retry(baton);
    expect([got, await holdsOf(baton)]).toEqual([
      ['Hold a'],
      [expect.stringContaining('the compensation of step hold')],
    ]);
  });

  describe('in the middle of an `each`', () => {
    async function sortedBy(field) {
      const bank = bankThat(({ type }) => type === 'Hold');
      const list = ({ host }) =>
        host.toSorted((a, b) => (a[field] < b[field] ? -1 : 1)).map(({ member }) => ({ member }));
      const undo = { command: Refund, data: ({ sent }) => ({ to: sent.member }) };
      const baton = await booking(
        (flow) => flow.each('hold', Hold, list, { concurrency: 1, compensate: undo }),
        {
          answer: (all) => all,
          people: [ada, person('cy', 'Bonn'), person('dan', 'Kiel')],
          more: bank.more,
        },
      );
      await erase(baton, 'm-ada');
      await bank.repair(baton);
      await retry(baton);
      return { baton, got: bank.got };
    }

    it('goes on if the list keeps its order', async () => {
      const { baton, got } = await sortedBy('member');
      expect(got).toEqual(['Hold m-ada', 'Hold m-cy', 'Hold m-dan']);
      expect((await runOf(baton)).status).toBe('succeeded');
    });

    it('sends each item once if the order has changed', async () => {
      const { baton, got } = await sortedBy('town');
      expect(got).toEqual(['Hold m-ada', 'Hold m-cy', 'Hold m-dan']);
      expect((await runOf(baton)).status).toBe('succeeded');
    });
  });
});

describe("another person's reply", () => {
  async function ask(baton) {
    const headers = { 'idempotency-key': 'once' };
    const { correlationId } = (await baton.post('/commands/Ask?wait=0', { team: 't' }, headers)).body;
    await baton.idle();
    return (await baton.get(`/replies/${correlationId}`)).body.result;
  }

  async function afterErasure(types, definitions, people = [ada, person('bob', 'Berlin')]) {
    const baton = await run(shopApp({ Joined, ...types }, definitions));
    for (const one of people) await baton.publish(Joined, one);
    await ask(baton);
    await erase(baton, 'm-ada');
    return { result: await ask(baton), store: await rawStore(baton.runtime) };
  }

  const Ask = asking();
  const decided = async (answer, people?) =>
    (await afterErasure({ Ask }, { teams: teamsAnswering(Ask, answer) }, people)).result;

  const desk = (Type, roster, answer) =>
    processor({
      on: [Type],
      reads: { roster },
      handle: async (_, { roster }) => Type.reply(answer(await roster.get('t'))),
    });
  const rosterOf = (pick) =>
    projection({
      name: 'roster',
      on: [Joined],
      key: ({ data }) => data.team,
      initial: [],
      evolve: pick,
    });

  it.each(['an aggregate', 'a processor'])('loses a user name that %s has made a key', async (handler) => {
    const Ask = asking(z.record(z.string(), z.number()));
    const scores = (all) => Object.fromEntries(all.map(({ nick }) => [nick, 5]));
    const roster = rosterOf((all, { data }) => [...all, data]);
    const { result, store } = await afterErasure(
      { Ask },
      handler === 'a processor'
        ? { roster, desk: desk(Ask, roster, scores) }
        : { teams: teamsAnswering(Ask, scores) },
    );
    expect(result).toEqual({ '[erased]': 5, bob_s: 5 });
    expect(store).not.toContain(ada.nick);
  });

  it('keeps a field that its schema names, although that is an erased value', async () => {
    const Ask = asking(z.object({ seats: z.number(), town: z.string() }));
    const roster = rosterOf((all, { data }) => [...all, data]);
    const definitions = { roster, desk: desk(Ask, roster, ([{ town }]) => ({ seats: 2, town })) };
    const { result } = await afterErasure({ Ask }, definitions, [{ ...ada, nick: 'seats' }]);
    expect(result).toEqual({ seats: 2, town: '[erased]' });
  });

  it("loses a town that a neighbour has too, beside the subject's id and a text made from it", async () => {
    const answer = ([{ member, town }]) => ({ member, town, way: town === 'Berlin' ? 'local' : 'freight' });
    expect((await decided(answer)).town).toBe('[erased]');
  });

  it('does so beside a value that only the subject has', async () => {
    const answer = (all) => all.map(({ name, email, town }) => ({ first: name.split(' ')[0], email, town }));
    expect((await decided(answer)).map(({ town }) => town)).toEqual(['[erased]', 'Berlin']);
  });

  it('keeps a constant between two quotes in one text', async () => {
    const answer = ([{ name, email }]) => `${name} collects at our Berlin depot, call ${email}`;
    expect(await decided(answer, [ada])).toBe('[erased] collects at our Berlin depot, call [erased]');
  });

  it("loses the subject's town where a neighbour's stands between the same words", async () => {
    const answer = (all) => `${all.map(({ town }) => `from ${town}`).join(' and ')} and so on`;
    expect(await decided(answer)).toBe('from [erased] and from Berlin and so on');
  });

  it('loses a quote of a row whose `evolve` no longer keeps that field', async () => {
    const data = tempFolder();
    const appWith = (roster) => shopApp({ Joined, Ask }, { roster, desk: desk(Ask, roster, (all) => all) });
    const first = await run(appWith(rosterOf((all, { data }) => [...all, data.email])), { data });
    await first.publish(Joined, ada);
    expect(await ask(first)).toEqual([ada.email]);
    await first.close();
    const idsOnly = rosterOf((all, { data }) => [...all, data.member]);
    const baton = await run(appWith(idsOnly), { data, clock: first.clock });
    await baton.advance(1000);
    await erase(baton, 'm-ada');
    expect(await ask(baton)).toEqual(['[erased]']);
  });
});
