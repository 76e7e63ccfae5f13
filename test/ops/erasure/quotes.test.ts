import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { aggregate, BadEvent, fixed, processor, projection, query, workflow } from '../../../lib/index.ts';
import { erase, exported, rawStore } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';
import { data, Ordered, order, ordered, personal, shop, shopApp } from './shop.ts';

const ofOrder = { key: 'orderId', data: z.object({ orderId: z.string() }), open: true };
const Tell = shop.command('Tell', { ...ofOrder, result: z.string() });
const Consult = shop.command('Consult', { ...ofOrder, result: z.string() });
const Look = shop.command('Look', {
  ...ofOrder,
  data: z.object({ orderId: z.string(), by: z.string() }),
  result: z.unknown(),
});
const Checked = shop.event('Checked', { ...ofOrder, stream: 'check' });

/** Its commands name nobody, and each reply has a phone number that its handler was given in another way. */
function appOf(type = Ordered, more = {}) {
  const evolve = (_, { data }) => ({ phone: data.phone });
  const row = { on: [type], initial: { phone: '' }, evolve };
  const orders = aggregate({
    stream: 'order',
    on: [Tell],
    events: [type],
    initial: { phone: '' },
    decide: ({ phone }) => Tell.reply(`Call ${phone}`),
    evolve,
  });
  const byOrder = projection({ ...row, name: 'by-order' });
  const across = projection({ ...row, name: 'across', key: ({ data }) => `row-${data.orderId}` });
  const asking = query({
    name: 'Phone',
    data: z.string(),
    result: z.unknown(),
    reads: { across },
    handle: (orderId, { across }) => across.get(`row-${orderId}`),
  });
  const desk = processor({
    on: [Look],
    reads: { orders, byOrder, across, asking },
    async handle({ data: { orderId, by } }, { orders, byOrder, across, asking }) {
      const ways = {
        state: () => orders.get(orderId),
        row: () => byOrder.get(orderId),
        across: () => across.get(`row-${orderId}`),
        query: () => asking(orderId),
        find: async () => (await across.find()).items.find(({ key }) => key === `row-${orderId}`).value,
      };
      return Look.reply(await ways[by]());
    },
  });
  const adviser = aggregate({
    stream: 'advice',
    on: [Consult],
    events: [],
    reads: { byOrder },
    initial: null,
    consult: ({ data }, { byOrder }) => byOrder.get(data.orderId),
    decide: (_, __, { phone }) => Consult.reply(`Ask ${phone}`),
    evolve: () => null,
  });
  return shopApp({ type, Checked }, { orders, byOrder, across, asking, desk, adviser, ...more });
}

const withoutPersonal = ordered({ personal: undefined });

async function repliesAbout(baton, orderId) {
  const send = async (type, data) => {
    const headers = { 'idempotency-key': JSON.stringify([type, data]) };
    const { correlationId } = (await baton.post(`/commands/${type}?wait=0`, data, headers)).body;
    await baton.idle();
    return (await baton.get(`/replies/${correlationId}`)).body.result;
  };
  const replies = [await send('Tell', { orderId }), await send('Consult', { orderId })];
  for (const by of ['state', 'row', 'across', 'query', 'find'])
    replies.push(await send('Look', { orderId, by }));
  return replies;
}

const repliesWith = (phone) => [`Call ${phone}`, `Ask ${phone}`, ...Array(5).fill({ phone })];

async function fill(baton, type = Ordered) {
  for (const person of ['ada', 'bob']) {
    await baton.publish(type, order(`o-${person}`, person));
    expect(await repliesAbout(baton, `o-${person}`)).toEqual(repliesWith(`phone-of-${person}`));
  }
  return baton;
}

async function expectErased(baton) {
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
  expect(await repliesAbout(baton, 'o-ada')).toEqual(repliesWith('[erased]'));
  expect(await repliesAbout(baton, 'o-bob')).toEqual(repliesWith('phone-of-bob'));
}

it('erases a person from replies, in whichever way their handlers were given the data', async () => {
  const baton = await fill(await run(appOf()));
  expect((await erase(baton, 'ada', { dryRun: true })).result.found.quotes).toBe(7);
  expect(await rawStore(baton.runtime)).not.toContain('#notes');
  expect((await erase(baton, 'ada')).result.found.quotes).toBe(7);
  await expectErased(baton);
  expect(await rawStore(baton.runtime)).not.toContain('#notes');
});

