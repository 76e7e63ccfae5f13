import { conditionOf, plain, updated } from './expressions.ts';

const SCAN_PAGE_BYTES = 1024 * 1024;

const keySchema = (names: readonly string[]) => names.map((AttributeName) => ({ AttributeName }));

/** A table's properties as a template has them. `indexes` gives the key and the projection of each by its name. */
export function tableOf(TableName: string, key: readonly string[], indexes = {}) {
  const GlobalSecondaryIndexes = Object.entries(indexes).map(([IndexName, { key, projection }]) => ({
    IndexName,
    KeySchema: keySchema(key),
    Projection: { ProjectionType: projection ?? 'KEYS_ONLY' },
  }));
  return { TableName, KeySchema: keySchema(key), GlobalSecondaryIndexes };
}

const namesOf = (schema) => schema.map(({ AttributeName }) => AttributeName);

const pick = (item, names: readonly string[]) =>
  Object.fromEntries(names.flatMap((name) => (item[name] ? [[name, item[name]]] : [])));

/** What an index holds of an item, if it holds the item at all. */
function entryIn({ key, kept }, item) {
  if (!item || !key.every((name) => item[name])) return undefined;
  return kept ? pick(item, kept) : item;
}

function moveInIndex(index, old, next): void {
  const partitionOf = (item) => plain(item[index.key[0]]);
  if (entryIn(index, old)) index.items.get(partitionOf(old)).delete(old);
  if (entryIn(index, next))
    index.items.set(partitionOf(next), (index.items.get(partitionOf(next)) ?? new Set()).add(next));
}

/** An entry that moves is deleted and put, and one that does not change costs nothing. */
function indexUnits(index, old, next): number {
  const entries = [entryIn(index, old), entryIn(index, next)];
  const differ = (names?: string[]) =>
    new Set(entries.map((entry) => JSON.stringify(entry && names ? pick(entry, names) : entry))).size > 1;
  const sizes = entries.filter(Boolean).map((entry) => units(bytesOf(entry), 1024));
  if (differ(index.key)) return sizes.reduce((a, b) => a + b, 0);
  return differ() ? Math.max(...sizes) : 0;
}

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

