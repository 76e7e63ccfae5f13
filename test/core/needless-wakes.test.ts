import { processor } from 'baton-events';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { relay } from '../../lib/compose/relay.ts';
import { markingBus } from '../../lib/core/delivery/waking/marking-bus.ts';
import { localBus } from '../../lib/targets/embedded/bus.ts';
import { byHand } from '../support/by-hand.ts';
import { courier, Noted, Posted, parcels, post, postOffice } from '../support/parcels.ts';

/** The queues that one batch of the relay wakes, by itself or through the bus. */
async function wokenBy({ runtime }, items, changes = {}) {
  const woken = [];
  const queues = { send: async (wakeups) => void woken.push(...wakeups.map(({ queue }) => queue)) };
  const { wiring } = { ...runtime, ...changes };
  await relay({ ...runtime, queues, bus: localBus(wiring, queues), ...changes }, items);
  return woken.sort();
}

describe.each(['bus', 'direct'])('the relay, with fanOut %s,', (fanOut) => {
  /** Posts a parcel, and lets the courier alone have its wake-up. */
  async function posted(data) {
    const baton = await byHand(postOffice({ courier: courier(), parcels }));
    const again = () => baton.post('/events', [{ type: 'Posted', data }]);
    await again();
    await baton.deliver((await baton.take()).filter(({ queue }) => queue === 'post.courier'));
    const commits = () => baton.written.filter(({ pk }) => pk.startsWith('log#parcel#'));
    const wiring = { ...baton.runtime.wiring, fanOut };
    return { again, commits, woken: (items) => wokenBy(baton, items, { wiring }) };
  }

  it('wakes no subscriber whose result is in the same batch, and still wakes the others', async () => {
    const { commits, woken } = await posted({ id: 'a' });
    const [event, result] = commits();
    expect(await woken([event])).toEqual(['post._views', 'post.courier']);
    expect(await woken([event, result])).toEqual(['post._views']);
    expect(await woken([result, event])).toEqual(['post._views']);
  });

  it('wakes that subscriber for a later event of the batch', async () => {
    const { again, commits, woken } = await posted({ id: 'a' });
    await again();
    expect(await woken(commits())).toEqual(['post._views', 'post.courier']);
  });

  it('wakes a subscriber that has stored only a failure', async () => {
    const { commits, woken } = await posted({ id: 'a', fate: 'bad' });
    expect(commits()).toHaveLength(2);
    expect(await woken(commits())).toContain('post.courier');
  });
});

describe("the relay's copy of a command's wake-up", () => {
  const Weigh = post.command('Weigh', { data: z.object({ id: z.string() }), open: true });

  /** Sends commands, and gives their commits to the relay a stream's delay after the first `handled` have run. */
  async function sent(count, handled, handle = () => {}) {
    const baton = await byHand(postOffice({ scale: processor({ on: [Weigh], handle }) }, { Weigh }));
    for (let n = 0; n < count; n++) await baton.post('/commands/Weigh?wait=0', { id: `${n}` });
    for (const wakeup of (await baton.take()).slice(0, handled)) await baton.deliver([wakeup]);
    const commits = baton.written.filter(({ pk }) => pk.startsWith('log#to:post.scale#'));
    const { clock, store } = baton.runtime;
    const later = { ...clock, now: () => clock.now() + 200 };
    const reads = [];
    const woken = (changes = {}) =>
      wokenBy(baton, commits, {
        clock: later,
        store: { get: (key) => reads.push(key) && store.get(key) },
        ...changes,
      });
    return { woken, reads, commits };
  }

  it('is left out once the command is handled', async () => {
    const { woken, reads } = await sent(1, 1);
    expect(await woken()).toEqual([]);
    expect(reads).toHaveLength(1);
  });

  it('is sent if the command has not run, or has failed', async () => {
    expect(await (await sent(1, 0)).woken()).toEqual(['post.scale']);
    const failed = await sent(1, 1, () => Promise.reject(new Error('The scale is off')));
    expect(await failed.woken()).toEqual(['post.scale']);
  });

  it('is sent if the progress cannot be read', async () => {
    const { woken } = await sent(1, 1);
    expect(await woken({ store: { get: () => Promise.reject(new Error('Denied')) } })).toEqual([
      'post.scale',
    ]);
  });

  it('is sent without a read if it shares a call, or if the commit is too young to be handled', async () => {
    const two = await sent(2, 2);
    expect(await two.woken()).toEqual(['post.scale', 'post.scale']);
    const young = await sent(1, 1);
    const [time] = JSON.parse(young.commits[0].body);
    expect(await young.woken({ clock: { now: () => time + 1 } })).toEqual(['post.scale']);
    expect([...two.reads, ...young.reads]).toEqual([]);
  });
});

