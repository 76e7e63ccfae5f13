import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { defineApp } from '../../lib/model/app.ts';
import { fingerprintsOf } from '../../lib/toolchain/fingerprints.ts';
import { referenceApp, tempFolder } from '../support/run.ts';

const files = {
  'a/sum.ts':
    "import 'left'; import { step } from './step.ts'; export default { evolve: (n: number) => step(n) };",
  'a/step.ts': 'export const step = (n: number) => n + 1;',
  'node_modules/left/package.json': '{ "version": "1.0.0" }',
};

async function fingerprint(changes = {}) {
  const folder = tempFolder();
  for (const [file, text] of Object.entries({ ...files, ...changes })) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }
  return (await fingerprintsOf(folder, defineApp({ 'a/sum.ts': { default: { kind: 'aggregate' } } })))[
    'a/sum.ts'
  ];
}

it('changes with a helper or a package, and not with comments, line ends or the folder', async () => {
  const first = await fingerprint();
  expect(await fingerprint({ 'a/step.ts': `\ufeff// One more.\r\n${files['a/step.ts']}\r\n` })).toBe(first);
  expect(await fingerprint({ 'a/step.ts': files['a/step.ts'].replace('1', '2') })).not.toBe(first);
  expect(await fingerprint({ 'node_modules/left/package.json': '{ "version": "1.0.1" }' })).not.toBe(first);
});

const app = await referenceApp();
const folds = ['cart/cart.ts', 'cart/views/cart.ts', 'cart/views/open-carts.ts', 'cart/views/prices.ts'];
const part = { ...app, declared: app.declared.filter(({ file }) => folds.includes(file)) };

/** Which of the cart's folds an edit of the reference app gives a new fingerprint. */
async function touchedBy(file: string, before: string, after: string) {
  const folder = tempFolder();
  for (const name of ['cart', 'common', 'orders/messages.ts'])
    cpSync(join(import.meta.dirname, '../../lambdas', name), join(folder, name), { recursive: true });
  const old = await fingerprintsOf(folder, part);
  const text = readFileSync(join(folder, file), 'utf8');
  expect(text).toContain(before);
  writeFileSync(join(folder, file), text.replace(before, after));
  const now = await fingerprintsOf(folder, part);
  return folds.filter((fold) => now[fold] !== old[fold]).join(' ');
}

it.each([
  ['cart/messages.ts', 'card: identifier', 'card: identifier, note: z.string()', 'cart/cart.ts'],
  [
    'cart/messages.ts',
    '...single, quantity: 1',
    '...single, quantity: 2',
    'cart/cart.ts cart/views/cart.ts cart/views/open-carts.ts',
  ],
  ['cart/messages.ts', 'were worth together', 'were worth', ''],
  ['orders/messages.ts', 'result: z.object({ orderId: identifier }),', '', ''],
  ['cart/cart.ts', 'The cart is empty', 'It is empty', ''],
  ['cart/cart.ts', 'checkedOut: true', 'checkedOut: 1', 'cart/cart.ts'],
  ['cart/cart.ts', 'line.quantity > 0', 'line.quantity > 1', 'cart/cart.ts'],
  ['cart/views/cart.ts', '-data.cents', '0', 'cart/views/cart.ts cart/views/open-carts.ts'],
  ['cart/views/cart.ts', '=== 0', '<= 0', 'cart/views/cart.ts'],
  ['cart/views/prices.ts', '  initial:', '  /*\n\n  retry: 1,\n   */\n  initial:', ''],
  ['cart/views/prices.ts', '  initial:', '  lambda: {\n memoryMb: 512,\n },\n  initial:', ''],
  ['cart/views/prices.ts', '  initial:', '  batch: { size: 200 },\n  initial:', ''],
  ['cart/views/prices.ts', '{ cents: 0 }', "{\n description: '',\n cents: 0 }", 'cart/views/prices.ts'],
])('follows an edit of %s from %j to %j', async (file, before, after, expected) => {
  expect(await touchedBy(file, before, after)).toBe(expected);
});

it('comes with an app that is loaded from its folder', () => {
  expect(app.fingerprints['cart/cart.ts']).toMatch(/^[0-9a-f]{32}$/);
});
