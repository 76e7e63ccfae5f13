import { CfnRule } from 'aws-cdk-lib/aws-events';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import {
  type CfnQueue,
  DeduplicationScope,
  FifoThroughputLimit,
  Queue,
  QueueEncryption,
} from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { deadQueueName, nameOf, platform, queueName, sharedDeadQueueName } from '../aws/naming.ts';
import { createFunction } from './functions/function.ts';
import { allow } from './functions/grants.ts';
import { type FunctionSpec, SMALL_SECONDS } from './functions/specs.ts';
import { admitOwner } from './links.ts';
import type { Overflow } from './overflow.ts';
import { admitRules, CONSUME_ACTIONS, createQueue, feed, RECEIVES } from './queue.ts';
import type { RuleSpec } from './rules.ts';
import { arn, type Stage } from './stage.ts';

/** A subscriber's function, with its queue and its rules. */
export class Worker extends Construct {
  readonly function: LambdaFunction;
  readonly queue: Queue;
  readonly rules: readonly CfnRule[];
  readonly #stage: Stage;
  #deadLetterQueue?: Queue;

  /** @internal */
  constructor(
    scope: Construct,
    stage: Stage,
    spec: FunctionSpec,
    rules: readonly RuleSpec[],
    overflow?: Overflow,
  ) {
    super(scope, spec.id);
    this.#stage = stage;
    const { naming } = stage;
    const { id, seconds, settings } = spec;
    const queueArn = arn('sqs', queueName(naming, id));
    const scopeIn = (stack?: Construct): Construct => (stack ? new Construct(stack, id) : this);
    this.function = createFunction(
      this,
      stage,
      spec,
      allow(CONSUME_ACTIONS, [queueArn]),
      scopeIn(overflow?.roles),
    );
    const shared = Queue.fromQueueAttributes(this, 'SharedDeadLetters', {
      queueArn: arn('sqs', sharedDeadQueueName(naming)),
      fifo: true,
    });
    const owner = stage.plan.remotes?.find(({ puller }) => puller === id)?.app;
    this.queue = createQueue(this, 'Queue', stage, {
      queueName: queueName(naming, id),
      fifo: true,
      // A rule cannot set a deduplication id.
      contentBasedDeduplication: true,
      deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
      fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
      deadLetterQueue: { queue: shared, maxReceiveCount: RECEIVES },
      seconds,
      // The owner could not send without a grant on this stage's key, and the queue holds no event data.
      ...(owner && { encryption: QueueEncryption.SQS_MANAGED, encryptionMasterKey: undefined }),
    });
    if (owner) admitOwner(stage, this.queue, owner);
    feed(this.queue, this.function, settings.concurrency, spec.batchSize);

    // A rule that moves to or from a nested stack is created before it is deleted, so it has another name there.
    const nameFor = (rule: RuleSpec, isNested: boolean): string =>
      nameOf(naming, `${id}.${rule.id}${isNested ? '.nested' : ''}`);
    // The rules are named and not referenced, so that the queue admits a rule before the rule exists.
    admitRules(
      this.queue,
      rules.flatMap((rule) => [false, true].map((isNested) => ruleArn(rule.bus, nameFor(rule, isNested)))),
    );
    const ruleScope = scopeIn(overflow?.rules);
    const target = overflow ? queueArn : this.queue.queueArn;
    this.rules = rules.map((rule) => createRule(ruleScope, stage, rule, nameFor(rule, !!overflow), target));
    for (const rule of this.rules) rule.node.addDependency(this.queue.node.findChild('Policy'));
  }

  /**
   * A dead-letter queue for this function alone, which Baton drains too. It is made when this property is first read.
   * Without it, dead letters go to the stage's shared queue, `baton.core.deadLetters.queue`.
   */
  get deadLetterQueue(): Queue {
    if (this.#deadLetterQueue) return this.#deadLetterQueue;
    const { naming } = this.#stage;
    const own = createQueue(this, 'DeadLetters', this.#stage, {
      queueName: deadQueueName(naming, this.node.id),
      fifo: true,
      seconds: SMALL_SECONDS,
    });
    feed(own, LambdaFunction.fromFunctionName(this, 'Drain', nameOf(naming, platform.deadLetters)));
    (this.queue.node.defaultChild as CfnQueue).redrivePolicy = {
      deadLetterTargetArn: own.queueArn,
      maxReceiveCount: RECEIVES,
    };
    this.#deadLetterQueue = own;
    return own;
  }
}

function createRule(
  scope: Construct,
  { naming }: Stage,
  { id, bus, pattern, group, input }: RuleSpec,
  name: string,
  queueArn: string,
): CfnRule {
  return new CfnRule(scope, id, {
    name,
    eventBusName: bus,
    eventPattern: pattern,
    state: 'ENABLED',
    targets: [
      {
        id: 'queue',
        arn: queueArn,
        sqsParameters: { messageGroupId: group },
        deadLetterConfig: { arn: arn('sqs', nameOf(naming, platform.undelivered)) },
        ...input,
      },
    ],
  });
}

/** `bus` is a name or an ARN. */
function ruleArn(bus: string, rule: string): string {
  const name = bus.replace(/^arn:.*?:event-bus\//, '');
  return arn('events', name === 'default' ? `rule/${rule}` : `rule/${name}/${rule}`);
}
