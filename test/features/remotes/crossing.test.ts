import { cpSync } from 'node:fs';
import {
  aggregate,
  BadEvent,
  defineApp,
  domain,
  processor,
  projection,
  remote,
  repair,
  route,
  share,
  topic,
  workflow,
} from 'baton-events';
import { testApp } from 'baton-events/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod/mini';
import { appOf, desk, Lost, Priced, parcel, parcels, post, Sent, trail, world } from './apps.ts';

const claims = domain('claims');
const Opened = claims.event('Opened', { ...parcel, stream: 'claim' });
const a = (n) => ({ id: 'a', n });
const codes = async (app) => (await app.incidents()).map(({ error }) => error.code);

describe('a reader', () => {
  it('gets the history and what follows, in order, and nothing else of the log', async () => {
    const { start } = world();
    const owner = await start('post', post());
    const first = await owner.publish(Sent, a(1));
    await owner.publish(Priced, a(2));
    const sentAt = owner.now().toISOString();
    await owner.advance({ hours: 1 });
    const seen = [];
    const handle = (event) => {
      seen.push(event);
      return Opened(event.data);
    };
    const reader = await start(
      'desk',
      desk([Sent, Lost], { 'claims/open.ts': processor({ on: [Sent], emits: [Opened], handle }) }),
    );
    await owner.publish(Lost, a(3));

    expect(await reader.view('trail', 'a')).toEqual(['Sent 1', 'Lost 3']);
    expect(seen).toMatchObject([
      {
        type: 'Sent',
        stream: 'post.parcel',
        key: 'a',
        time: sentAt,
        correlationId: first.id,
        causationId: first.id,
      },
    ]);
    expect(await reader.events(Opened)).toMatchObject([{ correlationId: first.id }]);
    expect((await reader.log('post.parcel', 'a')).map(({ type }) => type)).toEqual([
      'post.Sent',
      'post.Lost',
    ]);
    expect([...owner.reports, ...reader.reports]).toEqual([]);
  });

  it("gets no field that the owner's schema does not declare", async () => {
    const { start } = world();
    const owner = await start('post', post());
    const reader = await start('desk', desk());
    await owner.publish(Sent, { ...a(1), card: '4111' });
    expect(await owner.log('parcel', 'a')).toMatchObject([{ data: { card: '4111' } }]);
    expect((await reader.log('post.parcel', 'a')).map(({ data }) => data)).toEqual([a(1)]);
  });

  it('gets neither such a field nor one that an upcaster drops from an older version', async () => {
    const Old = parcels.event('Sent', { ...parcel, data: z.extend(parcel.data, { pin: z.string() }) });
    const upcast = { 1: ({ pin: _, ...old }) => ({ ...old, n: old.n * 100 }) };
    const New = parcels.event('Sent', { ...parcel, version: 2, upcast });
    const { start } = world();
    await (await start('post', post([], { Old }))).publish(Old, { ...a(1), pin: '1234', card: '4111' });
    const owner = await start('post', post([New], { New }));
    const { body: feed } = await owner.post('/feeds/desk', { protocol: 1, types: ['Sent'] });
    expect(feed.items.map(({ version, data }) => [version, data])).toEqual([[2, a(100)]]);
    expect(await (await start('desk', desk([New]))).view('trail', 'a')).toEqual(['Sent 100']);
  });

  it("waits for an old event that the owner cannot upcast, which is the owner's incident", async () => {
    const upcast = { 1: (old) => (old.n === 2 ? { ...old, n: 'two' } : old) };
    const New = parcels.event('Sent', { ...parcel, version: 2, upcast });
    const { start } = world();
    const before = await start('post', post([]));
    for (const n of [1, 2, 3]) await before.publish(Sent, a(n));
    const owner = await start('post', post([New], { New }));
    const reader = await start('desk', desk([New]));
    expect(await reader.view('trail', 'a')).toEqual(['Sent 1']);
    const incidents = await owner.incidents();
    expect(incidents).toMatchObject([
      { subscriber: 'platform.share-desk', error: { code: 'schema-mismatch' } },
    ]);

    await owner.post(`/incidents/${incidents[0].id}/retry`, { data: a(2), reason: 'The upcaster is wrong' });
    await owner.settle();
    expect(await reader.view('trail', 'a')).toEqual(['Sent 1', 'Sent 2', 'Sent 3']);
  });

  it('gets nothing of an event that no longer fits its schema, since its declared fields are not known', async () => {
    const sentWith = (n) =>
      parcels.event('Sent', { ...parcel, data: z.union([z.extend(parcel.data, { n })]) });
    const [Old, New] = [sentWith(z.number()), sentWith(z.number().check(z.refine((n) => n > 1)))];
    const { start } = world();
    await (await start('post', post([], { Old }))).publish(Old, { ...a(1), card: '4111' });
    const owner = await start('post', post([New], { New }));
    expect((await owner.post('/feeds/desk', { protocol: 1, types: ['Sent'] })).body.items).toEqual([]);
    expect(await owner.incidents()).toMatchObject([{ error: { code: 'schema-mismatch' } }]);
  });

  it('gets large data, and more than fits in one answer', async () => {
    const Scanned = parcels.event('Scanned', {
      ...parcel,
      data: z.object({ id: z.string(), n: z.number(), scan: z.string() }),
    });
    const { start } = world();
    const owner = await start('post', post([Scanned], { Scanned }));
    for (let n = 0; n < 12; n++)
      await owner.publish(Scanned, { id: `k${n % 6}`, n, scan: String(n % 10).repeat(1e6) });
    const reader = await start('desk', desk([Scanned]));
    for (let n = 0; n < 6; n++) {
      const events = await reader.log('post.parcel', `k${n}`);
      expect(events.map(({ data }) => [data.n, data.scan.length])).toEqual([
        [n, 1e6],
        [n + 6, 1e6],
      ]);
    }
  });

  it('gives a later view the history, and a later processor only what happened after its deploy', async () => {
    const { start } = world();
    const owner = await start('post', post());
    await start('desk', appOf({}));
    await owner.publish(Sent, a(1));
    await owner.advance({ seconds: 1 });
    const seen = { now: [], all: [] };
    const files = {
      'claims/now.ts': processor({ on: [Sent], handle: ({ data }) => void seen.now.push(data.n) }),
      'claims/all.ts': processor({
        on: [Sent],
        from: 'beginning',
        handle: ({ data }) => void seen.all.push(data.n),
      }),
    };
    await start('desk', desk([Sent], files));
    await owner.publish(Sent, a(2));
    await owner.close();
    const reader = await start('desk', desk([Sent], { ...files, 'other/late.ts': trail([Sent], 'late') }));
    await reader.advance({ minutes: 1 });
    expect(seen).toEqual({ now: [2], all: [1, 2] });
    expect(await reader.view('late', 'a')).toEqual(['Sent 1', 'Sent 2']);
  });

  it('keeps what came before `historyUntil` from its processors', async () => {
    const { start } = world();
    const owner = await start('post', post());
    await owner.publish(Sent, a(1));
    await owner.advance({ seconds: 1 });
    await owner.publish(Sent, a(2));
    const seen = [];
    const files = {
      'claims/open.ts': processor({ on: [Sent], handle: ({ data }) => void seen.push(data.n) }),
    };
    const reader = await start('desk', desk([Sent], files, { historyUntil: owner.now().toISOString() }));
    expect([seen, await reader.view('trail', 'a')]).toEqual([[2], ['Sent 1', 'Sent 2']]);
  });

  it('shows no run for history that starts none, and replays by the time in the owner', async () => {
    const { start } = world();
    const owner = await start('post', post());
    await owner.publish(Sent, { id: 'old', n: 0 });
    await owner.publish(Sent, a(1));
    await owner.advance({ hours: 1 });
    const since = owner.now().toISOString();
    await owner.publish(Sent, a(2));
    const seen = [];
    const files = {
      'claims/open.ts': processor({ on: [Sent], handle: ({ data }) => void seen.push(data.n) }),
      'claims/run.ts': workflow({ name: 'run', on: Sent, steps: (flow) => flow.sleep('rest', 1) }),
    };
    const reader = await start('desk', desk([Sent], files, { historyUntil: since }));
    expect((await reader.get('/workflows/run/runs/old')).status).toBe(404);
    expect((await reader.post('/replays', { subscriber: 'claims.open', since })).status).toBe(202);
    await reader.advance({ minutes: 1 });
    expect(seen).toEqual([2, 2]);
  });

  it('finds each of many flows of one key, and debounces them as one burst', async () => {
    const { start } = world();
    const owner = await start('post', post());
    const ids = [];
    for (let n = 0; n < 30; n++) ids.push((await owner.publish(Sent, a(n))).id);
    await owner.advance({ minutes: 1 });
    const seen = [];
    const handle = ({ data }) => void seen.push(data.n);
    const files = { 'claims/last.ts': processor({ on: [Sent], debounce: { seconds: 5 }, handle }) };
    const reader = await start('desk', desk([Sent], files));
    const flows = await Promise.all(ids.map((id) => reader.get(`/flows/${id}`)));
    expect(flows.map(({ body }) => [body.root?.causationId, body.otherRoots])).toEqual(
      ids.map((id) => [id, undefined]),
    );
    expect(seen).toEqual([29]);
  });

  it('starts, continues and cancels workflows, and fills topics', async () => {
    const events = [Sent, Priced, Lost];
    const { start } = world();
    const owner = await start('post', post(events));
    const reader = await start(
      'desk',
      desk(events, {
        'claims/bill.ts': workflow({
          name: 'bill',
          on: Sent,
          cancelOn: [Lost],
          steps: (flow) =>
            flow.waitFor('price', Priced, { seconds: 60 }).publish('open', Opened, ({ price }) => price),
        }),
        'claims/feed.ts': topic({ name: 'lost', on: [Lost] }),
      }),
    );
    for (const id of ['a', 'b']) await owner.publish(Sent, { id, n: 1 });
    await owner.publish(Lost, { id: 'b', n: 2 });
    for (const id of ['a', 'b']) await owner.publish(Priced, { id, n: 7 });
    expect((await reader.events(Opened)).map(({ data }) => data)).toEqual([a(7)]);
    expect(JSON.stringify((await reader.get('/workflows/bill/runs/b')).body)).toContain('Lost cancelled it');
    expect((await reader.get('/topics/lost/events')).body.events).toMatchObject([
      { type: 'post.Lost', key: 'b' },
    ]);
  });

  it('uses remote events in a race, a repair and a view that a handler reads', async () => {
    const { start } = world();
    const owner = await start('post', post());
    const view = trail([Sent, Lost]);
    const seen = [];
    const handle = async ({ data }, { rows }) => {
      if (data.n < 0) throw new BadEvent('negative');
      seen.push([data.n, Array.isArray((await rows.get('a')) ?? [])]);
    };
    const reader = await start(
      'desk',
      desk([Sent, Lost], {
        'claims/trail.ts': view,
        'claims/read.ts': processor({ on: [Lost], reads: { rows: view }, handle }),
        'claims/read.repair.ts': repair({
          on: [Lost],
          rules: { sign: ({ type, data }) => (type === 'Lost' ? { ...data, n: -data.n } : undefined) },
        }),
        'claims/race.ts': workflow({
          name: 'race',
          on: Opened,
          steps: (flow) =>
            flow
              .waitForAny('end', [Sent, Lost], { seconds: 60 })
              .publish('note', Opened, ({ end }) => ({ id: end.type, n: 0 })),
        }),
      }),
    );
    await reader.publish(Opened, a(0));
    await owner.publish(Lost, a(-1));
    await reader.advance({ seconds: 30 });
    expect(seen).toEqual([[1, true]]);
    expect((await reader.events(Opened)).map(({ key }) => key).sort()).toEqual(['Lost', 'a']);
  });

  it('may have a domain, a stream, a type and an id that its owners have too', async () => {
    const Own = parcels.event('Sent', parcel);
    const Other = parcels.event('Sent', parcel);
    const { start } = world(['post', 'rail', 'desk']);
    const owners = [await start('post', post([Sent])), await start('rail', post([Other], { Other }))];
    const reader = await start(
      'desk',
      desk([Sent], {
        'claims/rail.ts': remote({ app: 'rail', events: [Other] }),
        'claims/by-rail.ts': trail([Other], 'rail'),
        'parcels/own.ts': trail([Own], 'own'),
        'parcels/all.ts': topic({ name: 'all', on: ['*'] }),
      }),
    );
    await owners[0].publish(Sent, a(1), { id: 'same' });
    await owners[1].publish(Other, a(2), { id: 'same' });
    await reader.publish(Own, a(3), { id: 'same' });
    const rows = await Promise.all(['trail', 'rail', 'own'].map((name) => reader.view(name, 'a')));
    expect(rows).toEqual([['Sent 1'], ['Sent 2'], ['Sent 3']]);
    expect((await reader.get('/topics/all/events')).body.events.map(({ type }) => type)).toEqual([
      'post.Sent',
      'rail.Sent',
      'Sent',
    ]);
  });

  it('may be read by its owner in turn, and a loop between the two ends in an incident', async () => {
    const side = (folder, own, other, app) =>
      appOf({
        [`${folder}/share.ts`]: share({ events: [own], with: [app] }),
        [`${folder}/remote.ts`]: remote({ app, events: [other] }),
        [`${folder}/echo.ts`]: processor({
          on: [other],
          emits: [own],
          handle: ({ data }) => own(a(data.n + 1)),
        }),
      });
    const { start } = world();
    const owner = await start('post', side('parcels', Sent, Opened, 'desk'));
    const reader = await start('desk', side('claims', Opened, Sent, 'post'));
    await owner.publish(Sent, a(0));
    expect((await owner.events(Sent)).map(({ data }) => data.n)).toEqual(
      Array.from({ length: 51 }, (_, n) => 2 * n),
    );
    expect(await codes(reader)).toEqual(['too-many-hops']);
  });
});

