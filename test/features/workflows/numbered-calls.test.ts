import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { workflow } from '../../../lib/index.ts';
import { Do, jobApp, Noted, runJob, what } from './support.ts';

const waits = (flow) => flow.waitFor('note', Noted, { seconds: 60 });
const works = (flow) => flow.send('work', Do, what('work'));

async function callTwice(childOptions, { key, ...options } = {}) {
  const child = workflow({ name: 'child', input: z.null(), ...childOptions });
  const steps = (flow) => flow.call('first', child, () => null).call('second', child, () => null, { key });
  const job = await runJob(jobApp(steps, { modules: { 'lab/child.ts': { default: child } }, ...options }));
  await job.start();
  const note = (key) => job.settled('/events', { type: 'Noted', key, data: {} });
  return { ...job, note };
}

it('holds a call whose run would wait under a key that nobody is told', async () => {
  const job = await callTwice({ steps: waits });
  await job.note('k');
  expect((await job.incidents())[0].error.message).toMatch(/"k#2".* Noted .*`key`/);
});

it('holds a call whose run could not be cancelled', async () => {
  const job = await callTwice({ steps: works, cancelOn: [Noted] });
  expect((await job.incidents())[0].error.message).toMatch(/"k#2".* Noted /);
  expect(job.done).toEqual(['work']);
});

it('makes the call if the same event cancels the caller', async () => {
  const job = await callTwice({ steps: works, cancelOn: [Noted] }, { cancelOn: [Noted] });
  expect((await job.status()).status).toBe('succeeded');
});

it.each([
  ['has a key of its own', { steps: waits }, () => 'other', 'other'],
  ['passes its key on', { steps: (flow) => waits(works(flow)) }, undefined, 'k#2'],
])('makes a call that %s', async (_, child, key, second) => {
  const job = await callTwice(child, { key });
  await job.note('k');
  await job.note(second);
  expect((await job.status()).status).toBe('succeeded');
});

it('names the key for which a numbered run has waited in vain', async () => {
  const job = await callTwice({ steps: (flow) => waits(works(flow)) });
  await job.note('k');
  await job.note('k');
  await job.advance({ minutes: 5 });
  expect(JSON.stringify(await job.status())).toContain('It takes only messages for the key k#2');
});
