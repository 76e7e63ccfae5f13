import { Duration } from 'aws-cdk-lib';
import { type PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  ApplicationLogLevel,
  Architecture,
  Code,
  Function as LambdaFunction,
  LoggingFormat,
  RecursiveLoop,
  Runtime,
  SystemLogLevel,
  Tracing,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { BatonError } from '../../../model/errors.ts';
import { environmentOf, nameOf } from '../../aws/naming.ts';
import { callerFor } from '../links.ts';
import { arn, departsFrom, logGroupName, type Stage } from '../stage.ts';
import { allow, statementsFor } from './grants.ts';
import { createRole } from './role.ts';
import type { FunctionSpec } from './specs.ts';

const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** A function and its role, which may do what the spec grants and what `more` allows. */
export function createFunction(
  scope: Construct,
  stage: Stage,
  spec: FunctionSpec,
  more: readonly PolicyStatement[] = [],
  roleScope: Construct = scope,
): LambdaFunction {
  const { naming, options, bundles } = stage;
  const { id, settings, grants } = spec;
  checkSettings(stage, spec);
  const network = settings.vpc ? options.network : undefined;
  const caller = callerFor(stage, grants);
  const statements = [
    ...allow(
      ['logs:CreateLogStream', 'logs:PutLogEvents'],
      [arn('logs', `log-group:${logGroupName(naming)}:*`)],
    ),
    ...allow(NETWORK_ACTIONS, network ? ['*'] : []),
    ...statementsFor(naming, grants),
    ...caller.statements,
    ...more,
  ];
  const role = createRole(
    roleScope,
    'Role',
    new ServicePrincipal('lambda.amazonaws.com'),
    statements,
    caller.rolePath,
  );
  options.encryptionKey?.grant(role, 'kms:Decrypt', 'kms:GenerateDataKey');
  departsFrom(role, {
    IAM5: "Wildcards stand for a partition's blobs, the table's indexes, the stage's own queues and log streams, and actions that take no resource",
  });

  const copied = (grants.environment ?? []).flatMap((name) =>
    process.env[name] === undefined ? [] : [[name, process.env[name]]],
  );
  const fn = new LambdaFunction(scope, 'Function', {
    functionName: nameOf(naming, id),
    description: spec.description.slice(0, 256),
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    code: Code.fromAsset(bundles.folderOf(id)),
    handler: 'index.handler',
    role,
    memorySize: settings.memoryMb ?? 512,
    timeout: Duration.seconds(Math.ceil(spec.seconds)),
    environment: {
      ...Object.fromEntries(copied),
      ...settings.environment,
      ...environmentOf(naming),
      ...caller.environment,
    },
    logGroup: LogGroup.fromLogGroupName(scope, 'Logs', logGroupName(naming)),
    // Lambda's three lines for each invocation would cost about as much as the work.
    loggingFormat: LoggingFormat.JSON,
    systemLogLevelV2: SystemLogLevel.WARN,
    applicationLogLevelV2: ApplicationLogLevel.INFO,
    tracing: options.tracing ? Tracing.ACTIVE : undefined,
    // Timers and long chains invoke a function more than the 16 times that Lambda allows. Baton's hop limit ends a
    // true loop.
    recursiveLoop: RecursiveLoop.ALLOW,
    vpc: network?.vpc,
    vpcSubnets: network?.subnets,
    securityGroups: network?.securityGroups && [...network.securityGroups],
  });
  departsFrom(fn, { L1: 'The runtime is pinned, so that upgrading CDK does not change it' });
  return fn;
}

function checkSettings({ options }: Stage, { id, files = [], settings }: FunctionSpec): void {
  const refuse = (problem: string): never => {
    throw new BatonError('wiring', `${files[0] ?? id}: lambda.${problem}`);
  };
  for (const [name, least, most] of [
    ['memoryMb', 128, 10_240],
    ['concurrency', 2, 1000],
  ] as const) {
    const value = settings[name] ?? least;
    if (!Number.isInteger(value) || value < least || value > most)
      refuse(`${name} is ${value}, but must be a whole number from ${least} to ${most}`);
  }
  if (settings.vpc && !options.network) refuse('vpc is set, but the Baton construct was given no `network`');
}
