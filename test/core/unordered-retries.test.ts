import { expect, it, vi } from 'vitest';
import { Copied, copies, noteAll, notesApp } from '../support/notes.ts';
import { run } from '../support/run.ts';

it('does not decode a long commit again for each of its events that is retried', async () => {
  const failed = new Set();
  function handle({ data }) {
    if (failed.has(data.text)) return Copied({ text: 'again' });
    failed.add(data.text);
    throw new Error('not yet');
  }
  const baton = await run(notesApp({ ordered: false, handle }));
  await noteAll(baton, ...Array.from({ length: 200 }, (_, n) => `A${n}`));
  await baton.idle();
  const parse = vi.spyOn(JSON, 'parse');
  await baton.advance({ minutes: 1 });
  const decoded = parse.mock.results.filter(({ value }) => value?.[0]?.length === 200).length;
  parse.mockRestore();

  expect(await copies(baton, 'A')).toHaveLength(200);
  expect(decoded).toBeLessThan(20);
});
