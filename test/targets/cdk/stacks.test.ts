import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Stack, Validations } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { defineApp, domain, processor } from 'baton-events';
import { AwsSolutionsChecks } from 'cdk-nag';
import { beforeAll, describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { progressKeyOf } from '../../../lib/core/delivery/cursors/cursor.ts';
import { partitions } from '../../../lib/core/store/keys.ts';
import { SUBSCRIPTIONS } from '../../../lib/features/topics/stored.ts';
import { nameOf, queueName } from '../../../lib/targets/aws/naming.ts';
import { referenceApp } from '../../support/run.ts';
import { ACCOUNT, allows, batonIn, cdkApp, smallApp, synth, synthesized } from './synth.ts';
import { withView } from './with-view.ts';

const dev = synth();
const { Pinged } = smallApp.modules['left/messages.ts'];
const listener = (options = {}) => ({ default: processor({ on: [Pinged], handle() {}, ...options }) });
const appWith = (files) => defineApp({ ...smallApp.modules, ...files });
const STATEFUL = [
  'DynamoDB::Table',
  'S3::Bucket',
  'SQS::Queue',
  'Events::EventBus',
  'Scheduler::ScheduleGroup',
];
const statefulIds = ({ all }) =>
  STATEFUL.flatMap(all)
    .map(({ stack, id }) => `${stack} ${id}`)
    .sort();

function expectPoliciesToFit(all) {
  // An API's id has ten characters.
  const sizeOf = ({ PolicyDocument }) =>
    JSON.stringify(PolicyDocument).replace(/RestApi\w+/g, '0123456789').length;
  expect(Math.max(...all('IAM::ManagedPolicy').map(sizeOf))).toBeLessThan(6144);
  for (const { id, Policies = [] } of all('IAM::Role')) {
    const inline = [...Policies, ...all('IAM::Policy').filter(({ Roles }) => Roles.includes(id))];
    expect(inline.reduce((sum, policy) => sum + sizeOf(policy), 0)).toBeLessThan(10_240);
  }
}

const stepsRunAfter = (before, { resources }) =>
  resources.flatMap(({ id, Step }) => (Step && !before.resources.some((old) => old.id === id) ? Step : []));

describe('the reference app', async () => {
  const reference = await referenceApp();
  const app = cdkApp();
  batonIn(app, { app: reference, folder: join(import.meta.dirname, '../../../lambdas') });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  let stacks: ReturnType<typeof synthesized>;
  beforeAll(() => {
    stacks = synthesized(app, { validate: true });
  });

  it("passes CloudFormation's validation and cdk-nag, within the limits of a template and a policy", () => {
    for (const { templateFullPath } of stacks.stacks)
      expect(statSync(templateFullPath).size).toBeLessThan(1_000_000);
    expectPoliciesToFit(stacks.all);
  });

  const readersOf = (partition: string) => {
    const reads = ({ Action, Condition }) =>
      Action.includes('dynamodb:GetItem') &&
      (Condition?.['ForAllValues:StringLike']['dynamodb:LeadingKeys'] ?? ['*']).some((pattern) =>
        new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(partition),
      );
    const readers = stacks
      .all('Lambda::Function')
      .filter(({ Role }) => stacks.statementsOf(Role).some(reads));
    return readers.map(({ FunctionName }) => FunctionName).sort();
  };

  it("lets only the API, the deploy steps, jobs and the pusher read webhooks' secrets", () => {
    expect(readersOf(SUBSCRIPTIONS)).toEqual(
      ['api', 'deploy', 'jobs', 'subscriptions'].map((name) => `baton-dev_platform_${name}`),
    );
  });

  it.each(['cart', 'mailbox'])("lets the views' function wait until the view %s includes a log", (name) => {
    const subscriber = Object.values(planApp(reference).wiring.subscribers).find(({ view }) => view === name);
    const cursor = {
      stream: Object.keys(subscriber.homes)[0],
      key: 'k',
      subscriber: subscriber.id,
      branch: '1',
    };
    for (const partition of [partitions.log(cursor), progressKeyOf(subscriber, cursor).pk])
      expect(readersOf(partition)).toContain('baton-dev_platform_views-api');
  });

  it('has each state machine, which may send to its queue and whose failures reach its watcher', async () => {
    const { all, statementsOf } = stacks;
    const { machines } = planApp(reference);
    expect(machines.length).toBeGreaterThan(1);
    for (const { id, watcher } of machines) {
      const name = nameOf({ prefix: 'baton-dev' }, id);
      const queue = queueName({ prefix: 'baton-dev' }, watcher);
      const {
        DefinitionString,
        RoleArn,
        id: logicalId,
      } = all('StepFunctions::StateMachine').find(({ StateMachineName }) => StateMachineName === name);
      expect(DefinitionString).toContain(`"https://sqs.us-east-1.amazonaws.com/${ACCOUNT}/${queue}"`);
      expect(DefinitionString).not.toContain('{queue:');
      expect(stacks.fn(watcher.replaceAll('.', '_')).DependsOn).toContain(logicalId);
      expect(
        await allows(statementsOf(RoleArn), 'sqs:SendMessage', `arn:aws:sqs:us-east-1:${ACCOUNT}:${queue}`),
      ).toBe(true);

      const arn = `arn:aws:states:us-east-1:${ACCOUNT}:stateMachine:${name}`;
      const { EventPattern, Targets } = all('Events::Rule').find((rule) =>
        rule.EventPattern?.detail?.stateMachineArn?.includes(arn),
      );
      expect(EventPattern.detail.status).toEqual(['FAILED', 'TIMED_OUT', 'ABORTED']);
      expect(all('SQS::Queue').find((one) => one.id === Targets[0].Arn).QueueName).toBe(queue);
      expect(JSON.parse(Targets[0].InputTransformer.InputTemplate)).toMatchObject({
        kind: 'execution-ended',
        machine: id,
        name: '<name>',
      });
    }
  });
});

it('cdk-nag does fail a stage that is given a careless resource', () => {
  const app = cdkApp();
  new Queue(batonIn(app).core, 'Careless');
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  expect(() => synthesized(app)).toThrow(/SQS3/);
});

describe('stored data', () => {
  it('is encrypted, can be recovered, and outlives its stack', () => {
    expect(dev.all('DynamoDB::Table')).toMatchObject([
      {
        DeletionPolicy: 'Retain',
        UpdateReplacePolicy: 'Retain',
        DeletionProtectionEnabled: true,
        SSESpecification: { SSEEnabled: true },
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      },
    ]);
    expect(dev.all('S3::Bucket')).toMatchObject([
      { DeletionPolicy: 'Retain', BucketEncryption: {}, VersioningConfiguration: { Status: 'Enabled' } },
    ]);
  });

  it('keeps its logical ids', () => {
    expect(statefulIds(dev).filter((id) => /^baton-dev |rightpong/.test(id))).toMatchInlineSnapshot(`
      [
        "baton-dev BlobsF0F01DC6",
        "baton-dev TableCD117FA1",
        "baton-dev leftbus",
        "baton-dev platformdeadlettersQueue20EDB5D1",
        "baton-dev platformdeadlettersUndeliveredC18710F2",
        "baton-dev platformtimersQueue63E551DD",
        "baton-dev platformtimersSchedulesFAD4F2BA",
        "baton-dev rightbus",
        "baton-dev-right rightpongQueue30D874BC",
      ]
    `);
  });

  it('keeps them when files are added, moved or reordered', () => {
    const { 'right/pong.ts': pong, ...others } = smallApp.modules;
    const moved = { default: { ...pong.default, formerly: 'right.pong' } };
    const files = { ...others, 'left/a-first.ts': listener(), 'right/deep/answer.ts': moved };
    const changed = synth({ app: defineApp(Object.fromEntries(Object.entries(files).reverse())) });
    expect(statefulIds(changed).filter((id) => !id.includes('afirst'))).toEqual(statefulIds(dev));
    expect(stepsRunAfter(dev, changed)).toEqual(['before', 'after']);
  });

  it('keeps a subscriber in its stack when the domain in which it began is gone', () => {
    const { fn } = synth({ app: appWith({ 'left/x.ts': listener({ formerly: 'gone.x' }) }) });
    expect(fn('gone_x').stack).toBe('baton-dev-gone');
  });

  it('can be a restored table', () => {
    const streamArn = `arn:aws:dynamodb:us-east-1:${ACCOUNT}:table/restored/stream/2030-01-01T00:00:00.000`;
    const stacks = synth({ restoredTable: { name: 'restored', streamArn } });
    const { all } = stacks;
    expect(all('DynamoDB::Table')).toEqual([]);
    expect(
      new Set(all('Lambda::Function').map(({ Environment }) => Environment.Variables.BATON_TABLE)),
    ).toEqual(new Set(['restored']));
    expect(all('Lambda::EventSourceMapping').map(({ EventSourceArn }) => EventSourceArn)).toContain(
      streamArn,
    );
    expect(stepsRunAfter(dev, stacks)).toEqual(['before', 'drain', 'drain', 'drain', 'after', 'reconcile']);
  });

  it('has names that CloudFormation can adopt after a destroy', () => {
    const { stacks } = synth({ env: { account: ACCOUNT, region: 'eu-west-1' } });
    const names = Object.values(stacks[0].template.Resources).flatMap(
      ({ Properties }) => Properties.TableName ?? Properties.BucketName ?? [],
    );
    expect(names).toEqual(['baton-dev', `baton-dev-${ACCOUNT}-eu-west-1`]);
  });
});

describe('delivery', () => {
  const mappings = dev.all('Lambda::EventSourceMapping');

  it('starts the relay at the oldest record, and reports what it gives up', () => {
    const stream = mappings.find(({ StartingPosition }) => StartingPosition);
    expect(stream).toMatchObject({
      StartingPosition: 'TRIM_HORIZON',
      DestinationConfig: { OnFailure: { Destination: expect.stringContaining('Undelivered') } },
    });
    expect(stream.FilterCriteria.Filters.map(({ Pattern }) => JSON.parse(Pattern).dynamodb.NewImage)).toEqual(
      [
        { pk: { S: [{ prefix: 'log#' }] }, p: { S: [{ prefix: '[' }] } },
        { pk: { S: [{ prefix: 'log#' }] }, o: { S: [{ exists: true }] } },
        { w: { S: [{ exists: true }] } },
      ],
    );
  });

  it('drains every queue, with item failures reported, and has every alarm tell the topic', () => {
    const alarms = dev.all('CloudWatch::Alarm');
    for (const { id, stack } of dev.all('SQS::Queue')) {
      expect(
        mappings.filter((mapping) => mapping.stack === stack && mapping.EventSourceArn === id),
      ).toMatchObject([{ FunctionResponseTypes: ['ReportBatchItemFailures'] }]);
    }
    const [{ TopicName }] = dev.all('SNS::Topic');
    expect(new Set(alarms.flatMap(({ AlarmActions }) => AlarmActions))).toEqual(
      new Set([`arn:aws:sns:us-east-1:${ACCOUNT}:${TopicName}`]),
    );
  });

  it('gives each webhook an invocation of its own', () => {
    const batchOf = (name) => mappings.find(({ FunctionName }) => FunctionName === dev.fn(name).id).BatchSize;
    expect(['platform_subscriptions', 'right_pong'].map(batchOf)).toEqual([1, 10]);
  });

  it('gives a subscriber a rule on the bus of what it hears, which its queue admits', () => {
    const rule = dev.all('Events::Rule').find(({ stack }) => stack === 'baton-dev-right');
    expect(rule).toMatchObject({
      EventBusName: 'baton-dev_left',
      EventPattern: {
        source: ['baton.left'],
        'detail-type': ['Pinged'],
        detail: { baton: { quiet: [false] } },
      },
      Targets: [
        {
          SqsParameters: { MessageGroupId: '$.detail.baton.group' },
          DeadLetterConfig: { Arn: expect.stringMatching(/undelivered$/) },
        },
      ],
    });
    const policy = dev.all('SQS::QueuePolicy').find(({ Queues }) => Queues[0] === rule.Targets[0].Arn);
    expect(JSON.stringify(policy)).toContain(`:rule/baton-dev_left/${rule.Name}"`);
  });

  it("has only the rules for outside events with fanOut 'direct'", () => {
    const patterns = synth({ fanOut: 'direct' })
      .all('Events::Rule')
      .flatMap(({ EventPattern }) => EventPattern ?? []);
    expect(patterns).toEqual([{ source: ['aws.s3'] }]);
  });

  it('splits a long list of types over rules that EventBridge takes', () => {
    const on = Array.from({ length: 50 }, (_, index) =>
      domain('wide').event(`E${index}`.padEnd(100, 'x'), { stream: 'wide', data: z.object({}), open: true }),
    );
    const rules = synth({ app: defineApp({ 'wide/all.ts': listener({ on }) }) })
      .all('Events::Rule')
      .filter(({ EventPattern }) => EventPattern);
    expect(rules.flatMap(({ EventPattern }) => EventPattern['detail-type'])).toHaveLength(50);
    for (const { EventPattern } of rules)
      expect(JSON.stringify(EventPattern).length).toBeLessThanOrEqual(2048);
  });

  it('has deploy steps that neither a rollback nor a destroy runs', () => {
    const steps = dev.resources.filter(({ Step }) => Step);
    expect(new Set(steps.map(({ DeletionPolicy }) => DeletionPolicy))).toEqual(new Set(['Retain']));
    // Nothing in them can change, so CloudFormation never updates one.
    for (const {
      id,
      stack,
      Type,
      DependsOn,
      DeletionPolicy,
      UpdateReplacePolicy,
      Metadata,
      Domain,
      Api,
      ...properties
    } of steps)
      expect(Object.keys(properties)).toEqual(['ServiceToken', 'ServiceTimeout', 'Step']);
  });

  it('is checked before any function changes, and recorded after all are live', () => {
    const [before, after] = ['before', 'after'].map((step) =>
      dev.resources.find(({ Step }) => Step === step),
    );
    const functionsIn = (stack) => dev.all('Lambda::Function').filter((fn) => fn.stack === stack);
    expect(functionsIn('baton-dev').filter(({ DependsOn }) => !DependsOn.includes(before.id))).toEqual([
      dev.fn('platform_deploy'),
    ]);
    expect(after.DependsOn).toEqual(
      expect.arrayContaining(functionsIn('baton-dev-platform').map(({ id }) => id)),
    );
    const needs = dev.stacks.map(({ stackName, dependencies }) => [
      stackName,
      dependencies.flatMap((other) => other.stackName ?? []).sort(),
    ]);
    expect(Object.fromEntries(needs)).toEqual({
      'baton-dev': [],
      'baton-dev-left': ['baton-dev'],
      'baton-dev-right': ['baton-dev'],
      'baton-dev-platform': ['baton-dev', 'baton-dev-left', 'baton-dev-right'],
    });
  });
});

describe('a function', () => {
  it('has the settings that its file declares', () => {
    const ping = dev.fn('left_ping');
    expect(ping).toMatchObject({
      MemorySize: 2048,
      Timeout: 130,
      RecursiveLoop: 'Allow',
      Environment: { Variables: { MODE: 'loud' } },
    });
    const mapping = dev
      .all('Lambda::EventSourceMapping')
      .find(({ FunctionName }) => FunctionName === ping.id);
    expect(mapping.ScalingConfig).toEqual({ MaximumConcurrency: 7 });
    expect(dev.resources.find(({ id }) => id === mapping.EventSourceArn).VisibilityTimeout).toBeGreaterThan(
      130,
    );
  });

  it('may have more grants than one policy holds', () => {
    const resources = Array.from({ length: 200 }, (_, n) => `arn:aws:s3:::${'bucket'.repeat(10)}/${n}`);
    const grants = [{ actions: ['s3:GetObject'], resources }];
    const { all, fn, statementsOf } = synth({
      app: appWith({ 'left/x.ts': listener({ lambda: { grants } }) }),
    });
    const granted = statementsOf(fn('left_x').Role).flatMap(({ Resource }) => Resource);
    expect(granted).toEqual(expect.arrayContaining(resources));
    expectPoliciesToFit(all);
  });

  it('may be given more grants in CDK than fit beside its own', () => {
    const app = cdkApp();
    const worker = batonIn(app).worker('right.pong');
    for (let n = 0; n < 150; n++)
      worker.function.addToRolePolicy(
        new PolicyStatement({ actions: ['s3:GetObject'], resources: [`arn:aws:s3:::bucket-${n}/*`] }),
      );
    const { all, fn, statementsOf } = synthesized(app);
    expect(statementsOf(fn('right_pong').Role).flatMap(({ Action }) => Action)).toContain(
      'sqs:ReceiveMessage',
    );
    expectPoliciesToFit(all);
  });

  const table = `arn:aws:dynamodb:us-east-1:${ACCOUNT}:table/baton-dev`;
  const blobs = `arn:aws:s3:::baton-dev-${ACCOUNT}-us-east-1`;
  const viewing = synth({ app: withView(smallApp) });
  const secrets = `arn:aws:secretsmanager:us-east-1:${ACCOUNT}:secret`;
  it.each([
    ['left_ping', 'dynamodb:Query', table, 'log#pong#1', true],
    ['left_ping', 'dynamodb:PutItem', table, 'log#pong#1', false],
    ['left_ping', 'dynamodb:PutItem', table, 'progress#right.pong#ping#1', false],
    ['left_ping', 'dynamodb:DeleteItem', table, 'progress#left.ping#pong#1', false],
    ['left_ping', 's3:GetObject', `${blobs}/log/pong/1`, '', true],
    ['left_ping', 's3:PutObject', `${blobs}/log/pong/1`, '', false],
    ['left_ping', 'secretsmanager:GetSecretValue', `${secrets}:baton-dev/PING_KEY-a1B2c3`, '', true],
    ['left_ping', 'secretsmanager:GetSecretValue', `${secrets}:baton-prod/PING_KEY-a1B2c3`, '', false],
    ['right_pong', 'secretsmanager:GetSecretValue', `${secrets}:baton-dev/PING_KEY-a1B2c3`, '', false],
    ['left_ping', 'sns:Publish', `arn:aws:sns:us-east-1:${ACCOUNT}:pings`, '', true],
    ['platform_views-api', 'dynamodb:GetItem', table, 'view#left.list#1', true],
    ['platform_views-api', 'dynamodb:Query', table, 'log#to:left.ping#1', false],
    ['platform_views-api', 'dynamodb:GetItem', table, 'progress#left.ping#pong#1', false],
    [
      'platform_api',
      'sqs:SendMessage',
      `arn:aws:sqs:us-east-1:${ACCOUNT}:baton-dev_left_ping.fifo`,
      '',
      true,
    ],
    ['platform_views-api', 'dynamodb:PutItem', table, 'view#left.list#1', false],
    [
      'platform_relay',
      'sqs:SendMessage',
      `arn:aws:sqs:us-east-1:${ACCOUNT}:baton-dev_left_ping.fifo`,
      '',
      true,
    ],
    [
      'platform_relay',
      'sqs:SendMessage',
      `arn:aws:sqs:us-east-1:${ACCOUNT}:baton-dev-2_left_ping.fifo`,
      '',
      false,
    ],
  ])('%s: %s on %s %s is %s', async (name, action, resource, partition, allowed) => {
    const statements = viewing
      .statementsOf(viewing.fn(name).Role)
      .filter(({ Resource }) => [Resource].flat().every((arn) => /^(arn:|\*)/.test(arn)));
    expect(
      await allows(statements, action, resource, partition ? { 'dynamodb:LeadingKeys': [partition] } : {}),
    ).toBe(allowed);
  });
});

it('two stages share no name', () => {
  const named =
    /^(Name|(Table|Bucket|Queue|Function|Topic|LogGroup|Alarm|Dashboard|StateMachine|Role|ManagedPolicy)Name)$/;
  const namesIn = ({ resources, stacks }) => [
    ...stacks.map(({ stackName }) => stackName),
    ...resources
      .filter(({ Type }) => !/Permission|Mapping/.test(Type))
      .flatMap((resource) =>
        Object.entries(resource).flatMap(([key, value]) => (named.test(key) ? value : [])),
      ),
  ];
  const names = namesIn(synth({ stage: 'dev-2' }));
  expect(names.length).toBeGreaterThan(40);
  expect(names.filter((name) => namesIn(dev).includes(name))).toEqual([]);
});

describe('in an existing CDK app, with its key and its network', () => {
  const recommendedFlags = createRequire(import.meta.url)('aws-cdk-lib/recommended-feature-flags.json');
  const app = cdkApp(recommendedFlags);
  const env = { account: ACCOUNT, region: 'us-east-1' };
  const shared = new Stack(app, 'Shared', { env });
  const baton = batonIn(shared, {
    app: appWith({ 'left/private.ts': listener({ lambda: { vpc: true } }) }),
    encryptionKey: new Key(shared, 'Key', { enableKeyRotation: true }),
    network: { vpc: new Vpc(shared, 'Vpc') },
    tracing: true,
  });
  const caller = new Role(new Stack(app, 'Caller', { env }), 'Role', {
    assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
  });
  baton.grant(caller, 'publish');
  baton.worker('right.pong').function.addEnvironment('ADDED', 'yes');
  Validations.of(shared).acknowledge({ id: 'AwsSolutions-VPC7', reason: "The VPC is the test's" });
  Validations.of(caller).acknowledge({ id: 'AwsSolutions-IAM5', reason: 'Routes have parameters' });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  const { all, fn, statementsOf } = synthesized(app, { validate: true });

  it('domains that hear each other make no cycle, and every sender may use the key', () => {
    for (const { KmsMasterKeyId } of [...all('SQS::Queue'), ...all('SNS::Topic')])
      expect(KmsMasterKeyId).toBeDefined();
    for (const { id } of all('IAM::Role').filter(({ stack }) => stack.startsWith('baton-')))
      expect(statementsOf(id).flatMap(({ Action }) => Action)).toEqual(
        expect.arrayContaining(['kms:Decrypt', 'kms:GenerateDataKey']),
      );
    const services = all('KMS::Key')[0].KeyPolicy.Statement.flatMap(
      ({ Principal }) => Principal.Service ?? [],
    );
    expect(new Set(services)).toEqual(
      new Set(['events', 'cloudwatch', 'logs.us-east-1'].map((name) => `${name}.amazonaws.com`)),
    );
  });

  it('its parts can be reached, and only who asks for it is in the VPC', () => {
    expect(baton.core.account).toBe(ACCOUNT);
    expect(fn('right_pong')).toMatchObject({
      Environment: { Variables: { ADDED: 'yes' } },
      TracingConfig: { Mode: 'Active' },
    });
    expect(all('Lambda::Function').filter(({ VpcConfig }) => VpcConfig)).toEqual([fn('left_private')]);
    expect(JSON.stringify(all('IAM::Policy').filter(({ stack }) => stack === 'Caller'))).toContain(
      '/api/POST/events',
    );
    expect(() => baton.worker('right.pang')).toThrow(/no function right.pang. It has: .*right.pong/);
  });
});

it.each([
  [{ stage: 'Prod_1' }, 'stage "Prod_1" must be lower-case'],
  [{ stage: 'x'.repeat(27) }, 'limit of 32 characters'],
  [{ stage: 'dev-left' }, 'ends in -left'],
  [{ fanOut: 'Direct' }, 'fanOut "Direct" must be "bus" or "direct"'],
  [{ serviceJwt: { issuer: 'https://issuer.test', audience: ['a'] } }, "Add api: 'http'"],
  [{ jwt: { issuer: 'https://issuer.test', audience: ['a'] } }, 'jwt is now named serviceJwt'],
  [{ restoredTable: { name: 'restored' } }, 'needs its name and its streamArn'],
  [
    { app: appWith({ 'left/x.ts': listener({ lambda: { vpc: true } }) }) },
    'left/x.ts: lambda.vpc is set, but',
  ],
  [
    { app: appWith({ 'left/x.ts': listener({ lambda: { concurrency: 1 } }) }) },
    'left/x.ts: lambda.concurrency is 1',
  ],
  [
    {
      app: appWith(Object.fromEntries(Array.from({ length: 125 }, (_, n) => [`left/x${n}.ts`, listener()]))),
    },
    'The domain left needs',
  ],
])('mistake %# is refused with its cause', (options, message) => {
  expect(() => batonIn(cdkApp(), options)).toThrow(message);
});
