import { INDEXES } from '../../../lib/targets/aws/attributes.ts';
import { conditionOf, plain, updated } from './expressions.ts';

/** Each table's key, and the partition attributes of its indexes. */
const SCHEMAS = {
  baton: { key: ['pk', 'sk'], indexes: INDEXES.map(({ partition }) => partition) },
  idempotency: { key: ['id'], indexes: [] },
  state: { key: ['pk', 'sk'], indexes: [] },
  events: { key: ['aggregateId', 'version'], indexes: ['isInitialEvent'] },
};

/** By DynamoDB's rules: names and values in UTF-8, a byte for two digits, and a little for each nesting. */
function bytesOf(attributes = {}): number {
  return Object.entries(attributes).reduce(
    (sum, [name, value]) => sum + Buffer.byteLength(name) + valueBytes(value),
    0,
  );
}

function valueBytes({ S, N, M, L }): number {
  if (S !== undefined) return Buffer.byteLength(S);
  if (N !== undefined) return Math.ceil(N.length / 2) + 1;
  if (M) return 3 + bytesOf(M) + Object.keys(M).length;
  return L ? L.reduce((sum, value) => sum + valueBytes(value) + 1, 3) : 1;
}

const units = (bytes: number, size: number) => Math.max(Math.ceil(bytes / size), 1);

const refusal = (type: string, fields) => ({ __type: `com.amazonaws.dynamodb.v20120810#${type}`, ...fields });

/** DynamoDB in memory. Each operation adds what it would be billed to `meter`. */
export function tables() {
  const partitions = new Map<string, object[]>();
  /** What the stream of Baton's table has yet to give. */
  const changes = [];

  function locate(table: string, key) {
    const [partition, sort] = SCHEMAS[table].key;
    const name = `${table}/${plain(key[partition])}`;
    if (!partitions.has(name)) partitions.set(name, []);
    const items = partitions.get(name);
    const index = items.findLastIndex((item) => !sort || plain(item[sort]) <= plain(key[sort]));
    const found = index >= 0 && (!sort || plain(items[index][sort]) === plain(key[sort]));
    return { items, index: found ? index : index + 1, old: found ? items[index] : undefined };
  }

  function planned(kind: string, input) {
    const { TableName: table, Item, Key, ConditionExpression, ReturnValuesOnConditionCheckFailure } = input;
    const { old } = locate(table, Item ?? Key);
    const next = {
      Put: () => Item,
      Update: () => updated(old, input),
      Delete: () => undefined,
    }[kind]();
    return {
      holds: conditionOf(ConditionExpression, input)(old),
      existing: ReturnValuesOnConditionCheckFailure ? old : undefined,
      // AWS's pages differ on which item a failed write is billed by, so it is the larger.
      units: units(Math.max(bytesOf(old), bytesOf(next)), 1024),
      apply(meter) {
        const { items, index } = locate(table, Item ?? Key);
        items.splice(index, old ? 1 : 0, ...(next ? [next] : []));
        for (const name of SCHEMAS[table].indexes) {
          const entryOf = (item) =>
            item?.[name] && JSON.stringify([item[name], item[name.replace('p', 's')]]);
          if (entryOf(old) !== entryOf(next)) meter.writeUnits += [old, next].filter(entryOf).length;
        }
        if (table === 'baton' && next) changes.push(next);
      },
    };
  }

  const single = (kind: string) => (input, meter) => {
    const write = planned(kind, input);
    meter.writeUnits += write.units;
    if (write.holds) return write.apply(meter) ?? {};
    meter.failedWrites++;
    return refusal('ConditionalCheckFailedException', {
      message: 'The condition failed',
      Item: write.existing,
    });
  };

  function GetItem({ TableName, Key }, meter) {
    const { old } = locate(TableName, Key);
    meter.readUnits += units(bytesOf(old), 4096);
    return { Item: old };
  }

  /** The keys in one of Baton's indexes. */
  function indexed(indexName: string) {
    const { partition, sort } = INDEXES.find(({ name }) => name === indexName);
    return [...partitions.values()]
      .flat()
      .filter((item) => item[partition])
      .map((item) => ({ pk: item.pk, sk: item.sk, [partition]: item[partition], [sort]: item[sort] }))
      .sort((a, b) => (a[sort].S < b[sort].S ? -1 : 1));
  }

  const operations = {
    GetItem,
    PutItem: single('Put'),
    UpdateItem: single('Update'),
    DeleteItem: single('Delete'),
    BatchGetItem({ RequestItems }, meter) {
      const found = Object.entries(RequestItems).map(([TableName, { Keys }]) => [
        TableName,
        Keys.flatMap((Key) => GetItem({ TableName, Key }, meter).Item ?? []),
      ]);
      return { Responses: Object.fromEntries(found) };
    },
    Query(input, meter) {
      const { TableName, IndexName, ExpressionAttributeValues, ScanIndexForward = true, Limit } = input;
      if (input.ExclusiveStartKey) throw new Error('The stand-in has no such query');
      const partition = plain(ExpressionAttributeValues[/:\w+/.exec(input.KeyConditionExpression)[0]]);
      const candidates = IndexName ? indexed(IndexName) : (partitions.get(`${TableName}/${partition}`) ?? []);
      const matching = candidates.filter(conditionOf(input.KeyConditionExpression, input));
      const Items = (ScanIndexForward ? matching : matching.toReversed()).slice(0, Limit);
      meter.readUnits +=
        units(
          Items.reduce((sum, item) => sum + bytesOf(item), 0),
          4096,
        ) / (IndexName ? 2 : 1);
      return {
        Items,
        Count: Items.length,
        LastEvaluatedKey: Items.length === Limit ? Items.at(-1) : undefined,
      };
    },
    TransactWriteItems({ TransactItems }, meter) {
      const writes = TransactItems.map((action) => planned(...Object.entries(action)[0]));
      for (const write of writes) meter.writeUnits += 2 * write.units;
      if (writes.every(({ holds }) => holds)) {
        for (const write of writes) write.apply(meter);
        return {};
      }
      meter.failedWrites++;
      const CancellationReasons = writes.map(({ holds, existing }) =>
        holds ? { Code: 'None' } : { Code: 'ConditionalCheckFailed', Item: existing },
      );
      return refusal('TransactionCanceledException', { message: 'A condition failed', CancellationReasons });
    },
  };

  return { operations, changes, partitions };
}
