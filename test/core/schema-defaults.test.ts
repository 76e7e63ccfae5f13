import { randomUUID } from 'node:crypto';
import { processor } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { planApp } from '../../lib/compose/plan.ts';
import { notes, notesApp } from '../support/notes.ts';
import { run } from '../support/run.ts';

function reading(data, handle = (_event) => {}) {
  const Filled = notes.event('Filled', { stream: 'pad', open: true, data });
  return notesApp({}, { 'notes/reader.ts': processor({ on: [Filled], handle }) });
}

it('gives each handler its own copy of a nested default', async () => {
  const seen = [];
  const data = z.object({ options: z.object({ tags: z.array(z.string()) }).default({ tags: [] }) });
  const baton = await run(
    reading(data, ({ key, data }) => {
      data.options.tags.push(key);
      seen.push([...data.options.tags]);
    }),
  );
  for (const key of ['ada', 'bob']) {
    await baton.post('/events', { type: 'Filled', key, data: {} });
    await baton.idle();
  }

  expect(seen).toEqual([['ada'], ['bob']]);
});

const id = z.string().default(() => randomUUID());

it.each([
  ['.id', z.object({ id })],
  ['.at', z.object({ at: z.iso.datetime().default(() => new Date().toISOString()) })],
  ['.at', z.object({ at: z.number().prefault(Date.now) }).transform((data) => data)],
  [
    '.lines[].id',
    z.object({ lines: z.lazy(() => z.array(z.union([z.null(), z.object({ id })]))).optional() }),
  ],
])('refuses a default of %s that would differ on each read', (path, data) => {
  expect(() => planApp(reading(data))).toThrow(`Filled.data${path} has a default that changes`);
});

it('takes defaults that stay the same, also in a schema without an end', () => {
  const tree = () => z.object({ tags: z.array(z.string()).default(() => []), next: z.lazy(tree).optional() });
  expect(() => planApp(reading(tree()))).not.toThrow();
});
