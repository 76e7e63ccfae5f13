import { expect, it, vi } from 'vitest';
import { Unavailable } from '../../../lib/core/ports/unavailable.ts';
import { offload, write } from '../../../lib/core/store/items.ts';
import { putRecord, readRecord, updateRecord } from '../../../lib/core/store/records.ts';
import { loadApp } from '../../../lib/toolchain/load-app.ts';
import { run, tempFolder } from '../../support/run.ts';

const app = await loadApp('test/fixtures/notebook');
const LARGE = 360_000;
const key = { pk: 'view#notes.other#1', sk: 'row' };

async function start(options = {}, names = new Set<string>()) {
  const baton = await run(app, options);
  const { blobs } = baton.runtime;
  const { put } = blobs;
  blobs.put = (name, text) => {
    names.add(name);
    return put(name, text);
  };
  const firstLetter = (name: string) =>
    blobs.get(name).then(
      (text) => /"(\w)\1{9}/.exec(text)[1],
      () => '',
    );
  return {
    ...baton,
    names,
    async note(letter: string, length = LARGE, id = 'n') {
      await baton.post('/commands/Write', { id, letter, length });
      await baton.idle();
    },
    /** The letter of each blob that is still there. */
    async kept() {
      await baton.idle();
      return (await Promise.all([...names].map(firstLetter))).sort().join('');
    },
    set: (letter: string) => updateRecord(baton.runtime, key, () => letter.repeat(LARGE)),
  };
}

it('keeps one blob for each large row and snapshot, also after a restart, and none for a small one', async () => {
  const data = tempFolder();
  const first = await start({ data });
  for (const letter of 'aba') await first.note(letter);
  expect(await first.kept()).toBe('aaaa');
  await first.close();

  const second = await start({ data, clock: first.clock }, first.names);
  await second.note('c');
  expect(await second.kept()).toBe('cccc');
  expect((await second.get('/views/copies/second')).body.value.text).toBe('c'.repeat(LARGE));
  await second.note('d', 1);
  expect(await second.kept()).toBe('');
  expect(second.reports).toEqual([]);
});

it('removes the blobs of a generation that was replaced', async () => {
  const baton = await start();
  await baton.note('a');
  for (const view of ['pages', 'copies']) await baton.post(`/rebuilds/${view}`);
  await baton.advance(300);
  expect(await baton.kept()).toBe('aaaa');
  for (const row of ['pages/n', 'copies/first'])
    expect((await baton.get(`/views/${row}`)).body.value.text).toHaveLength(LARGE);
});

it('removes the blobs of rows that lost a race', async () => {
  const baton = await start();
  const { store } = baton.runtime;
  const { write: real } = store;
  let races = 2;
  store.write = async (writes) =>
    writes[0].put?.sk === 'first' && races-- > 0 ? [{ index: 0 }] : real(writes);
  await baton.note('a');
  expect(races).toBe(-1);
  expect(await baton.kept()).toBe('aaaa');
});

it('removes the blob of a record that expires, but not while the record is there', async () => {
  const baton = await start();
  const { runtime, clock } = baton;
  await write(runtime, [
    await putRecord(runtime, key, 'a'.repeat(LARGE), { expires: clock.now() / 1000 + 60 }),
  ]);
  await baton.advance(2 * 86_400);
  expect(await baton.kept()).toBe('a');
  await runtime.store.write([{ delete: key }]);
  await baton.advance(86_400);
  expect(await baton.kept()).toBe('');
});

it('keeps the live blob when an answer is lost, and when a write is never stored', async () => {
  const baton = await start();
  const { runtime } = baton;
  await baton.set('a');
  await putRecord(runtime, key, 'x'.repeat(LARGE), { expect: 1 });
  expect(await baton.kept()).toBe('ax');

  const { write: real } = runtime.store;
  vi.spyOn(runtime.clock, 'sleep').mockResolvedValueOnce();
  vi.spyOn(runtime.store, 'write').mockImplementationOnce(async (writes) => {
    await real(writes);
    throw new Unavailable('The answer was lost');
  });
  await baton.set('b');
  expect(await baton.kept()).toBe('bx');
  expect((await readRecord(runtime, key)).value).toBe('b'.repeat(LARGE));
});

it('reads again when a record is replaced between its item and its blob', async () => {
  const baton = await start();
  const { store } = baton.runtime;
  await baton.set('a');
  const old = await store.get(key);
  await baton.set('b');
  expect(await baton.kept()).toBe('b');
  vi.spyOn(store, 'get').mockResolvedValueOnce(old);
  expect((await readRecord(baton.runtime, key)).value).toBe('b'.repeat(LARGE));
});

it('leaves a blob that is named after its content, which another record may share', async () => {
  const baton = await start();
  const { runtime } = baton;
  const payload = await offload(runtime, key.pk, JSON.stringify('a'.repeat(LARGE)), 0);
  const shared = (sk: string) => ({ put: { ...key, sk, format: 1, token: sk, revision: 1, ...payload } });
  await runtime.store.write([shared('row'), shared('twin')]);
  await baton.set('b');
  expect(await baton.kept()).toBe('ab');
});