it("leaves the same value in a reply that was made from somebody else's data", async () => {
  const baton = await fill(await run(appOf()));
  await baton.publish(Ordered, order('o-cy', 'cy', 'phone-of-ada'));
  await repliesAbout(baton, 'o-cy');
  await erase(baton, 'ada');
  expect(await repliesAbout(baton, 'o-ada')).toEqual(repliesWith('[erased]'));
  // The search has returned both rows, so nothing says whose number the last reply has.
  expect(await repliesAbout(baton, 'o-cy')).toEqual(
    repliesWith('phone-of-ada').with(-1, { phone: '[erased]' }),
  );
});

it("reads no more for a person when more replies quote other people's data", async () => {
  async function callsAmong(others) {
    const baton = await fill(await run(appOf()));
    for (let n = 0; n < others; n++) {
      await baton.publish(Ordered, order(`o-${n}`, `other-${n}`, `number-${n}-`));
      await repliesAbout(baton, `o-${n}`);
    }
    await baton.advance(3600);
    await erase(baton, 'nobody');
    const spies = ['get', 'getMany', 'query', 'lookup'].map((name) => vi.spyOn(baton.runtime.store, name));
    await erase(baton, 'ada');
    return spies.map((spy) => spy.mock.calls.length);
  }
  expect(await callsAmong(20)).toEqual(await callsAmong(2));
});

it('erases the replies that were stored before the app had `personal`', async () => {
  const data = tempFolder();
  const before = await fill(await run(appOf(withoutPersonal), { data }), withoutPersonal);
  expect(await rawStore(before.runtime)).not.toContain('\\"read\\"');
  await before.close();
  const baton = await run(appOf(), { data, clock: before.clock });
  await erase(baton, 'ada');
  await expectErased(baton);
});

it.each([
  ['renamed', { name: 'renamed' }],
  ['keyed differently', { key: ({ data }) => data.customer }],
])('erases a reply that quotes a view across logs which has since been %s', async (_, change) => {
  const data = tempFolder();
  const appWith = (options) => {
    const key = ({ data }) => `row-${data.orderId}`;
    const rows = projection({
      name: 'rows',
      on: [Ordered],
      key,
      initial: '',
      evolve: (_, { data }) => data.phone,
      ...options,
    });
    const handle = async ({ data }, { rows }) => Tell.reply(await rows.get(`row-${data.orderId}`));
    return shopApp({ Ordered }, { rows, desk: processor({ on: [Tell], reads: { rows }, handle }) });
  };
  const before = await run(appWith({}), { data });
  for (const person of ['ada', 'bob']) {
    await before.publish(Ordered, order(person, person));
    await before.post('/commands/Tell?wait=0', { orderId: person });
  }
  await before.advance(3600);
  await erase(before, 'nobody');
  await before.close();
  const baton = await run(appWith(change), { data, clock: before.clock });
  await baton.advance(3600);
  expect((await erase(baton, 'ada')).result.found.quotes).toBe(1);
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
});

it('erases a reply that was given after its command had been indexed', async () => {
  const baton = await run(appOf());
  await baton.publish(Ordered, order('o-ada', 'ada'));
  await baton.post('/subscribers/shop.desk/pause');
  await baton.advance(60);
  await baton.post('/commands/Look?wait=0', { orderId: 'o-ada', by: 'row' });
  await baton.advance(3600);
  await erase(baton, 'nobody');
  await baton.post('/subscribers/shop.desk/resume');
  await baton.advance(60);
  expect((await erase(baton, 'ada')).result.found.quotes).toBe(1);
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
});

it('does not show what a handler has read in a reply queue', async () => {
  const baton = await fill(await run(appOf()));
  const { name } = (await baton.post('/reply-queues', {})).body;
  await baton.post(`/commands/Look?wait=0&replyTo=${name}`, { orderId: 'o-ada', by: 'row' });
  await baton.idle();
  const { events } = (await baton.get(`/reply-queues/${name}`)).body;
  expect(events.map(({ data }) => data)).toEqual([{ result: { phone: 'phone-of-ada' } }]);
});

async function importInto(first, lines, size, app = appOf()) {
  const second = await run(app, { clock: first.clock });
  while (lines.length > 0) expect((await second.post('/import', lines.splice(0, size))).status).toBe(200);
  await second.idle();
  return second;
}

async function olderExport(baton, subject) {
  const older = await exported(baton);
  await erase(baton, subject);
  return [...(await exported(baton)).filter(({ kind }) => kind === 'erasure'), ...older];
}

