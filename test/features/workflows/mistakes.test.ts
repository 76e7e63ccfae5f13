import { topic } from 'baton-events';
import { expect, it } from 'vitest';
import { Do, jobApp, Noted, runJob, what } from './support.ts';

const pay = (flow) => flow.send('pay', Do, what('pay'));

it.each([
  ['branch', (flow) => flow.branch(async () => false, pay), []],
  ['repeat', (flow) => flow.repeat(pay, { until: async () => false }), ['pay']],
])('holds a run whose %s has an async test, which would always hold', async (_, steps, done) => {
  const job = await runJob(jobApp(steps));
  await job.start();

  expect(job.done).toEqual(done);
  expect(await job.status()).toMatchObject({ status: 'failed', reason: expect.stringContaining('promise') });
});

it.each([
  ['must be a function that returns its flow', (flow) => void pay(flow)],
  ['must be a function that returns its flow', (flow) => flow.branch(Boolean, (yes) => void pay(yes))],
  ['must be a function that returns its flow', (flow) => flow.parallel([pay])],
  ['cannot be inside a part', (flow) => pay(flow.branch(Boolean, (yes) => yes.returns(() => 'early')))],
])('refuses steps with: %s', (cause, steps) => {
  expect(() => jobApp(steps)).toThrow(cause);
});

it('copies nothing to a topic whose `where` is async, which would always hold', async () => {
  const modules = { 'lab/notes.ts': { default: topic({ on: [Noted], where: async () => false }) } };
  const job = await runJob(jobApp(pay, { modules }));
  await job.settled('/events', { type: 'Noted', key: 'k', data: {} });
  await job.advance(3600);

  expect((await job.get('/topics/lab.notes/events')).body.events).toEqual([]);
  expect((await job.incidents())[0].error.message).toContain('`where` cannot be async');
});

/** Calls `forgotten`, and drops the flow that it returns. */
const without = (forgotten) => (flow) => {
  forgotten(flow);
  return pay(flow);
};
const wait = (flow) => flow.sleep('cooling-off', 60);

it.each([
  ['the step cooling-off', without(wait)],
  ['the step cooling-off', (flow) => flow.branch(Boolean, without(wait))],
  ['the step cooling-off', (flow) => flow.parallel(() => without(wait)(flow))],
  ['a `branch`', without((flow) => flow.branch(Boolean, wait))],
  ['`returns`', without((flow) => flow.returns(() => 1))],
])('refuses steps that drop %s, which no run would take', (dropped, steps) => {
  expect(() => jobApp(steps)).toThrow(`${dropped} is not in the flow that is returned`);
});

it('takes steps that are added in several statements', async () => {
  const job = await runJob(
    jobApp((start) => {
      let flow = start;
      for (const name of ['a', 'b']) flow = flow.send(name, Do, what(name));
      return flow.returns(() => 'done');
    }),
  );
  await job.start();

  expect(job.done).toEqual(['a', 'b']);
});
