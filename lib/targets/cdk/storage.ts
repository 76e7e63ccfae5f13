import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import {
  AttributeType,
  BillingMode,
  type ITable,
  ProjectionType,
  StreamViewType,
  Table,
  TableEncryption,
} from 'aws-cdk-lib/aws-dynamodb';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { INDEXES, NUMBERS, TEXTS } from '../aws/attributes.ts';
import { departsFrom, type Stage } from './stage.ts';

/** As far back as the table can be restored. */
const RECOVERY_DAYS = 35;

export function createTable(
  scope: Construct,
  { naming, options: { restoredTable, encryptionKey } }: Stage,
): ITable {
  if (restoredTable)
    return Table.fromTableAttributes(scope, 'RestoredTable', {
      tableName: naming.table,
      tableStreamArn: restoredTable.streamArn,
    });
  const text = (name: string) => ({ name, type: AttributeType.STRING });
  const table = new Table(scope, 'Table', {
    tableName: naming.table,
    partitionKey: text(TEXTS.pk),
    sortKey: text(TEXTS.sk),
    billingMode: BillingMode.PAY_PER_REQUEST,
    stream: StreamViewType.NEW_IMAGE,
    timeToLiveAttribute: NUMBERS.expires,
    encryption: encryptionKey ? TableEncryption.CUSTOMER_MANAGED : TableEncryption.AWS_MANAGED,
    encryptionKey,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: true,
    removalPolicy: RemovalPolicy.RETAIN,
  });
  for (const { name, partition, sort } of INDEXES) {
    table.addGlobalSecondaryIndex({
      indexName: name,
      partitionKey: text(partition),
      sortKey: text(sort),
      projectionType: ProjectionType.KEYS_ONLY,
    });
  }
  return table;
}

export function createBucket(scope: Construct, { naming, options: { encryptionKey } }: Stage): Bucket {
  const bucket = new Bucket(scope, 'Blobs', {
    bucketName: naming.bucket,
    encryption: encryptionKey ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
    encryptionKey,
    bucketKeyEnabled: encryptionKey && true,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    versioned: true,
    lifecycleRules: [{ noncurrentVersionExpiration: Duration.days(RECOVERY_DAYS) }],
    removalPolicy: RemovalPolicy.RETAIN,
  });
  departsFrom(bucket, {
    S1: "Only the stage's own roles reach it, and an access log would cost more than the blobs",
  });
  return bucket;
}
