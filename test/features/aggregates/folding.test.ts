import { aggregate, defineApp, domain, projection } from 'baton-events';
import { spec } from 'baton-events/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { run, tempFolder } from '../../support/run.ts';

const shop = domain('shop');
const Do = shop.command('Do', {
  key: 'id',
  data: z.object({ id: z.string(), steps: z.array(z.string()) }),
  open: true,
});
const Did = shop.event('Did', { stream: 'cart', data: z.object({ step: z.string() }) });

/** Each makes its own constants, so that a leak in one test does not reach the next. */
const cases = {
  'returns `initial` and later changes its state': () => {
    const initial = { items: [] };
    function evolve(state, { data: { step } }) {
      if (step === 'reset') return initial;
      state.items.push(step);
      return state;
    }
    return { initial, evolve, expected: { items: ['b', 'c'] } };
  },
  'puts a constant into its state': () => {
    const none = [];
    function evolve(state, { data: { step } }) {
      if (step === 'reset') state.items = none;
      else state.items.push(step);
      return state;
    }
    return { initial: { items: [] }, evolve, expected: { items: ['b', 'c'] } };
  },
  'keeps one list in two fields': () => ({
    initial: { items: [], saved: [] },
    evolve(state, { data: { step } }) {
      if (step === 'reset') state.saved = state.items;
      else state.items.push(step);
      return state;
    },
    expected: { items: ['a', 'b', 'c'], saved: ['a'] },
  }),
  'sets a field to undefined': () => ({
    initial: { refs: {}, count: 0 },
    evolve: ({ refs }, { data: { step } }) =>
      step === 'reset'
        ? { refs: { ...refs, a: undefined }, count: 0 }
        : { refs: { ...refs, [step]: true }, count: Object.keys(refs).length + 1 },
    expected: { refs: { b: true, c: true }, count: 2 },
  }),
  'makes a negative zero': () => ({
    initial: { n: 0, angle: 0 },
    evolve: ({ n }, { data }) => ({ n: data.step === 'reset' ? -n : n, angle: Math.atan2(n, -1) }),
    expected: { n: 0, angle: Math.PI },
  }),
};
const steps = ['a', 'reset', 'b', 'c'];

function definitions({ initial, evolve }, snapshotEvery: number | false = false) {
  const decide = (state, { data }) => [...data.steps.map((step) => Did({ step })), Do.reply(state)];
  return {
    cart: aggregate({ stream: 'cart', on: [Do], events: [Did], initial, decide, evolve, snapshotEvery }),
    own: projection({ name: 'own', on: [Did], initial, evolve }),
    across: projection({ name: 'across', on: [Did], key: ({ key }) => key, initial, evolve }),
  };
}

const appOf = (all) =>
  defineApp(
    Object.fromEntries(Object.entries(all).map(([name, one]) => [`shop/${name}.ts`, { default: one }])),
  );

describe.each(Object.entries(cases))('an evolve that %s', (_, make) => {
  it.each([2, false] as const)('gives one state everywhere, with snapshotEvery %s', async (snapshotEvery) => {
    const { expected, ...folding } = make();
    const initial = structuredClone(folding.initial);
    const app = appOf(definitions(folding, snapshotEvery));
    const data = tempFolder();
    const first = await run(app, { data });
    await first.post('/commands/Do', { id: 'together', steps });
    for (const step of steps) await first.post('/commands/Do', { id: 'singly', steps: [step] });

    async function check({ get, post, advance }) {
      await advance(60);
      const decidesOn = async (id) => (await post('/commands/Do', { id, steps: [] })).body.result;
      for (const id of ['together', 'singly']) {
        expect(await decidesOn(id)).toEqual(expected);
        expect((await get(`/states/cart/${id}`)).body.state).toEqual(expected);
        expect((await get(`/states/cart/${id}?sequence=4`)).body.state).toEqual(expected);
        expect((await get(`/views/own/${id}`)).body.value).toEqual(expected);
        expect((await get(`/views/across/${id}`)).body.value).toEqual(expected);
      }
      const commands = [{ type: 'Do', data: { id: 'other', steps } }];
      expect((await post('/what-if/cart/other', { commands })).body.state).toEqual(expected);
      expect(await decidesOn('other')).toEqual(initial);
    }
    await check(first);
    await first.close();
    const second = await run(app, { data, clock: first.clock });
    for (const view of ['own', 'across']) await second.post(`/rebuilds/${view}`);
    await check(second);
  });

  it('gives that state in a spec', async () => {
    const { expected, ...folding } = make();
    const { cart, own } = definitions(folding);
    const events = steps.map((step) => Did({ step }));
    await spec(cart)
      .when(Do({ id: 'c', steps }))
      .thenState(expected);
    await spec(cart)
      .given(...events)
      .when(Do({ id: 'c', steps: [] }))
      .thenReplies(expected);
    await spec(own)
      .given(...events.slice(0, -1))
      .when(events.at(-1))
      .thenState({ test: expected });
  });
});

it('fails an evolve that changes `initial` itself, and leaves other keys alone', async () => {
  const initial = { items: [] };
  function evolve(_, { data }) {
    const next = { ...initial };
    next.items.push(data.step);
    return next;
  }
  const { cart } = definitions({ initial, evolve });
  await expect(spec(cart).when(Do({ id: 'a', steps: ['x'] }))).rejects.toThrow('not extensible');
  await spec(cart)
    .when(Do({ id: 'b', steps: [] }))
    .thenReplies({ items: [] });
});

it('keeps a field that is named __proto__ as a field', async () => {
  const evolve = (state, { data }) => ({ ...state, [data.step]: { admin: true } });
  const { cart } = definitions({ initial: {}, evolve });
  const { state } = await spec(cart).when(Do({ id: 'a', steps: ['__proto__', 'b'] }));
  expect(JSON.stringify(state)).toBe('{"__proto__":{"admin":true},"b":{"admin":true}}');
});

it('does not trust a snapshot that was made by earlier rules for folding', async () => {
  const { expected, ...folding } = cases['sets a field to undefined']();
  const { post, get, runtime } = await run(appOf(definitions(folding, 2)));
  await post('/commands/Do', { id: 'c', steps });
  const [item] = (await runtime.store.query('snapshot#cart#c')).items;
  const payload = JSON.stringify({ head: JSON.parse(item.payload).head, state: { refs: {}, count: 9 } });
  await runtime.store.write([{ put: { ...item, payload } }]);
  expect((await get('/states/cart/c')).body.state).toEqual(expected);
});

it('checks expectedVersion in a spec as the engine does', async () => {
  const { cart } = definitions(cases['sets a field to undefined']());
  const after = spec(cart).given(Did({ step: 'a' }), Did({ step: 'b' }));
  const command = (expectedVersion) => Do({ id: 'c', steps: ['c'] }, { expectedVersion });
  await after.when(command(1)).thenRefuses('version-conflict').thenEmits();
  await after.when(command(2)).thenEmits(Did({ step: 'c' }));
});
