import type { Environment } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { BatonError } from '../../model/errors.ts';

/** The classes of routes that a caller can be granted. */
export type Permission = 'publish' | 'consume' | 'operate';

export const PERMISSIONS: readonly Permission[] = ['publish', 'consume', 'operate'];

export interface JwtOptions {
  /** The URL of the tokens' issuer. */
  readonly issuer: string;
  readonly audience: readonly string[];
  /** The scope that a token needs for each class. Default: `baton/publish`, `baton/consume` and `baton/operate`. */
  readonly scopes?: Readonly<Partial<Record<Permission, string>>>;
}

export interface BatonOptions {
  /** The app's folder. */
  readonly folder: string;
  /** Starts the name of every stack and resource. Default: `baton`. */
  readonly name?: string;
  /** Follows it. Default: `dev`. */
  readonly stage?: string;
  /** Default: that of the stack or the CDK stage around the construct, if there is one. */
  readonly env?: Environment;
  /** `direct`: the relay wakes queues itself, and only shared events go to the bus. Default: `bus`. */
  readonly fanOut?: 'bus' | 'direct';
  /** The kind of API Gateway. Default: `http`. */
  readonly api?: 'http' | 'rest';
  /** Authorises callers by token, in place of IAM. For the HTTP API alone. */
  readonly jwt?: JwtOptions;
  /** Encrypts the table, the bucket, the queues, the buses, the state machines, the logs and the alarms' topic. Default: AWS's keys. */
  readonly encryptionKey?: IKey;
  /** X-Ray for functions, state machines and the REST API. Default: off. */
  readonly tracing?: boolean;
  /** Default: one month. */
  readonly logRetention?: RetentionDays;
  /** For the functions that declare `lambda: { vpc: true }`. */
  readonly network?: {
    readonly vpc: IVpc;
    readonly subnets?: SubnetSelection;
    readonly securityGroups?: readonly ISecurityGroup[];
  };
  /** A table restored from a backup, used in place of the stage's own. Its stream must carry new images. */
  readonly restoredTable?: {
    readonly name: string;
    readonly streamArn: string;
  };
}

/** A bucket's name has 63 characters, and also holds the account and the region. */
const PREFIX_LENGTH = 32;

/** `{name}-{stage}`. Throws for options that cannot work, which often come from a command line. */
export function checkedPrefix(options: BatonOptions): string {
  const { name = 'baton', stage = 'dev', fanOut = 'bus', api = 'http', jwt, restoredTable } = options;
  const prefix = `${name}-${stage}`;
  const quoted = JSON.stringify;
  const problems = [
    !/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/.test(name) &&
      `name ${quoted(name)} must be lower-case letters, digits and hyphens, and start with a letter`,
    /^(aws|ssm|xn-|sthree-|amzn-)/.test(name) &&
      `name ${quoted(name)} starts with a word that AWS keeps for itself`,
    !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(stage) &&
      `stage ${quoted(stage)} must be lower-case letters, digits and hyphens`,
    prefix.length > PREFIX_LENGTH &&
      `name and stage (${prefix}) are past the limit of ${PREFIX_LENGTH} characters`,
    !['bus', 'direct'].includes(fanOut) && `fanOut ${quoted(fanOut)} must be "bus" or "direct"`,
    !['http', 'rest'].includes(api) && `api ${quoted(api)} must be "http" or "rest"`,
    jwt && api === 'rest' && 'jwt needs the HTTP API: the REST API has no JWT authoriser',
    jwt?.audience.length === 0 && 'jwt.audience is empty',
    restoredTable &&
      !(restoredTable.name && restoredTable.streamArn) &&
      'restoredTable needs its name and its streamArn',
  ].filter(Boolean);
  if (problems.length === 0) return prefix;
  throw new BatonError('invalid-options', `Baton's options are wrong:\n  ${problems.join('\n  ')}`);
}

/** Stage `dev-billing` would deploy its core over the stack of stage `dev`'s domain `billing`. */
export function checkStackNames({ stage = '' }: BatonOptions, domains: readonly string[]): void {
  const taken = [...domains, 'platform'].find((name) => stage.endsWith(`-${name}`));
  if (taken)
    throw new BatonError(
      'invalid-options',
      `stage "${stage}" ends in -${taken}, as a stack of another stage does`,
    );
}
