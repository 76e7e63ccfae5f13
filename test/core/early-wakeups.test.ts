import { processor } from 'baton-events';
import { describe, expect, it } from 'vitest';
import { planApp } from '../../lib/compose/plan.ts';
import { relay } from '../../lib/compose/relay.ts';
import { earlyWaker, GATHER_MS } from '../../lib/core/delivery/waking/early-wakeups.ts';
import { earlyWakeupsFor } from '../../lib/core/planning/early-wakeups.ts';
import { localBus } from '../../lib/targets/embedded/bus.ts';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { byHand, never } from '../support/by-hand.ts';
import { courier, Delivered, Noted, Posted, parcels, post, postOffice, times } from '../support/parcels.ts';
import { referenceApp, run } from '../support/run.ts';

const grantsOf = (plan, id) => plan.functions.find((fn) => fn.id === id).grants;
const listensTo = (type, emits = []) => processor({ on: [type], emits, handle() {} });

describe('the plan', () => {
  it('wakes the subscribers that carry a flow on, and leaves side branches and views to the relay', () => {
    const definitions = { courier: courier(), clerk: listensTo(Posted, [Noted]), parcels };
    const plan = planApp(postOffice({ ...definitions, thanks: listensTo(Delivered) }));
    expect(plan.earlyListeners).toEqual({ Posted: ['post.courier'], Delivered: ['post.thanks'] });
    expect(grantsOf(plan, 'post.courier').wakeEarly).toEqual(['post._courier', 'post.thanks']);
    expect(grantsOf(plan, 'post.thanks').wakeEarly).toEqual([]);
    expect(earlyWakeupsFor(plan, grantsOf(plan, 'post.thanks'))).toBeUndefined();
  });

  it('leaves most of a wide fan-out to the bus', () => {
    const many = Object.fromEntries(times(100, (n) => [`thanks${n}`, listensTo(Delivered)]));
    const plan = planApp(postOffice({ courier: courier(), ...many }));
    expect(grantsOf(plan, 'post.courier').wakeEarly).toHaveLength(9);
  });
});

