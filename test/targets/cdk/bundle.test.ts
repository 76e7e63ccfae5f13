import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defineApp, processor } from 'baton-events';
import { expect, it, onTestFinished } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { environmentOf } from '../../../lib/targets/aws/naming.ts';
import { platformSpecs, workerSpec } from '../../../lib/targets/cdk/functions/specs.ts';
import { bundle } from '../../../lib/toolchain/bundling/bundle.ts';
import { loadApp } from '../../../lib/toolchain/load-app.ts';
import { tempFolder } from '../../support/run.ts';
import { naming } from '../aws/mocks.ts';
import { withView } from './with-view.ts';

const folder = join(import.meta.dirname, 'app');
const app = await loadApp(folder);

function build(from: string, entries, unbundled: string[] = []) {
  const bundles = bundle(from, entries, unbundled);
  onTestFinished(bundles.remove);
  return bundles;
}

function specOf(of, id: string) {
  const plan = planApp(of);
  return workerSpec(
    plan,
    plan.functions.find((fn) => fn.id === id),
  );
}

it("a worker's main file has the clients of DynamoDB and SQS alone, and nothing of another function", () => {
  const code = build(folder, [specOf(app, 'left.ping')]).folderOf('left.ping');
  const main = readFileSync(join(code, 'index.mjs'), 'utf8');
  expect(readdirSync(code)).toEqual(['blobs.mjs', 'index.mjs', 'secrets.mjs']);
  expect(main).toContain('DynamoDB_20120810');
  expect(main).not.toMatch(/AmazonS3|AWSEvents|AWSStepFunctions|aws-cdk-lib|aws\.s3"|right\.pong/);
});

it('a worker loads nothing at a cold start that it may never use', () => {
  const code = build(folder, [specOf(app, 'left.ping')]).folderOf('left.ping');
  const main = readFileSync(join(code, 'index.mjs'), 'utf8');
  // esbuild wraps a module that is imported dynamically in a function, which it names by the module's path.
  const unwanted = [/@middy\/core/, /from"node:(crypto|process)"/, /submodules\/event-streams\/index\.js/];
  expect(unwanted.filter((pattern) => pattern.test(main))).toEqual([]);
});

it('a function that sends early wake-ups has the SQS client in its main file', () => {
  const code = build(folder, [platformSpecs(app, planApp(app)).api]).folderOf('platform.api');
  expect(readdirSync(code)).not.toContain('queues.mjs');
  expect(readFileSync(join(code, 'index.mjs'), 'utf8').includes('AmazonSQS')).toBe(true);
});

it('the functions that serve the API have the locale with which zod says what is wrong with a field', () => {
  const { api } = platformSpecs(app, planApp(app));
  const viewsApi = { ...platformSpecs(withView(app), planApp(app)).viewsApi, files: api.files };
  const bundles = build(folder, [api, viewsApi]);
  for (const { id } of [api, viewsApi]) {
    const main = readFileSync(join(bundles.folderOf(id), 'index.mjs'), 'utf8');
    expect(main.includes('Too small: expected'), id).toBe(true);
  }
});

it('an app without auth has no function for /me, and its API has no code to verify tokens', () => {
  const plan = planApp(app);
  const { api, deploy } = platformSpecs(app, plan);
  const specs = [api, deploy, specOf(app, 'platform.jobs')];
  const bundles = build(folder, specs);
  expect(plan.httpFunctions.filter(({ checksTokens }) => checksTokens)).toEqual([]);
  for (const { id } of specs)
    expect(readFileSync(join(bundles.folderOf(id), 'index.mjs'), 'utf8').includes('ERR_JOSE'), id).toBe(
      false,
    );
});

it('a change elsewhere in the app leaves a bundle as it is', () => {
  const { Pinged } = app.modules['left/messages.ts'];
  const larger = defineApp({
    ...app.modules,
    'left/new.ts': { default: processor({ on: [Pinged], handle() {} }) },
  });
  const [before, after] = [app, larger].map((one) =>
    build(folder, [specOf(one, 'right.pong')]).fingerprintOf('right.pong'),
  );
  expect(after).toBe(before);
});

it('a bundle loads away from its app, with a CommonJS package that requires a built-in, and an unbundled one', () => {
  const root = tempFolder();
  const files = {
    'node_modules/old/package.json': '{}',
    'node_modules/old/index.js': "module.exports = require('path').extname('a.old') + typeof __dirname;",
    'node_modules/heavy/package.json':
      '{ "dependencies": { "part": "1" }, "optionalDependencies": { "absent": "1" } }',
    'node_modules/heavy/index.js':
      "module.exports = require('fs').readFileSync(__dirname + '/data') + require('part');",
    'node_modules/heavy/data': 'data and ',
    'node_modules/part/package.json': '{}',
    'node_modules/part/index.js': "module.exports = 'part';",
    'app/a/b.ts': `
      import { createRequire } from 'node:module';
      import { processor } from 'baton-events';
      import heavy from 'heavy';
      import old from 'old';
      const require = createRequire(import.meta.url);
      console.log(old, heavy, typeof require);
      export default processor({ on: [], handle() {} });`,
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  const spec = specOf(app, 'right.pong');
  const entry = {
    ...spec,
    files: ['a/b.ts'],
    data: { ...spec.data, self: { ...spec.data.self, files: ['a/b.ts'] } },
  };
  const elsewhere = tempFolder();
  cpSync(build(join(root, 'app'), [entry], ['heavy']).folderOf(spec.id), elsewhere, { recursive: true });
  const env = { ...process.env, ...environmentOf(naming) };
  const output = execFileSync(process.execPath, ['--no-warnings', join(elsewhere, 'index.mjs')], { env });
  expect(`${output}`).toBe('.oldstring data and part function\n');
});
