import { Aws, CustomResource, Duration } from 'aws-cdk-lib';
import { type PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  CustomerManagedEncryptionConfiguration,
  DefinitionBody,
  StateMachine,
} from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { MachinePlan } from '../../core/runtime/plan.ts';
import type { StopProperties } from '../aws/handlers/deploy.ts';
import { type Naming, nameOf, platform, queueName } from '../aws/naming.ts';
import { allow } from './functions/grants.ts';
import { createRole } from './functions/role.ts';
import { arn, departsFrom, FOR_OWN_ACCOUNT, type Stage } from './stage.ts';

/** A Standard state machine that may send to the queues of its plan, and nothing else. */
export function createMachine(
  parent: Construct,
  { naming, options }: Stage,
  { id, definition, queues }: MachinePlan,
): StateMachine {
  const scope = new Construct(parent, `${id}:machine`);
  const queueArns = queues.map((queue) => arn('sqs', queueName(naming, queue)));
  const role = createRole(
    scope,
    'Role',
    new ServicePrincipal('states.amazonaws.com', { conditions: FOR_OWN_ACCOUNT }),
    allow(['sqs:SendMessage'], queueArns),
  );
  options.encryptionKey?.grant(role, 'kms:Decrypt', 'kms:GenerateDataKey');
  const text = JSON.stringify(definition)
    .replace(/\$\{queue:([^}]+)\}/g, (_, queue) => naming.queueUrl + queueName(naming, queue))
    .replaceAll('"arn:aws:states:::', () => `"arn:${Aws.PARTITION}:states:::`);
  const machine = new StateMachine(scope, 'Machine', {
    stateMachineName: nameOf(naming, id),
    definitionBody: DefinitionBody.fromString(text),
    role,
    tracingEnabled: options.tracing,
    encryptionConfiguration:
      options.encryptionKey && new CustomerManagedEncryptionConfiguration(options.encryptionKey),
  });
  departsFrom(scope, {
    SF1: "A run's steps are kept in Baton's store, and its history in Step Functions",
    ...(options.tracing
      ? { IAM5: "X-Ray's actions take no resource" }
      : { SF2: 'X-Ray is the option `tracing`' }),
  });
  return machine;
}

/**
 * A resource that stops the machine's executions while CloudFormation deletes the machine, which would otherwise wait
 * for them. Neither may depend on the other, because the two must be deleted at the same time.
 */
export function createMachineStop(scope: Construct, { naming }: Stage, { id }: MachinePlan): CustomResource {
  return new CustomResource(scope, `${id}:stop`, {
    resourceType: 'Custom::BatonMachineStop',
    serviceToken: arn('lambda', `function:${nameOf(naming, platform.deploy)}`),
    serviceTimeout: Duration.minutes(16),
    properties: { Machine: id } satisfies StopProperties,
  });
}

/** Lets the deploy function stop executions. A machine that the app has dropped is in no plan, so this covers all of the stage's. */
export function stopStatements({ machineArn, prefix }: Naming): PolicyStatement[] {
  return [
    ...allow(['states:DescribeStateMachine', 'states:ListExecutions'], [`${machineArn}${prefix}_*`]),
    ...allow(['states:StopExecution'], [arn('states', `execution:${prefix}_*`)]),
  ];
}
