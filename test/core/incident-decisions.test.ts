import { BadEvent, fixed } from 'baton-events';
import { describe, expect, it } from 'vitest';
import { resolveCause } from '../../lib/core/incidents/bulk.ts';
import { newJob, putJob } from '../../lib/core/jobs/job.ts';
import { copy, noteAll, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

function picky(event) {
  const { text } = event.data;
  if (text.includes('?')) throw new BadEvent(`cannot read "${text}"`);
  if (text.includes('!')) throw new Error('the printer is off');
  return copy(event);
}

const unreadable = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => `${String.fromCodePoint(0x4e00 + from + n)}?`);

async function stuck(texts) {
  const baton = await run(notesApp({ handle: picky, retry: fixed({ attempts: 2, seconds: 60 }) }));
  const settled = async (path, body?) => {
    const answer = await baton.post(path, body);
    await baton.idle();
    return answer.body;
  };
  const fail = (more) => noteAll(baton, ...more).then(baton.idle);
  await fail(texts);
  const [first] = await openIncidents(baton);
  const read = async (path) => (await baton.get(path)).body;
  return { ...baton, settled, fail, read, first, group: `/incident-causes/${first.cause}` };
}

describe('a decision on many incidents', () => {
  it('touches only those that it names, whatever has arrived since', async () => {
    const baton = await stuck(unreadable(3));
    const { ids, examples } = await baton.read(baton.group);
    expect(new Set(examples.map(({ data }) => data)).size).toBe(3);
    await baton.fail(unreadable(20, 3));

    const job = await baton.settled(`${baton.group}/discard`, { ids: [...ids, ids[0], 'notes.copier~none'] });
    expect(await baton.read(`/jobs/${job.id}`)).toMatchObject({
      status: 'succeeded',
      done: 3,
      total: 4,
      result: { alreadyResolved: 0, unknown: 1 },
    });
    expect(await openIncidents(baton)).toHaveLength(20);
  });

  it('counts only its own work when another runs at the same time', async () => {
    const baton = await stuck(unreadable(130));
    const { ids } = await baton.read(baton.group);
    const started = await Promise.all(
      ['retry', 'discard'].map((action) => baton.settled(`${baton.group}/${action}`, { ids })),
    );
    const [retry, discard] = await Promise.all(started.map(({ id }) => baton.read(`/jobs/${id}`)));

    const resolved = await openIncidents(baton, '?status=resolved&limit=1000');
    const count = (action) => resolved.filter(({ resolution }) => resolution.action === action).length;
    expect([retry.done, discard.done]).toEqual([count('retry'), count('discard')]);
    expect(retry.done + discard.done).toBe(130);
    expect([retry.result.alreadyResolved, discard.result.alreadyResolved]).toEqual([
      discard.done,
      retry.done,
    ]);
  });

  it('counts the same when a step runs twice', async () => {
    const baton = await stuck(unreadable(3));
    const { ids } = await baton.read(baton.group);
    const job = await baton.settled(`${baton.group}/discard`, { ids });
    expect(await resolveCause(baton, job)).toMatchObject({ done: 3, result: { alreadyResolved: 0 } });
  });

  it('goes on from where a job of 0.1.0 stood, and leaves later incidents alone', async () => {
    const baton = await stuck(unreadable(3));
    const { runtime, first } = baton;
    const job = newJob(runtime, 'resolve-cause', { action: 'discard', cause: first.cause }, 'tester');
    await baton.advance({ seconds: 1 });
    await baton.fail(unreadable(2, 3));
    await runtime.store.write([
      await putJob(runtime, { ...job, state: { cursor: '0' }, done: 100, total: 103 }, 0),
    ]);
    await baton.idle();

    expect(await baton.read(`/jobs/${job.id}`)).toMatchObject({ status: 'succeeded', done: 103, total: 103 });
    expect(await openIncidents(baton)).toHaveLength(2);
  });
});

it('tells what became of a retried message, also after its next incident is resolved', async () => {
  const baton = await stuck(['A?']);
  const aftermath = async ({ id }) => (await baton.read(`/incidents/${id}`)).aftermath;
  await baton.settled(`/incidents/${baton.first.id}/retry`, { data: { text: 'A!' } });
  expect(await aftermath(baton.first)).toMatchObject({
    state: 'retrying',
    error: { message: 'the printer is off' },
  });

  await baton.advance({ seconds: 61 });
  const [second] = await openIncidents(baton);
  expect(await aftermath(baton.first)).toEqual({ state: 'failed', incident: second.id });

  await baton.settled(`/incidents/${second.id}/retry`, { data: { text: 'A' } });
  expect(await aftermath(baton.first)).toEqual({ state: 'failed', incident: second.id });
  expect(await aftermath(second)).toEqual({ state: 'passed' });
});
