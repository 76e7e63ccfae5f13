import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';

const root = join(import.meta.dirname, '..');
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));
const read = (path: string) => readFileSync(join(root, path), 'utf8');
const linesOf = (text: string) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it.each(pages)('%s shows code as it stands in its source, and links to what exists', (page) => {
  for (const [, file, sample] of read(page).matchAll(/<!-- from: (\S+) -->\s*```\w*\n(.*?)```/gs)) {
    const source = linesOf(read(file));
    let position = 0;
    for (const line of linesOf(sample).filter((text) => !/^(\/\/|#) \.\.\.$/.test(text))) {
      position = source.indexOf(line, position) + 1;
      expect(position, `${file} has no line "${line}" there`).toBeGreaterThan(0);
    }
  }
  for (const [, target, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)/g)) {
    const file = target ? join(dirname(page), target) : page;
    expect(existsSync(join(root, file)), `${target} is missing`).toBe(true);
    if (anchor) expect(anchorsOf(file), `${file} has no heading #${anchor}`).toContain(anchor);
  }
});
