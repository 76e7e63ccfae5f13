import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { mockClient } from 'aws-sdk-client-mock';
import { onTestFinished, vi } from 'vitest';
import { environmentOf } from '../../../lib/targets/aws/naming.ts';

export const NOW = Date.UTC(2030, 0, 1);

export const naming = {
  prefix: 'baton-test',
  table: 'table',
  bucket: 'bucket',
  queueUrl: 'https://sqs.test/1/',
  machineArn: 'arn:aws:states:us-east-1:1:stateMachine:',
};

/** Time stands still, and pauses are only noted. */
export function stillBase() {
  const sleeps: number[] = [];
  const reports: object[] = [];
  return {
    sleeps,
    reports,
    clock: { now: () => NOW, sleep: async (ms) => void sleeps.push(ms), after: () => () => {} },
    random: Math.random,
    monitor: { report: (what, fields) => void reports.push({ what, ...fields }) },
  };
}

export function mocked(client) {
  const mock = mockClient(client);
  onTestFinished(() => mock.restore());
  return mock;
}

export const inputsOf = (mock, command) => mock.commandCalls(command).map(({ args }) => args[0].input);

export const awsError = (name: string, fields = {}) => Object.assign(new Error(name), { name, ...fields });

/** An SQS that accepts everything. `sent()` lists each entry with its queue's name. */
export function mockedSqs() {
  const sqs = mocked(SQSClient);
  sqs.on(SendMessageBatchCommand).resolves({});
  const sent = () =>
    inputsOf(sqs, SendMessageBatchCommand).flatMap(({ QueueUrl, Entries }) =>
      Entries.map(({ Id: _, ...entry }) => ({ queue: QueueUrl.slice(naming.queueUrl.length), ...entry })),
    );
  return { sqs, sent };
}

/** Gives the test a function's environment and a frozen date, and collects its log. */
export function inLambda(variables = {}) {
  for (const [name, value] of Object.entries({ ...environmentOf(naming), ...variables }))
    vi.stubEnv(name, value);
  vi.useFakeTimers({ now: NOW, toFake: ['Date'] });
  const lines = [];
  const stdout = vi
    .spyOn(process.stdout, 'write')
    .mockImplementation((line) => lines.push(JSON.parse(`${line}`)) > 0);
  onTestFinished(() => {
    stdout.mockRestore();
    vi.useRealTimers();
    vi.unstubAllEnvs();
  });
  return { lines, context: { awsRequestId: 'request', getRemainingTimeInMillis: () => 60_000 } };
}

export function sqsRecord(
  messageId: string,
  body: unknown,
  { queue = 'queue.fifo', target = '', ...attributes } = {},
) {
  return {
    messageId,
    body: typeof body === 'string' ? body : JSON.stringify(body),
    attributes: { ApproximateReceiveCount: '1', SentTimestamp: `${NOW}`, ...attributes },
    messageAttributes: target ? { TARGET_ARN: { stringValue: `arn:aws:sqs:us-east-1:1:${target}` } } : {},
    eventSourceARN: `arn:aws:sqs:us-east-1:1:${queue}`,
  };
}
