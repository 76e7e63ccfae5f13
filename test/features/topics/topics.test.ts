import { defineApp, topic } from 'baton-events';
import { describe, expect, test, vi } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { type Commit, commitOf, nextCommit, seal } from '../../../lib/core/log/commit.ts';
import { tempFolder } from '../../support/run.ts';
import { Audited, bus, numbers, Sold, upTo } from './support.ts';

describe('publishing', () => {
  test('an event has one id in its own log and in every topic', async () => {
    const app = await bus();
    const event = { type: 'Sold', data: { till: 'Zoë', n: 1 }, topics: ['a', 'b', 'a'] };
    const [{ id }] = (await app.ok(app.post('/events', event))).events;
    const found = [await app.log('sale', 'Zoë'), (await app.read('a')).events, (await app.read('b')).events];
    expect(found).toMatchObject(
      Array(3).fill([{ id, stream: 'sale', key: 'Zoë', correlationId: id, data: event.data }]),
    );
  });

  test('a known id counts once, and is refused for other data or other topics', async () => {
    const app = await bus();
    expect(await app.send([1, 1], { id: 'x' })).toEqual([
      { id: 'x', duplicate: false },
      { id: 'x', duplicate: true },
    ]);
    const [made] = await app.send([2]);
    expect(await app.send([2], { id: made.id })).toEqual([{ id: made.id, duplicate: true }]);
    for (const [id, n, to] of [
      ['x', 9, 'a'],
      ['x', 1, 'b'],
      [made.id, 2, 'b'],
    ])
      expect((await app.post('/events', { type: 'note', id, data: { n }, topics: [to] })).status).toBe(409);
    expect(numbers((await app.read()).events)).toEqual([1, 2]);
  });

  test.each([
    [{ topics: ['a', 'nowhere'] }, 404, 'body[1].topics: there is no topic "nowhere"'],
    [{ topics: ['a', 'strict'], data: { lines: [{ n: 'one' }] } }, 400, 'body[1].data.lines[0].n:'],
    [{ topics: ['strict'], data: {} }, 400, '"lines"'],
    [{ topics: ['strict'], data: { lines: upTo(2001) } }, 400, 'limit of 2000'],
    [{ topics: [] }, 400, 'needs `topics`'],
    [{ type: 'Audited' }, 403, 'not open'],
    [{ type: '' }, 400, 'body[1].type'],
    [{ key: 'k'.repeat(513) }, 413, 'body[1].key'],
    [{ data: undefined }, 400, 'body[1].data'],
  ])('one wrong entry stores nothing: %#', async (wrong, status, detail) => {
    const app = await bus();
    const lines = { type: 'array', uniqueItems: true, items: { properties: { n: { type: 'integer' } } } };
    await app.ok(app.put('/topics/strict', { schema: { required: ['lines'], properties: { lines } } }));
    const good = { type: 'note', data: {}, topics: ['a'] };
    const answer = await app.post('/events', [good, { ...good, ...wrong }]);
    expect(answer).toMatchObject({ status, body: { detail: expect.stringContaining(detail) } });
    expect((await app.read()).events).toEqual([]);
  });

  test.each([
    [{ schema: { properties: { n: { type: 'int' } } } }, 'schema.properties.n.type: must be one of'],
    [{ schema: { required: 'n' } }, 'schema.required'],
    [{ schema: { exclusiveMinimum: '1' } }, 'schema.exclusiveMinimum'],
    [{ schema: { pattern: '(' } }, 'schema.pattern'],
    [{ schema: { $ref: 'other.json' } }, 'schema.$ref'],
    [{ schema: { $ref: '#' } }, 'schema: cannot be used'],
    [{ schema: 'object' }, 'schema: must be'],
    [{ partitions: 0 }, 'body.partitions'],
    [{ partitions: 2 }, 'partitions: a has 1'],
  ])('refuses the settings %j', async (settings, detail) => {
    const { status, body } = await (await bus()).put('/topics/a', settings);
    expect([status >= 400 && status < 500, body.detail]).toEqual([true, expect.stringContaining(detail)]);
  });

  test('a schema may have fields named like keywords, and names the field that it does not allow', async () => {
    const app = await bus();
    const properties = {
      type: { type: 'string' },
      id: { $ref: '#/$defs/id' },
      required: { const: { type: 5 } },
    };
    const schema = { properties, additionalProperties: false, $defs: { id: { type: 'string' } } };
    expect(await app.ok(app.put('/topics/a', { schema }))).toMatchObject({ schema });
    await app.send([0], { data: { type: 't', id: 'i' } });
    const { body } = await app.post('/events', { type: 'note', topics: ['a'], data: { extra: 1 } });
    expect(body.detail).toContain('body.data.extra: is not allowed');
    expect(await app.ok(app.put('/topics/a'))).toMatchObject({ schema });
    expect(await app.ok(app.put('/topics/a', { schema: null }))).not.toHaveProperty('schema');
  });

  test('a delayed event arrives once in each topic, never early, and is found by its id', async () => {
    const app = await bus();
    const deliverAt = new Date(app.clock.now() + 60_000).toISOString();
    const [{ id }] = await app.send([1], { topics: ['a', 'b'], key: 'k', deliverAt });
    await app.advance(59);
    expect((await app.read()).events).toEqual([]);
    await app.advance(1);
    await app.send([2]);
    expect((await app.read('b')).events).toMatchObject([{ id, stream: 'b', key: 'k', time: deliverAt }]);
    expect(numbers((await app.read('a', `after=${id}`)).events)).toEqual([2]);
  });
});