it.each([1, 1000])('erases them from an older export that comes in requests of %i lines', async (size) => {
  const first = await fill(await run(appOf()));
  const second = await importInto(first, await olderExport(first, 'ada'), size);
  await expectErased(second);
  expect(await rawStore(second.runtime)).not.toContain('#notes');
});

it('erases them after an import', async () => {
  const first = await fill(await run(appOf()));
  const second = await importInto(first, await exported(first), 1000);
  await erase(second, 'ada');
  await expectErased(second);
});

const Passed = shop.event('Passed', { ...ofOrder, stream: 'check' });
const Filed = shop.event('Filed', { ...ofOrder, stream: 'file' });

/** Its first attempt fails with Ada's number. What it emits decides where its progress is kept. */
const checker = (emits, fail = (text) => new Error(text)) =>
  processor({
    on: [Checked],
    emits,
    retry: fixed({ attempts: 3, seconds: 80_000 }),
    handle({ data }, { attempt }) {
      if (attempt === 1) throw fail(`phone-of-ada does not answer ${data.orderId}`);
      return emits.map((type) => type(data));
    },
  });

it.each([
  ['an item', []],
  ['its log', [Passed]],
  ['an outbox', [Filed]],
])('erases a person from an error that is no incident, in %s', async (_, emits) => {
  const baton = await run(appOf(Ordered, { checker: checker(emits) }));
  await baton.publish(Ordered, order('o-ada', 'ada'));
  await baton.publish(Checked, { orderId: 'passed' });
  await baton.advance(90_000);
  for (let n = 0; n < 3; n++) await baton.publish(Checked, { orderId: 'waiting' });
  await erase(baton, 'ada');
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
  expect(await rawStore(baton.runtime)).toContain('[erased] does not answer waiting');
  await baton.advance(300_000);
  for (const type of emits) expect(await baton.events(type)).toHaveLength(4);
});

it.each([
  ['an incident', [], (text) => new BadEvent(text)],
  ['a waiting retry', [], undefined, 0],
  ['a log', [Passed], undefined],
  ['an outbox', [Filed], undefined],
])('erases an error that %s got before the app had `personal`', async (_, emits, fail, seconds = 90_000) => {
  const data = tempFolder();
  const before = await run(appOf(withoutPersonal, { checker: checker(emits, fail) }), { data });
  await before.publish(withoutPersonal, order('o-ada', 'ada'));
  await before.publish(Checked, { orderId: 'old' });
  await before.advance(seconds);
  await before.close();
  const baton = await run(appOf(Ordered, { checker: checker(emits, fail) }), { data, clock: before.clock });
  expect(await rawStore(baton.runtime)).toContain('phone-of-ada does not answer');
  await erase(baton, 'ada');
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
});

const refusing = processor({
  on: [Checked],
  handle() {
    throw new BadEvent('No');
  },
});

async function discardedInBulk() {
  const baton = await run(appOf(Ordered, { refusing }));
  await baton.publish(Checked, { orderId: 'a' });
  await baton.publish(Ordered, order('o-ada', 'ada'));
  const [{ cause }] = await baton.incidents();
  await baton.post(`/incident-causes/${cause}/discard`, { reason: 'Asked by phone-of-ada today' });
  await baton.idle();
  return baton;
}

async function expectReasonErased({ runtime }) {
  const reasons = (await rawStore(runtime)).match(/Asked by \S+ today/g);
  expect([...new Set(reasons)]).toEqual(['Asked by [erased] today']);
}

it('erases a person from the reason for resolving many incidents', async () => {
  const baton = await discardedInBulk();
  await erase(baton, 'ada');
  await expectReasonErased(baton);
});

it("erases a person from the imported reason for discarding another's event", async () => {
  const first = await discardedInBulk();
  const app = appOf(Ordered, { refusing });
  const later = await importInto(first, await exported(first), 1000, app);
  await erase(later, 'ada');
  await expectReasonErased(later);
  await expectReasonErased(await importInto(first, await olderExport(first, 'ada'), 2, app));
});

