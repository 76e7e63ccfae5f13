import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { unsentItems } from '../../../lib/features/workflows/erasure/pair-items.ts';
import { BadEvent, processor, workflow } from '../../../lib/index.ts';
import { erase, rawStore } from '../../support/erasing.ts';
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
const Invite = shop.command('Invite', { data: z.looseObject({}), result: z.unknown() });

const guestsOf = (ids: string) => [...ids].map((id) => ({ id, name: `name-${id}` }));
const sorted = (guests) => guests.toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
const known = (guests) => guests.filter(({ name }) => name !== 'zz');

/** The step stands still at the item `stop`, and then at the one that `goOnTo` names. With a `concurrency`, it is paused. */
async function party(list, guests, stop: number, concurrency = 1) {
  const got = [];
  let limit = stop;
  const inviter = processor({
    on: [Invite],
    handle({ data }) {
      if (got.length === limit) throw new BadEvent('Not yet');
      got.push(data);
      return Invite.reply(data.id ?? null);
    },
  });
  const inviting = workflow({
    name: 'inviting',
    on: Planned,
    steps: (flow) =>
      flow
        .each('invite', Invite, ({ input }) => list(input.guests), { concurrency })
        .returns(({ invite }) => invite.join('')),
  });
  const baton = await run(shopApp({ Planned }, { inviter, inviting }));
  if (concurrency > 1) await baton.post('/subscribers/shop.inviter/pause');
  await baton.publish(Planned, { party: 'p', guests });
  async function goOnTo(next = Infinity) {
    limit = next;
    for (const { id } of await baton.incidents()) await baton.post(`/incidents/${id}/retry`);
    await baton.idle();
    return (await baton.get('/workflows/inviting/runs/p')).body;
  }
  return { baton, got, goOnTo };
}

describe('an `each` whose list an erasure changes', () => {
  it.each([
    ['sorts, if the subject was sent', sorted, 'a', 'abcde'],
    ['sorts, if the subject is yet to be sent', sorted, 'c', 'abcde'],
    ['filters, if the subject was sent', known, 'a', 'abcde'],
    ['filters, if the subject is yet to be sent', known, 'd', 'abce'],
    [
      'numbers its items',
      (all) => sorted(all).map((one, at) => ({ ...one, seat: `seat-${at}`, at })),
      'a',
      'abcde',
    ],
    [
      'shares a bill',
      (all) => known(all).map(({ id }) => ({ id, share: 60 / known(all).length })),
      'a',
      'abcde',
    ],
    ['takes the first four', (all) => sorted(all).slice(0, 4), 'a', 'abcd'],
  ])('sends each item once if it %s', async (_, list, subject, expected) => {
    const { baton, goOnTo } = await party(list, guestsOf('abcde'), 1);
    await erase(baton, subject);
    expect((await goOnTo()).result).toBe(expected);
    expect(await baton.incidents()).toEqual([]);
    if (subject > 'b') expect(await rawStore(baton.runtime)).not.toContain(`name-${subject}`);
  });

  it('ends if no item is left', async () => {
    const { baton, goOnTo } = await party(known, guestsOf('abc'), 1);
    await erase(baton, 'c');
    expect((await goOnTo()).result).toBe('ab');
  });

  it('follows further erasures, which reach the stored items', async () => {
    const { baton, got, goOnTo } = await party(sorted, guestsOf('abcdefg'), 1);
    await erase(baton, 'a');
    await goOnTo(2);
    for (const subject of 'fb') await erase(baton, subject);
    expect(await rawStore(baton.runtime)).not.toContain('name-f');
    expect((await goOnTo()).result).toBe('abcdefg');
    expect(got[5]).toEqual({ id: 'f', name: 'zz' });
  });

  it('keeps no item once the step has ended and that person is erased', async () => {
    const list = (all) => sorted(all).map(({ id, name }) => ({ id, name: name.toUpperCase() }));
    const { baton, goOnTo } = await party(list, guestsOf('abcde'), 1);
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
    const { baton, got, goOnTo } = await party(list, guestsOf('abc'), Infinity, 1000);
    await erase(baton, 'a');
    await baton.post('/subscribers/shop.inviter/resume');
    await baton.advance(60);
    expect((await goOnTo()).status).toBe('succeeded');
    const texts = (items) => items.map((one) => JSON.stringify(one)).sort();
    expect(texts(got)).toEqual(texts(list(guestsOf('abc'))));
  });

  it('sends each item once, whichever write of the erasure fails', async () => {
    for (let failing = 2, writes = Infinity; failing <= writes; failing++) {
      const { baton, goOnTo } = await party(sorted, guestsOf('abcde'), 1);
      const { store } = baton.runtime;
      const { write } = store;
      writes = 0;
      store.write = async (...given) => {
        const outcome = await write(...given);
        if (++writes === failing) throw new Error('Crashed');
        return outcome;
      };
      expect((await erase(baton, 'a')).status).toBe('succeeded');
      store.write = write;
      expect((await goOnTo()).result, `write ${failing}`).toBe('abcde');
      await baton.close();
    }
  });

  it('is held if nothing tells its items apart, and can be cancelled', async () => {
    const list = (all) => known(all).map(({ id }) => ({ share: id.charCodeAt(0) / known(all).length }));
    const { baton, got, goOnTo } = await party(list, guestsOf('abcde'), 1);
    await erase(baton, 'a');
    await goOnTo();
    expect(await baton.incidents()).toMatchObject([
      { error: { message: expect.stringContaining('have no id') } },
    ]);
    await baton.post('/workflows/inviting/cancel', { key: 'p', reason: 'No' });
    await goOnTo();
    expect([got.length, await baton.incidents()]).toEqual([2, []]);
  });
});

it('finds the unsent items of any list whose items have ids', () => {
  const names = fc.array(fc.constantFrom('al', 'bo', 'cy', 'di'), { minLength: 2, maxLength: 8 });
  const options = fc.record({ sorts: fc.boolean(), filters: fc.boolean(), numbers: fc.boolean() });
  const property = fc.property(
    names,
    fc.nat(),
    fc.nat(),
    options,
    (all, who, far, { sorts, filters, numbers }) => {
      const guests = all.map((name, at) => ({ id: `g${at}`, name }));
      function list(given) {
        const some = filters ? known(given) : given;
        return (sorts ? sorted(some) : some).map((one, at) =>
          numbers ? { ...one, at, seat: `s${at}` } : one,
        );
      }
      const erased = without(guests, `g${who % all.length}`);
      const lists = { before: list(guests), after: list(erased), sent: far % all.length };
      const kept = new Set(erased.flatMap(Object.values));
      const items = unsentItems(lists, kept);
      const unsent = lists.before.slice(lists.sent).map(({ id }) => id);
      expect(items).toEqual(unsent.flatMap((id) => lists.after.filter((one) => one.id === id)));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
