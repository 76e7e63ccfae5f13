import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { deployOnMoto } from './harness/suite.ts';

mkdirSync('.cache', { recursive: true });
const root = mkdtempSync(resolve('.cache/carts-'));
afterAll(() => rmSync(root, { recursive: true }));

const HEAD = `import * as baton from 'baton-events';\nimport * as z from 'zod/mini';\n`;

const usingOwnDb = (domain: string) => `
  import { Added } from '../shop/messages.ts';
  export const Saved = baton.domain('${domain}').event('${domain}.Saved', { stream: '${domain}', data: z.string() });
  const db = baton.service('db', { create: () => '${domain}' });
  export default baton.processor({ on: [Added], emits: [Saved], uses: { db }, handle: (_, { db }) => Saved(db) });`;

/** Under the new rules it fails on the cart `stuck`, which keeps its rebuild from ending. */
const counting = (name: string, worth: number, options = '') => `
  import { Added } from './messages.ts';
  export default baton.projection({
    name: '${name}', on: [Added], initial: { n: 0 }, ${options}
    evolve({ n }, { key }) {
      if (${worth} > 1 && key === 'stuck') throw new baton.BadEvent('It is stuck');
      return { n: n + ${worth} };
    },
  });`;

/** Writes the app in which an item is worth so much, and gives its folder. */
function carts(worth: number): string {
  const files = {
    'shop/messages.ts': `
      const shop = baton.domain('shop');
      export const Add = shop.command('Add', { data: z.array(z.string()), open: true });
      export const Added = shop.event('Added', { stream: 'cart', data: z.string(), shared: true });`,
    'shop/cart.ts': `
      import { Add, Added } from './messages.ts';
      const initial = { items: [] };
      export default baton.aggregate({
        stream: 'cart', on: [Add], events: [Added], initial,
        decide: (state, { data }) => [...data.map((item) => Added(item)), Add.reply(state)],
        evolve(state, { data }) {
          if (data === 'clear') return initial;
          state.items.push(data);
          return state;
        },
      });`,
    'shop/each.ts': counting('each', worth, "indexes: [{ sort: 'n', as: 'number' }],"),
    'shop/all.ts': counting('all', worth, "key: () => 'all',"),
    'marketing/save.ts': usingOwnDb('marketing'),
    'payroll/save.ts': usingOwnDb('payroll'),
  };
  const folder = join(root, String(worth));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), HEAD + text);
  }
  return folder;
}

const aws = await deployOnMoto({ folder: carts(1) });

async function add(cart: string, ...items: string[]) {
  const { body } = await aws.post(`/commands/Add?key=${cart}`, items);
  await aws.idle();
  return body.result;
}

it("keeps one key's state from another in a warm function, and gives the API the same state", async () => {
  await add('ann', 'tea', 'clear', 'jam');
  await add('stuck', 'clear');
  expect([await add('stuck'), await add('ann')]).toEqual([{ items: [] }, { items: ['jam'] }]);
  expect((await aws.get('/states/cart/ann')).body.state).toEqual({ items: ['jam'] });
});

it('gives each domain its own service of one name', async () => {
  for (const domain of ['marketing', 'payroll'])
    expect((await aws.log(domain, 'stuck')).map(({ data }) => data)).toEqual([domain]);
});

it("keeps lists following after a view's code changes, and refuses rows across logs", async () => {
  await aws.deploy(await aws.synthesize({ folder: carts(10) }));
  await aws.advance(30);
  await add('ann', 'milk');

  const rows = [
    { key: 'ann', value: { n: 40 } },
    { key: 'stuck', value: { n: 1 } },
  ];
  expect((await aws.get('/views/each')).body.items).toEqual(rows);
  expect((await aws.get('/views/each?sort=-n')).body.items).toEqual(rows);
  expect(await aws.get('/views/all/all')).toMatchObject({ status: 503, body: { code: 'view-not-ready' } });
});
