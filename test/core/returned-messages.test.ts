import { BadEvent, fixed } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { Copied, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

async function afterOneNote(handle) {
  const baton = await run(notesApp({ handle, retry: fixed({ attempts: 1 }) }));
  await noteAll(baton, 'A1');
  await baton.idle();
  return baton;
}

const failure = async (handle) => (await openIncidents(await afterOneNote(handle)))[0]?.error.message;

it.each(['2030-01-01T09:00:00', '01/02/2030'])('refuses to guess when %s is', async (deliverAt) => {
  expect(await failure(({ data }) => Copied(data, { deliverAt }))).toMatch(/deliverAt: .*zone/);
});

const Ask = notes.command('Ask', { data: z.object({}), refusals: ['no'] });

it.each([
  ['Is an `await` missing?', ({ data }) => [data].map(async (one) => Copied(one))],
  ['the type Copied itself', () => Copied],
  ['an error. To fail, throw it', () => new BadEvent('no')],
  ['a value of type object, which is no message', async () => ({ type: 'card', last4: '4242' })],
  ['a value of type boolean, which is no message', () => false],
  ['A refusal was thrown. Return it', () => Promise.reject(Ask.refuse('no'))],
])('names the mistake in what a handler gives: %s', async (cause, handle) => {
  expect(await failure(handle)).toContain(cause);
});
