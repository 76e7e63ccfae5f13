import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { tempFolder } from './support/run.ts';

const root = join(import.meta.dirname, '..');

/** Runs the layout's check on a library of these files, and lists each breach as `rule: file`. */
function check(files: Record<string, string>) {
  const cwd = tempFolder();
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, 'lib', file)), { recursive: true });
    writeFileSync(join(cwd, 'lib', file), text);
  }
  const { status, stdout } = spawnSync(
    join(root, 'node_modules/.bin/depcruise'),
    ['lib', '--config', join(root, '.dependency-cruiser.js')],
    { cwd, encoding: 'utf8' },
  );
  const breaches = [...stdout.matchAll(/error (\S+): lib\/(\S+)/g)].map(
    ([, rule, file]) => `${rule}: ${file}`,
  );
  return { passed: status === 0, breaches: breaches.sort() };
}

const sound = {
  'model/app.ts': '',
  'core/store/index.ts': "import '../../model/app.ts';",
  'core/log/index.ts': "export * from './read.ts';",
  'core/log/read.ts': "import '../store/index.ts';",
  'features/processors/index.ts': "import '../../core/log/index.ts';",
  'features/schedules/index.ts': "import '../processors/index.ts';",
  'features/views/index.ts': "import './rows.ts';",
  'features/views/rows.ts': '',
  'compose/features.ts': "import '../features/views/index.ts';",
  'targets/aws/store.ts': "import '@aws-sdk/client-dynamodb'; import '../../compose/features.ts';",
};

it('passes a library that keeps the rules', () => {
  expect(check(sound)).toEqual({ passed: true, breaches: [] });
});

it.each([
  "import { read } from '../log/index.ts'; read();",
  "import type { Entry } from '../log/index.ts';",
  "import { type Entry } from '../log/index.ts';",
  "export type { Entry } from '../log/index.ts';",
  "export const later = () => import('../log/index.ts');",
])('fails when two folders form a circle through %s', (code) => {
  expect(check({ ...sound, 'core/store/index.ts': code })).toEqual({
    passed: false,
    breaches: ['layer-order: core/store/index.ts'],
  });
});

it('names each breach of the other rules', () => {
  const { passed, breaches } = check({
    ...sound,
    'model/up.ts': "import '../core/store/index.ts';",
    'core/log/sdk.ts': "import type { DynamoDB } from '@aws-sdk/client-dynamodb';",
    'core/log/own.ts': "import 'baton-events/testing';",
    'core/new/index.ts': "import '../log/index.ts';",
    'features/views/deep.ts': "import '../../core/log/read.ts';",
    'features/views/sideways.ts': "import '../processors/index.ts';",
    'features/processors/circle.ts': "import type {} from '../schedules/index.ts';",
    'compose/deep.ts': "import '../features/views/rows.ts';",
    'targets/aws/views.ts': "import '../../features/views/index.ts';",
  });
  expect(passed).toBe(false);
  expect(breaches).toEqual([
    'feature-on-feature: features/processors/circle.ts',
    'feature-on-feature: features/views/sideways.ts',
    'layer-order: model/up.ts',
    'no-aws: core/log/sdk.ts',
    'own-package: core/log/own.ts',
    'target-on-feature: targets/aws/views.ts',
    'through-index: compose/deep.ts',
    'through-index: features/views/deep.ts',
    'unlisted-folder: core/new/index.ts',
  ]);
});
