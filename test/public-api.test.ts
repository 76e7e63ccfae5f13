import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { errorCodeProblems } from '../bin/api/error-codes.ts';
import { exampleErrors } from '../bin/api/examples.ts';
import { missingComments, missingExports } from '../bin/api/exports.ts';
import { withApi } from '../bin/api/public-api.ts';
import { reference } from '../bin/api/reference.ts';
import { tempFolder } from './support/run.ts';

// `npm run api` runs these checks on the package. Here they run on small packages that have each fault.

function folderWith(files) {
  const folder = tempFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

it('finds missing exports, comments, defaults and examples', () => {
  const folder = folderWith({
    'tsconfig.json': '{ "compilerOptions": { "lib": ["es5"], "types": [] } }',
    'index.ts': `
      type Tone = 'high' | 'low';
      type Local = string;
      interface Sound {
        /** How it sounds. Default: \`low\`. */
        tone?: Tone;
      }
      /** The options. */
      export interface RingOptions extends Sound {
        /** Where it rings. */
        door: string;
        /** How often it rings. */
        times?: number;
        loud?: boolean;
      }
      /** Rings. */
      export function ring(options: RingOptions): void {
        const door: Local = options.door;
      }
      export type ErrorCode = 'mute' | 'stuck';`,
  });

  withApi(join(folder, 'tsconfig.json'), { bell: join(folder, 'index.ts') }, (api) => {
    expect(missingExports(api).map((problem) => problem.split('.')[0])).toEqual([
      'bell does not export Sound, which RingOptions mentions',
      'bell does not export Tone, which Sound mentions',
    ]);
    expect(missingComments(api)).toEqual(['ErrorCode of bell has no comment.']);
    const { text, problems } = reference(api, '');
    expect(problems).toEqual([
      'The comment on RingOptions.times does not end with "Default: …".',
      'RingOptions.loud has no comment.',
      'ring has no @example.',
    ]);
    expect(text).toContain('| `door` | `string` | Where it rings. | **required** |');
    expect(text).toContain("| `tone` | `'high' \\| 'low'` | How it sounds. | `low` |");
  });
});

it('finds an example that does not compile', () => {
  const examples = new Map([
    ['right', "join('a', 'b');"],
    ['wrong', 'join(1);'],
  ]);
  const [errors] = exampleErrors(examples, new Map([['node:path', ['join']]]));
  expect(errors.match(/^\w+\.ts/gm)).toEqual(['wrong.ts']);
});

it('finds error codes that the union lacks, and those that it should not list', () => {
  const lib = folderWith({
    'model/error-codes.ts': "export type ErrorCode = 'mute' | 'gone';",
    'bell.ts': "new BatonError('mute', ''); new PermanentError(\n'stuck', '');",
  });
  expect(errorCodeProblems(lib)).toEqual([
    expect.stringContaining("lacks 'stuck'"),
    expect.stringContaining("lists 'gone'"),
  ]);
});
