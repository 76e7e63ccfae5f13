import { Aws, Validations } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import type { Plan } from '../../core/runtime/plan.ts';
import type { Bundles } from '../../toolchain/bundling/bundle.ts';
import type { Naming } from '../aws/naming.ts';
import type { BatonOptions } from './props.ts';

/** What the constructs of one stage share. They refer to each other's resources by name, never by export. */
export interface Stage {
  readonly options: BatonOptions;
  readonly naming: Naming;
  readonly plan: Plan;
  readonly bundles: Bundles;
}

/** An ARN in the account and the region of whichever stack uses it. */
export function arn(service: string, resource: string): string {
  return `arn:${Aws.PARTITION}:${service}:${Aws.REGION}:${Aws.ACCOUNT_ID}:${resource}`;
}

/** The condition under which an AWS service may act for this account alone. */
export const FOR_OWN_ACCOUNT = { StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID } };

export function namingOf(prefix: string, { restoredTable, env }: BatonOptions): Naming {
  return {
    prefix,
    table: restoredTable?.name ?? prefix,
    // CloudFormation adopts a retained bucket only if the template spells out its name.
    bucket: `${prefix}-${env?.account ?? Aws.ACCOUNT_ID}-${env?.region ?? Aws.REGION}`,
    queueUrl: `https://sqs.${Aws.REGION}.${Aws.URL_SUFFIX}/${Aws.ACCOUNT_ID}/`,
    machineArn: arn('states', 'stateMachine:'),
  };
}

export function logGroupName({ prefix }: Naming): string {
  return `/baton/${prefix}`;
}

/** Records why a construct departs from rules of cdk-nag's AWS Solutions pack. */
export function departsFrom(construct: IConstruct, reasons: Readonly<Record<string, string>>): void {
  for (const [rule, reason] of Object.entries(reasons))
    Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
