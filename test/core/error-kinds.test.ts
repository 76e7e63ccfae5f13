import { BatonError, defineApp, fixed, processor, route, workflow } from 'baton-events';
import { connect } from 'baton-events/client';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

/** Publishes to another app, which answers with this problem. */
const partnerAnswers = (status: number, code: string) => () =>
  connect({
    url: 'http://partner.test',
    attempts: 1,
    fetch: () => Response.json({ code, detail: 'The partner says no' }, { status }),
  }).publish('Copy', {});

const throws = (error: Error) => () => Promise.reject(error);

describe("an error that looks like one of Baton's own", () => {
  it.each([
    ['503 unavailable from another app', partnerAnswers(503, 'unavailable')],
    ['401 from another app', partnerAnswers(401, 'expired')],
    ['bad-event from another app', partnerAnswers(400, 'bad-event')],
    ['a BatonError with the code unavailable', throws(new BatonError('unavailable', 'Sold out'))],
    ['a BatonError with the status 400', throws(new BatonError('busy', 'Not now'))],
  ])('is retried by the policy, and ends in an incident: %s', async (_, fail) => {
    const attempts = [];
    async function handle(_event, { attempt }) {
      attempts.push(attempt);
      await fail();
    }
    const baton = await run(notesApp({ handle, retry: fixed({ attempts: 3, seconds: 10 }) }));
    await noteAll(baton, 'A1');
    await baton.advance(60);

    expect(attempts).toEqual([1, 2, 3]);
    expect(await openIncidents(baton)).toMatchObject([{ attempts: 3 }]);
  });

  it.each([
    ["another app's 404", partnerAnswers(404, 'not-found')],
    ['a status that says all is well', throws(new BatonError('fine', 'secret', { status: 200 }))],
    ['a denial', throws(Object.assign(new Error('secret'), { name: 'AccessDeniedError' }))],
  ])('is a 500 from a route, and its message stays out of the log: %s', async (_, handle) => {
    const hook = route({ path: '/hook', emits: [Noted], handle });
    const baton = await run(notesApp({}, { 'notes/hook.ts': hook }));

    expect(await baton.post('/hook', {})).toMatchObject({ status: 500, body: { code: 'internal' } });
    expect(baton.reports).toMatchObject([{ what: 'request-failed' }]);
    expect(JSON.stringify(baton.reports)).not.toMatch(/secret|says no/);
  });
});

describe("an app's own refusal with the code discarded", () => {
  const Do = notes.command('Do', { data: z.string(), refusals: ['discarded', 'no'] });

  async function runSteps(steps, refusals: Record<string, string>) {
    const done = [];
    const handle = ({ data }) =>
      refusals[data] ? Do.refuse(refusals[data], 'Binned') : void done.push(data);
    const baton = await run(
      defineApp({
        'notes/doer.ts': { default: processor({ on: [Do], handle }) },
        'notes/job.ts': { default: workflow({ name: 'job', on: Noted, steps }) },
      }),
    );
    await noteAll(baton, 'A1');
    await baton.idle();
    return { baton, done, status: (await baton.get('/workflows/job/runs/A')).body.status };
  }

  it('is recovered from like any other', async () => {
    const recover = (flow) => flow.send('mend', Do, () => 'mend');
    const { done, status } = await runSteps(
      (flow) => flow.send('first', Do, () => 'first', { recover, retry: () => 'again' }),
      { first: 'discarded' },
    );

    expect(done).toEqual(['mend', 'again']);
    expect(status).toBe('succeeded');
  });

  it('does not pass for a compensation that a person has skipped', async () => {
    const compensate = { command: Do, data: () => 'undo' };
    const { baton, status } = await runSteps(
      (flow) => flow.send('first', Do, () => 'first', { compensate }).send('last', Do, () => 'last'),
      { last: 'no', undo: 'discarded' },
    );

    expect(status).toBe('failed');
    expect(await openIncidents(baton)).toHaveLength(1);
  });
});
