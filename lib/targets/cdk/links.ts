// The grants between two apps. Neither side names a resource or a principal that has to exist, so each deploys alone.

import { Aws } from 'aws-cdk-lib';
import { AccountPrincipal, AnyPrincipal, Effect, PolicyDocument, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CfnResourcePolicy } from 'aws-cdk-lib/aws-lambda';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { pullerOf } from '../../core/ports/remotes.ts';
import type { FeedPlan, Grants } from '../../core/runtime/plan.ts';
import { FEED_SECONDS, feedFunctionOf, LINK_VARIABLES, type LinkKind } from '../aws/links.ts';
import { nameOf, queueName } from '../aws/naming.ts';
import { allow } from './functions/grants.ts';
import type { FunctionSpec } from './functions/specs.ts';
import { type OtherApp, otherApp } from './other-apps.ts';
import { DEFAULTS } from './props.ts';
import type { Stage } from './stage.ts';

/**
 * The other app knows a role by its path. A policy that named the role as its principal could not be deployed before
 * the role, and would stop working when the role is made anew. Roles are global, so the path holds the Region.
 */
function rolePath({ prefix, region }: Omit<OtherApp, 'account'>, kind: LinkKind): string {
  return `/baton/${prefix}/${region}/${kind}/`;
}

function rolesOf(app: OtherApp, kind: LinkKind): string {
  return `arn:${Aws.PARTITION}:iam::${app.account}:role${rolePath(app, kind)}*`;
}

/** What a function needs to call the other apps that its grants name. */
export interface Caller {
  readonly rolePath?: string;
  readonly statements: readonly PolicyStatement[];
  readonly environment: Readonly<Record<string, string>>;
}

export function callerFor({ options, naming }: Stage, { pulls = [], wakesReaders = [] }: Grants): Caller {
  const { name = DEFAULTS.name } = options;
  const arnIn = ({ region, account }: OtherApp, service: string, resource: string): string =>
    `arn:${Aws.PARTITION}:${service}:${region}:${account}:${resource}`;
  const feedIn = (app: OtherApp): string =>
    arnIn(app, 'lambda', `function:${nameOf(app, feedFunctionOf(name))}`);
  const queueIn = (app: OtherApp): string => arnIn(app, 'sqs', queueName(app, pullerOf(name)));
  const queueUrlIn = (app: OtherApp): string =>
    `https://sqs.${app.region}.${Aws.URL_SUFFIX}/${app.account}/${queueName(app, pullerOf(name))}`;
  const caller = (
    kind: LinkKind,
    names: readonly string[],
    action: string,
    arnOf: (app: OtherApp) => string,
    addressOf = arnOf,
  ): Caller => {
    const addresses = names.map((other) => [other, addressOf(otherApp(options, other))]);
    return {
      rolePath: rolePath({ prefix: naming.prefix, region: Aws.REGION }, kind),
      statements: allow(
        [action],
        names.map((other) => arnOf(otherApp(options, other))),
      ),
      environment: { [LINK_VARIABLES[kind]]: JSON.stringify(Object.fromEntries(addresses)) },
    };
  };
  if (pulls.length > 0) return caller('pulls', pulls, 'lambda:InvokeFunction', feedIn);
  if (wakesReaders.length > 0) return caller('wakes', wakesReaders, 'sqs:SendMessage', queueIn, queueUrlIn);
  return { statements: [], environment: {} };
}

export function feedSpec({ reader, types, grants }: FeedPlan): FunctionSpec {
  return {
    id: feedFunctionOf(reader),
    handler: 'feed',
    description: `Gives ${reader} the events that are shared with it`,
    lazy: ['blobs'],
    data: { feed: { reader, types } },
    settings: {},
    grants,
    seconds: FEED_SECONDS,
  };
}

/** Lets the reader invoke its feed's function, and nobody else. */
export function admitReader(scope: Construct, { options }: Stage, functionArn: string, reader: string): void {
  const app = otherApp(options, reader);
  const invoke = { actions: ['lambda:InvokeFunction'], resources: [functionArn] };
  const itsRoles = { 'aws:PrincipalArn': rolesOf(app, 'pulls') };
  const statements = [
    new PolicyStatement({
      ...invoke,
      principals: [new AccountPrincipal(app.account)],
      conditions: { ArnLike: itsRoles },
    }),
    // In the owner's own account a caller's policy would be enough, and any stage there can give itself one.
    new PolicyStatement({
      ...invoke,
      effect: Effect.DENY,
      principals: [new AnyPrincipal()],
      conditions: { ArnNotLike: itsRoles },
    }),
  ];
  new CfnResourcePolicy(scope, 'Reader', {
    resourceArn: functionArn,
    policyDocument: new PolicyDocument({ statements }),
  });
}

/** Lets the owner wake the function that reads it. */
export function admitOwner({ options }: Stage, queue: Queue, owner: string): void {
  const app = otherApp(options, owner);
  const send = { actions: ['sqs:SendMessage'], resources: [queue.queueArn] };
  const itsRoles = { 'aws:PrincipalArn': rolesOf(app, 'wakes') };
  const anyOwner = { 'aws:PrincipalArn': rolesOf({ prefix: '*', account: '*', region: '*' }, 'wakes') };
  queue.addToResourcePolicy(
    new PolicyStatement({
      ...send,
      principals: [new AccountPrincipal(app.account)],
      conditions: { ArnLike: itsRoles },
    }),
  );
  // This stage's own functions send here too, so only the other owners in its account are denied.
  queue.addToResourcePolicy(
    new PolicyStatement({
      ...send,
      effect: Effect.DENY,
      principals: [new AnyPrincipal()],
      conditions: { ArnLike: anyOwner, ArnNotLike: itsRoles },
    }),
  );
}
