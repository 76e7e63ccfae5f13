import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { processor } from 'baton-events';
import { Joined, Welcomed } from './messages.ts';

/** A class that names itself is one that esbuild renames. */
class Letter {
  static readonly closing = readFileSync(new URL('./closing.txt', import.meta.url), 'utf8').trim();

  write(greeting: string, member: string): string {
    return `${greeting.trim()}, ${member}. ${Letter.closing}`;
  }
}

export default processor({
  on: [Joined],
  emits: [Welcomed],
  async handle({ data: { member, language, tracked } }) {
    if (tracked) void Promise.reject(new RangeError('The tracker is down'));
    const greeting = await readFile(join(import.meta.dirname, 'greetings', `${language}.txt`), 'utf8');
    return Welcomed({ text: new Letter().write(greeting, member), by: Letter.name });
  },
});