/** DynamoDB in memory. Each operation adds what it would be billed to `meter`. `onChange` is the stream. */
export function tables(onChange) {
  const partitions = new Map<string, object[]>();
  const schemas = {};

  function add({ TableName, KeySchema, GlobalSecondaryIndexes = [] }) {
    const key = namesOf(KeySchema);
    const indexes = GlobalSecondaryIndexes.map(({ IndexName: name, KeySchema, Projection }) => {
      const { ProjectionType, NonKeyAttributes = [] } = Projection;
      const own = namesOf(KeySchema);
      return {
        name,
        key: own,
        /** The items that it lists, by its partition key. */
        items: new Map<string, Set<object>>(),
        kept: ProjectionType === 'ALL' ? undefined : [...key, ...own, ...NonKeyAttributes],
      };
    });
    schemas[TableName] = { key, indexes };
  }

  function locate(table: string, key) {
    const [partition, sort] = schemas[table].key;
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
      ConditionCheck: () => old,
    }[kind]();
    return {
      holds: conditionOf(ConditionExpression, input)(old),
      existing: ReturnValuesOnConditionCheckFailure ? old : undefined,
      // AWS's pages differ on which item a failed write is billed by, so it is the larger.
      units: units(Math.max(bytesOf(old), bytesOf(next)), 1024),
      apply(meter) {
        if (next === old) return {};
        const { items, index } = locate(table, Item ?? Key);
        items.splice(index, old ? 1 : 0, ...(next ? [next] : []));
        const { key, indexes } = schemas[table];
        for (const one of indexes) moveInIndex(one, old, next);
        const forIndexes = indexes.reduce((sum, one) => sum + indexUnits(one, old, next), 0);
        meter.writeUnits += forIndexes;
        meter.indexUnits += forIndexes;
        const keys = pick(Item ?? Key, key);
        onChange({ table, partition: plain(keys[key[0]]), keys, old, item: next });
        return { Attributes: { ALL_NEW: next, ALL_OLD: old }[input.ReturnValues] };
      },
    };
  }

  const single = (kind: string) => (input, meter) => {
    const write = planned(kind, input);
    meter.writeUnits += write.units;
    if (write.holds) return write.apply(meter);
    meter.failedWrites++;
    return refusal('ConditionalCheckFailedException', {
      message: 'The condition failed',
      Item: write.existing,
    });
  };

  function GetItem({ TableName, Key, ConsistentRead }, meter) {
    const { old } = locate(TableName, Key);
    meter.readUnits += units(bytesOf(old), 4096) / (ConsistentRead ? 1 : 2);
    return { Item: old };
  }

  function indexed(table: string, indexName: string, partition: string) {
    const index = schemas[table].indexes.find(({ name }) => name === indexName);
    const sort = index.key.at(-1);
    return [...(index.items.get(partition) ?? [])]
      .map((item) => entryIn(index, item))
      .sort((a, b) => (plain(a[sort]) < plain(b[sort]) ? -1 : 1));
  }

  const operations = {
    GetItem,
    PutItem: single('Put'),
    UpdateItem: single('Update'),
    DeleteItem: single('Delete'),
    BatchGetItem({ RequestItems }, meter) {
      const found = Object.entries(RequestItems).map(([TableName, { Keys, ConsistentRead }]) => [
        TableName,
        Keys.flatMap((Key) => GetItem({ TableName, Key, ConsistentRead }, meter).Item ?? []),
      ]);
      return { Responses: Object.fromEntries(found) };
    },
    TransactGetItems({ TransactItems }, meter) {
      const Responses = TransactItems.map(({ Get: { TableName, Key } }) => {
        const { old } = locate(TableName, Key);
        meter.readUnits += 2 * units(bytesOf(old), 4096);
        return { Item: old };
      });
      return { Responses };
    },
    Query(input, meter) {
      const { TableName, IndexName, ExpressionAttributeValues, ScanIndexForward = true, Limit } = input;
      if (input.ExclusiveStartKey) throw new Error('The stand-in has no such query');
      const partition = plain(ExpressionAttributeValues[/:\w+/.exec(input.KeyConditionExpression)[0]]);
      const candidates = IndexName
        ? indexed(TableName, IndexName, partition)
        : (partitions.get(`${TableName}/${partition}`) ?? []);
      const matching = candidates.filter(conditionOf(input.KeyConditionExpression, input));
      const Items = (ScanIndexForward ? matching : matching.toReversed()).slice(0, Limit);
      meter.readUnits +=
        units(
          Items.reduce((sum, item) => sum + bytesOf(item), 0),
          4096,
        ) / (input.ConsistentRead ? 1 : 2);
      return {
        Items,
        Count: Items.length,
        LastEvaluatedKey: Items.length === Limit ? Items.at(-1) : undefined,
      };
    },
    Scan({ TableName, ExclusiveStartKey, ConsistentRead }, meter) {
      const start = ExclusiveStartKey && locate(TableName, ExclusiveStartKey);
      const all = [...partitions].flatMap(([name, items]) =>
        name.startsWith(`${TableName}/`) ? [items] : [],
      );
      const rest = start
        ? [start.items.slice(start.index + (start.old ? 1 : 0)), ...all.slice(all.indexOf(start.items) + 1)]
        : all;
      const Items = [];
      let bytes = 0;
      for (const item of rest.flat()) {
        if (bytes >= SCAN_PAGE_BYTES) break;
        bytes += bytesOf(item);
        Items.push(item);
      }
      meter.readUnits += units(bytes, 4096) / (ConsistentRead ? 1 : 2);
      return { Items, LastEvaluatedKey: bytes >= SCAN_PAGE_BYTES ? Items.at(-1) : undefined };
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

  return { add, operations, partitions };
}
