import {
  aggregate,
  auth,
  BadEvent,
  defineApp,
  domain,
  processor,
  projection,
  query,
  workflow,
} from 'baton-events';
import { simulate, spec, testApp } from 'baton-events/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod/mini';
import { everyPage } from '../../../lib/testing/http.ts';

const gym = domain('gym');
const data = z.object({ id: z.string(), note: z.optional(z.string()) });
const anyone = { key: 'id', data, allow: () => true } as const;
const who = z.unknown();
const Book = gym.command('Book', { ...anyone, result: who, allow: (caller) => !caller.banned });
const Rent = gym.command('Rent', { ...anyone, result: who });
const Forward = gym.command('Forward', anyone);
const Confirm = gym.command('Confirm', anyone);
const Booked = gym.event('Booked', {
  stream: 'slot',
  key: 'id',
  data: z.object({ id: z.string(), member: z.string() }),
});

const slot = aggregate({
  stream: 'slot',
  on: [Book],
  events: [Booked],
  initial: {},
  consult: ({ caller }) => caller?.id,
  decide(_, { data, caller }, consulted) {
    const reply = Book.reply({ decided: structuredClone(caller) ?? null, consulted: consulted ?? null });
    if (caller) caller.level = 'changed by the handler';
    return [Booked({ id: data.id, member: caller?.id ?? 'nobody' }), reply];
  },
  evolve: (state) => state,
});
const rental = processor({
  on: [Rent],
  handle({ data, caller }, { attempt }) {
    if (data.note === 'flaky' && attempt === 1) throw new Error('Not now');
    if (data.note === 'bad') throw new BadEvent('Never');
    return Rent.reply(caller ?? null);
  },
});
const slots = projection({
  name: 'slots',
  on: [Booked],
  initial: { member: '' },
  evolve: (_, { data }) => ({ member: data.member }),
  indexes: [{ by: ['member'] }],
  visible: ({ id }) => ({ member: id }),
});
const whoAsks = query({
  name: 'WhoAsks',
  data: z.object({}),
  result: who,
  reads: {},
  open: true,
  allow: () => true,
  handle: (_data, _views, { caller }) => caller ?? null,
});
const visit = workflow({
  name: 'visit',
  on: Booked,
  steps: (flow) =>
    flow
      .waitFor('confirmed', Confirm, { seconds: 86_400 })
      .ask('check', {
        title: 'Let in?',
        answer: z.boolean(),
        seconds: 86_400,
        allow: ({ coach }) => coach === true,
      })
      .returns(({ callers, check }) => ({
        signal: callers?.confirmed ?? null,
        answer: check.caller ?? null,
      })),
});
const forward = processor({ on: [Forward], emits: [Book], handle: ({ data }) => Book(data) });
const signIn = auth({ issuer: 'https://gym.invalid', audience: 'gym' });
const gymApp = defineApp(
  Object.fromEntries(
    Object.entries({ slot, rental, slots, whoAsks, visit, forward, signIn }).map(([name, definition]) => [
      `gym/${name}.ts`,
      { default: definition },
    ]),
  ),
);

const member = { id: 'm1', level: 'gold', clubs: ['north'] };
const coach = { id: 'k1', coach: true };

async function start() {
  const app = await testApp(gymApp);
  onTestFinished(app.close);
  return app;
}
const decided = async (app, key) => (await app.get(`/decisions/slot/${key}`)).body.decisions[0].command;
const resultOf = async (app, key) => (await app.get(`/workflows/visit/runs/${key}`)).body.result;