describe('a writer', () => {
  it.each(['PlaceOrder', 'PlaceManagedOrder'])('sends for %s only what the relay sends too', async (name) => {
    const baton = await run(await referenceApp());
    const { runtime, plan } = baton;
    const writes = [];
    const write = runtime.store.write;
    runtime.store.write = async (all) => {
      const conflicts = await write(all);
      if (conflicts.length === 0) writes.push(...all.filter(({ put }) => put));
      return conflicts;
    };
    await baton.post('/commands/AddProduct', { sku: 'é', priceCents: 1, stock: 1 });
    const items = [{ sku: 'é', quantity: 1 }];
    await baton.post(`/commands/${name}`, { customerId: 'c', email: 'c@example.com', items, card: 'tok_ok' });
    await baton.idle();

    const into = (list) => ({
      send: async (all) => void list.push(...all.map((one) => JSON.stringify(one))),
    });
    const [early, late] = [[], []];
    const queues = into(late);
    // The relay sees no sign that anything has been handled, as if every early wake-up was lost.
    const store = { ...runtime.store, get: async () => undefined };
    for (const { put } of writes)
      await relay({ ...runtime, store, queues, bus: localBus(plan.wiring, queues) }, [put]);
    const waker = earlyWaker(
      { ...runtime, queues: into(early), store: { write: async () => [] } },
      earlyWakeupsFor(plan, { wakeEarly: ['*'] }),
    );
    await waker.invoke(() => waker.runtime.store.write(writes));
    expect(early.length).toBeGreaterThan(5);
    expect(late).toEqual(expect.arrayContaining(early));
    expect(early.filter((text) => JSON.parse(text).queue.includes('views'))).toEqual([]);
  });

  function writer({ send = async () => {}, conflicts = [], gatherMs = 0 } = {}) {
    const clock = virtualClock();
    const calls = [];
    const reports = [];
    const { runtime, invoke } = earlyWaker(
      {
        clock,
        store: { write: async () => conflicts },
        queues: { send: (wakeups) => calls.push(wakeups.map(({ group }) => group)) && send() },
        monitor: { report: (what) => reports.push(what) },
      },
      { queues: ['a'], listeners: {} },
      gatherMs,
    );
    const write = (group = 'g', more = {}) => {
      const wakeups = JSON.stringify([{ queue: 'a', group, message: { kind: 'advance' }, ...more }]);
      return runtime.store.write([{ put: { pk: 'run#1', sk: '-', wakeups } }]);
    };
    return { clock, calls, reports, runtime, invoke, write };
  }

  it('sends nothing for a refused write, a timer, or a queue that it may not wake', async () => {
    const refused = writer({ conflicts: [{ index: 0 }] });
    await refused.invoke(refused.write);
    const { invoke, write, calls } = writer();
    await invoke(() => Promise.all([write('g', { at: 1 }), write('g', { queue: 'b' })]));
    expect([...refused.calls, ...calls]).toEqual([]);
  });

  it('shares a call among the commits of a batch, and does not hold them for a slow handler', async () => {
    const { invoke, write, calls, clock } = writer({ gatherMs: GATHER_MS });
    await invoke(async () => {
      await write('1');
      await write('2');
      clock.set(clock.now() + GATHER_MS);
      expect(calls).toEqual([['1', '2']]);
      await write('3');
    });
    expect(calls).toEqual([['1', '2'], ['3']]);
  });

  it('is not failed by a queue that refuses, and leaves that queue alone for a while', async () => {
    const { invoke, write, calls, reports, clock } = writer({
      send: () => Promise.reject(new Error('Denied')),
    });
    for (const group of ['1', '2']) expect(await invoke(() => write(group))).toEqual([]);
    clock.set(clock.now() + 10_000);
    await invoke(() => write('3'));
    expect(calls).toEqual([['1'], ['3']]);
    expect(reports).toEqual(['early-wakeup-failed', 'early-wakeup-failed']);
  });

  it('waits a quarter of a second for a queue that does not answer, and only once', async () => {
    const { invoke, write, calls, clock } = writer({ send: never });
    const first = invoke(write);
    await expect.poll(() => calls).toHaveLength(1);
    clock.set(clock.now() + 250);
    await first;
    await invoke(write);
    expect(calls).toHaveLength(1);
  });

  it('carries out a message itself if it has a shortcut for it', async () => {
    const { invoke, write, calls, runtime } = writer();
    const taken = [];
    runtime.shortcuts.push({ queue: 'a', kind: 'advance', take: async (message) => taken.push(message) });
    await invoke(write);
    expect({ taken, calls }).toEqual({ taken: [{ kind: 'advance' }], calls: [] });
  });
});

describe('a processor of commands that keeps starting logs', () => {
  it('stops reading their heads, and still appends to one that exists without running twice', async () => {
    const Send = post.command('Send', { data: Posted.schema, open: true });
    const handled = [];
    const counter = processor({
      on: [Send],
      emits: [Posted],
      handle: ({ data }) => handled.push(data.id) && Posted(data),
    });
    const baton = await byHand(postOffice({ counter }, { Send }));
    const { take, deliver, calls } = baton;
    for (const grams of [1, 2]) await baton.post('/events', { type: 'Noted', data: { id: 'old', grams } });
    const queries = [];
    for (const id of ['a', 'b', 'c', 'd', 'old', 'e']) {
      await baton.post('/commands/Send?wait=0', { id });
      const wakeups = await take();
      calls.length = 0;
      expect(await deliver(wakeups)).toEqual([]);
      queries.push(calls.filter((call) => call === 'query').length);
    }
    expect(queries).toEqual([1, 1, 1, 0, 1, 1]);
    expect(handled).toEqual(['a', 'b', 'c', 'd', 'old', 'e']);
    const { events } = (await baton.get('/logs/parcel/old')).body;
    expect(events.map(({ type }) => type)).toEqual(['Noted', 'Noted', 'Posted']);
  });
});
