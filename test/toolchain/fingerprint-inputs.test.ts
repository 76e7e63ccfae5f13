import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { defineApp } from 'baton-events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { fingerprintsOf } from '../../lib/toolchain/fingerprints.ts';
import { inShop, project, sold } from '../support/project.ts';

const app = defineApp({ 'shop/view.ts': { default: { kind: 'projection' } } });

/** Whether a view whose `rate` comes from `code` gets another fingerprint when `file` goes from 1 to 2. */
async function follows(code: string, file: string, text: string) {
  const { root, folder, write } = project({
    'package.json': JSON.stringify({
      imports: { '#rate': './src/rate.js' },
      dependencies: { copied: 'file:../copied' },
    }),
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
    'packages/pricing/package.json': '{ "version": "1.0.0" }',
    'packages/pricing/index.js': "exports.rate = require('fs').readFileSync(__dirname + '/rate.txt');",
    'node_modules/copied/package.json': '{ "version": "1.0.0" }',
    'node_modules/outer/package.json': '{ "version": "1.0.0", "dependencies": { "inner": "*" } }',
    'node_modules/outer/index.js': '',
    'src/read.js': "import fs from 'fs'; export const read = (...at) => fs.readFileSync(at.at(-1));",
    'lambdas/shop/messages.ts': sold(),
    'lambdas/shop/view.ts': inShop(`
      import fs from 'node:fs';
      import path, { join } from 'node:path';
      import { createRequire } from 'node:module';
      import { fileURLToPath } from 'node:url';
      import { read } from '../../src/read.js';
      ${code};
      export default projection({ name: 'a', on: [Sold], initial: 0, evolve: (n, { key }) => n + rate(key) });`),
  });
  mkdirSync(join(root, 'node_modules/@shop'));
  symlinkSync(join(root, 'packages/pricing'), join(root, 'node_modules/@shop/pricing'));
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(root);
  onTestFinished(() => cwd.mockRestore());
  const fingerprints = new Set();
  for (const n of ['1', '2']) {
    write({ [file]: text.replace('N', n) });
    fingerprints.add((await fingerprintsOf(folder, app))['shop/view.ts']);
  }
  return fingerprints.size === 2;
}

it.each([
  ['@shop/pricing', 'packages/pricing/index.js', 'export const rate = () => N;'],
  ['@shop/pricing', 'packages/pricing/rate.txt', 'N'],
  ['@/rate.js', 'src/rate.js', 'export const rate = () => N;'],
  ['#rate', 'src/rate.js', 'export const rate = () => N;'],
  ['copied', 'node_modules/copied/index.js', 'export const rate = () => N;'],
  ['outer', 'node_modules/inner/package.json', '{ "version": "N.0.0" }'],
])('an import of %s follows %s', async (specifier, file, text) => {
  expect(await follows(`import { rate } from '${specifier}'`, file, text)).toBe(true);
});

it.each([
  ["fs.readFileSync(new URL('./rate.json', import.meta.url))", 'lambdas/shop/rate.json'],
  ["fs.readFileSync(new URL('./my%20rate.json', import.meta.url))", 'lambdas/shop/my rate.json'],
  ["fs.readFileSync(join(import.meta.dirname, '..', '..', 'data', key + '.json'))", 'data/eu/a.json'],
  ["fs.readFileSync(new URL([key, 'json'].join('.'), import.meta.url))", 'lambdas/shop/a.json'],
  [
    "{ const here = path.dirname(fileURLToPath(import.meta.url)); return read(here + '/.r') }",
    'lambdas/shop/.r',
  ],
  ["read(import.meta.url, 'rate.csv')", 'lambdas/shop/rate.csv'],
  ["createRequire(import.meta.url)('./rate.json')", 'lambdas/shop/rate.json'],
  ["read('data/rate.json')", 'data/rate.json'],
  ["fs.readFileSync(path.resolve(process.cwd(), 'data', key))", 'data/a'],
])('%s follows %s', async (body, file) => {
  expect(await follows(`const rate = (key) => ${body}`, file, 'N')).toBe(true);
});

it('does not follow a file beside the one that is read', async () => {
  const code = "const here = import.meta.dirname; const rate = () => read(join(here, 'rate.json'))";
  expect(await follows(code, 'lambdas/shop/notes.md', 'N')).toBe(false);
});

it('follows an option that the fold reads', async () => {
  const plain = `import { projection } from 'baton-events';
export default projection({
  description: 'N',
  evolve() { return this.description; },
});`;
  expect(await follows('', 'lambdas/shop/view.ts', plain)).toBe(true);
});
