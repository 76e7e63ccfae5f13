import { RemovalPolicy, Stack, type StackProps } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { CfnEventBus, EventBus, type IEventBus } from 'aws-cdk-lib/aws-events';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { required } from '../../core/ports/required.ts';
import { nameOf, topicName } from '../aws/naming.ts';
import { DeadLetters, Relay, Timers } from './delivery.ts';
import { createDeployStep } from './deploy-step.ts';
import { createFunction } from './functions/function.ts';
import { apiUrlStatements } from './functions/grants.ts';
import type { PlatformSpecs } from './functions/specs.ts';
import { ownerOf } from './host.ts';
import { admitServices } from './key.ts';
import { stopStatements } from './machine.ts';
import { FOR_OWN_ACCOUNT, logGroupName, type Stage } from './stage.ts';
import { createBucket, createTable } from './storage.ts';

/**
 * The stack that is deployed first. It holds the data, the check of the deploy, and the resources that wake
 * subscribers. The buses are here too, so that domains which use each other's events form no cycle of stacks.
 */
export class CoreStack extends Stack {
  readonly table: ITable;
  readonly bucket: Bucket;
  readonly logGroup: LogGroup;
  readonly alarmTopic: Topic;
  /** The event bus of each domain, by the domain's name. */
  readonly buses: Readonly<Record<string, IEventBus>>;
  readonly relay: Relay;
  readonly timers: Timers;
  readonly deadLetters: DeadLetters;

  /** @internal */
  constructor(scope: Construct, stage: Stage, specs: PlatformSpecs, props: StackProps) {
    // No domain can have this name.
    super(scope, 'Core', props);
    const { naming, plan, options } = stage;
    const { encryptionKey } = options;
    if (encryptionKey) admitServices(encryptionKey, naming);
    this.table = createTable(this, stage);
    this.bucket = createBucket(this, stage);
    this.logGroup = new LogGroup(this, 'Logs', {
      logGroupName: logGroupName(naming),
      retention: options.logRetention ?? RetentionDays.ONE_MONTH,
      encryptionKey,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.alarmTopic = new Topic(this, 'Alarms', {
      topicName: topicName(naming),
      masterKey: encryptionKey,
      enforceSSL: true,
    });
    this.alarmTopic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [this.alarmTopic.topicArn],
        conditions: FOR_OWN_ACCOUNT,
      }),
    );

    const deploy = createFunction(new Construct(this, specs.deploy.id), stage, specs.deploy, [
      ...stopStatements(naming),
      ...apiUrlStatements(naming),
    ]);
    deploy.node.addDependency(this.logGroup);
    const check = createDeployStep(this, stage, 'before', {
      Owner: ownerOf(scope, options),
      Api: options.api ? undefined : 'default',
    });
    check.node.addDependency(deploy, this.table, this.bucket);

    this.deadLetters = new DeadLetters(this, stage, specs.deadLetters);
    const { undelivered } = this.deadLetters;
    this.timers = new Timers(this, stage, specs.timers, undelivered);
    this.relay = new Relay(
      this,
      stage,
      specs.relay,
      required(this.table.tableStreamArn, "the table's stream"),
      undelivered,
    );
    for (const part of [this.deadLetters, this.timers, this.relay]) part.node.addDependency(check);
    this.relay.function.node.addDependency(this.timers.queue);

    const busOf = (domain: string): IEventBus => {
      const name = nameOf(naming, domain);
      const bus = new CfnEventBus(this, `${domain}:bus`, {
        name,
        kmsKeyIdentifier: encryptionKey?.keyArn,
        deadLetterConfig: encryptionKey && { arn: undelivered.queueArn },
      });
      // EventBridge accepts events for a bus that is not there, and drops them.
      this.relay.function.node.addDependency(bus);
      return EventBus.fromEventBusName(bus, 'Reference', bus.ref);
    };
    this.buses = Object.fromEntries(plan.wiring.domains.map((domain) => [domain, busOf(domain)]));
  }
}
