import { expect, it } from 'vitest';
import { Copied, copies, noteAll, notesApp } from '../support/notes.ts';
import { run } from '../support/run.ts';

it('stores events for a busy key without waiting for a processor to finish its backlog there', async () => {
  const baton = await run(notesApp({ handle: async ({ data }) => Copied(data) }));
  await noteAll(baton, ...Array(200).fill('A'));
  for (let n = 0; n < 5; n++) expect((await noteAll(baton, 'A')).status).toBe(202);
  await baton.idle();

  const types = (await baton.log('pad', 'A')).map(({ type }) => type);
  const copiedFirst = types.slice(0, types.lastIndexOf('Noted')).filter((type) => type === 'Copied');
  expect(copiedFirst.length).toBeLessThan(100);
  expect(await copies(baton, 'A')).toHaveLength(205);
});

it('lets the processor on while publishers keep writing to its key, and keeps the order of each', async () => {
  const baton = await run(notesApp({ handle: async ({ data }) => Copied(data) }));
  const textsOf = (name) => Array.from({ length: 40 }, (_, n) => `A${name}${n}`);
  await noteAll(baton, ...Array(100).fill('A'));
  await Promise.all(
    ['x', 'y', 'z'].map(async (name) => {
      for (const text of textsOf(name)) expect((await noteAll(baton, text)).status).toBe(202);
    }),
  );
  await baton.idle();

  const types = (await baton.log('pad', 'A')).map(({ type }) => type);
  expect(types.slice(0, types.lastIndexOf('Noted'))).toContain('Copied');
  const copied = await copies(baton, 'A');
  for (const name of ['x', 'y', 'z'])
    expect(copied.filter((text) => text[1] === name)).toEqual(textsOf(name));
});
