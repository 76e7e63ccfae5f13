import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { BadEvent, processor, workflow } from '../../../lib/index.ts';
import { erase, rawStore, withEachWriteFailing } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { shop, shopApp } from './shop.ts';

const without = (guests, subject) =>
  guests.map((one) => (one.id === subject ? { id: one.id, name: 'zz' } : one));
const Planned = shop.event('Planned', {
  stream: 'party',
  key: 'party',
  open: true,
  data: z.object({ party: z.string(), guests: z.array(z.object({ id: z.string(), name: z.string() })) }),
  personal: {
    subject: ({ guests }) => guests.map(({ id }) => id),
    erase: (data, subject) => ({ ...data, guests: without(data.guests, subject) }),
  },
});
const Go = shop.event('Go', {
  stream: 'party',
  key: 'party',
  open: true,
  data: z.object({ party: z.string() }),
});
const invite = (personal?) =>
  shop.command('Invite', { data: z.looseObject({}), result: z.unknown(), personal });

const guestsOf = (ids: string) => [...ids].map((id) => ({ id, name: `name-${id}` }));
const sorted = (guests) => guests.toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
const known = (guests) => guests.filter(({ name }) => name !== 'zz');

const chunks = (all) =>
  [all.slice(0, 2), all.slice(2, 4), all.slice(4)].map((some) => ({ ids: some.map(({ id }) => id) }));

/** The step stands still at the item `stop`, and then at the one that `goOnTo` names. With a `concurrency`, it is paused. */
async function party(list, ids: string, given = {}) {
  const { stop = 1, concurrency = 1, Invite = invite(), rest = (flow) => flow } = given;
  const got = [];
  let limit = stop;
  const inviter = processor({
    on: [Invite],
    handle({ data }) {
      if (got.length === limit) throw new BadEvent('Not yet');
      got.push(data);
      return Invite.reply(`code-${data.id}`);
    },
  });
  const inviting = workflow({
    name: 'inviting',
    on: Planned,
    steps: (flow) => rest(flow.each('invite', Invite, ({ input }) => list(input.guests), { concurrency })),
  });
  const baton = await run(shopApp({ Planned, Go }, { inviter, inviting }));
  if (concurrency > 1) await baton.post('/subscribers/shop.inviter/pause');
  await baton.publish(Planned, { party: 'p', guests: guestsOf(ids) });
  async function goOnTo(next = Infinity) {
    limit = next;
    for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
    await baton.idle();
    return (await baton.get('/workflows/inviting/runs/p')).body;
  }
  const holds = async () => (await baton.incidents()).map(({ error }) => error.message);
  return { baton, got, goOnTo, holds };
}

