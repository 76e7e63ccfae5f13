import { BadEvent, defineApp, domain, processor, workflow } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { runName, runPartition } from '../../../lib/features/workflows/runs/names.ts';
import { erase, rawStore } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';

const club = domain('club');
const member = z.object({ person: z.string(), phone: z.string() });
const personal = { subject: 'person', erase: ({ person }) => ({ person, phone: '' }) } as const;
const Joined = club.event('Joined', { stream: 'member', key: 'person', data: member, personal, open: true });
const Planned = club.event('Planned', {
  stream: 'party',
  data: z.object({ guests: z.array(z.string()) }),
  open: true,
});
const Replied = club.event('Replied', { stream: 'party', data: member, personal, open: true });
const Invite = club.command('Invite', {
  data: z.object({ person: z.string() }),
  result: z.string(),
  refusals: ['away'],
  personal: { subject: 'person', erase: (data) => data, eraseResult: () => 'someone' },
});
const inviter = processor({
  on: [Invite],
  handle: ({ data: { person } }) =>
    person === 'cy' ? Invite.refuse('away', 'cy-number is away') : Invite.reply(`${person}-number`),
});

async function start(definitions) {
  const files = Object.entries(definitions).map(([name, one]) => [`club/${name}.ts`, { default: one }]);
  const baton = await run(
    defineApp({ 'club/messages.ts': { Joined, Planned, Replied }, ...Object.fromEntries(files) }),
  );
  return {
    ...baton,
    async publish(type: string, data: object, key?: string) {
      expect((await baton.post('/events', { type, key, data })).status).toBe(202);
      await baton.advance(1);
    },
    holds: async (text: string) => (await rawStore(baton.runtime)).includes(text),
  };
}

it("erases one guest's replies and messages from a run that is about many, round by round", async () => {
  const party = workflow({
    name: 'party',
    on: Planned,
    steps: (flow) =>
      flow
        .each('invite', Invite, ({ input }) => input.guests.map((person) => ({ person })), {
          onRefusal: 'collect',
        })
        .repeat(
          (round) =>
            round.waitFor('reply', Replied, { seconds: 864_000 }).ask('note', {
              title: ({ reply, round }) => `${round}: call ${reply.phone}`,
              answer: z.object({}),
              seconds: 1,
              onTimeout: 'continue',
            }),
          { until: ({ reply }) => reply.person === 'bob' },
        )
        .returns(({ invite }) => invite.results.map((one) => one ?? null)),
  });
  const baton = await start({ inviter, party });
  await baton.publish('Planned', { guests: ['ada', 'bob', 'cy'] }, 'p1');
  for (const person of ['ada', 'bob'])
    await baton.publish('Replied', { person, phone: `${person}-number` }, 'p1');
  await baton.advance(60);

  for (const person of ['ada', 'cy']) {
    expect(await baton.holds(`${person}-number`)).toBe(true);
    expect((await erase(baton, person)).status).toBe('succeeded');
    expect(await baton.holds(`${person}-number`)).toBe(false);
  }
  expect((await baton.get('/workflows/party/runs/p1')).body.result).toEqual(['someone', 'bob-number', null]);
  expect(await baton.holds('1: call \\"')).toBe(true);
  expect(await baton.holds('2: call bob-number')).toBe(true);
});

it('erases the results of a long each that has ended, and what was made from them', async () => {
  const party = workflow({
    name: 'party',
    on: Planned,
    steps: (flow) =>
      flow
        .each('invite', Invite, ({ input }) => input.guests.map((person) => ({ person })))
        .returns(({ invite }) => [invite[0], invite[1], invite.at(-1)]),
  });
  const baton = await start({ inviter, party });
  await baton.publish('Planned', { guests: ['ada', 'bob', ...Array(998).fill('dee'), 'ada'] }, 'p1');
  expect(await baton.holds('ada-number')).toBe(true);
  await erase(baton, 'ada');
  expect(await baton.holds('ada-number')).toBe(false);
  expect((await baton.get('/workflows/party/runs/p1')).body.result).toEqual([
    'someone',
    'bob-number',
    'someone',
  ]);
});

