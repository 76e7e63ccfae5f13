import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import {
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { CreateScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { GetQueueAttributesCommand, SendMessageBatchCommand } from '@aws-sdk/client-sqs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { concernsRelay } from '../../../lib/core/delivery/waking/relay.ts';
import { itemOf } from '../../../lib/targets/aws/attributes.ts';
import * as deadLetters from '../../../lib/targets/aws/handlers/dead-letters.ts';
import * as deploy from '../../../lib/targets/aws/handlers/deploy.ts';
import * as metrics from '../../../lib/targets/aws/handlers/metrics.ts';
import * as timers from '../../../lib/targets/aws/handlers/timers.ts';
import * as worker from '../../../lib/targets/aws/handlers/worker.ts';
import { TIMER_VARIABLES } from '../../../lib/targets/aws/naming.ts';
import { notesApp } from '../../support/notes.ts';
import { awsError, inLambda, inputsOf, mocked, mockedSqs, NOW, naming, sqsRecord } from './mocks.ts';

const wake = { kind: 'wake', stream: 'pad', key: 'A' };
const itemsPut = (dynamo) => inputsOf(dynamo, PutItemCommand).map(({ Item }) => itemOf(Item));

describe('a worker', () => {
  function setUp(failing: string[] = []) {
    const { context, lines } = inLambda();
    const receive = vi.fn(async () => failing);
    const handler = worker.create({
      adapters: {},
      createReceiver: () => receive,
      self: { id: 'a.b', settings: {} },
    });
    return { lines, receive, invoke: (...Records) => handler({ Records }, context) };
  }

  it('reports a failed record with the later ones of its group, and no others', async () => {
    const records = ['A1', 'B1', 'A2', 'B2', 'A3'].map((id) =>
      sqsRecord(id, wake, { MessageGroupId: id[0] }),
    );
    expect(await setUp(['A2']).invoke(...records)).toEqual({
      batchItemFailures: [{ itemIdentifier: 'A2' }, { itemIdentifier: 'A3' }],
    });
  });

  it('tells its handler of a redelivery and of the deadline, and drops what is not a message', async () => {
    const { invoke, receive, lines } = setUp();
    await invoke(
      sqsRecord('1', wake, { ApproximateReceiveCount: '2' }),
      sqsRecord('2', 'hello'),
      sqsRecord('3', 'null'),
    );
    expect(receive).toHaveBeenCalledWith([{ id: '1', message: wake, redelivered: true }], NOW + 60_000);
    expect(lines.map(({ what }) => what)).toEqual(['foreign-message', 'foreign-message']);
  });

  it('raises an alarm for the subscriber whose messages it reports as stranded', async () => {
    const { context, lines } = inLambda();
    const createReceiver =
      ({ runtime }) =>
      async () => {
        runtime.monitor.report('messages-stranded', { subscriber: 'shop.archive' });
        return [];
      };
    const handler = worker.create({ adapters: {}, createReceiver, self: { id: 'a.b', settings: {} } });
    await handler({ Records: [sqsRecord('1', wake)] }, context);
    expect(lines).toMatchObject([
      { what: 'messages-stranded' },
      { DeadLetters: 1, Subscriber: 'shop.archive' },
    ]);
  });

  it('raises the alarm, once a minute, when its group is the path itself', async () => {
    const { invoke, lines } = setUp();
    await invoke(sqsRecord('1', wake, { MessageGroupId: 'abc' }));
    expect(lines).toEqual([]);
    await invoke(...['2', '3'].map((id) => sqsRecord(id, wake, { MessageGroupId: '$.detail.baton.group' })));
    expect(lines).toMatchObject([
      { LiteralMessageGroups: 1, Stage: 'baton-test' },
      { remedy: "fanOut: 'direct'" },
    ]);
  });
});

describe('timers', () => {
  function setUp() {
    const { context } = inLambda(
      Object.fromEntries(Object.values(TIMER_VARIABLES).map((name) => [name, name])),
    );
    const scheduler = mocked(SchedulerClient).resolves({});
    const handler = timers.create();
    return {
      ...mockedSqs(),
      scheduler,
      invoke: (body) => handler({ Records: [sqsRecord('1', body)] }, context),
    };
  }

  it.each([1, 30, 900, 16 * 60, 40 * 86_400, 366 * 86_400])(
    'deliver once after %i s, never early, and within a second',
    async (seconds) => {
      const { invoke, sent, scheduler } = setUp();
      const message = {
        to: 'a.fifo',
        group: 'g',
        body: '{"key":"<aws.scheduler.execution-id>"}',
        at: NOW + seconds * 1000,
      };
      await invoke(message);
      for (const { ScheduleExpression, Target } of inputsOf(scheduler, CreateScheduleCommand)) {
        expect(Target.Input).not.toContain('<');
        vi.setSystemTime(Date.parse(`${ScheduleExpression.slice(3, -1)}Z`) + 59_500);
        await invoke(Target.Input);
      }
      const [delayed] = sent();
      vi.setSystemTime(Date.now() + delayed.DelaySeconds * 1000);
      await invoke(delayed.MessageBody);
      expect(sent().slice(1)).toEqual([{ queue: 'a.fifo', MessageGroupId: 'g', MessageBody: message.body }]);
      expect(Math.floor((Date.now() - message.at) / 1000)).toBe(0);
    },
  );

  it('book a repeated message once, and keep one that could not be booked', async () => {
    const { invoke, scheduler } = setUp();
    const message = { to: 'a.fifo', group: 'g', body: '{}', at: NOW + 86_400_000 };
    scheduler.rejectsOnce(awsError('ConflictException')).rejects(awsError('ThrottlingException'));
    expect((await invoke(message)).batchItemFailures).toEqual([]);
    expect((await invoke(message)).batchItemFailures).toEqual([{ itemIdentifier: '1' }]);
  });
});

describe('a dead letter', () => {
  function setUp() {
    const { context } = inLambda();
    const handler = deadLetters.create({
      functions: ['a.b', 'a.uploads'],
      sources: ['a.uploads'],
      machines: ['a.flow'],
    });
    return {
      ...mockedSqs(),
      dynamo: mocked(DynamoDBClient).resolves({}),
      invoke: (...Records) => handler({ Records }, context),
    };
  }
  const from = (queue) => ({ DeadLetterQueueSourceArn: `arn:aws:sqs:us-east-1:1:${queue}` });
  const dead = {
    queue: 'baton-test_platform__dead.fifo',
    MessageGroupId: 'g',
    ...from('baton-test_a_b.fifo'),
  };
  const undelivered = { queue: 'baton-test_platform_undelivered' };

  it('goes back to its queue marked for crash recovery, and waits longer after each death', async () => {
    const { invoke, sent } = setUp();
    await invoke(sqsRecord('0', wake, dead));
    expect(sent()).toMatchObject([{ queue: 'baton-test_a_b.fifo', MessageGroupId: 'g' }]);
    let body = sent()[0].MessageBody;
    expect(JSON.parse(body)).toMatchObject({ ...wake, careful: true, nonce: '0' });
    for (let death = 1; death <= 6; death++) {
      await invoke(sqsRecord(`${death}`, body, dead));
      body = JSON.parse(sent().at(-1).MessageBody).body;
    }
    expect(
      sent()
        .slice(1)
        .map(({ DelaySeconds }) => DelaySeconds),
    ).toEqual([60, 120, 240, 480, 900, 900]);
  });

  it("goes back from a function's own dead-letter queue too", async () => {
    const { invoke, sent } = setUp();
    await invoke(sqsRecord('0', wake, { queue: 'baton-test_a_b__dead.fifo', MessageGroupId: 'g' }));
    expect(sent()).toMatchObject([{ queue: 'baton-test_a_b.fifo', MessageGroupId: 'g' }]);
  });

  it('becomes a new timer, with 14 days ahead of it, if it is a timer or its queue refuses it', async () => {
    const { invoke, sent, sqs } = setUp();
    const timer = { to: 'baton-test_a_b.fifo', group: 'g', body: '{}', at: NOW - 1000 };
    const target = 'baton-test_a_uploads.fifo';
    sqs.on(SendMessageBatchCommand, { QueueUrl: naming.queueUrl + target }).rejects(awsError('AccessDenied'));
    const answer = await invoke(
      sqsRecord('1', timer, { ...undelivered, ...from('baton-test_platform_timers') }),
      sqsRecord('2', '{"id":"e"}', { ...undelivered, target }),
    );
    expect(answer.batchItemFailures).toEqual([]);
    const timers = sent().filter(({ queue }) => queue === 'baton-test_platform_timers');
    expect(timers.map(({ MessageBody }) => JSON.parse(MessageBody))).toEqual([
      { ...timer, at: NOW + 60_000 },
      { to: target, group: '2', body: '{"id":"e"}', at: NOW + 60_000 },
    ]);
  });

  it('that is an outside event goes back unchanged, from either queue', async () => {
    const { invoke, sent, dynamo } = setUp();
    const body = '{"id":"e","source":"aws.s3","detail":{}}';
    await invoke(sqsRecord('1', body, { ...undelivered, target: 'baton-test_a_uploads.fifo' }));
    await invoke(sqsRecord('2', body, dead));
    expect(sent()[0]).toMatchObject({ queue: 'baton-test_a_uploads.fifo', MessageBody: body });
    expect(JSON.parse(sent()[1].MessageBody).body).toBe(body);
    expect(dynamo.calls()).toEqual([]);
  });

  it('of a rule or a schedule is delivered from what it holds', async () => {
    const { invoke, dynamo, sent } = setUp();
    const to = 'baton-test_a_b.fifo';
    const stateMachineArn = 'arn:aws:states:us-east-1:1:stateMachine:baton-test_a_flow';
    const timer = JSON.stringify({ to, group: 'timer', body: JSON.stringify(wake), at: NOW });
    for (const [index, body] of [
      { detail: { baton: { wake, group: 'g' } } },
      wake,
      { detail: { stateMachineArn, name: 'run-1', status: 'ABORTED' } },
    ].entries())
      await invoke(sqsRecord(`${index}`, body, { ...undelivered, target: to }));
    await invoke(sqsRecord('3', { MessageBody: timer }, undelivered));
    expect(sent().map((one) => [one.queue, one.MessageGroupId, JSON.parse(one.MessageBody)])).toEqual([
      [to, 'g', wake],
      [to, '1', wake],
      [to, '2', { kind: 'execution-ended', machine: 'a.flow', name: 'run-1', status: 'ABORTED' }],
      [to, 'timer', wake],
    ]);
    expect(dynamo.calls()).toEqual([]);
  });

  it("of a skipped record starts a reconciliation only if the relay could not wake its log's followers", async () => {
    const { invoke, dynamo } = setUp();
    const record = { pk: 'log#pad#A', sk: '1' };
    await invoke(sqsRecord('1', { record, isWoken: true }, undelivered));
    expect(dynamo.calls()).toEqual([]);
    await invoke(sqsRecord('2', { record, isWoken: false }, undelivered));
    expect(dynamo.calls()).not.toEqual([]);
  });

  it('stays where it is when it cannot be passed on', async () => {
    const { invoke, dynamo } = setUp();
    dynamo.rejects(awsError('AccessDeniedException'));
    expect((await invoke(sqsRecord('1', {}, undelivered))).batchItemFailures).toEqual([
      { itemIdentifier: '1' },
    ]);
  });
});

describe('a deploy step', () => {
  async function setUp() {
    const answers = [];
    const server = createServer(async (request, response) => {
      answers.push({ type: request.headers['content-type'], ...(await json(request)) });
      response.end();
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const { context } = inLambda();
    const app = notesApp();
    const handler = deploy.create({ adapters: {}, modules: app.modules, plan: planApp(app) });
    const request = {
      ResponseURL: `http://127.0.0.1:${server.address().port}`,
      RequestId: 'r',
      LogicalResourceId: 'Step',
    };
    const invoke = (RequestType, Step) =>
      handler({ ...request, RequestType, ResourceProperties: { Step } }, context);
    return { answers, invoke, dynamo: mocked(DynamoDBClient).resolves({}) };
  }

  it('fails the deploy with the reason, and never a destroy', async () => {
    const { answers, invoke, dynamo } = await setUp();
    dynamo.rejects(new Error(`Because ${'é'.repeat(5000)}`));
    await invoke('Create', 'before');
    await invoke('Delete', 'before');
    expect(answers).toMatchObject([
      {
        Status: 'FAILED',
        Reason: expect.stringMatching(/^Because/),
        PhysicalResourceId: 'Step',
        RequestId: 'r',
        type: undefined,
      },
      { Status: 'SUCCESS' },
    ]);
    expect(Buffer.byteLength(JSON.stringify(answers[0]))).toBeLessThan(4096);
  });

  it('refuses a restored table that has not been checked', async () => {
    const { answers, invoke, dynamo } = await setUp();
    const Key = { pk: { S: 'registry#table' }, sk: { S: '-' } };
    dynamo.on(GetItemCommand, { Key }).resolves({ Item: { ...Key, f: { N: '1' }, p: { S: '"original"' } } });
    await invoke('Create', 'before');
    expect(answers).toMatchObject([
      { Status: 'FAILED', Reason: expect.stringContaining('check-restore table') },
    ]);
    await invoke('Create', 'after');
    expect(itemsPut(dynamo)).toContainEqual(
      expect.objectContaining({ pk: 'registry#table', payload: '"table"' }),
    );
  });

  it('registers the subscribers, and reconciles in a step of its own', async () => {
    const { answers, invoke, dynamo } = await setUp();
    const reconciles = () =>
      inputsOf(dynamo, TransactWriteItemsCommand).filter((input) =>
        JSON.stringify(input).includes('reconcile-'),
      ).length;
    await invoke('Create', 'after');
    expect(itemsPut(dynamo)).toContainEqual(
      expect.objectContaining({ pk: 'registry#subscribers', sk: 'notes.copier' }),
    );
    expect(reconciles()).toBe(0);
    await invoke('Create', 'reconcile');
    expect(reconciles()).toBe(1);
    expect(answers.map(({ Status }) => Status)).toEqual(['SUCCESS', 'SUCCESS']);
  });
});

it('the metrics function counts open incidents, and writes a heartbeat that reaches the relay', async () => {
  const { context, lines } = inLambda();
  const dynamo = mocked(DynamoDBClient).resolves({});
  const Items = ['a', 'b'].map((id) => ({ pk: { S: id }, sk: { S: '-' }, s0: { S: id } }));
  dynamo.on(QueryCommand, { IndexName: 'index0' }).resolves({ Items });
  mockedSqs().sqs.on(GetQueueAttributesCommand).resolves({});
  await metrics.create({ functions: ['a.b'] })({}, context);
  expect(lines).toMatchObject([{ OpenIncidents: 2, _aws: { CloudWatchMetrics: [{ Namespace: 'Baton' }] } }]);
  expect(itemsPut(dynamo).map(concernsRelay)).toEqual([true]);
});
