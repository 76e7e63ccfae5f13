import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import type { Item } from '../../lib/core/ports/ports.ts';
import { itemsIn } from '../../lib/core/store/ranges.ts';
import type { Open } from './target.ts';

/** What `lib/core/ports/ports.ts` promises, whatever is behind it. */
export function portsBehaviour(open: Open): void {
  async function partition() {
    const { ports } = await open();
    const pk = `test#ports#${randomUUID()}`;
    const item = (sk: string, fields: Partial<Item> = {}): Item => ({
      pk,
      sk,
      format: 1,
      token: 't',
      ...fields,
    });
    const fill = (sks: string[]) => ports.store.write(sks.map((sk) => ({ put: item(sk) })));
    const keys = async (range = {}) => (await ports.store.query(pk, range)).items.map(({ sk }) => sk);
    return { ...ports, ports, pk, item, fill, keys };
  }

  describe('the store', () => {
    it('gives back every field as it was written', async () => {
      const { store, pk, item } = await partition();
      const indexes = [null, { partition: pk, sort: 'a' }];
      const full = item('注文#7', {
        revision: 3,
        body: '',
        payload: '"\uffff\0😀"',
        blob: 'b',
        indexes,
        expires: 2 ** 33,
      });
      await store.write([{ put: full }, { put: item('bare', { body: undefined }) }]);
      expect(await store.get({ pk, sk: full.sk })).toEqual(full);
      expect(await store.get({ pk, sk: 'bare' })).toStrictEqual(item('bare'));
      expect(await store.get({ pk, sk: 'missing' })).toBeUndefined();
      expect(await store.get({ pk, sk: 'x'.repeat(5000) })).toBeUndefined();
    });

    it('writes only over the expected revision, and returns what is there instead', async () => {
      const { store, item } = await partition();
      const [first, second] = [item('a', { revision: 1 }), item('a', { revision: 2, token: 'u' })];
      expect(await store.write([{ put: second, expect: 1 }])).toEqual([{ index: 0 }]);
      expect(await store.write([{ put: first, expect: 0 }])).toEqual([]);
      expect(await store.write([{ put: second, expect: 0 }])).toEqual([{ index: 0, existing: first }]);
      expect(await store.write([{ put: second, expect: 1 }])).toEqual([]);
      expect(await store.write([{ delete: first, expect: 1 }])).toEqual([{ index: 0, existing: second }]);
      expect(await store.write([{ delete: first, expect: 2 }])).toEqual([]);
      expect(await store.get(first)).toBeUndefined();
    });

    it('lets one of many racing writers win', async () => {
      const { store, item } = await partition();
      const writers = ['a', 'b', 'c', 'd', 'e'];
      const lost = await Promise.all(
        writers.map((token) => store.write([{ put: item('slot', { token }), expect: 0 }])),
      );
      const winners = writers.filter((_, index) => lost[index].length === 0);
      expect(winners).toEqual([(await store.get(item('slot')))?.token]);
    });

    it('stores all of a transaction or nothing, and names every conflict', async () => {
      const { store, item, keys } = await partition();
      const [kept, doomed] = [item('kept', { revision: 1 }), item('doomed', { revision: 1 })];
      await store.write([{ put: kept }, { put: doomed }]);
      const writes = (expected: number) => [
        { put: item('new'), expect: 0 },
        { put: kept, expect: expected },
        { delete: doomed, expect: expected },
      ];
      expect(await store.write(writes(2))).toEqual([
        { index: 1, existing: kept },
        { index: 2, existing: doomed },
      ]);
      expect(await keys()).toEqual(['doomed', 'kept']);
      expect(await store.write(writes(1))).toEqual([]);
      expect(await keys()).toEqual(['kept', 'new']);
    });

    it('takes 100 items in a transaction, and neither more nor one twice', async () => {
      const { fill, keys } = await partition();
      const names = (count: number) => Array.from({ length: count }, (_, n) => `${n}`);
      await expect(fill(names(101))).rejects.toThrow();
      await expect(fill(['a', 'a'])).rejects.toThrow();
      await fill(names(100));
      expect(await keys()).toHaveLength(100);
    });

    it('sorts by UTF-8 bytes', async () => {
      const { fill, keys } = await partition();
      const sorted = ['A', 'a', 'a\0', 'a\x01', 'aa', 'é', '\uffff', '😀'];
      await fill(sorted.toReversed());
      expect(await keys()).toEqual(sorted);
    });

    it('reads ranges with inclusive bounds, from either end', async () => {
      const { store, pk, fill, keys } = await partition();
      await fill(['a', 'b', 'c', 'd']);
      expect(await keys({ from: 'b', to: 'c' })).toEqual(['b', 'c']);
      expect(await keys({ from: 'bb' })).toEqual(['c', 'd']);
      expect(await keys({ to: 'c', reverse: true, limit: 2 })).toEqual(['c', 'b']);
      expect(await store.query(pk, { from: 'c', to: 'b' })).toEqual({ items: [], more: false });
      expect((await store.query(pk, { limit: 3 })).more).toBe(true);
      expect((await store.query(pk, { limit: 5 })).more).toBe(false);
    });

    it('pages through 3 MB in one partition', async () => {
      const { ports, store, pk, item } = await partition();
      const names = [...'abcdefghijklmnopqrst'];
      for (const sk of names) await store.write([{ put: item(sk, { payload: 'x'.repeat(150_000) }) }]);
      expect((await store.query(pk)).more).toBe(true);
      const read = [];
      for await (const { sk } of itemsIn(ports, pk)) read.push(sk);
      expect(read).toEqual(names);
    });

    it('gets many keys in the order asked, repeats and gaps included', async () => {
      const { store, pk, fill } = await partition();
      await fill(['3', '149']);
      const asked = [...Array.from({ length: 150 }, (_, n) => `${149 - n}`), '3'];
      const found = await store.getMany(asked.map((sk) => ({ pk, sk })));
      expect(found.map((item) => item?.sk)).toEqual(
        asked.map((sk) => (['3', '149'].includes(sk) ? sk : undefined)),
      );
    });

    it('keeps each index in step with its items', async () => {
      const { store, pk, item } = await partition();
      const placed = (sk: string, sort: string) => ({
        put: item(sk, { indexes: [null, null, null, null, { partition: pk, sort }] }),
      });
      await store.write([placed('a', '2'), placed('b', '1'), placed('c', '3'), placed('d', '4')]);
      await store.write([placed('b', '5'), { put: item('c') }, { delete: item('d') }]);
      expect((await store.lookup(4, pk)).items).toEqual([
        { pk, sk: 'a', sort: '2' },
        { pk, sk: 'b', sort: '5' },
      ]);
      expect(await store.lookup(4, pk, { reverse: true, limit: 1 })).toMatchObject({
        items: [{ sk: 'b' }],
        more: true,
      });
      expect((await store.lookup(3, pk)).items).toEqual([]);
    });
  });

  it('blobs come back as they were put, also when put twice, and a missing or deleted one is an error', async () => {
    const { blobs } = await partition();
    const [name, text] = [`log/out:lab.pour/${randomUUID()}`, JSON.stringify('é😀'.repeat(100_000))];
    await expect(blobs.get(name)).rejects.toThrow();
    await blobs.put(name, text);
    await blobs.put(name, text);
    expect(await blobs.get(name)).toBe(text);
    await blobs.delete(name);
    await blobs.delete(name);
    await expect(blobs.get(name)).rejects.toThrow();
  });

  it('a missing secret is an error that names it', async () => {
    const { secrets } = await partition();
    for (const store of ['ssm', 'secrets-manager'] as const)
      await expect(secrets.get({ kind: 'secret', name: 'NOT_SET_ANYWHERE', store })).rejects.toThrow(
        'NOT_SET_ANYWHERE',
      );
  });

  it('a queue that is idle, or not there, has a depth of 0', async () => {
    const { ports, idle } = await open();
    await idle();
    expect(await ports.queues.depth('lab.uploads')).toBe(0);
    expect(await ports.queues.depth('lab.nobody')).toBe(0);
  });

  it('queues accept many messages at once, and those for later wait for their time', async () => {
    const { ports, idle, advance, log } = await open();
    const upload = (key: string) => ({
      kind: undefined as never,
      id: key,
      source: 'aws.s3',
      'detail-type': 'Object Created',
      detail: { object: { key, size: 1, sequencer: '0' } },
    });
    const keys = Array.from({ length: 11 }, (_, n) => `queued-${n}`);
    const wakeups = keys.map((key) => ({ queue: 'lab.uploads', group: key, message: upload(key) }));
    const later = { ...wakeups[0], message: upload('queued-later'), at: ports.clock.now() + 600_000 };
    await ports.queues.send([later, ...wakeups]);
    await idle();
    for (const key of keys) expect(await log('sample', key)).toHaveLength(2);
    expect(await log('sample', 'queued-later')).toEqual([]);
    await advance(601);
    expect(await log('sample', 'queued-later')).toHaveLength(2);
  });
}