describe('versions', () => {
  const Sent2 = parcels.event('Sent', {
    ...parcel,
    version: 2,
    upcast: { 1: (old) => ({ ...old, n: old.n * 100 }) },
  });

  it('holds a newer event for a topic, a workflow and a view across logs too', async () => {
    const reading = (type) =>
      desk([type], {
        'claims/trail.ts': projection({
          name: 'sum',
          on: [type],
          key: () => 'all',
          initial: 0,
          evolve: (sum, { data }) => sum + data.n,
        }),
        'claims/feed.ts': topic({ name: 'sent', on: [type] }),
        'claims/run.ts': workflow({
          name: 'run',
          on: type,
          steps: (flow) => flow.publish('open', Opened, ({ input }) => input),
        }),
      });
    const { start } = world();
    await (await start('post', post([Sent2], { Sent2 }))).publish(Sent2, a(2));
    expect(await codes(await start('desk', reading(Sent)))).toEqual(Array(3).fill('newer-version'));

    const reader = await start('desk', reading(Sent2));
    await reader.advance({ minutes: 1 });
    expect(await reader.incidents()).toEqual([]);
    expect(await reader.view('sum', 'all')).toBe(2);
    expect(await reader.events(Opened)).toMatchObject([{ data: a(2) }]);
    expect((await reader.get('/topics/sent/events')).body.events).toMatchObject([{ version: 2 }]);
  });

  it('holds the key of a newer event alone, until the reader is upgraded', async () => {
    const seen = [];
    const reading = (type) =>
      desk([type], {
        'claims/open.repair.ts': repair({ on: [type], rules: { zero: () => a(0) } }),
        'claims/open.ts': processor({
          on: [type],
          handle: ({ key, data }) => void seen.push(`${key} ${data.n}`),
        }),
      });
    const { start } = world();
    await (await start('post', post([Sent], { Sent }))).publish(Sent, { id: 'b', n: 1 });
    await (await start('post', post([Sent2], { Sent2 }))).publish(Sent2, a(2));
    let reader = await start('desk', reading(Sent));
    expect(seen).toEqual(['b 1']);
    const incidents = await reader.incidents();
    expect(incidents.map(({ key, error }) => [key, error.code])).toEqual([
      ['a', 'newer-version'],
      ['a', 'newer-version'],
    ]);
    expect(incidents[0].error.message).toContain(
      'Sent of the app post has version 2, and this app knows up to 1',
    );

    reader = await start('desk', reading(Sent2));
    await reader.advance({ minutes: 1 });
    expect(seen).toEqual(['b 1', 'a 2']);
    expect(await reader.incidents()).toEqual([]);
    expect(await reader.view('trail', 'a')).toEqual(['Sent 2']);
    expect((await reader.log('post.parcel', 'b'))[0]).toMatchObject({ version: 2, data: { n: 100 } });
  });
});

