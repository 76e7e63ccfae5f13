import { Aws, Token } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnKey, type IKey } from 'aws-cdk-lib/aws-kms';
import { BatonError } from '../../model/errors.ts';
import type { Naming } from '../aws/naming.ts';
import { arn, FOR_OWN_ACCOUNT, logGroupName } from './stage.ts';

/** Refuses a key that would fail the deploy, or with which AWS's services could not deliver to the stage's queues. */
export function checkKey(key: IKey, region: string | undefined): void {
  const problem = problemOf(key, region);
  if (problem) throw new BatonError('invalid-options', `encryptionKey ${key.node.path} ${problem}`);
}

function problemOf(key: IKey, region: string | undefined): string | undefined {
  if (key.keyArn.includes(':alias/aws/'))
    return 'is managed by AWS, so its policy cannot admit EventBridge and CloudWatch. Give a key of your own, or leave the option out.';
  if ('aliasName' in key || key.keyArn.includes(':alias/'))
    return 'is an alias, which neither CloudWatch Logs nor an IAM policy accepts. Give the key itself, as `Key.fromKeyArn` or `Key.fromLookup` returns it.';
  if (region && !Token.isUnresolved(key.env.region) && key.env.region !== region)
    return `is in ${key.env.region}, but must be in the stage's Region, ${region}.`;
  const resource = key.node.defaultChild ?? key.node.scope;
  if (!(resource instanceof CfnKey)) return undefined;
  const { keySpec = 'SYMMETRIC_DEFAULT', enabled } = resource;
  if (keySpec !== 'SYMMETRIC_DEFAULT' && !Token.isUnresolved(keySpec))
    return `is of the kind ${keySpec}, but must be a symmetric encryption key.`;
  return enabled === false ? 'is disabled.' : undefined;
}

/** Lets AWS service principals use the key. The policy refers to no construct, so it creates no dependency cycle. */
export function admitServices(key: IKey, naming: Naming): void {
  const admit = (service: string, actions: string[], conditions?: Record<string, unknown>): void => {
    const principals = [new ServicePrincipal(`${service}.amazonaws.com`)];
    key.addToResourcePolicy(new PolicyStatement({ principals, actions, resources: ['*'], conditions }));
  };
  const send = ['kms:Decrypt', 'kms:GenerateDataKey*'];

  admit('events', send, FOR_OWN_ACCOUNT);
  admit('events', ['kms:DescribeKey']);
  admit('cloudwatch', send, FOR_OWN_ACCOUNT);
  admit(`logs.${Aws.REGION}`, [...send, 'kms:Encrypt', 'kms:ReEncrypt*', 'kms:DescribeKey'], {
    ArnLike: { 'kms:EncryptionContext:aws:logs:arn': arn('logs', `log-group:${logGroupName(naming)}*`) },
  });
}
