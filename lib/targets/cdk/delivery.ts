import { Duration } from 'aws-cdk-lib';
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  FilterCriteria,
  FilterRule,
  type Function as LambdaFunction,
  StartingPosition,
} from 'aws-cdk-lib/aws-lambda';
import { CfnScheduleGroup } from 'aws-cdk-lib/aws-scheduler';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { RELAYED_PAYLOAD } from '../../core/delivery/waking/relay.ts';
import { TEXTS } from '../aws/attributes.ts';
import {
  DEAD_SUFFIX,
  nameOf,
  platform,
  RECONCILE_WINDOW_SECONDS,
  sharedDeadQueueName,
  TIMER_VARIABLES,
} from '../aws/naming.ts';
import { createFunction } from './functions/function.ts';
import { allow } from './functions/grants.ts';
import { createRole } from './functions/role.ts';
import type { FunctionSpec } from './functions/specs.ts';
import { createAlarm, functionMetric } from './monitoring/alarms.ts';
import { admitRules, CONSUME_ACTIONS, createQueue, feed, RECEIVES } from './queue.ts';
import { arn, departsFrom, FOR_OWN_ACCOUNT, type Stage } from './stage.ts';

const NO_DLQ = { SQS3: 'It is a dead-letter queue, and an alarm goes off while a message stays in it' };

/** The stage's two dead-letter queues, and the function that drains them. */
export class DeadLetters extends Construct {
  readonly function: LambdaFunction;
  /** For the messages that a function received too often. */
  readonly queue: Queue;
  /** For the messages that rules, the stream, schedules and timers could not deliver. */
  readonly undelivered: Queue;

  /** @internal */
  constructor(scope: Construct, stage: Stage, spec: FunctionSpec) {
    super(scope, spec.id);
    const { naming } = stage;
    const queueName = nameOf(naming, platform.undelivered);
    this.queue = createQueue(this, 'Queue', stage, {
      queueName: sharedDeadQueueName(naming),
      fifo: true,
      seconds: spec.seconds,
    });
    this.undelivered = createQueue(this, 'Undelivered', stage, {
      queueName,
      seconds: spec.seconds,
      deliveryDelay: Duration.seconds(RECONCILE_WINDOW_SECONDS),
    });
    departsFrom(this.queue, NO_DLQ);
    admitRules(
      this.undelivered,
      ['rule', 'rule/*', 'event-bus'].map((kind) => arn('events', `${kind}/${naming.prefix}_*`)),
    );
    const queues = [this.undelivered.queueArn, arn('sqs', `${naming.prefix}_*${DEAD_SUFFIX}`)];
    this.function = createFunction(this, stage, spec, allow(CONSUME_ACTIONS, queues));
    for (const queue of [this.queue, this.undelivered]) feed(queue, this.function);
  }
}

/**
 * The timer queue and its function, and the group of schedules for waits that are longer than the queue's 15 minutes.
 */
export class Timers extends Construct {
  readonly function: LambdaFunction;
  readonly queue: Queue;

  /** @internal */
  constructor(scope: Construct, stage: Stage, spec: FunctionSpec, undelivered: Queue) {
    super(scope, spec.id);
    const name = nameOf(stage.naming, spec.id);
    this.queue = createQueue(this, 'Queue', stage, {
      queueName: name,
      seconds: spec.seconds,
      deadLetterQueue: { queue: undelivered, maxReceiveCount: RECEIVES },
    });
    const group = new CfnScheduleGroup(this, 'Schedules', { name });
    const scheduler = createRole(
      this,
      'SchedulerRole',
      new ServicePrincipal('scheduler.amazonaws.com', { conditions: FOR_OWN_ACCOUNT }),
      allow(['sqs:SendMessage'], [this.queue.queueArn, undelivered.queueArn]),
    );
    stage.options.encryptionKey?.grant(scheduler, 'kms:Decrypt', 'kms:GenerateDataKey');

    const statements = [
      ...allow(CONSUME_ACTIONS, [this.queue.queueArn]),
      ...allow(['scheduler:CreateSchedule'], [arn('scheduler', `schedule/${name}/*`)]),
      ...allow(['iam:PassRole'], [scheduler.roleArn], {
        StringEquals: { 'iam:PassedToService': 'scheduler.amazonaws.com' },
      }),
    ];
    this.function = createFunction(this, stage, spec, statements)
      .addEnvironment(TIMER_VARIABLES.queue, this.queue.queueArn)
      .addEnvironment(TIMER_VARIABLES.role, scheduler.roleArn)
      .addEnvironment(TIMER_VARIABLES.undelivered, undelivered.queueArn);
    feed(this.queue, this.function).node.addDependency(group);
  }
}

/** The function that reads the table's stream and wakes the subscribers. */
export class Relay extends Construct {
  readonly function: LambdaFunction;

  /** @internal */
  constructor(scope: Construct, stage: Stage, spec: FunctionSpec, streamArn: string, undelivered: Queue) {
    super(scope, spec.id);
    const { naming, plan } = stage;
    const statements = [
      ...allow(['dynamodb:DescribeStream', 'dynamodb:GetRecords', 'dynamodb:GetShardIterator'], [streamArn]),
      ...allow(['dynamodb:ListStreams'], ['*']),
      ...allow(
        ['events:PutEvents'],
        plan.wiring.domains.map((domain) => arn('events', `event-bus/${nameOf(naming, domain)}`)),
      ),
      ...allow(['sqs:SendMessage'], [undelivered.queueArn]),
    ];
    this.function = createFunction(this, stage, spec, statements);
    // These filters must match the items that `concernsRelay` accepts.
    const inLog = { [TEXTS.pk]: { S: FilterRule.beginsWith('log#') } };
    const images = [
      { ...inLog, [TEXTS.payload]: { S: FilterRule.beginsWith(RELAYED_PAYLOAD) } },
      { ...inLog, [TEXTS.blob]: { S: FilterRule.exists() } },
      { [TEXTS.wakeups]: { S: FilterRule.exists() } },
    ];
    this.function.addEventSourceMapping('Stream', {
      eventSourceArn: streamArn,
      // LATEST would skip what is written before the mapping exists.
      startingPosition: StartingPosition.TRIM_HORIZON,
      filters: images.map((NewImage) => FilterCriteria.filter({ dynamodb: { NewImage } })),
      batchSize: 100,
      parallelizationFactor: 4,
      bisectBatchOnError: true,
      // Retries have no limit: the relay passes over a record that it cannot use, so an error is never one record's fault.
      // This is less than the stream's 24 hours, so that a record is given up and reported before it expires.
      maxRecordAge: Duration.hours(23),
      onFailure: { bind: () => ({ destination: undelivered.queueArn }) },
    });
    createAlarm(this, stage, {
      subject: spec.id,
      fault: 'late',
      metric: functionMetric(naming, spec.id, 'IteratorAge', 'Maximum'),
      above: 60_000,
      minutes: 3,
      within: 5,
      advice:
        'The relay is more than a minute behind the table, so every subscriber is. Look for its errors and throttles.',
    });
  }
}