it('erases a correction that names somebody whom its event did not, and the row that was made from it', async () => {
  const strict = projection({
    name: 'strict',
    on: [Ordered],
    initial: '',
    evolve(_, { data }) {
      if (data.customer === 'unknown') throw new BadEvent('Whose is it?');
      return data.phone;
    },
  });
  const baton = await run(shopApp({ Ordered }, { strict }));
  for (const person of ['ada', 'bob']) {
    await baton.publish(Ordered, order(`o-${person}`, 'unknown', ''));
    await baton.advance(3600);
    await erase(baton, 'nobody');
    const [{ id }] = await baton.incidents();
    await baton.post(`/incidents/${id}/retry`, { data: order(`o-${person}`, person) });
    await baton.idle();
  }
  expect((await erase(baton, 'ada')).result.found).toEqual({ corrections: 1, rows: 1 });
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
  const { items } = (await baton.get('/views/strict')).body;
  expect(items.map(({ value }) => value)).toEqual(['erased', 'phone-of-bob']);
});

it.each([
  [z.string().check(z.regex(/^\+49 \d{6}$/)), '+49 738291', '+49 000000'],
  [z.url(), 'https://ada.test/me', 'https://erased.invalid/'],
  [z.iso.date(), '1987-06-05', '1970-01-01'],
  [z.string().check(z.regex(/^[b-z]{7}$/)), 'quietly', 'xxxxxxx'],
  [z.string().check(z.regex(/^[2-9]{7}$/)), '7382954', '[erased]'],
  [z.enum(['yes', 'not now']), 'not now', 'not now'],
])('erases an answer that must have a certain form, and the run goes on (%#)', async (text, given, left) => {
  const calling = workflow({
    name: 'calling',
    on: Ordered,
    steps: (flow) =>
      flow
        .ask('call', { title: 'Call', answer: z.object({ text }), seconds: 864_000 })
        .waitFor('checked', Checked, { seconds: 864_000 })
        .returns(({ call }) => call.answer.text),
  });
  const baton = await run(shopApp({ Ordered, Checked }, { calling }));
  await baton.publish(Ordered, order('o', 'ada'));
  const [{ id }] = (await baton.get('/tasks')).body.tasks;
  expect((await baton.post(`/tasks/${id}`, { text: given })).status).toBe(200);
  await erase(baton, 'ada');
  await baton.publish(Checked, { orderId: 'o' });
  expect((await baton.get('/workflows/calling/runs/o')).body.result).toBe(left);
});

/** An aggregate that answers `Quote` with what `reply` makes of the order's phone number, and a run that sends it. */
async function quoting(result, reply, steps?) {
  const Quote = shop.command('Quote', { ...ofOrder, result });
  const Undo = shop.command('Undo', {
    ...ofOrder,
    data: z.object({ orderId: z.string(), phone: z.string() }),
  });
  const orders = aggregate({
    stream: 'order',
    on: [Quote, Undo],
    events: [Ordered],
    initial: '',
    decide: (phone, { type }) => (type === 'Quote' ? Quote.reply(reply(phone)) : []),
    evolve: (_, { data }) => data.phone,
  });
  const checking = workflow({
    name: 'checking',
    on: Checked,
    steps: (flow) =>
      (steps?.(flow, Quote, Undo) ?? flow.send('quote', Quote, ({ input }) => input))
        .waitFor('passed', Passed, { seconds: 864_000 })
        .returns(({ quote }) => quote),
  });
  const app = shopApp({ Ordered, Checked, Passed, Quote, Undo }, { orders, checking });
  const baton = await run(app);
  /** Erases Ada while the run waits, and returns the reply with which it goes on once a person has allowed that. */
  async function afterErasure(phone) {
    await baton.publish(Ordered, order('o', 'ada', phone));
    await baton.publish(Checked, { orderId: 'o' });
    expect((await erase(baton, 'ada')).status).toBe('succeeded');
    await baton.publish(Passed, { orderId: 'o' });
    for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
    await baton.idle();
    return (await baton.get('/workflows/checking/runs/o')).body.result;
  }
  return { ...baton, app, afterErasure };
}

it("leaves a value in a reply if the subject has it only in a log that the handler wasn't given", async () => {
  const baton = await quoting(z.unknown(), (phone) => ({ phone, from: 'Austria', cents: 250_000 }));
  await baton.publish(Ordered, order('elsewhere', 'ada', 'Austria'));
  await baton.publish(Ordered, order('further', 'ada', '250000'));
  expect(await baton.afterErasure('phone-of-ada')).toEqual({
    phone: '[erased]',
    from: 'Austria',
    cents: 250_000,
  });
});

