import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, expect, it } from 'vitest';
import { quickStart, SDK_EDITS } from '../../lib/toolchain/bundling/quick-start.ts';

const project = join(import.meta.dirname, '../..');
const folder = mkdtempSync(join(tmpdir(), 'baton-quick-start-'));
afterAll(() => rmSync(folder, { recursive: true }));

const contents = `
  import { Readable } from 'node:stream';
  import { loadConfig, NODE_USE_FIPS_ENDPOINT_CONFIG_OPTIONS } from '@smithy/core/config';
  import { streamCollector } from '@smithy/core/serde';
  const read = async (stream) => Buffer.from(await streamCollector(stream)).toString();
  (async () => console.log(JSON.stringify({
    fips: await loadConfig(NODE_USE_FIPS_ENDPOINT_CONFIG_OPTIONS)(),
    node: await read(Readable.from([Buffer.from('node')])),
    web: await read(new Blob(['web']).stream()),
  })))();`;

await build({
  stdin: { contents, resolveDir: project },
  bundle: true,
  platform: 'node',
  mainFields: ['module', 'main'],
  outfile: join(folder, 'index.cjs'),
  plugins: [quickStart],
});

const run = (env) =>
  JSON.parse(execFileSync(process.execPath, ['index.cjs'], { cwd: folder, env }).toString());

it.each(SDK_EDITS)('finds the text that it replaces in $file of the installed SDK', ({ file, text }) => {
  const path = join(project, 'node_modules/@smithy/core/dist-es/submodules', file);

  expect(readFileSync(path, 'utf8')).toContain(text);
});

it("keeps the SDK's defaults, and lets it read both kinds of stream", () => {
  expect(run({})).toEqual({ fips: false, node: 'node', web: 'web' });
});

it('takes a setting from the environment, or from a file that the environment names', () => {
  writeFileSync(join(folder, 'config'), '[default]\nuse_fips_endpoint = true\n');

  expect(run({ AWS_USE_FIPS_ENDPOINT: 'true' }).fips).toBe(true);
  expect(run({ AWS_CONFIG_FILE: 'config' }).fips).toBe(true);
});

it('leaves the settings to a version of the SDK that reads them differently', async () => {
  const config = 'node_modules/@smithy/core/dist-es/submodules/config';
  for (const part of ['node-config-provider', 'property-provider'])
    cpSync(join(project, config, part), join(folder, config, part), { recursive: true });
  const loader = join(folder, config, 'node-config-provider/configLoader.js');
  writeFileSync(loader, readFileSync(loader, 'utf8').replaceAll('envOptions', 'options'));
  writeFileSync(
    join(folder, config, 'node-config-provider/fromSharedConfigFiles.js'),
    'export const fromSharedConfigFiles = () => async () => "from a file";',
  );
  const contents = `
    import { loadConfig } from ${JSON.stringify(loader)};
    loadConfig({ environmentVariableSelector: (env) => env.AWS_REGION, default: 'default' })().then(console.log);`;
  const stdin = { contents, resolveDir: folder };
  const outfile = join(folder, 'other.cjs');
  await build({ stdin, bundle: true, platform: 'node', outfile, plugins: [quickStart] });

  const output = execFileSync(process.execPath, [outfile], { env: { AWS_REGION: 'eu-west-1' } });
  expect(output.toString().trim()).toBe('eu-west-1');
});
