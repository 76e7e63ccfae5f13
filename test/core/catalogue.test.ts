import { expect, it, vi } from 'vitest';
import { logsAfter } from '../../lib/core/log/catalogue.ts';
import { catalogueEntry } from '../../lib/core/log/stored.ts';
import { notesApp } from '../support/notes.ts';
import { run } from '../support/run.ts';

it('walks through every log once and in order, without reading the catalogue many times over', async () => {
  const { runtime } = await run(notesApp());
  const keys = Array.from({ length: 3000 }, (_, n) => `k${n}`);
  await Promise.all(
    keys.map((key, time) => {
      const indexes = [catalogueEntry({ stream: 'pad', key }, time)];
      return runtime.store.write([
        { put: { pk: `log#pad#${key}`, sk: '-', format: 1, token: 't', indexes } },
      ]);
    }),
  );
  async function walk(listed?: string) {
    const found = [];
    for await (const one of logsAfter(runtime, 'pad', { listed })) found.push(one);
    return found;
  }
  const lookup = vi.spyOn(runtime.store, 'lookup');
  const all = await walk();

  expect(all.map(({ log }) => log.key)).toEqual(keys);
  expect(lookup.mock.settledResults.flatMap(({ value }) => value.items).length).toBeLessThan(4000);
  expect(await walk(all[1499].listed)).toEqual(all.slice(1500));
});
