import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cli } from '../cli/support/cli.ts';
import { baton } from '../cli/support/process.ts';
import { inShop, project, sold } from '../support/project.ts';

const listener = 'processor({ on: [Sold], handle() {} })';

it("does not start after a breaking change of a schema, and follows `paths` of the app's own tsconfig", async () => {
  const { root, folder, write } = project({
    'lambdas/shop/messages.ts': sold(),
    'lambdas/shop/a.ts': inShop(`export default ${listener}`),
  });
  await cli(['check', '--update', '--app', folder]);
  write({
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
    'src/id.ts': "import * as z from 'zod/mini'; export const id = z.number();",
    'lambdas/shop/messages.ts': `import { id } from '@/id.ts'; ${sold('open: true', 'id')}`,
  });
  const server = baton(['start', '--app', folder, '--data', join(root, 'data'), '--port', '0']);
  await server.printed(/listening|shop\/\w+\.ts/);
  expect(server.output()).toContain('shop/messages.ts: Sold would refuse stored events');
  expect(await server.exited).toBe(1);
});

it('finds declarations in the CommonJS files of a CommonJS project', async () => {
  const { folder } = project({
    'package.json': '{}',
    'lambdas/shop/messages.ts': sold(),
    'lambdas/shop/a.cts': inShop(`export default ${listener}`),
    'lambdas/shop/b.cjs': `
      const { processor } = require('baton-events');
      const { Sold } = require('./messages.ts');
      module.exports = ${listener};`,
  });
  const graph = baton(['graph', '--app', folder]);
  await graph.exited;
  expect(graph.output()).toMatch(/shop.a\b.*shop.b\b/s);
});
