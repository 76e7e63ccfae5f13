import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { expect, it, vi } from 'vitest';
import { loadProblems } from '../../../lib/toolchain/bundling/load-check.ts';
import { project } from '../../support/project.ts';

/** The problems of functions with these main files. Only `given` has the variable REGION_OF_SALE. */
function problemsOf(mains: Record<string, string>) {
  const { root } = project(
    Object.fromEntries(Object.entries(mains).map(([id, text]) => [`${id}/index.mjs`, text])),
  );
  const stack = new Stack(new App({ outdir: join(root, 'cdk.out') }), 'shop');
  return loadProblems(
    Object.keys(mains).map(
      (id) =>
        new LambdaFunction(new Construct(stack, id), 'Function', {
          runtime: Runtime.NODEJS_24_X,
          handler: 'index.handler',
          code: Code.fromAsset(join(root, id)),
          environment: id === 'given' ? { REGION_OF_SALE: 'eu' } : {},
        }),
    ),
  );
}

it("loads each function with its own variables, and without the project's packages", () => {
  vi.stubEnv('REGION_OF_SALE', 'shell');
  const needy = "if (!process.env.REGION_OF_SALE) throw new Error('no region');";
  expect(problemsOf({ given: needy, needy, importer: "import 'zod';", quitter: 'process.exit(3)' })).toEqual([
    'shop/needy would fail as it loads on Lambda: Error: no region',
    expect.stringMatching(/^shop\/importer .*Cannot find package 'zod' imported from \/var\/task/),
    expect.stringMatching(/^shop\/quitter .*code 3/),
  ]);
});

it('lets no call out, and does not blame a function for that', async () => {
  const server = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  const connected = vi.fn();
  server.on('connection', connected);
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  expect(problemsOf({ caller: `await fetch('${url}');` })).toEqual([]);
  // The server takes connections in order, so an earlier one would be counted by the end of this one.
  await fetch(url);
  server.close();
  expect(connected).toHaveBeenCalledTimes(1);
});
