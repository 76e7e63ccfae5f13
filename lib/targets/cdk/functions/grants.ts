import { Aws } from 'aws-cdk-lib';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { chunks } from '../../../core/ports/chunks.ts';
import { distinct } from '../../../core/ports/distinct.ts';
import type { Grants } from '../../../core/runtime/plan.ts';
import { blobPrefix, ERASURE_BLOBS } from '../../../core/store/keys.ts';
import { RECORD_BLOB } from '../../../core/store/record-blobs.ts';
import { apiUrlParameter, type Naming, nameOf, platform, queueName, secretName } from '../../aws/naming.ts';
import { sealingKeyParameter } from '../../aws/sealing-key.ts';
import { arn } from '../stage.ts';

/** CDK spreads a role's statements over several policies, but never splits one that is too long for a policy. */
const STATEMENT_RESOURCES = 25;

/** Returns no statement if there are no resources. */
export function allow(
  actions: readonly string[],
  resources: readonly string[],
  conditions?: Record<string, unknown>,
): PolicyStatement[] {
  return chunks(distinct(resources), STATEMENT_RESOURCES).map(
    (some) => new PolicyStatement({ actions: [...actions], resources: some, conditions }),
  );
}

/** Lets its holder read the parameter that has the API's URL. */
export function apiUrlStatements(naming: Naming): PolicyStatement[] {
  return allow(['ssm:GetParameter'], [arn('ssm', `parameter${apiUrlParameter(naming)}`)]);
}

/** A function's grants as IAM statements. */
export function statementsFor(naming: Naming, grants: Grants): PolicyStatement[] {
  const { secrets = [], extra = [] } = grants;
  const namesIn = (store: string): string[] =>
    secrets.filter((secret) => secret.store === store).map((secret) => secretName(naming, secret));
  return [
    ...storeStatements(naming, grants),
    ...(grants.scan ? scanStatements(naming) : []),
    ...wakeStatements(naming, grants),
    ...allow(['sqs:GetQueueAttributes'], grants.queueDepths ? [arn('sqs', `${naming.prefix}_*`)] : []),
    ...machineStatements(naming, grants),
    // Secrets Manager ends an ARN with six characters of its own.
    ...allow(
      ['secretsmanager:GetSecretValue'],
      namesIn('secrets-manager').map((name) => arn('secretsmanager', `secret:${name}-??????`)),
    ),
    ...allow(
      ['ssm:GetParameter'],
      namesIn('ssm').map((name) => arn('ssm', `parameter${name}`)),
    ),
    ...sealingKeyStatements(naming, grants),
    ...extra.flatMap(({ actions, resources }) => allow(actions, resources)),
  ];
}

function storeStatements(
  naming: Naming,
  { read = [], write = [], delete: remove = [], deleteBlobs = [], lookup, scan }: Grants,
): PolicyStatement[] {
  const table = arn('dynamodb', `table/${naming.table}`);
  const items = (actions: string[], patterns: readonly string[]): PolicyStatement[] => {
    const byPartition = { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [...patterns].sort() } };
    return allow(
      actions,
      patterns.length > 0 ? [table] : [],
      patterns.includes('*') ? undefined : byPartition,
    );
  };
  const blobs = (patterns: readonly string[], start = ''): string[] =>
    patterns.map((pattern) => `arn:${Aws.PARTITION}:s3:::${naming.bucket}/${blobPrefix(pattern)}/${start}*`);
  return [
    ...items(['dynamodb:GetItem', 'dynamodb:BatchGetItem', 'dynamodb:Query'], read),
    ...items(['dynamodb:PutItem'], write),
    ...items(['dynamodb:DeleteItem'], remove),
    ...allow(['dynamodb:Query'], lookup ? [`${table}/index/*`] : []),
    ...allow(['s3:GetObject'], blobs(read)),
    ...allow(['s3:PutObject'], blobs(write)),
    ...allow(['s3:DeleteObject'], blobs(deleteBlobs)),
    // The timer of a row's blob has only the start of its name, and can outlast the app's last `personal`.
    ...allow(
      ['s3:ListBucket'],
      scan || deleteBlobs.length > 0 ? [`arn:${Aws.PARTITION}:s3:::${naming.bucket}`] : [],
    ),
    // A grant to write lets no role delete the blob of a commit.
    ...allow(
      ['s3:DeleteObject'],
      blobs(
        write.filter((pattern) => !pattern.startsWith('log#')),
        RECORD_BLOB,
      ),
    ),
  ];
}

function scanStatements(naming: Naming): PolicyStatement[] {
  const bucket = `arn:${Aws.PARTITION}:s3:::${naming.bucket}`;
  const kept = [`${bucket}/${ERASURE_BLOBS}*`];
  return [
    ...allow(['dynamodb:Scan'], [arn('dynamodb', `table/${naming.table}`)]),
    ...allow(['s3:ListBucketVersions'], [bucket]),
    ...allow(['s3:DeleteObject', 's3:GetObjectVersion'], [`${bucket}/*`]),
    new PolicyStatement({ effect: Effect.DENY, actions: ['s3:DeleteObject'], resources: kept }),
  ];
}

function sealingKeyStatements(naming: Naming, { sealingKey }: Grants): PolicyStatement[] {
  const actions = ['ssm:GetParameter', ...(sealingKey === 'create' ? ['ssm:PutParameter'] : [])];
  return allow(actions, sealingKey ? [arn('ssm', `parameter${sealingKeyParameter(naming)}`)] : []);
}

function everyQueue({ prefix }: Naming): string {
  return `${prefix}_*.fifo`;
}

function wakeStatements(naming: Naming, { wake = [], wakeEarly = [] }: Grants): PolicyStatement[] {
  const ids = [...wake, ...wakeEarly];
  const queues = ids.includes('*') ? [everyQueue(naming)] : ids.map((id) => queueName(naming, id));
  const timers = wake.length > 0 ? [nameOf(naming, platform.timers)] : [];
  return allow(
    ['sqs:SendMessage'],
    [...queues, ...timers].map((name) => arn('sqs', name)),
  );
}

function machineStatements(naming: Naming, { machines = [], starts = [] }: Grants): PolicyStatement[] {
  const names = machines.map((id) => (id === '*' ? `${naming.prefix}_*` : nameOf(naming, id)));
  return [
    ...allow(
      ['states:StartExecution'],
      [...names, ...starts.map((id) => nameOf(naming, id))].map((name) => naming.machineArn + name),
    ),
    ...allow(
      ['states:DescribeExecution'],
      names.map((name) => arn('states', `execution:${name}:*`)),
    ),
    // These actions cannot be limited to a resource. Only the holder of a task token can use them.
    ...allow(['states:SendTaskSuccess', 'states:SendTaskFailure'], names.length > 0 ? ['*'] : []),
  ];
}