describe("a command's caller", () => {
  it('reaches consult, decide, processors and queries', async () => {
    const me = (await start()).as(member);
    expect(await me.send(Book, { id: 'a' })).toEqual({ decided: member, consulted: 'm1' });
    expect(await me.send(Rent, { id: 'a' })).toEqual(member);
    expect(await me.query(whoAsks, {})).toEqual(member);
  });

  it('is absent when a service or a handler sends it, and on events', async () => {
    const app = await start();
    expect(await app.send(Book, { id: 'a' })).toEqual({ decided: null, consulted: null });
    expect((await app.post('/queries/WhoAsks', {})).body.result).toBeNull();
    await app.as(member).send(Forward, { id: 'b' });
    await app.as(member).send(Book, { id: 'c' });
    expect(await decided(app, 'b')).not.toHaveProperty('caller');
    expect((await app.log('slot', 'c'))[0]).not.toHaveProperty('caller');
  });

  it('is shown as it was sent in the decision and in the flow, also after a rebuild', async () => {
    const app = await start();
    await app.as(member).send(Book, { id: 'a' });
    expect((await app.post('/rebuilds/slots')).status).toBe(202);
    await app.settle();
    const { id, caller } = await decided(app, 'a');
    expect(caller).toEqual(member);
    expect((await app.get(`/flows/${id}`)).body.root.caller).toEqual(member);
    expect(await app.as(member).rows('slots')).toMatchObject([{ key: 'a' }]);
  });

  it("is the same after a retry, and after an operator's edit of its incident", async () => {
    const app = await start();
    const me = app.as(member);
    const send = async (note) => (await me.post('/me/commands/Rent?wait=0', { id: note, note })).body;
    const sent = [await send('flaky'), await send('bad')];
    await app.advance(60);
    const [incident] = await app.incidents();
    expect(incident.event.caller).toEqual(member);
    await app.post(`/incidents/${incident.id}/retry`, { data: { id: 'bad' } });
    await app.settle();
    for (const { correlationId } of sent)
      expect((await me.get(`/me/replies/${correlationId}?wait=0`)).body.result).toEqual(member);
  });

  it("reaches a workflow with a signal and with a task's answer", async () => {
    const app = await start();
    await app.send(Book, { id: 'a' });
    await app.as(member).send(Confirm, { id: 'a' });
    await app.as(coach).answer((await app.as(coach).tasks())[0].id, true);
    expect(await resultOf(app, 'a')).toEqual({ signal: member, answer: coach });
  });

  it('owns its idempotency keys, and is kept through an export and an import', async () => {
    const [before, after] = [await start(), await start()];
    const once = { idempotencyKey: 'k' };
    await before.as(member).send(Book, { id: 'a' }, once);
    await before.as(coach).send(Book, { id: 'b' }, once);
    const lines = await everyPage(before, '/export?unfinished=leave', 'lines');
    expect((await after.post('/import', lines)).status).toBe(200);

    const { id, caller } = await decided(after, 'a');
    expect([caller, (await decided(after, 'b')).caller]).toEqual([member, coach]);
    expect((await after.as(member).get(`/me/replies/${id}?wait=0`)).status).toBe(200);
    expect((await after.as(coach).get(`/me/replies/${id}?wait=0`)).status).toBe(404);
    await after.as(member).send(Book, { id: 'a' }, once);
    expect(await after.log('slot', 'a')).toHaveLength(1);
  });
});

describe('`as`', () => {
  it('needs an app with auth, and a caller with an id', async () => {
    const bare = await testApp(defineApp({}));
    onTestFinished(bare.close);
    expect(() => bare.as(member)).toThrow('declares no `auth`');
    expect(() => bare.as('m1')).toThrow('a caller with an id');
  });

  it("applies allow in a handler's spec, and gives the handler the caller", async () => {
    await spec(rental)
      .as(member)
      .when(Rent({ id: 'a' }))
      .thenReplies(member);
    await spec(slot)
      .as(member)
      .when(Book({ id: 'a' }))
      .thenReplies({ decided: member, consulted: 'm1' });
    await spec(slot)
      .as({ id: 'm2', banned: true })
      .when(Book({ id: 'a' }))
      .thenRefuses('not-allowed')
      .thenEmits();
  });

  it("applies allow in a workflow's spec", async () => {
    const booked = spec(visit).given(Booked({ id: 'a', member: 'm1' }));
    const confirmed = booked.given(Confirm({ id: 'a' }));
    await booked
      .as(member)
      .when(Confirm({ id: 'a' }))
      .thenState('waiting');
    await confirmed.as(member).when({ answer: true }).thenRefuses('not-allowed').thenState('waiting');
    await confirmed.as(coach).when({ answer: true }).thenReplies({ signal: null, answer: coach });
    await expect(booked.as(member).when(Booked({ id: 'a', member: 'm1' }))).rejects.toThrow('only commands');
  });

  it('keeps each caller with their command in a simulation', async () => {
    const ids = ['m1', 'm2'];
    await simulate(gymApp, {
      seeds: 3,
      async scenario(app) {
        await Promise.all(ids.map((id) => app.as({ id }).send(Book, { id })));
        const banned = app.as({ id: 'm3', banned: true }).send(Book, { id: 'm3' });
        await expect(banned).rejects.toMatchObject({ status: 403 });
        await app.settle();
        await app.as(member).send(Confirm, { id: 'm1' });
        await app.settle();
        const [task] = await app.as(coach).tasks();
        // An answer whose response was lost is sent again, and then finds its task closed.
        await app
          .as(coach)
          .answer(task.id, true)
          .catch((error) => expect(error.code).toBe('task-closed'));
      },
      invariants: {
        'the run knows who signalled and who answered': async (app) =>
          expect(await resultOf(app, 'm1')).toEqual({ signal: member, answer: coach }),
        'each sees their own slot, booked once': async (app) => {
          expect(await app.events(Booked)).toHaveLength(2);
          for (const id of ids) expect(await app.as({ id }).rows('slots')).toMatchObject([{ key: id }]);
        },
      },
    });
  }, 30_000);
});