describe('reading', () => {
  test('after an id, since a time, from a cursor and from the end', async () => {
    const app = await bus();
    const [, second] = await app.send([1, 2, 3]);
    await app.advance(10);
    await app.send([4], { id: '注文#7' });
    await app.send([5]);
    const from = async (query) => numbers((await app.read('a', query)).events);
    expect(await from(`after=${second.id}`)).toEqual([3, 4, 5]);
    expect(await from(`after=${encodeURIComponent('注文#7')}`)).toEqual([5]);
    expect(await from('since=2030-01-01T01:00:10+01:00')).toEqual([4, 5]);
    expect(await from('last=1')).toEqual([5]);
    const { cursor } = await app.read('a', 'limit=2');
    expect(await from(`cursor=${cursor}`)).toEqual([3, 4, 5]);
    const refused = [`b/events?cursor=${cursor}`, `a/events?cursor=${cursor}&last=1`, 'a/events?since=today'];
    for (const path of refused) expect((await app.get(`/topics/${path}`)).status).toBe(400);
    expect((await app.get(`/topics/b/events?after=${second.id}`)).status).toBe(404);
  });

  test('a long poll ends with the first event', async () => {
    const app = await bus();
    const waiting = app.read('a', `wait=20&cursor=${(await app.read()).cursor}`);
    await app.advance(5);
    await app.send([1]);
    expect(numbers((await waiting).events)).toEqual([1]);
  });

  test('partitions keep each key in order, and every way of reading agrees', async () => {
    const app = await bus();
    await app.put('/topics/p', { partitions: 4 });
    for (const n of upTo(40)) {
      await app.send([n], { topics: ['p'], key: `k${n % 7}` });
      if (n % 6 === 0) await app.advance(1);
    }
    const { events } = await app.read('p');
    for (const k of upTo(7))
      expect(numbers(events.filter(({ key }) => key === `k${k}`))).toEqual(
        upTo(40).filter((n) => n % 7 === k),
      );
    for (const at of [0, 9, 22, 39])
      expect((await app.read('p', `after=${events[at].id}`)).events).toEqual(events.slice(at + 1));
    const alone = await Promise.all(upTo(4).map((number) => app.read('p', `partition=${number}`)));
    expect(alone.filter((page) => page.events.length > 0).length).toBeGreaterThan(1);
    expect((await app.get('/topics?limit=2')).body).toMatchObject({
      topics: [{ name: 'a' }, { name: 'b' }],
      cursor: 'p',
    });
    expect((await app.get('/topics?cursor=p')).body).toMatchObject({ topics: [{ size: 40 }], cursor: null });
  });

  test('35 large events, ten at a time, are exactly 35 by cursor and by pull', async () => {
    const app = await bus();
    await app.subscribe();
    for (const n of upTo(35)) await app.send([n], { data: { n, text: 'x'.repeat(200_000) } });
    const [read, pulled] = [[], []];
    for (let page = await app.read('a', 'limit=10'); page.events.length > 0; ) {
      read.push(...numbers(page.events));
      page = await app.read('a', `limit=10&cursor=${page.cursor}`);
    }
    for (let batch = await app.pull(); batch.length > 0; batch = await app.pull()) {
      pulled.push(...numbers(batch));
      await app.ack(batch);
    }
    expect([read, pulled]).toEqual([upTo(35), upTo(35)]);
  });

  test('reading goes on past pages that the store cuts short', async () => {
    const app = await bus();
    for (const n of upTo(9)) await app.send([n]);
    const { query } = app.runtime.store;
    vi.spyOn(app.runtime.store, 'query').mockImplementation((pk, range) =>
      query(pk, { ...range, limit: Math.min(range?.limit ?? 2, 2) }),
    );
    expect(numbers((await app.read()).events)).toEqual(upTo(9));
  });

  test('a page reads no more commits than hold its events', async () => {
    const app = await bus();
    await app.subscribe();
    for (const batch of upTo(30)) await app.send(upTo(50, batch * 50));
    await app.idle();
    const query = vi.spyOn(app.runtime.store, 'query');
    expect([(await app.read()).events.length, (await app.pull({ limit: 100 })).length]).toEqual([100, 100]);
    const pages = await Promise.all(query.mock.results.map(({ value }) => value));
    // Two commits for each, and the head for the pull.
    expect(pages.flatMap(({ items }) => items)).toHaveLength(5);
  });

  test('a time or an id among a million events takes a logarithmic number of reads', async () => {
    const app = await bus();
    const { runtime, clock } = app;
    const log = { stream: 'topic:a', key: '0' };
    const start = clock.now();
    const events = upTo(250).map((n) => ({ type: 't', version: 1, data: n, source: 'api', hops: 0 }));
    const sealed = await seal(runtime, log, { events, sends: [] });
    let head: Commit | undefined;
    for (const batch of upTo(40)) {
      const writes = upTo(100, batch * 100).map((second) => {
        const write = nextCommit(runtime, log, head, sealed, { notBefore: start + second * 1000 });
        head = commitOf(log, write.put);
        return write;
      });
      await runtime.store.write(writes);
    }
    await app.send([1], { id: 'mine' });
    await app.send([2]);
    await app.idle();
    const spies = (['query', 'get', 'getMany'] as const).map((name) => vi.spyOn(runtime.store, name));
    async function find(query) {
      for (const spy of spies) spy.mockClear();
      const [event] = (await app.read('a', `limit=1&${query}`)).events;
      const pages = await Promise.all(spies[0].mock.results.map(({ value }) => value));
      expect(pages.flatMap((page) => page.items).length).toBeLessThanOrEqual(20);
      return { ...event, reads: spies.flatMap((spy) => spy.mock.calls).length };
    }
    const byTime = await find(`since=${new Date(start + 2_718_000).toISOString()}`);
    expect(byTime.sequence).toBe(2718 * 250 + 1);
    expect(byTime.reads).toBeLessThanOrEqual(Math.log2(1e6));
    for (const [id, sequence] of [
      [byTime.id, byTime.sequence + 1],
      ['mine', 1_000_002],
    ]) {
      const byId = await find(`after=${id}`);
      expect([byId.sequence, byId.reads <= 6]).toEqual([sequence, true]);
    }
  });
});

