// A run's queue is read ten messages at a time here, as on AWS.
import { expect, it, vi } from 'vitest';
import { Do, jobApp, runJob, undone } from './support.ts';

vi.mock('../../../lib/targets/embedded/queues.ts', async (original) => ({
  ...(await original()),
  BATCH_SIZE: 10,
}));

async function fanOut(count: number, concurrency: number) {
  const list = () => Array.from({ length: count }, (_, index) => ({ what: `i${index}` }));
  const job = await runJob(jobApp((flow) => flow.each('all', Do, list, { ...undone, concurrency })));
  const { queues } = job.runtime;
  const { peek } = queues;
  const depths: number[] = [];
  vi.spyOn(queues, 'peek').mockImplementation((group) => {
    const records = peek(group);
    if (group.queue === 'lab.job') depths.push(records.length);
    return records.slice(0, 10);
  });
  return { ...job, depths };
}

it('keeps about one wake-up waiting for each place of a long each', async () => {
  const job = await fanOut(600, 40);
  await job.start();
  expect([(await job.status()).status, job.done.length]).toEqual(['succeeded', 600]);
  expect(Math.max(...job.depths)).toBeLessThan(60);
});

it('ends a long each that is refused while an earlier item has an incident', async () => {
  const job = await fanOut(200, 30);
  job.breaks.add('i3');
  job.refuses.add('i70');
  await job.start();
  job.breaks.clear();
  await job.resolve('retry');
  const undos = job.done.filter((name) => name.startsWith('undo'));
  expect([(await job.status()).status, undos.length * 2]).toEqual(['compensated', job.done.length]);
});