describe("a rule's wake-up", () => {
  const Weigh = post.command('Weigh', { data: z.object({}) });
  const scale = processor({ on: [Weigh], handle() {} });

  /** Posts events for one parcel, and lets the clerk handle the first `handled` of them. */
  async function posted(types, { handled = 0, handle = () => {}, emits = [], data = {} } = {}) {
    const clerk = processor({ on: [Posted, Noted], emits, handle });
    const baton = await byHand(postOffice({ clerk, scale }, { Weigh }));
    for (const [index, type] of types.entries()) {
      await baton.post('/events', [{ type, data: { id: 'a', ...data } }]);
      const wakeups = await baton.take();
      if (index < handled) await baton.deliver(wakeups);
    }
    const commits = baton.written.filter(({ pk }) => pk.startsWith('log#parcel#'));
    const { runtime, plan } = baton;
    const wiring = { ...runtime.wiring, fanOut: 'bus' };
    /** Gives the commits to the relay a stream's delay later. `rules` is the wiring that the rules were made from. */
    async function relayed({ rules = wiring, early = plan.earlyListeners, ...changes } = {}) {
      const wakeups = [];
      const published = [];
      const ruled = localBus(rules, { send: async (all) => void wakeups.push(...all) });
      const bus = { publish: (events) => published.push(...events) && ruled.publish(events) };
      const clock = { ...runtime.clock, now: () => runtime.clock.now() + 200 };
      const late = { ...runtime, wiring, clock, bus, ...changes };
      baton.calls.length = 0;
      await relay({ ...late, bus: markingBus(late, early) }, commits.toReversed());
      expect(published).toHaveLength(types.length);
      return {
        wakeups,
        sequences: wakeups.map(({ message }) => message.sequence).sort(),
        reads: baton.calls,
      };
    }
    return { ...baton, wiring, relayed };
  }

  it.each([
    ['an item', []],
    ['an outbox', [Weigh]],
  ])('is left out for the events that progress in %s has passed', async (_, emits) => {
    const all = await (await posted(['Posted', 'Noted'], { handled: 2, emits })).relayed();
    const some = await (await posted(['Posted', 'Noted'], { handled: 1, emits })).relayed();

    expect([all.sequences, all.reads.length, some.sequences]).toEqual([[], 1, [2]]);
  });

  it('is sent if the event has failed, or the progress cannot be read', async () => {
    const failed = await posted(['Posted'], {
      handled: 1,
      handle: () => Promise.reject(new Error('Closed')),
    });
    const handled = await posted(['Posted'], { handled: 1 });
    const store = { get: () => Promise.reject(new Error('Denied')) };

    expect((await failed.relayed()).sequences).toEqual([1]);
    expect((await handled.relayed({ store })).sequences).toEqual([1]);
  });

  it('is sent without a read if no writer wakes the subscriber, or if its outbox may be large', async () => {
    const small = await posted(['Posted'], { handled: 1 });
    const large = await posted(['Posted'], {
      handled: 1,
      emits: [Weigh],
      data: { sender: 'x'.repeat(5000) },
    });

    expect(await small.relayed({ early: {} })).toMatchObject({ sequences: [1], reads: [] });
    expect(await large.relayed()).toMatchObject({ sequences: [1], reads: [] });
  });

  it("is sent for a log's last event of each type, and has the earlier events handled too", async () => {
    const seen = [];
    const baton = await posted(['Posted', 'Posted', 'Noted', 'Posted'], {
      handle: ({ sequence }) => void seen.push(sequence),
    });
    const { wakeups, sequences } = await baton.relayed();
    await baton.deliver(wakeups.filter(({ message }) => message.sequence === 4));

    expect(sequences).toEqual([3, 4]);
    expect(seen).toEqual([1, 2, 3, 4]);
  });

  it('is not lost while the rule lacks a type that the relay already has', async () => {
    const baton = await posted(['Posted', 'Noted']);
    const rules = structuredClone(baton.wiring);
    rules.subscribers['post.clerk'].on = ['Posted'];

    expect((await baton.relayed({ rules })).sequences).toEqual([1]);
  });
});
