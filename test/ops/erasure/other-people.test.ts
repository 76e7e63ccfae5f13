// What an erasure does where one person's data lies among another's.
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import {
  aggregate,
  auth,
  BadEvent,
  processor,
  projection,
  source,
  topic,
  workflow,
} from '../../../lib/index.ts';
import { erase, exported, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { data, Ordered, order, ordered, personal, shop, shopApp } from './shop.ts';

const allow = () => true;
const Order = shop.command('Order', { key: 'orderId', data, personal, open: true, allow });

const signIn = auth({ issuer: 'https://issuer.test', audience: 'shop', caller: ({ sub }) => ({ id: sub }) });

const app = shopApp(
  { Ordered, Order },
  {
    auth: signIn,
    orders: aggregate({
      stream: 'order',
      on: [Order],
      events: [Ordered],
      initial: 0,
      decide: (_, command) => Ordered(command.data),
      evolve: (count) => count + 1,
    }),
    checking: workflow({
      name: 'checking',
      on: Ordered,
      startAgain: true,
      steps: (flow) =>
        flow
          .ask('check', {
            title: ({ input }) => input.phone.replace('phone', 'title'),
            answer: z.string(),
            allow,
            seconds: 864_000,
          })
          .fail('refused', 'reason-of-run'),
    }),
  },
);

const markersIn = async ({ runtime }) => [...new Set((await rawStore(runtime)).match(/\w+-of-\w+/g))].sort();

async function answer(baton, text: string, caller?: object) {
  const [{ id }] = (await baton.get('/tasks')).body.tasks;
  const sent = caller
    ? baton.as(caller).post(`/me/tasks/${id}`, `"${text}"`)
    : baton.post(`/tasks/${id}`, `"${text}"`);
  expect((await sent).status).toBe(200);
  await baton.idle();
}

it.each(['ada', 'bob', 'cy'])("erases only the tasks of %s among a key's runs", async (erased) => {
  const baton = await run(app);
  const people = ['ada', 'bob', 'cy'];
  for (const person of people) {
    await baton.publish(Ordered, order('shared', person));
    await answer(baton, `answer-of-${person}`);
  }
  expect((await erase(baton, erased)).status).toBe('succeeded');

  const left = people.filter((one) => one !== erased);
  expect(await markersIn(baton)).toEqual(
    ['answer', 'phone', 'title'].flatMap((place) => left.map((person) => `${place}-of-${person}`)),
  );
});

/** A clerk orders for Ada, and answers the task of that order. */
async function withClerk() {
  const baton = await run(app);
  const clerk = { id: 'id-of-clerk', name: 'name-of-clerk' };
  await baton.as(clerk).send(Order, order('a1', 'ada'));
  await answer(baton, 'answer-of-clerk', clerk);
  return baton;
}

it("erases a caller from another person's command and run, and exports nothing of that person", async () => {
  const baton = await withClerk();
  const given = JSON.stringify(await baton.exportSubject('id-of-clerk'));
  expect([given.includes('name-of-clerk'), given.includes('-of-ada')]).toEqual([true, false]);

  await erase(baton, 'id-of-clerk');
  expect(await markersIn(baton)).toEqual(['phone-of-ada', 'reason-of-run', 'title-of-ada']);
  expect((await baton.log('order', 'a1'))[0].erased).toBeUndefined();
  expect((await erase(baton, 'id-of-clerk')).result.found).toEqual({});
});

it("exports a message about several people without the others' data, and nothing that was made from it", async () => {
  const Met = shop.event('Met', {
    stream: 'meeting',
    data: z.object({ said: z.record(z.string(), z.string()) }),
    open: true,
    personal: {
      subject: ({ said }) => Object.keys(said),
      erase: ({ said }, who) => ({ said: { ...said, [who]: '' } }),
    },
  });
  const notes = { on: [Met], initial: [], evolve: (all, { data }) => [...all, data] };
  const definitions = {
    each: projection({ ...notes, name: 'each' }),
    all: projection({ ...notes, name: 'all', key: () => 'all' }),
    feed: topic({ on: [Met] }),
    failing: processor({
      on: [Met],
      handle({ data }) {
        throw new BadEvent(JSON.stringify(data));
      },
    }),
    minutes: workflow({
      name: 'minutes',
      on: Met,
      steps: (flow) =>
        flow.ask('sign', {
          title: ({ input }) => JSON.stringify(input),
          answer: z.string(),
          seconds: 864_000,
        }),
    }),
  };
  const baton = await run(shopApp({ Met }, definitions));
  await baton.publish(Met, { said: { ada: 'alone-of-ada' } }, { key: 'a' });
  await baton.publish(Met, { said: { ada: 'word-of-ada', bob: 'word-of-bob' }, more: 1 }, { key: 'b' });

  const given = await baton.exportSubject('ada');
  const placesOf = (text) =>
    given.filter((one) => JSON.stringify(one).includes(text)).map(({ place }) => place);
  expect(placesOf('word-of-bob')).toEqual([]);
  expect(placesOf('word-of-ada')).toEqual(['events', 'events']);
  expect(new Set(placesOf('alone-of-ada'))).toEqual(
    new Set(['events', 'incidents', 'rows', 'runs', 'tasks']),
  );
});

it('exports the whole of a message whose subjects are two names of one person', async () => {
  const Called = ordered({ personal: { ...personal, subject: ({ customer, phone }) => [customer, phone] } });
  const baton = await run(shopApp({ Called }));
  await baton.publish(Called, order('a1', 'ada'));
  expect(await baton.exportSubject('ada')).toMatchObject([{ data: { data: order('a1', 'ada') } }]);
});

it('exports no correction of an outside event, which may be about others too', async () => {
  const calls = source({
    pattern: { source: ['switchboard'] },
    detail: z.array(data),
    emits: [Ordered],
    handle({ detail }) {
      if (detail.length === 0) throw new BadEvent('It is empty');
      return detail.map((one) => Ordered(one));
    },
  });
  const baton = await run(shopApp({ Ordered }, { calls }));
  const call = { id: '1', source: 'switchboard', 'detail-type': 'Calls', detail: [] };
  await baton.post('/sources/shop.calls', call);
  await baton.idle();
  const [{ id }] = await baton.incidents();
  await baton.post(`/incidents/${id}/retry`, {
    data: { ...call, detail: [order('a', 'ada'), order('b', 'bob')] },
  });
  await baton.idle();
  expect(new Set(JSON.stringify(await baton.exportSubject('ada')).match(/phone-of-\w+/g))).toEqual(
    new Set(['phone-of-ada']),
  );
});

it('indexes no answer in an app without `personal`, and finds the answers once it is declared', async () => {
  const appOf = (on) =>
    shopApp(
      { on },
      {
        auth: signIn,
        checking: workflow({
          name: 'checking',
          on,
          steps: (flow) => flow.ask('check', { title: 'Check', answer: z.string(), allow, seconds: 864_000 }),
        }),
      },
    );
  const [folder, Plain] = [tempFolder(), ordered({ personal: undefined })];
  const before = await run(appOf(Plain), { data: folder });
  for (const [n, id] of [...Array(21).fill('ann'), 'ben'].entries()) {
    await before.publish(Plain, order(`a${n}`, 'ada'));
    await answer(before, `answer-of-${id}`, { id, name: `name-of-${id}` });
  }
  expect(await rawStore(before.runtime)).not.toContain('tasks#by');
  await before.close();

  const baton = await run(appOf(Ordered), { data: folder, clock: before.clock });
  await erase(baton, 'ann');
  expect(await markersIn(baton)).toEqual(['answer-of-ben', 'name-of-ben', 'phone-of-ada']);
});

it('erases that caller from an older export', async () => {
  const first = await withClerk();
  const older = await exported(first);
  expect(JSON.stringify(older)).toContain('name-of-clerk');
  await erase(first, 'id-of-clerk');
  const records = (await exported(first)).filter(({ kind }) => kind === 'erasure');

  const second = await run(app, { clock: first.clock });
  expect((await second.post('/import', [...records, ...older])).status).toBe(200);
  expect(await markersIn(second)).toEqual(['phone-of-ada']);
});

it('erases an outside event with its incident and correction, and still knows its id', async () => {
  const calls = source({
    pattern: { source: ['switchboard'] },
    detail: data,
    emits: [Ordered],
    handle({ detail }) {
      if (detail.phone.startsWith('wrong')) throw new BadEvent(detail.phone);
      return Ordered(detail);
    },
  });
  const baton = await run(shopApp({ Ordered }, { calls }));
  const call = (id: string, phone: string) => ({
    id,
    source: 'switchboard',
    'detail-type': 'Call',
    resources: [`line-of-${id}`],
    detail: order(id, id, phone),
  });
  for (const id of ['ada', 'bob']) {
    await baton.post('/sources/shop.calls', call(id, `wrong-of-${id}`));
    await baton.idle();
    const [incident] = await baton.incidents();
    const edit = { data: call(id, `right-of-${id}`), reason: `reason-of-${id}` };
    expect((await baton.post(`/incidents/${incident.id}/retry`, edit)).status).toBe(200);
    await baton.idle();
  }

  expect((await erase(baton, 'ada')).result.found).toMatchObject({ 'outside events': 1, corrections: 1 });
  expect((await baton.post('/sources/shop.calls', call('ada', 'again-of-ada'))).body.duplicate).toBe(true);
  expect(await markersIn(baton)).toEqual(['line-of-bob', 'reason-of-bob', 'right-of-bob', 'wrong-of-bob']);
});

it("erases a person's values from the errors of other people's messages, and keeps the rest of them", async () => {
  const quoted = { bob: 'phone-of-ada and {"name":"\\"Ann\\""}', cy: 'Ann, not Announce', di: 'nobody' };
  const calling = processor({
    on: [Ordered],
    handle({ data: { customer, phone } }) {
      if (customer !== 'ada') throw new BadEvent(`${phone} clashes with ${quoted[customer]}`);
    },
  });
  const baton = await run(shopApp({ Ordered }, { calling }));
  for (const phone of ['phone-of-ada', 'Ann', '"Ann"'])
    await baton.publish(Ordered, order(`a${phone.length}`, 'ada', phone));
  for (const person of ['bob', 'cy', 'di']) await baton.publish(Ordered, order(person, person));
  const { id } = (await baton.incidents()).find(({ error }) => error.message.includes('-of-di'));
  await baton.post(`/incidents/${id}/discard`, { reason: 'It was phone-of-ada' });

  expect((await erase(baton, 'ada', { dryRun: true })).result.found).toEqual({ events: 3, quotes: 3 });
  expect(await markersIn(baton)).toContain('phone-of-ada');
  expect((await erase(baton, 'ada')).result.found).toEqual({ events: 3, quotes: 3 });
  expect(await markersIn(baton)).toEqual(['phone-of-bob', 'phone-of-cy', 'phone-of-di']);
  expect((await baton.incidents()).map(({ error }) => error.message).sort()).toEqual([
    'phone-of-bob clashes with [erased] and {"name":"[erased]"}',
    'phone-of-cy clashes with [erased], not Announce',
  ]);
});

const Noted = shop.event('Noted', {
  stream: 'note',
  data: z.object({ who: z.string(), value: z.unknown() }),
  open: true,
  personal: { subject: 'who', erase: ({ who }) => ({ who, value: null }) },
});

/** Bob's message fails with `error`. Erases everybody else in turn, and returns what is left of that error. */
async function leftOf(error: string, values: object) {
  const failing = processor({
    on: [Noted],
    handle({ data }) {
      if (data.who === 'bob') throw new BadEvent(error);
    },
  });
  const baton = await run(shopApp({ Noted }, { failing }));
  for (const [who, value] of Object.entries({ bob: null, ...values }))
    await baton.publish(Noted, { who, value }, { key: who });
  for (const who of Object.keys(values)) if (who !== 'bob') await erase(baton, who);
  return (await baton.incidents())[0].error.message;
}

it.each([
  ['a town that both have', { ada: 'Berlin', bob: 'Berlin' }, 'No van in Berlin', 'No van in Berlin'],
  ['a part of his own value', { ada: 'Ann', bob: 'Ann Lee' }, 'Ann Lee, not Ann', 'Ann Lee, not [erased]'],
  ['a value that has his own', { ada: 'Ann Lee', bob: 'Ann' }, 'Ann Lee, not Ann', '[erased], not Ann'],
  ['longer words', { ada: ['Ann', 'Иван'] }, 'Année Иванов Иван', 'Année Иванов [erased]'],
  ['a script without spaces', { ada: '山田太郎' }, '顧客山田太郎様', '顧客[erased]様'],
  [
    'a value after an escape',
    { ada: 'Ann' },
    '"Dear\\nAnn" to=Bo%2CAnn',
    '"Dear\\n[erased]" to=Bo%2C[erased]',
  ],
  ['JSON in ASCII', { ada: 'Zoë "Z"' }, '["Zo\\u00eb \\"Z\\""]', '["[erased]"]'],
  [
    'a URL',
    { ada: ['a@b.org', "Zoë O'Neil"] },
    "/a%40b.org/Zo%C3%AB%20O'Neil?q=Zo%C3%AB+O%27Neil",
    '/[erased]/[erased]?q=[erased]',
  ],
  ['half a character', { ada: 'Ann \ud83d' }, '"Ann \\ud83d"', '"[erased]"'],
  ['the keys of a record', { ada: { phones: { 'mum@b.org': 1 } } }, 'phones: mum@b.org', 'phones: [erased]'],
  ['values that overlap', { ada: ['Ann Lee', 'Lee Road'] }, 'At Ann Lee Road.', 'At [erased].'],
  [
    'a value of which an earlier erasure took a part',
    { ada: ['Ann', 'Berlin'], cy: ['Ann Smith', '5 Elm Road, Berlin'] },
    'Not Ann Smith of 5 Elm Road, Berlin today',
    'Not [erased] of [erased] today',
  ],
])("tells whose text it is in another person's error: %s", async (_, values, error, left) => {
  expect(await leftOf(error, values)).toBe(left);
});

it('finds such quotes in several pages of incidents, for a person with many logs', async () => {
  const calling = processor({
    on: [Ordered],
    handle({ data: { customer, orderId } }) {
      if (customer === 'bob') throw new BadEvent(`It clashes with p${orderId % 110}-of-ada`);
    },
  });
  const baton = await run(shopApp({ Ordered }, { calling }));
  const numbers = (length: number) => Array.from({ length }, (_, n) => n);
  await Promise.all(numbers(110).map((n) => baton.publish(Ordered, order(`a${n}`, 'ada', `p${n}-of-ada`))));
  await Promise.all(numbers(260).map((n) => baton.publish(Ordered, order(String(n), 'bob'))));
  expect((await erase(baton, 'ada')).result.found.quotes).toBe(260);
  expect(await markersIn(baton)).toEqual(['phone-of-bob']);
});