describe('a change to a share', () => {
  it('refuses a type that is not shared, and gives its history once it is', async () => {
    const { start } = world();
    let owner = await start('post', post([Sent]));
    const reader = await start('desk', desk());
    await owner.publish(Lost, a(1));
    await owner.publish(Sent, a(2));
    expect(await reader.view('trail', 'a')).toEqual(['Sent 2']);
    expect(await reader.incidents()).toMatchObject([
      {
        subscriber: 'platform.remote-post',
        error: { code: 'not-shared', message: expect.stringContaining('post does not share Lost') },
      },
    ]);

    owner = await start('post', post());
    await owner.publish(Sent, a(3));
    expect(await reader.view('trail', 'a')).toEqual(['Lost 1', 'Sent 2', 'Sent 3']);
    expect(await reader.incidents()).toEqual([]);
    const { body: feed } = await owner.post('/feeds/desk', { protocol: 1, types: ['Sent', 'Lost'] });
    expect(feed.items.map(({ data }) => data.n)).toEqual([2, 1, 3]);
  });

  it.each([
    ['one type', [Sent], ['Sent 2'], ['Lost 1', 'Sent 2', 'Lost 3']],
    ['every type', [], undefined, ['Lost 1', 'Sent 2', 'Lost 3']],
  ])(
    'stops what was already copied when %s is taken back, and goes on when it is given again',
    async (_, left, during, after) => {
      const { start } = world();
      let owner = await start('post', post());
      await (await start('desk', desk())).close();
      await owner.publish(Lost, a(1));
      owner = await start('post', post(left));
      const reader = await start('desk', desk());
      await owner.publish(Sent, a(2));
      await owner.publish(Lost, a(3));
      await reader.advance({ hours: 1 });
      expect(await reader.view('trail', 'a')).toEqual(during);
      const [{ id }] = await reader.incidents();
      await reader.post(`/incidents/${id}/retry`, {});
      await reader.settle();
      expect(await codes(reader)).toEqual(['not-shared']);

      await start('post', post());
      expect(await reader.view('trail', 'a')).toEqual(after);
      expect(await reader.incidents()).toEqual([]);
    },
  );

  it('gives the history of a type that the reader adds later', async () => {
    const { start } = world();
    const owner = await start('post', post());
    await start('desk', desk([Sent]));
    for (let n = 1; n <= 12; n++) {
      await owner.publish(n % 6 === 1 ? Lost : Sent, a(n));
      await owner.advance({ seconds: 1 });
    }
    const reader = await start('desk', desk());
    expect((await reader.log('post.parcel', 'a')).map(({ data }) => data.n)).toEqual([
      2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 1, 7,
    ]);
  });

  it('gives another reader only its own feed', async () => {
    const owner = await world().start('post', post());
    await owner.publish(Sent, a(1));
    await owner.publish(Priced, a(2));
    const ask = (reader, types) =>
      owner.post(`/feeds/${reader}`, { protocol: 1, types }).then(({ body }) => body);
    expect(await ask('desk', ['Priced'])).toMatchObject({ refused: ['Priced'], items: [] });
    expect(await ask('rail', ['Sent'])).toMatchObject({ refused: ['Sent'], items: [] });
    expect((await owner.post('/feeds/desk', { protocol: 2, types: [] })).body.detail).toContain(
      'Upgrade baton-events',
    );
  });
});

