// Follows docs/several-teams.md, with a real server for each app. The projects have this checkout in place of an installed Baton.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, it } from 'vitest';
import { project } from '../support/project.ts';
import { cli } from './support/cli.ts';
import { baton, root, until } from './support/process.ts';

const samples = join(import.meta.dirname, 'teams');

function sh(cwd: string, program: string, ...args: string[]) {
  const env = { ...process.env, PATH: `${join(root, 'node_modules/.bin')}:${process.env.PATH}` };
  try {
    return execFileSync(program, args, { cwd, env, encoding: 'utf8' }).trim();
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as { port: number };
  await once(server.close(), 'close');
  return port;
}

async function repository(name: string) {
  const { root: folder } = project({ 'tsconfig.json': '{}' });
  cpSync(join(samples, name), folder, { recursive: true });
  const at = (path: string) => join(folder, path);
  const url = `http://127.0.0.1:${await freePort()}`;
  // This repository's own tsconfig.json has paths, which would stand in for the installed packages.
  const env = { TSX_TSCONFIG_PATH: at('tsconfig.json') };
  let server: ReturnType<typeof baton> | undefined;
  return {
    name,
    at,
    url,
    edit: (file, from, to) => writeFileSync(at(file), readFileSync(at(file), 'utf8').replace(from, to)),
    pack: () => at(`contracts/${sh(at('contracts'), 'npm', 'pack', '--silent')}`),
    install(owner: string, tarball: string) {
      const target = at(`node_modules/@acme/${owner}-contracts`);
      mkdirSync(target, { recursive: true });
      sh(target, 'tar', '-xzf', tarball, '--strip-components=1');
      return target;
    },
    async check(...flags: string[]) {
      const run = baton(['check', '--app', at('lambdas'), ...flags], env);
      return { code: await run.exited, output: run.output() };
    },
    async start(...owners) {
      await server?.killGroup();
      const remotes = owners.flatMap((owner) => ['--remote', `${owner.name}=${owner.url}`]);
      const where = ['--app', at('lambdas'), '--data', at('.baton'), '--port', new URL(url).port];
      server = baton(['start', '--name', this.name, ...where, ...remotes], env);
      return server.listening();
    },
    async run(...args: string[]) {
      const { code, out, err } = await cli([...args, '--url', url]);
      expect(code, err).toBe(0);
      return out;
    },
  };
}

/** As when a package lists them as dependencies, in versions that the app does not have. */
function giveOwnCopies(installed: string) {
  const copies = [
    ['baton-events', '.', 'lib/index.ts'],
    ['zod', './mini', 'node_modules/zod/mini/index.js'],
  ];
  for (const [name, entry, source] of copies) {
    const folder = join(installed, 'node_modules', name);
    buildSync({
      entryPoints: [join(root, source)],
      outfile: join(folder, 'index.js'),
      bundle: true,
      format: 'esm',
      platform: 'node',
    });
    const manifest = { name, version: '0.0.0', type: 'module', exports: { [entry]: './index.js' } };
    writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  }
}

const shipped = (n: number) => ({
  type: 'OrderShipped',
  data: { orderId: `o${n}`, customerId: 'c1', email: 'ada@example.com', cents: n * 100 },
});
const rowOf = async (app, path: string) => (await app.get(`/views/${path}`)).body.value;
const typesIn = async (app, stream: string, key: string) =>
  (await app.log(stream, key)).map(({ type }) => type);

it('copies nothing from the server of another app than the one that --remote names', async () => {
  const [shop, loyalty] = await Promise.all(['shop', 'loyalty'].map(repository));
  loyalty.install('shop', shop.pack());
  shop.name = 'outlet';
  await (await shop.start()).post('/events', shipped(1));
  const points = await loyalty.start({ name: 'shop', url: shop.url });
  await until(async () =>
    expect((await points.get('/lag')).body.remotes[0].error).toContain('This server is outlet, not shop.'),
  );
  expect(await typesIn(points, 'shop.order', 'o1')).toEqual([]);
});

it('shares an event between repositories, and moves a domain out with its history', async () => {
  const [shop, loyalty, billing] = await Promise.all(['shop', 'loyalty', 'billing'].map(repository));
  const shopContracts = shop.pack();
  const installed = loyalty.install('shop', shopContracts);
  expect(readFileSync(join(installed, 'dist/index.d.ts'), 'utf8')).toContain('customerId');
  giveOwnCopies(installed);
  for (const team of [shop, loyalty]) expect(await team.check('--update')).toMatchObject({ code: 0 });
  expect(readFileSync(loyalty.at('lambdas/schemas.lock.json'), 'utf8')).toContain('"email"');

  let orders = await shop.start();
  await orders.post('/events', [shipped(1), shipped(2)]);
  const points = await loyalty.start(shop);
  await until(async () => expect((await rowOf(points, 'points/c1')).points).toBe(3));
  expect(await loyalty.run('lag')).toMatch(/shop\s+current\s+0/);
  expect(await loyalty.run('graph')).toContain('"app shop"');

  shop.edit('contracts/index.ts', 'cents: z.int()', 'cents: z.number()');
  expect(await shop.check('--update')).toMatchObject({
    code: 1,
    output: expect.stringContaining(
      'OrderShipped, which loyalty can read: data.cents: was integer, and can now be number',
    ),
  });
  shop.edit('contracts/index.ts', 'cents: z.number()', 'cents: z.int()');

  // The billing team takes its code, and publishes its contracts.
  cpSync(shop.at('contracts'), billing.at('contracts'), { recursive: true });
  cpSync(shop.at('lambdas/billing/messages.ts'), billing.at('contracts/index.ts'));
  billing.edit('contracts/package.json', 'shop-contracts', 'billing-contracts');
  renameSync(shop.at('lambdas/billing/invoice.ts'), billing.at('lambdas/billing/invoice.ts'));
  billing.edit('lambdas/billing/invoice.ts', '../../contracts/index.ts', '@acme/shop-contracts');
  billing.edit('lambdas/billing/invoice.ts', './messages.ts', '../../contracts/index.ts');
  billing.install('shop', shopContracts);
  shop.install('billing', billing.pack());

  await until(async () => expect(await rowOf(orders, 'invoiced/all')).toBe(300));
  await until(() => shop.run('export', shop.at('shop.jsonl'), '--yes'));
  billing.edit('lambdas/billing/shop.ts', '2030-01-31T09:00:00Z', new Date().toISOString());
  const invoices = await billing.start(shop);
  const filter = join(samples, 'moved/billing-lines.mjs');
  const linesFor = (app) =>
    execFileSync(process.execPath, [filter, app], { input: readFileSync(shop.at('shop.jsonl')) });
  writeFileSync(billing.at('billing.jsonl'), linesFor('billing'));
  await billing.run('import', billing.at('billing.jsonl'));

  cpSync(join(samples, 'moved/billing.ts'), shop.at('lambdas/orders/billing.ts'));
  for (const file of ['close', 'invoiced'])
    shop.edit(`lambdas/orders/${file}.ts`, '../billing/messages.ts', '@acme/billing-contracts');
  shop.edit('lambdas/orders/share.ts', "['loyalty']", "['loyalty', 'billing']");
  shop.edit('lambdas/billing/messages.ts', 'shared: true,', '');
  expect(await shop.check('--update')).toMatchObject({ code: 0 });
  orders = await shop.start(billing);
  writeFileSync(shop.at('waiting.jsonl'), linesFor('shop'));
  await shop.run('import', shop.at('waiting.jsonl'));
  await orders.post('/events', shipped(3));

  await until(async () => {
    expect(await rowOf(orders, 'invoiced/all')).toBe(600);
    expect((await rowOf(points, 'points/c1')).points).toBe(6);
    for (const key of ['o1', 'o2', 'o3']) {
      expect(await typesIn(invoices, 'shop.order', key)).toEqual(['shop.OrderShipped']);
      expect(await typesIn(orders, 'order', key)).toContain('OrderClosed');
    }
    for (const app of [orders, invoices])
      expect(
        (await app.get('/lag')).body.subscribers.filter(({ pending, queued }) => pending + queued > 0),
      ).toEqual([]);
  });
  for (const key of ['o1', 'o2', 'o3']) {
    expect(await typesIn(invoices, 'invoice', key)).toEqual(['InvoiceSent']);
    expect(await typesIn(orders, 'order', key)).toEqual(['OrderShipped', 'OrderClosed']);
  }

  await shop.run('erase', 'c1', '--yes');
  await until(async () => {
    expect(await rowOf(points, 'points/c1')).toEqual({ points: 6, email: 'erased@example.invalid' });
    expect(JSON.stringify(await invoices.log('shop.order', 'o1'))).toContain('erased@example.invalid');
  });
});
