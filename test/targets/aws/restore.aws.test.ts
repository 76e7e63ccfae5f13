import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { afterAll, expect, it, vi } from 'vitest';
import { runCli } from '../../../lib/cli/program.ts';
import { keyAttributes } from '../../../lib/targets/aws/attributes.ts';
import { assertChecked, recordHome } from '../../../lib/targets/aws/restore/home.ts';
import { systemBase } from '../../../lib/targets/aws/runtime.ts';
import { dynamoStore } from '../../../lib/targets/aws/store.ts';
import { startGateway } from './harness/gateway.ts';

const gateway = await startGateway();
vi.stubEnv('AWS_ENDPOINT_URL', gateway.url);
afterAll(() => gateway.close());
const dynamo = (operation, input) => gateway.call('dynamodb', operation, input);
let tables = 0;

async function newTable() {
  const table = `table-${++tables}`;
  await dynamo('CreateTable', {
    TableName: table,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: [
      { AttributeName: 'pk', KeyType: 'HASH' },
      { AttributeName: 'sk', KeyType: 'RANGE' },
    ],
  });
  const store = dynamoStore({ table }, systemBase, new DynamoDBClient({}));
  const items = async () =>
    (await dynamo('Scan', { TableName: table })).Items.filter(({ pk }) => pk.S !== 'registry#table').sort(
      (a, b) => (a.pk.S + a.sk.S).localeCompare(b.pk.S + b.sk.S),
    );
  const write = (...puts) => store.write(puts.map((put) => ({ put: { format: 1, token: 't', ...put } })));
  return { ...systemBase, table, store, items, write };
}

/** Makes a table, and a backup of it that some of the last writes have not reached. */
async function restored(fill, lost) {
  const [original, copy] = [await newTable(), await newTable()];
  await recordHome(original, original.table);
  await fill(original);
  for (const Item of (await dynamo('Scan', { TableName: original.table })).Items)
    await dynamo('PutItem', { TableName: copy.table, Item });
  for (const key of lost) await dynamo('DeleteItem', { TableName: copy.table, Key: keyAttributes(key) });
  async function check(...options) {
    const parts = [];
    const out = { write: (text) => parts.push(text) };
    return {
      code: await runCli(['check-restore', copy.table, ...options], { stdout: out, stderr: out }),
      printed: parts.join(''),
    };
  }
  return { original, copy, check, deploy: () => assertChecked(copy, copy.table) };
}

const commit = (number, key = 'a') => ({ pk: `log#order#${key}`, sk: `${number}.${number}` });
const progress = (revision) => ({ pk: 'progress#shop.pay#order#a', sk: '-', revision });
const many = Array.from({ length: 9 }, (_, n) => commit(1, `k${n}`));

it.each([
  ['nothing', []],
  ['a result, and the commit before it', [commit(2), commit(3)]],
  ['progress', [progress(1)]],
  ['all but one of many items', many.slice(1)],
])('completes a table that lacks %s, and only then allows a deploy', async (_, lost) => {
  const { original, copy, check, deploy } = await restored(async ({ write }) => {
    await write(commit(1));
    await write(commit(2));
    await write(commit(3), progress(1));
    await write(...many);
  }, lost);
  const whole = await original.items();
  await original.write(commit(4));
  await expect(deploy()).rejects.toThrow(`baton check-restore ${copy.table}`);
  const { code, printed } = await check('--json');
  expect([code, JSON.parse(printed).mended.length]).toEqual([0, lost.length]);
  expect(await copy.items()).toEqual(whole);
  await deploy();
});

it('takes an item that a later write has replaced for present', async () => {
  const { check } = await restored(async ({ write }) => {
    await write(commit(1), progress(1));
    await write(progress(2));
  }, []);
  expect(await check()).toEqual({ code: 0, printed: 'Checked 1 item of the last transactions.\n' });
});

it('names an item that the original table has changed since, and needs that to be accepted', async () => {
  const { original, copy, check, deploy } = await restored(({ write }) => write(commit(1), progress(2)), []);
  await copy.write(progress(1));
  await original.write(progress(3));
  expect(await check()).toEqual({
    code: 1,
    printed: expect.stringContaining('Missing: progress#shop.pay#order#a -, written with log#order#a 1.1'),
  });
  await expect(deploy()).rejects.toThrow('half a transaction');
  expect((await check('--accept')).code).toBe(0);
  await deploy();
});

it('reports what is missing when the original table is gone', async () => {
  const { original, check } = await restored(({ write }) => write(commit(1), progress(1)), [commit(1)]);
  await dynamo('DeleteTable', { TableName: original.table });
  expect(await check()).toEqual({
    code: 1,
    printed: expect.stringContaining('transactions.\nMissing: an item, written with'),
  });
});
