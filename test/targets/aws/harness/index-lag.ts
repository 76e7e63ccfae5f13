import { randomUUID } from 'node:crypto';
import { variable } from '../../../../lib/targets/aws/naming.ts';
import type { Json } from './gateway.ts';
import type { Harness } from './harness.ts';

const BATCH = 25;

/** Answers queries of the table's indexes from a copy of the table as it is now, until the returned function is called. */
export async function holdIndexes({ cloud: { gateway } }: Harness): Promise<() => void> {
  const table = variable('BATON_TABLE');
  const copy = `copy-${randomUUID()}`;
  const call = (operation: string, input: object): Promise<Json> =>
    gateway.call('dynamodb', operation, input);
  const { Table } = await call('DescribeTable', { TableName: table });
  await call('CreateTable', {
    TableName: copy,
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: Table.KeySchema,
    AttributeDefinitions: Table.AttributeDefinitions,
    GlobalSecondaryIndexes: Table.GlobalSecondaryIndexes.map(
      ({ IndexName, KeySchema, Projection }: Json) => ({ IndexName, KeySchema, Projection }),
    ),
  });
  let start: Json;
  do {
    const page = await call('Scan', { TableName: table, Limit: BATCH, ExclusiveStartKey: start });
    const puts = page.Items.map((Item: Json) => ({ PutRequest: { Item } }));
    if (puts.length > 0) await call('BatchWriteItem', { RequestItems: { [copy]: puts } });
    start = page.LastEvaluatedKey;
  } while (start);

  let held = true;
  gateway.use(({ operation, input }, next) => {
    if (held && operation === 'Query' && input.IndexName) input.TableName = copy;
    return next();
  });
  return () => {
    held = false;
  };
}
