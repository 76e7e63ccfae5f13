import { expect, it, onTestFinished, vi } from 'vitest';
import { openDatabase } from '../../../lib/targets/embedded/database.ts';
import { sqliteStore } from '../../../lib/targets/embedded/store.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { seededRandom } from '../../../lib/testing/simulation/random.ts';

function open() {
  const database = openDatabase();
  onTestFinished(() => database.close());
  const clock = virtualClock();
  const newStore = () => sqliteStore(database, clock, () => {});
  return { database, store: newStore(), newStore };
}

const item = (pk, sk, fields = {}) => ({ pk, sk, format: 1, token: 't', ...fields });

it('reads what a store with an empty cache reads, whatever was written and read before', async () => {
  const { store, newStore } = open();
  const random = seededRandom(1, 'scenario');
  const sortKey = (pk) =>
    pk === 'text' ? random.pick(['a', '\0', '\uffff', '😀']) : String(random.int(0, pk === 'long' ? 70 : 5));
  for (let step = 0; step < 1500; step++) {
    const pk = random.pick(['short', 'long', 'text']);
    const sk = sortKey(pk);
    const expires = random.chance(0.1) ? { expires: 1 } : {};
    await store.write([
      random.chance(0.3) ? { delete: { pk, sk } } : { put: item(pk, sk, { body: `${step}`, ...expires }) },
    ]);
    if (step % 50 === 0) await store.expire();
    const bound = () => (random.chance(0.4) ? sortKey(pk) : undefined);
    const limit = random.pick([1, 3, undefined]);
    const range = { from: bound(), to: bound(), reverse: random.chance(0.5), limit };
    const key = { pk, sk: sortKey(pk) };
    expect(await store.query(pk, range)).toEqual(await newStore().query(pk, range));
    expect(await store.get(key)).toEqual(await newStore().get(key));
  }
});

it('reads the end of a long log from memory', async () => {
  const { store, database, newStore } = open();
  const slot = (n) => String(n).padStart(3, '0');
  const append = (writer, n) => writer.write([{ put: item('log', slot(n)), expect: 0 }]);
  const earlier = newStore();
  for (let n = 0; n < 100; n++) await append(earlier, n);
  await store.query('log', { reverse: true, limit: 1 });
  const reads = [vi.spyOn(database, 'row'), vi.spyOn(database, 'rows')];
  for (let n = 100; n < 200; n++) await append(store, n);
  const slotsIn = async (range) => (await store.query('log', range)).items.map(({ sk }) => sk);
  expect(await slotsIn({ from: '198' })).toEqual(['198', '199']);
  expect(await slotsIn({ reverse: true, limit: 1 })).toEqual(['199']);
  for (const read of reads) expect(read).not.toHaveBeenCalled();
  expect(await slotsIn({ from: '100' })).toHaveLength(100);
});

it('forgets a write whose transaction was undone', async () => {
  const { store, database } = open();
  await store.query('p');
  const results = await Promise.allSettled([
    store.write([{ put: item('p', '1') }, { put: item('q', '1') }]),
    database.transact(() => database.run('INSERT INTO nowhere VALUES (1)')),
  ]);
  expect(results.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect((await store.query('p')).items).toEqual([]);
  expect(await store.get({ pk: 'q', sk: '1' })).toBeUndefined();
});
