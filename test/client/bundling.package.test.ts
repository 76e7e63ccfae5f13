import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import { afterAll, beforeAll, expect, it } from 'vitest';
import * as inNode from '../../lib/client/index.ts';

const repository = join(import.meta.dirname, '../..');
const root = mkdtempSync(join(tmpdir(), 'baton-page-'));
const installed = join(root, 'node_modules/baton-events');

beforeAll(() => {
  const options = ['--project', 'tsconfig.build.json', '--declaration', 'false'];
  execFileSync('npx', ['tsc', ...options, '--outDir', join(installed, 'dist')], { cwd: repository });
  cpSync(join(repository, 'package.json'), join(installed, 'package.json'));
  // The AWS packages are within the bundlers' reach, as they are in a user's project.
  symlinkSync(join(repository, 'node_modules'), join(installed, 'node_modules'));
  const everything = "import * as client from 'baton-events/client'; globalThis.client = { ...client };";
  writeFileSync(join(root, 'page.js'), everything);
  writeFileSync(join(root, 'index.html'), '<script type="module" src="./page.js"></script>');
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

function expectSmallAndOwn(code: string, modules: string[]) {
  const own = /dist\/lib\/(client\/|model\/(errors|known-options|views\/search-check)\.js)/;
  const others = modules.filter((file) => !own.test(file));
  expect(others.filter((file) => file.includes('node_modules'))).toEqual([]);
  expect(code).not.toMatch(/AWS4-HMAC|AWS_REGION|node:/);
  expect(gzipSync(code).length).toBeLessThan(15_000);
}

it('bundles with esbuild, has the exports that it has in Node, and says that it cannot sign', async () => {
  const { warnings, outputFiles, metafile } = await esbuild.build({
    absWorkingDir: root,
    entryPoints: ['page.js'],
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
  });
  expect(warnings).toEqual([]);
  expectSmallAndOwn(outputFiles[0].text, Object.keys(metafile.inputs));

  const page = {};
  new Function('globalThis', outputFiles[0].text)(page);
  expect(Object.keys(page.client).sort()).toEqual(Object.keys(inNode).sort());
  expect(() => page.client.connect({ url: 'http://127.0.0.1:9', sigv4: true })).toThrow(/cannot sign/);
});

it('bundles with Vite', async () => {
  const warnings = [];
  const warn = (message) => void warnings.push(message);
  const customLogger = { ...vite.createLogger('silent'), warn, warnOnce: warn };
  const { output } = await vite.build({ root, configFile: false, customLogger, build: { write: false } });
  const chunks = output.filter(({ type }) => type === 'chunk');
  expect(warnings).toEqual([]);
  expect(chunks).toHaveLength(1);
  expect(chunks[0].code).toContain('idempotency-key');
  expectSmallAndOwn(chunks[0].code, chunks[0].moduleIds);
});

it('signs in Node', () => {
  const program = `import { transport } from 'baton-events/client';
    const fetch = (request) => Response.json(request.headers.get('authorization'));
    console.log(await transport({ url: 'http://127.0.0.1:9', sigv4: true, fetch }).call('GET', '/views'));`;
  const printed = execFileSync('node', ['--input-type=module', '-e', program], { cwd: root });
  expect(String(printed)).toMatch(/^AWS4-HMAC-SHA256 Credential=test\//);
});