describe('declared topics', () => {
  const sell = (app, ns, fields = {}) =>
    app.ok(
      app.post(
        '/events',
        ns.map((n) => ({ type: 'Sold', data: { till: `t${n % 3}`, n }, ...fields })),
      ),
    );

  test('get the events that match, once each and under their own ids', async () => {
    const app = await bus({
      'shop/all.ts': { default: topic({ on: ['sale.*'], partitions: 2 }) },
      'shop/even.ts': { default: topic({ name: 'even', on: [Sold], where: ({ data }) => data.n % 2 === 0 }) },
    });
    await sell(app, upTo(300));
    await sell(app, [300], { topics: ['shop.all'] });
    await app.idle();
    const { events } = await app.read('shop.all', 'limit=1000');
    expect(events).toHaveLength(301);
    const own = await app.log('sale', 't1');
    expect(events.filter(({ key }) => key === 't1').map(({ id }) => id)).toEqual(own.map(({ id }) => id));
    expect((await app.read('shop.all', `limit=1&after=${events[150].id}`)).events).toEqual([events[151]]);
    expect((await app.get('/topics/even')).body).toMatchObject({ declared: true, size: 151 });
    expect((await app.post('/events', { type: 'x', data: 1, topics: ['even'] })).status).toBe(403);
    expect((await app.put('/topics/even')).status).toBe(409);
  });

  test('hold a key at an event that their schema refuses', async () => {
    const schema = { properties: { n: { maximum: 5 } } };
    const app = await bus({ 'shop/small.ts': { default: topic({ on: [Sold], schema }) } });
    await sell(app, [0, 6, 3]);
    await app.idle();
    const [incident] = await app.openIncidents('shop.small');
    expect(incident).toMatchObject({ event: { data: { n: 6 } }, held: 1 });
    await app.post(`/incidents/${incident.id}/retry`, { data: { till: 't0', n: 5 } });
    await app.idle();
    expect(numbers((await app.read('shop.small')).events)).toEqual([0, 5, 3]);
  });

  test('cannot change their partitions', async () => {
    const data = tempFolder();
    const files = (partitions) => ({ 'shop/all.ts': { default: topic({ on: [Sold], partitions }) } });
    await (await bus(files(2), { data })).close();
    await expect(bus(files(3), { data })).rejects.toThrow('partitions: shop.all has 2');
  });

  test("do not reach another domain's private events", () => {
    const plan = (on) => () =>
      planApp(defineApp({ 'shop/messages.ts': { Audited }, 'other/t.ts': { default: topic({ on }) } }));
    expect(plan(['*'])).toThrow('other/t.ts: on: "*" matches no event');
    expect(plan([Audited])).toThrow('Audited is private to shop');
  });
});