describe('an owner', () => {
  it('that is down or not deployed yet is lag, and no incident', async () => {
    const { start } = world();
    const reader = await start('desk', desk());
    await reader.advance({ hours: 2 });
    expect(await reader.incidents()).toEqual([]);
    expect(reader.reports).toMatchObject([{ what: 'remote-failed', app: 'post' }]);
    await (await start('post', post())).publish(Sent, a(1));
    expect(await reader.view('trail', 'a')).toEqual(['Sent 1']);
  });

  it('that is restored uses its sequences again, and the reader still gets each event once', async () => {
    const { start, folder } = world();
    const reader = await start('desk', desk());
    const publish = async (owner, ...numbers) => {
      for (const n of numbers) await owner.publish(Sent, a(n)).then(() => owner.advance({ seconds: 1 }));
      await owner.close();
    };
    await publish(await start('post', post()), 1, 2, 3);
    cpSync(folder('post'), folder('backup'), { recursive: true });
    await publish(await start('post', post()), 4, 5, 6, 7, 8);
    await reader.close();
    await publish(await start('post', post(), 'backup'), 9, 10, 11, 12, 13, 14);
    await start('post', post(), 'backup');
    const again = await start('desk', desk());
    expect(await again.view('trail', 'a')).toEqual(Array.from({ length: 14 }, (_, n) => `Sent ${n + 1}`));
  });

  it('is not asked while the reader has paused the remote', async () => {
    const { start } = world();
    const owner = await start('post', post());
    const reader = await start('desk', desk());
    await reader.post('/subscribers/platform.remote-post/pause');
    await owner.publish(Sent, a(1));
    expect(await reader.view('trail', 'a')).toBeUndefined();
    await reader.post('/subscribers/platform.remote-post/resume');
    await reader.settle();
    expect(await reader.view('trail', 'a')).toEqual(['Sent 1']);
  });
});