describe('an `each` whose list an erasure shifts', () => {
  it.each([
    ['sorts', sorted],
    ['filters', known],
    ['numbers its items', (all) => sorted(all).map(({ id }, at) => ({ id, seat: `seat-${at}`, at }))],
    ['shares a bill', (all) => known(all).map(() => ({ share: 60 / known(all).length }))],
    ['takes the first four', (all) => sorted(all).slice(0, 4)],
    ['makes batches of a filtered list', (all) => chunks(known(all))],
    ['makes batches of a sorted list', (all) => chunks(sorted(all))],
  ])('sends the items that it set out with if it %s', async (_, list) => {
    const { baton, got, goOnTo } = await party(list, 'abcdef');
    await erase(baton, 'a');
    expect((await goOnTo()).status).toBe('succeeded');
    expect(got).toEqual(list(guestsOf('abcdef')));
  });

  it("erases the subject's item by its type's `personal`, also in a further erasure", async () => {
    const Invite = invite({
      subject: 'id',
      erase: ({ id }) => ({ id, name: 'gone' }),
      eraseResult: (code) => code,
    });
    const { baton, got, goOnTo } = await party(sorted, 'abcdef', { Invite });
    await erase(baton, 'd');
    await goOnTo(2);
    await erase(baton, 'f');
    expect(await rawStore(baton.runtime)).not.toMatch(/name-[df]/);
    expect((await goOnTo()).status).toBe('succeeded');
    expect(got.map(({ name }) => name)).toEqual(['name-a', 'name-b', 'name-c', 'gone', 'name-e', 'gone']);
  });

  it('is held before it sends an item of a type without `personal` that has lost a value', async () => {
    const list = (all) => known(all).map(({ id, name }) => ({ id, text: `Dear ${name.toUpperCase()}` }));
    const { baton, got, goOnTo, holds } = await party(list, 'abcd');
    await erase(baton, 'c');
    expect(await rawStore(baton.runtime)).not.toContain('NAME-C');
    await goOnTo();
    expect(await holds()).toEqual([expect.stringContaining('an item that step invite has yet to send')]);
    expect((await goOnTo()).status).toBe('succeeded');
    expect(got.slice(2)).toEqual([
      { id: 'c', text: 'Dear [erased]' },
      { id: 'd', text: 'Dear NAME-D' },
    ]);
  });

  it('keeps no item once the step has ended and that person is erased', async () => {
    const list = (all) => sorted(all).map(({ id, name }) => ({ id, name: name.toUpperCase() }));
    const { baton, goOnTo } = await party(list, 'abcde');
    await erase(baton, 'a');
    await baton.post('/workflows/inviting/cancel', { key: 'p', reason: 'No' });
    await goOnTo();
    expect(await rawStore(baton.runtime)).toContain('NAME-E');
    await erase(baton, 'e');
    expect(await rawStore(baton.runtime)).not.toContain('NAME-E');
  });

  it('goes on in a list of several pages', async () => {
    const list = (all) =>
      sorted(all).flatMap(({ id }) => Array.from({ length: 700 }, (_, at) => ({ id, at })));
    const { baton, got, goOnTo } = await party(list, 'abc', { stop: Infinity, concurrency: 1000 });
    await erase(baton, 'a');
    await baton.post('/subscribers/shop.inviter/resume');
    await baton.advance(60);
    expect((await goOnTo()).status).toBe('succeeded');
    const texts = (items) => items.map((one) => JSON.stringify(one)).sort();
    expect(texts(got)).toEqual(texts(list(guestsOf('abc'))));
  });

  it('sends each item once, whichever write of the erasure fails', async () => {
    for await (const { got, goOnTo, failing } of withEachWriteFailing(() => party(sorted, 'abcde'), 'a')) {
      await goOnTo();
      expect(got, `write ${failing}`).toEqual(guestsOf('abcde'));
    }
  });
});

describe('the results of an `each` whose list an erasure shifts', () => {
  const paired = ({ input, invite }) =>
    known(input.guests).map(({ name }, at) => ({ name, code: invite[at] }));
  const waiting = (flow) => flow.waitFor('go', Go, { seconds: 864_000 }).returns(paired);

  it.each([
    ['open', 1],
    ['ended', Infinity],
  ])('hold the run before it reads them, if the step was %s', async (_, stop) => {
    const { baton, goOnTo, holds } = await party(known, 'abc', { stop, rest: waiting });
    await erase(baton, 'a');
    await goOnTo();
    await baton.publish(Go, { party: 'p' });
    expect(await holds()).toEqual([expect.stringContaining('no longer fit `invite`')]);
  });

  it('hold no run whose list keeps its places', async () => {
    const { baton, goOnTo } = await party((all) => all, 'abc', { rest: waiting });
    await erase(baton, 'c');
    await goOnTo();
    await baton.publish(Go, { party: 'p' });
    expect((await goOnTo()).result).toHaveLength(2);
  });

  it("stay with their own items in an ended run's result, through two erasures", async () => {
    const { baton, goOnTo } = await party(known, 'abc', {
      stop: Infinity,
      rest: (flow) => flow.returns(paired),
    });
    for (const subject of 'ac') await erase(baton, subject);
    expect((await goOnTo()).result).toEqual([
      { name: 'zz', code: 'code-a' },
      { name: 'name-b', code: 'code-b' },
      { name: 'zz', code: 'code-c' },
    ]);
  });
});
