import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { defineApp } from 'baton-events';
import { expect, test } from 'vitest';
import { served } from '../../client/support.ts';

test("the manual's curl commands print what their comments show", async () => {
  const page = readFileSync(new URL('../../../docs/topics.md', import.meta.url), 'utf8');
  const { url } = await served(defineApp({}));
  const script = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
  const shown = [...script.matchAll(/^# (.+)$/gm)].map(([, line]) => line);
  const commands = script.replace('http://127.0.0.1:4700', url).replace(/^# .+$/gm, 'echo');
  const { stdout } = await promisify(execFile)('bash', ['-euc', commands], {
    env: { PATH: process.env.PATH },
  });

  const patternOf = (line) => new RegExp(`^${line.replace(/[^\w…]/g, '\\$&').replaceAll('…', '.*')}$`);
  expect(shown.length).toBeGreaterThan(5);
  expect(stdout.trim().split('\n')).toEqual(shown.map((line) => expect.stringMatching(patternOf(line))));
});
