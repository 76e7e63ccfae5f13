import { expect, it, vi } from 'vitest';
import { byHand } from '../../support/by-hand.ts';
import { Do, jobApp, undone, what } from './support.ts';

const steps = (flow) => flow.send('work', Do, what('work'), undone).fail('stop', 'enough');

/** Runs a job up to the wake-up that brings the reply to its step. */
async function replied(prepare = (_job) => {}) {
  const job = jobApp(steps);
  prepare(job);
  const baton = await byHand(job.app);
  /** Delivers everything, or stops at the first wake-up that `isHeld` picks and gives that. */
  async function runUntil(isHeld = (_wakeup) => false) {
    for (let due = await baton.take(); due.length > 0; due = await baton.take()) {
      for (const wakeup of due.filter((one) => one.at === undefined && !isHeld(one)))
        await baton.deliver([wakeup]);
      if (due.some(isHeld)) return due.find(isHeld);
    }
  }
  await baton.post('/events', { type: 'Started', key: 'k', data: {} });
  const untilReply = () => runUntil(({ message }) => /^job-.*-1-0$/.test(message.nonce ?? ''));
  return { ...baton, ...job, runUntil, untilReply, reply: await untilReply() };
}

/** How many times in a row the work waits for the store's reads. */
async function roundsOfReads({ runtime: { store } }, work) {
  let [rounds, reading] = [0, 0];
  for (const method of ['get', 'getMany', 'query']) {
    const original = store[method];
    store[method] = async (...args) => {
      if (reading++ === 0) rounds++;
      await new Promise((resolve) => setImmediate(resolve));
      return original(...args).finally(() => reading--);
    };
  }
  await work();
  return rounds;
}

it('ends a step that has a compensation after one round of reads', async () => {
  const job = await replied();
  // The embedded machine reads the same store, so its answer is put off.
  vi.spyOn(job.runtime.workflows, 'succeed').mockRejectedValueOnce(new Error('Later'));
  expect(await roundsOfReads(job, () => job.deliver([job.reply]))).toBe(1);
  await job.runUntil();
  expect(job.done).toEqual(['work', 'undo work']);
});

it('ends that step in a process that has not seen the run', async () => {
  const job = await replied();
  job.restart();
  await job.deliver([job.reply]);
  await job.runUntil();
  expect(job.done).toEqual(['work', 'undo work']);
});

it('compensates a corrected command as it was handled', async () => {
  const job = await replied(({ breaks }) => breaks.add('work'));
  const [incident] = (await job.get('/incidents?status=open')).body.incidents;
  await job.post(`/incidents/${incident.id}/retry`, { data: { what: 'other work' } });
  await job.runUntil();
  expect(job.done).toEqual(['other work', 'undo other work']);
});
