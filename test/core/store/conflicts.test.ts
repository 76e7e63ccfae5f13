import { expect, it } from 'vitest';
import { MAX_CONFLICTS } from '../../../lib/core/store/conflicts.ts';
import { readRecord, updateRecord } from '../../../lib/core/store/records.ts';
import { loadApp } from '../../../lib/toolchain/load-app.ts';
import { run } from '../../support/run.ts';

const app = await loadApp('test/fixtures/notebook');
const key = { pk: 'view#notes.other#1', sk: 'counter' };

it('lets 200 simultaneous writers of one record all succeed', async () => {
  const { runtime } = await run(app);
  await Promise.all(
    Array.from({ length: 200 }, () => updateRecord<number>(runtime, key, (count = 0) => count + 1)),
  );
  expect((await readRecord(runtime, key)).value).toBe(200);
});

it('ends as unavailable, without pausing, when every try meets a conflict', async () => {
  const { runtime } = await run(app);
  const seen = { writes: 0, pauses: 0 };
  const ports = {
    ...runtime,
    clock: { ...runtime.clock, sleep: async () => void seen.pauses++ },
    store: {
      ...runtime.store,
      async write() {
        seen.writes++;
        return [{ index: 0 }];
      },
    },
  };
  await expect(updateRecord(ports, key, () => 1)).rejects.toMatchObject({ code: 'unavailable', status: 503 });
  expect(seen).toEqual({ writes: MAX_CONFLICTS, pauses: 0 });
});
