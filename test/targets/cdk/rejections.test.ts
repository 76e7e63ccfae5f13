import { spawnSync } from 'node:child_process';
import { expect, it, onTestFinished } from 'vitest';
import { environmentOf } from '../../../lib/targets/aws/naming.ts';
import { bundle } from '../../../lib/toolchain/bundling/bundle.ts';
import { project } from '../../support/project.ts';
import { naming } from '../aws/mocks.ts';

/** Stands in for Lambda's runtime, with a listener that exits from before the bundle loads and one from after. */
const runtime = `
  process.on('unhandledRejection', () => process.exit(128));
  const { handler } = await import('./index.mjs');
  process.on('unhandledRejection', () => process.exit(128));
  await handler({ Records: [] }, {});
  Promise.reject(new RangeError('down'));
  setImmediate(() => console.log('still running'));`;

it("a bundle outlives a rejection that nobody awaits, and keeps the app's own listener", () => {
  const { folder } = project({
    'lambdas/mail/a.ts':
      "process.on('unhandledRejection', (error) => console.log('tracked', error.message));",
  });
  const data = { wiring: { subscribers: [] } };
  const bundles = bundle(folder, [{ id: 'a', handler: 'relay', files: ['mail/a.ts'], data }], []);
  onTestFinished(bundles.remove);
  const run = (variables: object) =>
    spawnSync(process.execPath, ['--no-warnings', '--input-type=module', '--eval', runtime], {
      cwd: bundles.folderOf('a'),
      env: { ...process.env, ...environmentOf(naming), ...variables },
      encoding: 'utf8',
    });

  const { status, stdout, stderr } = run({ AWS_LAMBDA_RUNTIME_API: 'test' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/^tracked down\n.*"unhandled-rejection".*RangeError.*\nstill running\n$/);
  // Outside Lambda, the listeners of whoever loads the bundle are left alone.
  expect(run({}).status).toBe(128);
});
