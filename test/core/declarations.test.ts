import * as baton from 'baton-events';
import { testApp } from 'baton-events/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../lib/compose/plan.ts';

const { defineApp, processor, projection, secret, service, workflow } = baton;
const declarers = { ...baton };
const shop = baton.domain('shop');
const data = z.object({});
const Sold = shop.event('Sold', { stream: 'sale', data, open: true });
const Pack = shop.command('Pack', { data });
const handle = () => undefined;
const on = [Sold];
const plan = (exports) => () => planApp(defineApp({ 'shop/a.ts': exports }));
const flow = (steps) => workflow({ name: 'a', on: Sold, steps });

const valid = {
  processor: { on, handle },
  aggregate: { stream: 'sale', on: [Pack], events: on, initial: 0, decide: handle, evolve: handle },
  projection: { name: 'a', on, initial: 0, evolve: handle },
  externalProjection: { name: 'a', on, write: handle },
  query: { name: 'a', data, result: data, reads: {}, handle },
  repair: { on, rules: {} },
  route: { path: '/a', emits: on, handle },
  schedule: { cron: '0 0 * * *', emits: on, handle },
  source: { pattern: { source: ['a'] }, detail: data, emits: on, handle },
  topic: { on },
  workflow: { name: 'a', on: Sold, steps: (steps) => steps.sleep('rest', 1) },
  retired: { subscriber: 'shop.b' },
};

describe.each(Object.entries(valid))('%s', (kind, options) => {
  it('is refused with an unknown option', () => {
    expect(plan({ default: declarers[kind]({ ...options, retries: 3 }) })).toThrow(
      /shop\/a.ts: `\S*retries` is unknown/,
    );
  });

  it('is refused unless it is the default export', () => {
    const one = declarers[kind](options);
    for (const exports of [{ one }, { default: [one] }, { default: { one } }])
      expect(plan(exports)).toThrow(/shop\/a.ts: the \S+ in its export `\w+` would never run/);
  });
});

it.each([
  ['`handle` is missing', processor({ on, handler: handle })],
  ['`on` must be a list', processor({ on: Sold, handle })],
  ['`on[0]` is missing', processor({ on: [undefined], handle })],
  ['`ordered` must be true or false', processor({ on, handle, ordered: 'false' })],
  ['`progress` must be one of', processor({ on, handle, progress: 'items' })],
  ['`lambda.memory` is unknown', processor({ on, handle, lambda: { memory: 1024 } })],
  [
    '`uses.a.env` is unknown',
    processor({ on, handle, uses: { a: service('a', { create: handle, env: [] }) } }),
  ],
  ['`uses.a.local` is unknown', processor({ on, handle, uses: { a: secret('A', { local: 'x' }) } })],
  [
    '`indexes[0].order` is unknown',
    projection({ ...valid.projection, indexes: [{ by: ['a'], order: 'b' }] }),
  ],
  ['`on` must be one event, and not a list', workflow({ ...valid.workflow, on })],
  ['`pack.data` must be a function of the run', flow((steps) => steps.send('pack', Pack, {}))],
  ['`pack.list` must be a function of the run', flow((steps) => steps.each('pack', Pack, [{}]))],
  ['`sold.data` is missing', flow((steps) => steps.publish('sold', Sold))],
  ['`other.input` must be a function', flow((steps) => steps.call('other', workflow(valid.workflow), {}))],
  ['`branch.test` must be a function', flow((steps) => steps.branch(true, valid.workflow.steps))],
  ['`returns` must be a function', flow((steps) => steps.sleep('rest', 1).returns({}))],
  ['`pack.undo` is unknown', flow((steps) => steps.send('pack', Pack, handle, { undo: {} }))],
  ['`pack.retry` is unknown', flow((steps) => steps.each('pack', Pack, handle, { retry: handle }))],
  [
    '`sale.timeout` is unknown',
    flow((steps) => steps.waitFor('sale', Sold, { seconds: 1, timeout: 'fail' })),
  ],
  [
    'A: `public` is unknown',
    processor({ on: [shop.event('A', { stream: 'a', data, public: true })], handle }),
  ],
  ['A: `stream` is unknown', processor({ on: [shop.command('A', { stream: 'a', data })], handle })],
  ['A: `data` is missing', processor({ on: [shop.event('A', { stream: 'a' })], handle })],
])('refuses: %s', (problem, definition) => {
  expect(plan({ default: definition })).toThrow(`shop/a.ts: ${problem}`);
});

it('refuses an unknown option of a retry policy, or of a message that is sent', () => {
  expect(() => baton.exponential({ tries: 2 })).toThrow('retry.tries is unknown');
  expect(() => baton.fixed({ jitter: 0.5 })).toThrow('retry.jitter is unknown');
  expect(() => Sold({}, { delay: 60 })).toThrow('Sold: `delay` is unknown');
  expect(() => Pack({}, { version: 1 })).toThrow('Pack: `version` is unknown');
});

it("takes a second export of a declaration, and an app's own data that has a `kind`", () => {
  const one = processor(valid.processor);
  expect(plan({ default: one, one, all: [one], menu: [{ kind: 'topic', name: 'News' }] })).not.toThrow();
});

it('lets a test publish an event that nothing emits', async () => {
  const Closed = shop.event('Closed', { stream: 'sale', data });
  const counter = processor({ on: [Closed], emits: on, handle: () => Sold({}) });
  const app = await testApp(defineApp({ 'shop/a.ts': { default: counter } }));
  await app.publish(Closed, {}, { key: 'k' });
  expect(await app.events(Sold)).toHaveLength(1);
  await app.close();
});