describe('publishing a remote event', () => {
  it('stands in for an owner that is not there', async () => {
    const reader = await testApp(desk());
    onTestFinished(reader.close);
    await reader.publish(Sent, a(1));
    await reader.post('/events', [
      { type: 'Lost', data: a(2) },
      { type: 'post.Sent', data: a(3) },
    ]);
    await reader.advance({ days: 300 });
    expect(await reader.view('trail', 'a')).toEqual(['Sent 1', 'Lost 2', 'Sent 3']);
    expect(await reader.events(Lost)).toHaveLength(1);
    await expect(reader.publish(Sent, a(4), { delaySeconds: 5 })).rejects.toMatchObject({
      code: 'remote-event',
    });
  });

  it('is refused once the owner is joined', async () => {
    const reader = await world().start('desk', desk());
    await expect(reader.publish(Sent, a(1))).rejects.toMatchObject({ code: 'remote-event' });
    expect(await reader.post('/events', { type: 'post.Sent', data: a(1) })).toMatchObject({ status: 403 });
  });
});

it.each([
  [
    desk([Sent], { 'claims/x.ts': processor({ on: [Sent], emits: [Sent], handle() {} }) }),
    'only the app post can emit its event Sent',
  ],
  [desk([Sent], { 'claims/x.ts': share({ events: [Sent], with: ['rail'] }) }), 'only its owner can share it'],
  [
    desk([Sent], { 'claims/x.ts': remote({ app: 'post', events: [Lost] }) }),
    'post is also read in claims/post.ts',
  ],
  [
    desk([Sent], { 'claims/x.ts': remote({ app: 'rail', events: [Sent] }) }),
    'Sent is already read from post',
  ],
  [
    desk([Sent], { 'claims/x.ts': route({ path: '/hook', emits: [Sent], verify: () => true, handle() {} }) }),
    'only the app post can emit',
  ],
  [
    desk([Sent], {
      'claims/x.ts': workflow({
        name: 'x',
        on: Opened,
        steps: (flow) => flow.publish('p', Sent, () => a(1)),
      }),
    }),
    'only the app post can emit',
  ],
  [
    desk([Sent], {
      'claims/x.ts': aggregate({
        stream: 'parcel',
        on: [claims.command('Do', { data: parcel.data })],
        events: [Sent],
        initial: 0,
        decide() {},
        evolve() {},
      }),
    }),
    'only the app post can emit',
  ],
  [desk([Sent], {}, { app: 'The Post' }), `the app's name "The Post" must be`],
  [desk([Sent], {}, { historyUntil: 'May' }), '`historyUntil` must be a time with its zone'],
  [appOf({ 'claims/x.ts': remote({ app: 'post', events: [] }) }), '`events` is empty'],
  [appOf({ 'claims/x.ts': remote({ app: 'post', events: ['Sent'] }) }), '`events[0]` must be an event'],
  [appOf({ 'parcels/x.ts': share({ events: [Sent], with: 'desk' }) }), '`with` must be a list'],
  [appOf({ 'claims/x.ts': share({ events: [Sent], with: ['desk'] }) }), 'Sent is private to parcels'],
])('refuses a wrong declaration (%#)', async (app, message) => {
  await expect(testApp(defineApp(app.modules))).rejects.toThrow(message);
});
