import { describe, expect, it } from 'vitest';
import { planApp } from '../../lib/compose/plan.ts';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { cli } from '../cli/support/cli.ts';
import { inShop, project, sold } from '../support/project.ts';

const listener = 'processor({ on: [Sold], handle() {} })';
const shop = (code: string, messages = sold()) =>
  project({ 'lambdas/shop/messages.ts': messages, 'lambdas/shop/a.ts': inShop(code) });

it('finds declarations in every kind of source file', async () => {
  const endings = ['jsx', 'mjs', 'mts', 'tsx'];
  const { folder } = project({
    'lambdas/shop/messages.ts': sold(),
    ...Object.fromEntries(
      endings.map((end) => [`lambdas/shop/${end}.${end}`, inShop(`export default ${listener}`)]),
    ),
    'lambdas/shop/tsx.repair.ts': inShop('export default baton.repair({ on: [Sold], rules: {} })'),
    'lambdas/shop/tsx.test.tsx': 'throw new Error()',
  });
  const { subscribers } = planApp(await loadApp(folder)).wiring;
  expect(Object.keys(subscribers)).toEqual(expect.arrayContaining(endings.map((end) => `shop.${end}`)));
  expect(subscribers['shop.tsx'].repairer).toBe('shop.tsx.repair');
});

it.each([listener, `const mail = baton.${listener}`])('refuses a file that only says %s', async (code) => {
  await expect(loadApp(shop(code).folder)).rejects.toThrow('shop/a.ts: its processor is not exported');
});

it('refuses a promise of a declaration, and leaves other promises alone', async () => {
  const promised = (value) => loadApp(shop(`export default Promise.resolve(${value})`).folder);
  await expect(promised(listener)).rejects.toThrow(
    'shop/a.ts: its default export is a promise, so its processor',
  );
  expect((await promised('{ connections: 4 }')).declared).toEqual([]);
});

it('takes a declaration that is exported further down', async () => {
  const { folder } = shop(`const mail = ${listener}; export { mail as default };`);
  expect((await loadApp(folder)).declared).toHaveLength(1);
});

it.each([
  [listener, 1],
  ['baton.topic({ on: [Sold] })', 1],
  ["baton.workflow({ name: 'a', on: Sold, steps: (flow) => flow.sleep('rest', 1) })", 1],
  ["projection({ name: 'a', on: [Sold], initial: 0, evolve: (n) => n + 1 })", 0],
])('checks %s on an event that nothing emits', async (code, exit) => {
  const result = await cli(['check', '--update', '--app', shop(`export default ${code}`, sold('')).folder]);
  expect(result.err).toMatch(exit === 1 ? 'shop/a.ts: nothing emits Sold' : /^$/);
  expect(result.code).toBe(exit);
});

describe('a message that is made and not returned', () => {
  const messages = `import { domain } from 'baton-events';
    import * as z from 'zod/mini';
    export const Pay = domain('shop').command('Pay', { data: z.any(), open: true, refusals: ['no'] });
    export const Paid = domain('shop').event('Paid', { stream: 'sale', data: z.any() });
    export const audit = () => {};`;
  const handling = (body: string) =>
    loadApp(
      project({
        'lambdas/shop/messages.ts': messages,
        'lambdas/shop/a.ts': `import { processor } from 'baton-events';
          import * as all from './messages.js';
          import { audit, Pay, Paid as Done } from './messages.ts';
          export const Own = all.Paid;
          export default processor({ on: [Pay], emits: [Done], async handle({ data }) { ${body} } });`,
      }).folder,
    );

  it.each([
    ["if (data.late) Pay.refuse('no'); return Done(data);", 'Pay.refuse(...)'],
    ["data.late && all.Pay.refuse('no');", 'Pay.refuse(...)'],
    ['Pay.reply(1);', 'Pay.reply(...)'],
    ['await Done(data);', 'Paid(...)'],
    ['data.late ? audit() : Own(data);', 'Paid(...)'],
  ])('is refused in %s', async (body, call) => {
    await expect(handling(body)).rejects.toThrow(`shop/a.ts: ${call} has no effect`);
  });

  it.each([
    'const out = []; out.push(Done(data)); return out;',
    'audit(); Done.schema.parse(data); return Done(data);',
    '[audit].forEach((Done) => { Done(); });',
  ])('is not seen in %s', async (body) => {
    expect((await handling(body)).declared).toHaveLength(1);
  });
});
