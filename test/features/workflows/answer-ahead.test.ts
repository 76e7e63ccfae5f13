import { expect, it, vi } from 'vitest';
import { Unavailable } from '../../../lib/core/ports/unavailable.ts';
import { byHand } from '../../support/by-hand.ts';
import { Do, jobApp, undone, what } from './support.ts';

const steps = (flow) => flow.send('a', Do, what('a'), undone).send('b', Do, what('b'));

/** Runs a job up to the wake-up that brings the reply to its first step. */
async function replied(prepare = (_job) => {}) {
  const job = jobApp(steps);
  prepare(job);
  const baton = await byHand(job.app);
  const answers = [];
  /** Delivers everything, or stops at the first wake-up that `isHeld` picks and gives that. */
  async function runUntil(isHeld = (_wakeup) => false) {
    for (let due = await baton.take(); due.length > 0; due = await baton.take()) {
      answers.push(...due.filter(({ message }) => message.kind === 'answer'));
      for (const wakeup of due.filter((one) => one.at === undefined && !isHeld(one)))
        await baton.deliver([wakeup]);
      if (due.some(isHeld)) return due.find(isHeld);
    }
  }
  await baton.post('/events', { type: 'Started', key: 'k', data: {} });
  const reply = await runUntil(({ message }) => /^job-.*-1-0$/.test(message.nonce ?? ''));
  const status = async () => (await baton.get('/workflows/job/runs/k')).body.status;
  return { ...baton, ...job, runUntil, reply, answers, status };
}

/** Delivers the reply to a process that answers the machine and then never stores the run. */
async function loseUpdate(job) {
  const { store, workflows } = job.runtime;
  const { write } = store;
  const succeed = vi.spyOn(workflows, 'succeed');
  store.write = (writes) =>
    writes.some(({ put }) => put?.sk === 'run') ? Promise.reject(new Unavailable('Lost')) : write(writes);
  await job.deliver([job.reply]);
  store.write = write;
  expect(succeed).toHaveBeenCalledOnce();
  job.restart();
}

it("stores only the answer to a run's last step", async () => {
  const job = await replied();
  await job.deliver([job.reply]);
  const run = job.written.findLast(({ sk }) => sk === 'run');

  expect(run.wakeups).toBeUndefined();
  expect(JSON.parse(run.payload).tokens).toEqual({});
  await job.runUntil();
  expect([await job.status(), job.done, job.answers.length]).toEqual(['succeeded', ['a', 'b'], 1]);
});

it("ends the step at the machine's next task if its update is lost, and the reply never comes again", async () => {
  const job = await replied();
  await loseUpdate(job);
  await job.runUntil();

  expect([await job.status(), job.done]).toEqual(['succeeded', ['a', 'b']]);
});

it('undoes that step, and begins no other, if the run is cancelled after the lost update', async () => {
  const job = await replied();
  await loseUpdate(job);
  await job.post('/workflows/job/cancel', { key: 'k', reason: 'No longer wanted' });
  await job.runUntil();

  expect([await job.status(), job.done]).toEqual(['compensated', ['a', 'undo a']]);
});

it.each([
  ['refuses it', () => Promise.reject(new Unavailable('Throttled'))],
  ['does not respond', () => new Promise(() => {})],
])('stores the answer if the machine %s', async (_, call) => {
  const job = await replied();
  const succeed = vi.spyOn(job.runtime.workflows, 'succeed').mockImplementationOnce(call);
  const delivered = job.deliver([job.reply]);
  await vi.waitFor(() => expect(succeed).toHaveBeenCalled());
  await job.advance(1);
  await delivered;
  await job.runUntil();

  expect([await job.status(), job.done, job.answers.length]).toEqual(['succeeded', ['a', 'b'], 2]);
});
