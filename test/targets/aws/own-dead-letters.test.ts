import { expect, it } from 'vitest';
import { waitUntilDrained } from '../../../lib/targets/aws/deploy/own-dead-letters.ts';

/** Gives the seconds that were waited. */
async function waitFor(countsAt: (seconds: number) => object | undefined): Promise<number> {
  let now = 0;
  const sleep = async (ms) => {
    now += ms;
  };
  const count = async (queue) => (queue === 'old' ? countsAt(now / 1000) : undefined);
  await waitUntilDrained({ now: () => now, sleep }, count, ['absent', 'old']);
  return now / 1000;
}

it('a stage that has no such queues does not wait', async () => {
  expect(await waitFor(() => undefined)).toBe(0);
});

it('a deploy waits for a minute after the last dead letter, even one that comes late', async () => {
  expect(await waitFor((seconds) => ({ waiting: 0, inFlight: seconds === 40 ? 1 : 0 }))).toBe(100);
});

it('a deploy fails, naming the queue, rather than delete a dead letter', async () => {
  await expect(waitFor(() => ({ waiting: 1, inFlight: 0 }))).rejects.toThrow('not yet sent back, in old.');
});