it('leaves such a value in an older export too', async () => {
  const first = await quoting(z.string(), (phone) => `${phone} in Austria`);
  await first.publish(Ordered, order('elsewhere', 'ada', 'Austria'));
  await first.publish(Ordered, order('o', 'ada'));
  await first.post('/commands/Quote?wait=0', { orderId: 'o' }, { 'idempotency-key': 'once' });
  await first.idle();
  const second = await importInto(first, await olderExport(first, 'ada'), 1, first.app);
  expect(await rawStore(second.runtime)).toContain('[erased] in Austria');
});

it("leaves an id, a date and an amount that contain a short value of the subject's", async () => {
  const codes = ['7c9e6679-2030-40de', '7c2030f9', '2030-02-01', '01/02/2030', '2030.50'];
  const baton = await quoting(z.unknown(), (zip) => [...codes, zip, `zip:${zip}, or ${zip}.`]);
  expect(await baton.afterErasure('2030')).toEqual([...codes, '[erased]', 'zip:[erased], or [erased].']);
});

it('erases a key of a result whose schema accepts anything', async () => {
  const baton = await quoting(z.unknown(), (phone) => ({ [phone]: 1, 'Other-Key': 2 }));
  expect(await baton.afterErasure('phone-of-ada')).toEqual({ '[erased]': 1, 'Other-Key': 2 });
});

it('erases a quote from the command that would compensate a step', async () => {
  const baton = await quoting(z.string(), String, (flow, Quote, Undo) =>
    flow.send('quote', Quote, ({ input }) => input, {
      compensate: { command: Undo, data: ({ sent, result }) => ({ ...sent, phone: result }) },
    }),
  );
  expect(await baton.afterErasure('phone-of-ada')).toBe('[erased]');
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
});

it('validates a long list no more often when it has more quotes', async () => {
  async function validationsOf(length) {
    const check = vi.fn(() => true);
    const item = z.object({ phone: z.string().check(z.regex(/^\+49 \d{6}$/)), note: z.string() });
    const baton = await quoting(z.array(item).check(z.refine(check)), (phone) =>
      Array(length).fill({ phone, note: `Call ${phone}` }),
    );
    const left = { phone: '+49 000000', note: 'Call [erased]' };
    expect(await baton.afterErasure('+49 738291')).toEqual(Array(length).fill(left));
    return check.mock.calls.length;
  }
  expect(await validationsOf(60)).toBe(await validationsOf(30));
});

it('ends although a run has sent more commands in one moment than a page holds', async () => {
  const baton = await quoting(z.string(), String, (flow, Quote) =>
    flow.each('all', Quote, ({ input }) => Array(1001).fill({ orderId: 'other' }).with(0, input)),
  );
  await baton.afterErasure('phone-of-ada');
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
}, 60_000);

it("erases the reason of an earlier hold from a run that is not the subject's own", async () => {
  let isBroken = true;
  const checking = workflow({
    name: 'checking',
    on: Checked,
    steps: (flow) =>
      flow.waitFor('order', Ordered, { seconds: 60 }).returns(({ order }) => {
        if (isBroken) throw new Error(`${order.phone} is wrong`);
      }),
  });
  const baton = await run(shopApp({ Ordered, Checked }, { checking }));
  await baton.publish(Checked, { orderId: 'o' });
  await baton.publish(Ordered, order('o', 'ada'));
  isBroken = false;
  await baton.post(`/incidents/${(await baton.incidents())[0].id}/retry`);
  await baton.idle();
  await erase(baton, 'ada');
  expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
});

it("reads in proportion to the number of commands that the subject's run has sent", async () => {
  const Call = shop.command('Call', { key: 'orderId', data, result: z.string(), personal });
  const caller = processor({ on: [Call], handle: ({ data }) => Call.reply(data.phone) });
  async function queriesFor(length) {
    const calling = workflow({
      name: 'calling',
      on: Ordered,
      steps: (flow) => flow.each('calls', Call, ({ input }) => Array(length).fill(input)),
    });
    const baton = await run(shopApp({ Ordered, Call }, { caller, calling }));
    await baton.publish(Ordered, order('o', 'ada'));
    const query = vi.spyOn(baton.runtime.store, 'query');
    await erase(baton, 'ada');
    const count = query.mock.calls.length;
    expect(await rawStore(baton.runtime)).not.toContain('phone-of-ada');
    return count;
  }
  expect(await queriesFor(80)).toBeLessThan(2 * (await queriesFor(40)));
});
