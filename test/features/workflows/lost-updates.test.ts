// The mediator answers the machine before it stores the run, so the machine can be ahead of a run whose update was lost.
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { Unavailable } from '../../../lib/core/ports/unavailable.ts';
import { domain } from '../../../lib/index.ts';
import { byHand } from '../../support/by-hand.ts';
import { Do, jobApp, Noted, Nudge, runJob, undone, what } from './support.ts';

/** Does `work`, and meanwhile loses each write of the run once the machine has had an answer. */
async function losingUpdates({ runtime: { store, workflows } }, work) {
  const { write } = store;
  const succeed = vi.spyOn(workflows, 'succeed');
  const lose = vi.fn(() => Promise.reject(new Unavailable('Lost')));
  store.write = (writes) =>
    succeed.mock.calls.length > 0 && writes.some(({ put }) => put?.sk === 'run') ? lose() : write(writes);
  await work();
  store.write = write;
  expect(lose).toHaveBeenCalled();
}

const send = (name) => (flow) => flow.send(name, Do, what(name), undone);
const [a, b, c] = ['a', 'b', 'c'].map(send);
const wait = (flow) => flow.waitFor('go', Nudge, { seconds: 60, onTimeout: 'continue' });

describe.each([
  ['a sequence', (flow) => b(a(flow)), ['a', 'b']],
  ['a loop', (flow) => flow.repeat(a, { until: ({ round }) => round === 3 }), ['a', 'a', 'a']],
  ['a parallel block', (flow) => c(flow.parallel(a, wait)), ['a', 'c']],
  ['a parallel block at the end', (flow) => flow.parallel(a, wait), ['a']],
  ['a branch', (flow) => a(flow).branch((run) => run.a === 'a', b, c), ['a', 'b']],
  ['a wait with a deadline', (flow) => b(wait(a(flow))), ['a', 'b']],
])('after a lost update in %s', (_, steps, done) => {
  async function lost(options = {}) {
    const job = await runJob(jobApp(steps, options));
    await losingUpdates(job, job.start);
    expect(job.done).toEqual(['a']);
    return job;
  }

  async function outcomeOf(job) {
    await job.advance(7200);
    return [(await job.status()).status, job.done, await job.incidents()];
  }

  it('each step is taken once', async () => {
    expect(await outcomeOf(await lost())).toEqual(['succeeded', done, []]);
  });

  it('a cancel undoes the step and begins no other', async () => {
    const job = await lost();
    await job.settled('/workflows/job/cancel', { key: 'k', reason: 'No longer wanted' });
    expect(await outcomeOf(job)).toEqual(['compensated', ['a', 'undo a'], []]);
  });

  it('so does an event in `cancelOn`', async () => {
    const job = await lost({ cancelOn: [Noted] });
    await job.settled('/events', { type: 'Noted', key: 'k', data: {} });
    expect(await outcomeOf(job)).toEqual(['compensated', ['a', 'undo a'], []]);
  });
});

it('goes on after a hold that follows a lost update', async () => {
  let isBroken = false;
  const data = () => ({ what: isBroken ? undefined : 'undo a' });
  const job = await runJob(
    jobApp((flow) => b(flow.send('a', Do, what('a'), { compensate: { command: Do, data } }))),
  );
  await losingUpdates(job, job.start);
  isBroken = true;
  await job.advance(10);
  expect([(await job.status()).status, job.done]).toEqual(['failed', ['a']]);

  isBroken = false;
  await job.resolve('retry');
  expect([(await job.status()).status, job.done]).toEqual(['succeeded', ['a', 'b']]);
});

it('brings back nothing that was erased after a lost update', async () => {
  const Joined = domain('lab').event('Joined', {
    stream: 'job',
    open: true,
    data: z.object({ person: z.string(), name: z.string() }),
    personal: { subject: ({ person }) => person, erase: (data) => ({ ...data, name: '' }) },
  });
  const steps = (flow) => a(flow).send('greet', Do, ({ input }) => ({ what: `hello ${input.name}` }));
  const job = await runJob(jobApp(steps, { on: Joined }));
  const joined = { type: 'Joined', key: 'k', data: { person: 'p', name: 'Ann' } };
  await losingUpdates(job, () => job.settled('/events', joined));
  await job.settled('/erasures', { subject: 'p' });
  await job.advance(7200);

  expect([(await job.status()).status, job.done]).toEqual(['succeeded', ['a', 'hello ']]);
});

it('opens no incident if the machine succeeds while a full update leaves the step of a lost one open', async () => {
  const names = ['large1', 'large2', 'large3', 'small'];
  const { app, done } = jobApp((flow) => flow.parallel(...names.map(send)), {
    reply: (name) => (name === 'small' ? '' : 'x'.repeat(90_000)),
  });
  const job = await byHand(app);
  /** Delivers what `isWanted` picks and all that it leads to, and gives the other wake-ups. */
  async function deliverAll(first, isWanted) {
    const rest = [];
    for (let due = [...first, ...(await job.take())]; due.length > 0; due = await job.take())
      for (const wakeup of due) isWanted(wakeup) ? await job.deliver([wakeup]) : rest.push(wakeup);
    return rest;
  }
  const isDue = ({ at }) => at === undefined;
  const isReply = ({ message }) => message.kind === 'advance';
  await job.post('/events', { type: 'Started', key: 'k', data: {} });
  const waiting = await deliverAll([], (wakeup) => isDue(wakeup) && wakeup.queue !== 'lab.doer');
  const commands = waiting.filter(isDue);
  const check = waiting.find(({ message }) => message.check === 'routine');

  await losingUpdates(job, () => deliverAll([commands.pop()], isDue));
  expect(done).toEqual(['small']);
  const replies = await deliverAll(commands, (wakeup) => isDue(wakeup) && !isReply(wakeup));
  await job.deliver(replies.filter(isDue));
  const { open } = JSON.parse(job.written.findLast(({ sk }) => sk === 'run').payload);
  expect(Object.keys(open)).toEqual(['small']);
  await job.advance(3600);
  await job.deliver([check]);
  await deliverAll([], isDue);

  expect((await job.get('/incidents')).body.incidents).toEqual([]);
  expect((await job.get('/workflows/job/runs/k')).body.status).toBe('succeeded');
});
