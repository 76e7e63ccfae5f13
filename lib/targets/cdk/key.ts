import { Aws } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Naming } from '../aws/naming.ts';
import { arn, logGroupName } from './stage.ts';

/** Lets AWS service principals use the key. The policy refers to no construct, so it creates no dependency cycle. */
export function admitServices(key: IKey, naming: Naming): void {
  const admit = (service: string, actions: string[], conditions?: Record<string, unknown>): void => {
    const principals = [new ServicePrincipal(`${service}.amazonaws.com`)];
    key.addToResourcePolicy(new PolicyStatement({ principals, actions, resources: ['*'], conditions }));
  };
  const send = ['kms:Decrypt', 'kms:GenerateDataKey*'];
  const ownAccount = { StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID } };
  admit('events', send, ownAccount);
  admit('events', ['kms:DescribeKey']);
  admit('cloudwatch', send, ownAccount);
  admit(`logs.${Aws.REGION}`, [...send, 'kms:Encrypt', 'kms:ReEncrypt*', 'kms:DescribeKey'], {
    ArnLike: { 'kms:EncryptionContext:aws:logs:arn': arn('logs', `log-group:${logGroupName(naming)}*`) },
  });
}
