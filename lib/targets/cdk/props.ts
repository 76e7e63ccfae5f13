import type { Environment } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';

/** A class of routes to which a caller can be granted access. */
export type Permission = 'publish' | 'consume' | 'operate';

export const PERMISSIONS: readonly Permission[] = ['publish', 'consume', 'operate'];

/** The options for authorising services and operators by token, given as `serviceJwt`. */
export interface ServiceJwtOptions {
  /** The URL of the tokens' issuer. */
  readonly issuer: string;
  /** The audiences that are accepted. A token must name one of them. */
  readonly audience: readonly string[];
  /**
   * The scope that a token needs for each class of routes. Default: `baton/publish`, `baton/consume` and
   * `baton/operate`.
   */
  readonly scopes?: Readonly<Partial<Record<Permission, string>>>;
}

/** Where another app is deployed, as an entry of `apps`. */
export interface AppLocation {
  /** Its account, as 12 digits. Default: this stage's account. */
  readonly account?: string;
  /** Its Region. Default: this stage's Region. */
  readonly region?: string;
  /** Its stage. Default: the name of this stage. */
  readonly stage?: string;
}

/** The options of the `Baton` construct. */
export interface BatonOptions {
  /** The path of the app's folder. */
  readonly folder: string;
  /** The first part of the name of every stack and resource. Default: `baton`. */
  readonly name?: string;
  /** The second part of those names, which tells deployments of one app apart. Default: `dev`. */
  readonly stage?: string;
  /**
   * The account and Region to deploy to. Default: those of the stack or the CDK stage around the construct, if there is
   * one.
   */
  readonly env?: Environment;
  /**
   * Where each app is that a `share` or a `remote` names, by that app's `name`. The grants between the two are derived
   * from it, so each must list the other. Default: none.
   */
  readonly apps?: Readonly<Record<string, AppLocation>>;
  /**
   * How subscribers are woken. With `bus`, every event goes through EventBridge. With `direct`, the relay wakes the
   * queues itself, and only shared events go to the bus. Default: `bus`.
   */
  readonly fanOut?: 'bus' | 'direct';
  /**
   * The kind of API Gateway. The HTTP API is cheaper, but alters some keys in paths, so requests must confirm them.
   * Changing the kind changes the URL, so a stage that has an HTTP API must give this option. Default: `rest`.
   */
  readonly api?: 'http' | 'rest';
  /**
   * Lets the HTTP API serve a key in a path that the request does not confirm. Set it only if no caller ever puts `%` or
   * `?` in a key, because such a request can then reach another key. Default: false.
   */
  readonly trustPaths?: boolean;
  /** The most requests that each route takes. Further ones get 429. Default: 1,000 a second, in bursts of 500. */
  readonly throttle?: {
    /** Requests a second. */
    readonly rateLimit: number;
    /** Requests at one moment. */
    readonly burstLimit: number;
  };
  /**
   * Logs each request's route, status and duration. Behind a REST API the functions do this, so the log lacks the
   * requests that API Gateway refuses. With `gateway`, API Gateway logs them all, for which the account must have given it
   * a role for logging. Default: true.
   */
  readonly accessLog?: boolean | 'gateway';
  /**
   * Authorises services and operators by token instead of IAM. Such a token reaches everybody's data, so let customers
   * sign in with `auth` instead. It needs `api: 'http'`. Default: IAM authorises them.
   */
  readonly serviceJwt?: ServiceJwtOptions;
  /**
   * The key that encrypts the table, the bucket, the queues, the buses, the state machines, the logs and the alarms'
   * topic. Default: AWS's own keys.
   */
  readonly encryptionKey?: IKey;
  /** Turns on X-Ray for the functions, the state machines and the REST API. Default: false. */
  readonly tracing?: boolean;
  /** How long the logs are kept. Default: one month. */
  readonly logRetention?: RetentionDays;
  /** The network of the functions that declare `lambda: { vpc: true }`. Default: none. */
  readonly network?: {
    /** The VPC in which they run. */
    readonly vpc: IVpc;
    /** The subnets in which they run. Default: those that CDK selects for a function. */
    readonly subnets?: SubnetSelection;
    /** Their security groups. Default: CDK makes one for each function. */
    readonly securityGroups?: readonly ISecurityGroup[];
  };
  /** A table that was restored from a backup, to use instead of the stage's own. Default: the stage's own table. */
  readonly restoredTable?: {
    /** The name of the restored table. */
    readonly name: string;
    /** The ARN of its stream, which must carry new images. */
    readonly streamArn: string;
  };
}

export const DEFAULTS = { name: 'baton', stage: 'dev' };
