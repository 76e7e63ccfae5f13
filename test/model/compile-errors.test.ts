import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';

it('says in one line what is wrong with what a handler returns', () => {
  const tsc = join(import.meta.dirname, '../../node_modules/typescript/bin/tsc');
  const project = join(import.meta.dirname, 'mistakes');
  const { stdout } = spawnSync(process.execPath, [tsc, '-p', project, '--pretty', 'false'], {
    encoding: 'utf8',
  });

  const lines = stdout.trim().split('\n');
  expect(lines.map((line) => line.match(/of type '"(.*)"'\.$/)?.[1] ?? line)).toEqual([
    'The handler returns Rang, which is missing from `emits`.',
    'The handler returns Rang, which is missing from `emits`.',
    'The handler returns Rang, which is missing from `emits`.',
    'The handler returns Rang, which is missing from `events` or `sends`.',
    'The handler returns Rang, which is missing from `emits`.',
    'The handler returns Rang, which is missing from `emits`.',
    'The handler returns Rang, which is missing from `emits`.',
    'The handler answers Lock, which is missing from `on`.',
    'The handler can return without a reply to Lock, which declares a `result`.',
  ]);
  expect(stdout).not.toMatch(/zod/i);
});
