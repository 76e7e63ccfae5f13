import { randomUUID } from 'node:crypto';
import { processor, workflow } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { planApp } from '../../lib/compose/plan.ts';
import { parse } from '../../lib/core/contracts/values.ts';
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
  ['.at', z.object({ at: z.int().default(() => Math.floor(Date.now() / 1000)) })],
  ['.day', z.object({ day: z.string().default(() => new Date().toISOString().slice(0, 10)) })],
  [
    '.lines[].id',
    z.object({ lines: z.lazy(() => z.array(z.union([z.null(), z.object({ id })]))).optional() }),
  ],
])('refuses a default of %s that would differ on each read', (path, data) => {
  expect(() => planApp(reading(data))).toThrow(`Filled.data${path} has a default that changes`);
});

it("refuses such a default in a workflow's input, which each step reads again", () => {
  const job = workflow({ name: 'job', input: z.object({ id }), steps: (flow) => flow.sleep('nap', 1) });
  expect(() => planApp(notesApp({}, { 'notes/job.ts': job }))).toThrow(
    'job.input.id has a default that changes',
  );
});

it('takes defaults that stay the same, also in a schema without an end', () => {
  const tree = () => z.object({ tags: z.array(z.string()).default(() => []), next: z.lazy(tree).optional() });
  expect(() => planApp(reading(tree()))).not.toThrow();
});

it('takes a fixed date, and a default that holds a function', () => {
  const since = z.coerce.date().default(() => new Date(0));
  const price = z
    .number()
    .transform((cents) => ({ text: () => `${cents}` }))
    .default(() => ({ text: () => 'free' }));
  expect(() => planApp(reading(z.object({ since, price })))).not.toThrow();
});

it('builds little of a schema without an end in order to read one message', () => {
  let built = 0;
  function tree() {
    built++;
    return z.object({ next: z.lazy(tree).optional() });
  }
  parse(tree(), {}, 'data');
  expect(built).toBeLessThan(200);
});

it('does not copy data for the sake of a default that cannot be changed', () => {
  const extra = { large: true };
  const schema = z.object({ count: z.int().default(1), extra: z.unknown() });
  expect(parse(schema, { extra }, 'data').extra).toBe(extra);
});
