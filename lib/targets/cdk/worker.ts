import { CfnRule } from 'aws-cdk-lib/aws-events';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { DeduplicationScope, FifoThroughputLimit, type Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { deadQueueName, nameOf, platform, queueName } from '../aws/naming.ts';
import { createAlarm, deadLettersIn, queueMetric } from './alarms.ts';
import { createFunction } from './function.ts';
import { admitRules, CONSUME_ACTIONS, createQueue, feed } from './queue.ts';
import type { RuleSpec } from './rules.ts';
import { type FunctionSpec, SMALL_SECONDS } from './specs.ts';
import { arn, type Stage } from './stage.ts';

/** Receives before a message is a dead letter. The worker counts attempts itself, so this only bounds crashes. */
const RECEIVES = 5;

/** Work counts as late after this long, or after the time that a message may take to become a dead letter. */
const LATE_SECONDS = 600;

/** A subscriber's function, with its queue, dead-letter queue, rules and alarms. */
export class Worker extends Construct {
  readonly function: LambdaFunction;
  readonly queue: Queue;
  readonly deadLetterQueue: Queue;
  readonly rules: readonly CfnRule[];

  /** @internal */
  constructor(scope: Construct, stage: Stage, spec: FunctionSpec, rules: readonly RuleSpec[]) {
    super(scope, spec.id);
    const { naming } = stage;
    const { id, seconds, settings } = spec;
    this.function = createFunction(this, stage, spec);
    this.deadLetterQueue = createQueue(this, 'DeadLetters', stage, {
      queueName: deadQueueName(naming, id),
      fifo: true,
      seconds: SMALL_SECONDS,
    });
    this.queue = createQueue(this, 'Queue', stage, {
      queueName: queueName(naming, id),
      fifo: true,
      // A rule cannot set a deduplication id.
      contentBasedDeduplication: true,
      deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
      fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
      deadLetterQueue: { queue: this.deadLetterQueue, maxReceiveCount: RECEIVES },
      seconds,
    });
    this.queue.grant(this.function, ...CONSUME_ACTIONS);
    feed(this.queue, this.function, settings.concurrency, spec.batchSize);
    feed(
      this.deadLetterQueue,
      LambdaFunction.fromFunctionName(this, 'Drain', nameOf(naming, platform.deadLetters)),
    );

    this.rules = rules.map((rule) => this.addRule(stage, id, rule));
    // The rules are named and not referenced, so that the queue admits a rule before the rule exists.
    admitRules(
      this.queue,
      rules.map((rule) => ruleArn(rule.bus, nameOf(naming, `${id}.${rule.id}`))),
    );
    for (const rule of this.rules) rule.node.addDependency(this.queue.node.findChild('Policy'));

    createAlarm(this, stage, {
      subject: id,
      fault: 'late',
      metric: queueMetric(queueName(naming, id), 'ApproximateAgeOfOldestMessage'),
      above: Math.max(LATE_SECONDS, seconds * 2),
      minutes: 3,
      advice: `The oldest work of ${id} has waited too long. Look for throttles, errors, or too low a concurrency.`,
    });
    createAlarm(this, stage, {
      subject: id,
      fault: 'dead-letters',
      metric: deadLettersIn(deadQueueName(naming, id)),
      advice: `${id} crashed or was throttled ${RECEIVES} times on a message. Baton sends it again; the log has the cause.`,
    });
  }

  private addRule({ naming }: Stage, owner: string, { id, bus, pattern, group, input }: RuleSpec): CfnRule {
    return new CfnRule(this, id, {
      name: nameOf(naming, `${owner}.${id}`),
      eventBusName: bus,
      eventPattern: pattern,
      state: 'ENABLED',
      targets: [
        {
          id: 'queue',
          arn: this.queue.queueArn,
          sqsParameters: { messageGroupId: group },
          deadLetterConfig: { arn: arn('sqs', nameOf(naming, platform.undelivered)) },
          ...input,
        },
      ],
    });
  }
}

/** `bus` is a name or an ARN. */
function ruleArn(bus: string, rule: string): string {
  const name = bus.replace(/^arn:.*?:event-bus\//, '');
  return arn('events', name === 'default' ? `rule/${rule}` : `rule/${name}/${rule}`);
}