it('erases the pages of a long each that is under way, which then sends only erased data', async () => {
  const Greet = club.command('Greet', { data: z.object({ text: z.string() }) });
  const texts = [];
  const greeter = processor({ on: [Greet], handle: ({ data }) => void texts.push(data.text) });
  const party = workflow({
    name: 'party',
    on: Planned,
    steps: (flow) =>
      flow
        .waitFor('reply', Replied, { seconds: 60 })
        .parallel(
          (side) => side.each('greet', Greet, ({ reply }) => Array(2001).fill({ text: `(${reply.phone})` })),
          (side) => side.each('invite', Invite, ({ input }) => input.guests.map((person) => ({ person }))),
        )
        .returns(({ invite }) => invite.slice(0, 2)),
  });
  let isBroken = true;
  const slow = processor({
    on: [Invite],
    handle({ data: { person } }) {
      if (person === 'last' && isBroken) throw new BadEvent('Not yet');
      return Invite.reply(`${person}-number`);
    },
  });
  const baton = await start({ slow, greeter, party });
  await baton.post('/subscribers/club.greeter/pause');
  await baton.publish('Planned', { guests: ['bob', 'ada', ...Array(998).fill('dee'), 'last'] }, 'p1');
  await baton.publish('Replied', { person: 'ada', phone: 'ada-phone' }, 'p1');

  await erase(baton, 'ada');
  expect(await baton.holds('ada-number')).toBe(false);
  isBroken = false;
  const [{ id }] = (await baton.get('/incidents?status=open')).body.incidents;
  await baton.post(`/incidents/${id}/retry`, {});
  await baton.post('/subscribers/club.greeter/resume');
  await baton.advance(60);
  expect(texts.filter((text) => text === '()')).toHaveLength(1001);
  const stored = await baton.runtime.store.query(runPartition(runName('party', 'p1')), {
    from: 'list#',
    to: 'list#~',
  });
  expect(JSON.stringify(stored.items)).toMatch(/\(\)/);
  expect(JSON.stringify(stored.items)).not.toContain('ada-phone');
  expect((await baton.get('/workflows/party/runs/p1')).body.result).toEqual(['bob-number', 'someone']);
});

it('ends although a function of the run gives another value each time', async () => {
  let calls = 0;
  const welcome = workflow({
    name: 'welcome',
    on: Joined,
    steps: (flow) => flow.sleep('pause', 1).returns(({ input }) => [input.phone, ++calls]),
  });
  const baton = await start({ welcome });
  await baton.publish('Joined', { person: 'ada', phone: 'ada-number' });
  await baton.advance(5);

  expect(await erase(baton, 'ada')).toMatchObject({ status: 'succeeded', result: { found: { runs: 2 } } });
  expect(await baton.holds('ada-number')).toBe(false);
});

it('erases an open task, and a called run that is still in flight', async () => {
  const card = workflow({
    name: 'card',
    input: z.string(),
    steps: (flow) =>
      flow.ask('print', { title: ({ input }) => input, answer: z.object({}), seconds: 864_000 }),
  });
  const welcome = workflow({
    name: 'welcome',
    on: Joined,
    steps: (flow) => flow.call('card', card, ({ input }) => `Card for (${input.phone})`),
  });
  const baton = await start({ card, welcome });
  const titles = async () => (await baton.get('/tasks')).body.tasks.map(({ title }) => title);
  await baton.publish('Joined', { person: 'ada', phone: 'ada-number' });
  expect(await titles()).toEqual(['Card for (ada-number)']);

  await erase(baton, 'ada');
  expect(await titles()).toEqual(['Card for ()']);
  expect(await baton.holds('ada-number')).toBe(false);
});
