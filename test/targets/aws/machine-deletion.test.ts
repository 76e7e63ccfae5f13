import {
  DescribeStateMachineCommand,
  ListExecutionsCommand,
  SFNClient,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { expect, it } from 'vitest';
import { stopExecutionsOnceDeleting } from '../../../lib/targets/aws/deploy/machine-deletion.ts';
import { awsError, mocked } from './mocks.ts';

/** A machine with running executions, whose deletion starts at `deletedAt`. Every `throttled`-th stop is refused. */
function machine({ executions, deletedAt = 0, throttled = Infinity }) {
  const running = new Set(Array.from({ length: executions }, (_, n) => `execution-${n}`));
  let [now, stops] = [0, 0];
  const sfn = mocked(SFNClient);
  sfn
    .on(DescribeStateMachineCommand)
    .callsFake(async () => ({ status: now >= deletedAt ? 'DELETING' : 'ACTIVE' }));
  sfn.on(ListExecutionsCommand).callsFake(async () => ({
    executions: [...running].slice(0, 40).map((executionArn) => ({ executionArn })),
  }));
  sfn.on(StopExecutionCommand).callsFake(async ({ executionArn }) => {
    if (++stops % throttled === 0) throw awsError('ThrottlingException');
    running.delete(executionArn);
  });
  const sleep = async (ms) => {
    now += ms;
  };
  return { running, stop: () => stopExecutionsOnceDeleting({ clock: { now: () => now, sleep } }, 'machine') };
}

it('stops every page of executions once the deletion has begun, through throttling', async () => {
  const { running, stop } = machine({ executions: 100, deletedAt: 30_000, throttled: 30 });
  expect(await stop()).toBe(100);
  expect(running.size).toBe(0);
});

it('stops nothing on a machine that stays, as it does when an upgrade is rolled back', async () => {
  const { running, stop } = machine({ executions: 3, deletedAt: Infinity });
  expect(await stop()).toBe(0);
  expect(running.size).toBe(3);
});

it('says what to do if the time runs out', async () => {
  await expect(machine({ executions: 1, throttled: 1 }).stop()).rejects.toThrow('Delete the stack again');
});
