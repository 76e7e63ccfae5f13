import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  defineApp,
  domain,
  processor,
  projection,
  remote,
  retired,
  share,
  topic,
  workflow,
} from 'baton-events';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { updateRecord } from '../../../lib/core/store/records.ts';
import { completeErasures } from '../../../lib/ops/erasure/owners.ts';
import { incompleteKey } from '../../../lib/ops/erasure/stored.ts';
import { appOf, world } from '../../features/remotes/apps.ts';
import { exported } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';

const fields = { id: z.string(), who: z.string(), name: z.string(), phone: z.optional(z.string()) };
const eraseAll = ({ id, who }) => ({ id, who, name: 'erased' });
const personal = { subject: 'who', erase: eraseAll };

/** One release of the shop's contracts. */
const contracts = (options = {}) =>
  domain('orders').event('Sold', { stream: 'sale', key: 'id', data: z.object(fields), personal, ...options });
const Sold = contracts();
const Other = domain('orders').event('Other', {
  stream: 'sale',
  key: 'id',
  data: z.object({ id: z.string() }),
});
const v2 = { version: 2, upcast: { 1: (old) => old } };

const shop = (type = Sold, readers = ['club']) =>
  defineApp({
    'orders/messages.ts': { type },
    ...(readers.length > 0 && { 'orders/share.ts': { default: share({ events: [type], with: readers }) } }),
  });

const Greeted = domain('cards').event('Greeted', {
  stream: 'card',
  key: 'id',
  data: z.object(fields),
  personal,
});

/** A reader that makes something of each kind from the shop's events. */
const club = (type = Sold, more = {}) =>
  appOf({
    'cards/shop.ts': remote({ app: 'shop', events: [type], sameSubjects: true }),
    'cards/sales.ts': projection({ name: 'sales', on: [type], initial: null, evolve: (_, { data }) => data }),
    'cards/people.ts': projection({
      name: 'people',
      on: [type],
      key: ({ data }) => data.who,
      initial: [],
      evolve: (all, { data }) => [...all, `${data.name}${data.phone ?? ''}`],
    }),
    'cards/greet.ts': processor({ on: [type], emits: [Greeted], handle: ({ data }) => Greeted(data) }),
    'cards/fail.ts': processor({
      on: [type],
      retry: { kind: 'fixed', seconds: 1, attempts: 1 },
      handle({ data }) {
        throw new Error(`No card for ${data.name}`);
      },
    }),
    'cards/feed.ts': topic({ name: 'sales', on: [type] }),
    'cards/welcome.ts': workflow({
      name: 'welcome',
      on: type,
      steps: (flow) => flow.sleep('wait', 1).returns(({ input }) => input.name),
    }),
    ...more,
  });

const ada = (id, more = {}) => ({ id, who: 'p1', name: 'MARK-ada', ...more });
const bob = { id: 'b', who: 'p2', name: 'KEEP-bob' };

const NOT_REACHED = { place: 'readers not reached', where: 'Sold in the app club' };

/** The markers in every file of each app's data folder. */
function twoApps(names = ['shop', 'club']) {
  const { start, folder } = world(names);
  function markersIn(name) {
    const files = readdirSync(folder(name), { recursive: true, withFileTypes: true }).filter((one) =>
      one.isFile(),
    );
    const text = files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join();
    return [...new Set(text.match(/(MARK|KEEP)-(ada|bob|new|tel|cyd)/g))].sort();
  }
  return { start, folder, markersIn };
}

async function erasuresIn(app) {
  await app.advance({ minutes: 30 });
  return (await app.get('/jobs')).body.jobs.filter(({ kind }) => kind === 'erasure').reverse();
}

describe("an erasure in an event's owner", () => {
  it('reaches the copies and all that was made from them, along a chain of apps', async () => {
    const { start, markersIn } = twoApps(['shop', 'club', 'mail']);
    const announcing = contracts({ personal: { ...personal, announce: () => Gone({}) } });
    const Gone = domain('orders').event('Gone', { stream: 'gone', data: z.object({}) });
    const owner = await start('shop', defineApp({ ...shop(announcing).modules, 'orders/gone.ts': { Gone } }));
    const reader = await start(
      'club',
      club(announcing, { 'cards/out.ts': share({ events: [Greeted], with: ['mail'] }) }),
    );
    await start('mail', appOf({ 'post/club.ts': remote({ app: 'club', events: [Greeted] }) }));
    for (const sale of [ada('a1'), bob, ada('a2', { name: `MARK-ada${'.'.repeat(150_000)}` })])
      await owner.publish(announcing, sale);
    await owner.advance({ minutes: 1 });
    expect(markersIn('mail')).toEqual(['KEEP-bob', 'MARK-ada']);

    const readers = [{ place: 'readers', where: 'Sold in the app club' }];
    expect((await owner.erase('p1', { dryRun: true })).places).toEqual(expect.arrayContaining(readers));
    expect(await erasuresIn(reader)).toEqual([]);
    expect((await owner.erase('p1')).places).toEqual(expect.arrayContaining(readers));

    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded', by: 'app:shop' }]);
    for (const name of ['shop', 'club', 'mail']) expect(markersIn(name), name).toEqual(['KEEP-bob']);
    expect(await reader.view('people', 'p1')).toEqual(['erased', 'erased']);
    expect(await reader.log('shop.sale', 'a1')).toMatchObject([{ erased: true, sequence: 1 }]);
    expect(await reader.events(Greeted)).toHaveLength(3);

    await owner.erase('p1');
    expect(await erasuresIn(reader)).toHaveLength(1);
  });

  it('reaches a reader that was down, and leaves it what the person has given since', async () => {
    const { start, markersIn } = twoApps();
    const owner = await start('shop', shop());
    const before = await start('club', club());
    await owner.publish(Sold, ada('a1'));
    await before.close();
    await owner.publish(Sold, ada('a2'));
    await owner.erase('p1');
    await owner.advance({ minutes: 1 });
    await owner.publish(Sold, ada('a1', { name: 'KEEP-new' }));

    const reader = await start('club', club());
    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded' }]);
    expect(markersIn('club')).toEqual(['KEEP-new']);
    expect((await reader.view('people', 'p1')).sort()).toEqual(['KEEP-new', 'erased', 'erased']);
  });

  it('works, like sharing and a topic, on an old event whose upcaster returns a date and a bigint', async () => {
    const New = contracts({
      version: 2,
      data: z.object({ ...fields, at: z.array(z.coerce.date()), cents: z.coerce.bigint() }),
      upcast: { 1: (old) => ({ ...old, at: [new Date(0)], cents: 5n }) },
      personal: { subject: 'who', erase: (data) => ({ ...data, name: 'erased' }) },
    });
    const { start } = world(['shop', 'club']);
    const withTopic = (type, more = {}) =>
      appOf({ 'orders/feed.ts': topic({ name: 'sales', on: [type] }), ...more });
    const before = await start('shop', withTopic(Sold));
    await before.post('/subscribers/orders.feed/pause');
    await before.publish(Sold, { id: 'a', who: 'ada', name: 'Ada' });
    const owner = await start(
      'shop',
      withTopic(New, { 'orders/share.ts': share({ events: [New], with: ['club'] }) }),
    );
    await owner.post('/subscribers/orders.feed/resume');
    const reader = await start('club', appOf({ 'cards/shop.ts': remote({ app: 'shop', events: [New] }) }));
    const copies = async () =>
      [...(await reader.log('shop.sale', 'a')), ...(await owner.get('/topics/sales/events')).body.events].map(
        ({ data }) => data,
      );
    const stored = { id: 'a', who: 'ada', name: 'Ada', at: ['1970-01-01T00:00:00.000Z'], cents: '5' };
    expect(await copies()).toEqual([stored, stored]);

    await owner.erase('ada');
    await reader.advance({ minutes: 30 });
    expect(await copies()).toEqual([stored, stored].map((data) => ({ ...data, name: 'erased' })));
  });

  it('starts nothing in a reader that never had the data', async () => {
    const { start, markersIn } = twoApps();
    const owner = await start('shop', shop());
    await owner.publish(Sold, ada('a1'));
    await owner.erase('p1');
    const reader = await start('club', club());
    await owner.publish(Sold, ada('a2', { name: 'KEEP-new' }));

    expect(await erasuresIn(reader)).toEqual([]);
    expect(markersIn('club')).toEqual(['KEEP-new']);
    expect(await reader.log('shop.sale', 'a1')).toMatchObject([{ erased: true }]);
  });

  it.each([
    ['every type', []],
    ['that type', [Other]],
  ])('reaches a reader from which %s was taken back, and gives it nothing else', async (_, events) => {
    const { start, markersIn } = twoApps();
    const sharing = (events) =>
      defineApp({
        'orders/messages.ts': { Sold, Other },
        'orders/share.ts': { default: share({ events, with: ['club'] }) },
      });
    let reader = await start('club', club());
    let owner = await start('shop', sharing([Sold, Other]));
    await owner.publish(Sold, ada('a1'));
    await reader.close();
    await owner.publish(Sold, ada('a1', { name: 'MARK-new' }));
    await owner.publish(Sold, ada('a2'));
    await owner.publish(Sold, bob);
    owner = await start('shop', sharing(events));
    reader = await start('club', club());

    const { places } = await owner.erase('p1');
    expect(places).toContainEqual(NOT_REACHED);
    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded' }]);
    const names = async () =>
      Promise.all(
        ['a1', 'a2', 'b'].map(async (key) =>
          (await reader.log('shop.sale', key)).map(({ data }) => data.name),
        ),
      );
    expect([markersIn('club'), await names()]).toEqual([[], [['erased'], [], []]]);
    expect((await reader.incidents()).map(({ error }) => error.code)).toContain('not-shared');

    await start('shop', sharing([Sold, Other]));
    expect(await erasuresIn(reader)).toHaveLength(1);
    expect(await names()).toEqual([['erased', 'erased'], ['erased'], ['KEEP-bob']]);
  });

  it('names a reader that no share has any more, and reaches it if that is given again', async () => {
    const { start, markersIn } = twoApps();
    const reader = await start('club', club());
    await (await start('shop', shop())).publish(Sold, ada('a1'));
    const { places } = await (await start('shop', shop(Sold, []))).erase('p1');
    expect(places).toContainEqual(NOT_REACHED);
    expect(await erasuresIn(reader)).toEqual([]);
    expect([markersIn('shop'), markersIn('club')]).toEqual([[], ['MARK-ada']]);

    await start('shop', shop());
    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded' }]);
    expect(markersIn('club')).toEqual([]);
  });

  it('names such a reader however many other places there are', async () => {
    const { start } = twoApps();
    const Open = contracts({ open: true, stream: 'a-sale' });
    const sales = Array.from({ length: 101 }, (_, n) => ({ type: 'Sold', data: ada(`a${n}`) }));
    const before = await start('shop', shop(Open));
    await before.post('/events', sales);
    await before.settle();
    expect((await (await start('shop', shop(Open, []))).erase('p1')).places).toContainEqual(NOT_REACHED);
  });

  it('names such a reader after each of two exports and imports, until its feed is deleted', async () => {
    const { start } = twoApps();
    const before = await start('shop', shop());
    for (const sale of [ada('a1'), bob]) await before.publish(Sold, sale);
    let owner = await start('shop', shop(Sold, []));
    for (const folder of ['second', 'third']) {
      const lines = await exported(owner);
      owner = await start('shop', shop(Sold, []), folder);
      await owner.post('/import', lines);
      expect((await owner.erase('p1', { dryRun: true })).places).toContainEqual(NOT_REACHED);
    }
    expect((await owner.erase('p1')).places).toContainEqual(NOT_REACHED);
    await owner.call('DELETE', '/app/feeds/club');
    await owner.settle();
    expect((await owner.erase('p2')).places).not.toContainEqual(NOT_REACHED);
  });

  it('is not lost by a reader that drops the type, unless it gives those erasures up', async () => {
    const { start } = twoApps();
    const reading = (events, more = {}) =>
      appOf({ 'cards/shop.ts': remote({ app: 'shop', events }), ...more });
    await start('club', reading([Sold, Other]));
    await start('club', reading([Other]));
    await start('club', reading([Sold, Other]));
    await (await start('shop', shop())).publish(Sold, ada('a1'));
    for (const app of [reading([Other]), appOf({})])
      await expect(start('club', app)).rejects.toThrow('shop.Sold has `personal`');
    const gone = retired({ subscriber: 'platform.remote-shop', types: ['shop.Sold'] });
    await start('club', reading([Other], { 'cards/retired.ts': gone }));
  });

  it('erases one of two people in an event, and then the other', async () => {
    const { start, markersIn } = twoApps();
    const data = z.object({ id: z.string(), names: z.record(z.string(), z.string()) });
    const erase = ({ id, names }, who) => ({ id, names: { ...names, [who]: '' } });
    const Met = contracts({ data, personal: { subject: ({ names }) => Object.keys(names), erase } });
    const owner = await start('shop', shop(Met));
    const reader = await start('club', appOf({ 'cards/shop.ts': remote({ app: 'shop', events: [Met] }) }));
    await owner.publish(Met, { id: 'm', names: { p1: 'MARK-ada', p2: 'MARK-bob' } });

    for (const [who, left] of [
      ['p1', ['MARK-bob']],
      ['p2', []],
    ]) {
      await owner.erase(who);
      await erasuresIn(reader);
      expect([markersIn('shop'), markersIn('club')]).toEqual([left, left]);
    }
  });

  it("leaves the reader's copies of a third app's events alone", async () => {
    const { start, markersIn } = twoApps(['shop', 'club', 'inn']);
    const Stayed = contracts();
    const [owner, inn] = [await start('shop', shop()), await start('inn', shop(Stayed))];
    const reader = await start(
      'club',
      club(Sold, { 'cards/inn.ts': remote({ app: 'inn', events: [Stayed], sameSubjects: true }) }),
    );
    await inn.publish(Stayed, ada('s', { name: 'KEEP-cyd' }));
    await owner.publish(Sold, ada('a1'));
    await owner.erase('p1');
    await erasuresIn(reader);
    expect(markersIn('club')).toEqual(['KEEP-cyd']);
  });
});

describe('an owner that was moved or restored', () => {
  it('still tells a reader that had not fetched the notice before an export and import', async () => {
    const { start, markersIn } = twoApps();
    const [old, before] = [await start('shop', shop()), await start('club', club())];
    for (const sale of [ada('a1'), bob]) await old.publish(Sold, sale);
    await before.close();
    await old.erase('p1');
    const lines = await exported(old);
    const moved = await start('shop', shop(), 'moved');
    await moved.post('/import', lines);
    await moved.settle();

    expect(await erasuresIn(await start('club', club()))).toMatchObject([{ status: 'succeeded' }]);
    expect(markersIn('club')).toEqual(['KEEP-bob']);
  });

  it('reaches the copies of events that it has lost, or that were sent to it again', async () => {
    const { start, folder, markersIn } = twoApps();
    const reader = await start('club', club());
    await (await start('shop', shop())).close();
    cpSync(folder('shop'), folder('backup'), { recursive: true });
    let owner = await start('shop', shop());
    await owner.publish(Sold, ada('a1'), { id: 'again' });
    await owner.advance({ minutes: 1 });
    owner = await start('shop', shop(), 'backup');
    await owner.publish(Sold, ada('a1'), { id: 'again' });
    await owner.close();
    cpSync(folder('backup'), folder('second'), { recursive: true });
    owner = await start('shop', shop(), 'backup');
    await owner.advance({ minutes: 1 });
    await owner.publish(Sold, ada('lost'));
    await owner.advance({ minutes: 1 });

    await (await start('shop', shop(), 'second')).erase('p1');
    await erasuresIn(reader);
    expect(markersIn('club')).toEqual([]);
    expect(await reader.log('shop.sale', 'a1')).toHaveLength(1);
  });
});

describe('a reader whose own subjects are other people', () => {
  const Hired = domain('cards').event('Hired', {
    stream: 'staff',
    key: 'id',
    data: z.object(fields),
    personal,
  });
  const staff = (options) =>
    defineApp({
      ...appOf({
        'cards/shop.ts': remote({ app: 'shop', events: [Sold], ...options }),
        'cards/all.ts': projection({
          name: 'all',
          on: [Sold, Hired],
          key: () => 'all',
          initial: [],
          evolve: (all, { data }) => [...all, data.name].sort(),
        }),
        'cards/feed.ts': topic({ name: 'all', on: [Sold, Hired] }),
      }).modules,
      'cards/messages.ts': { Hired },
    });

  it('must say so', async () => {
    await expect(twoApps().start('club', staff({}))).rejects.toThrow(
      "Sold of shop and this app's Hired both have `personal`. Add `sameSubjects: true`",
    );
  });

  it('erases and exports its own subject or, with `remote`, that of the owner', async () => {
    const { start } = twoApps();
    const [owner, reader] = [
      await start('shop', shop()),
      await start('club', staff({ sameSubjects: false })),
    ];
    await reader.publish(Hired, ada('h', { name: 'KEEP-cyd' }));
    await owner.publish(Sold, ada('a1'));
    for (const [remote, name] of [
      [undefined, 'KEEP-cyd'],
      ['shop', 'MARK-ada'],
    ]) {
      const { id } = await reader.erase('p1', { dryRun: true, remote });
      const { data } = (await reader.get(`/erasures/${id}/data`)).body;
      expect(data.filter(({ place }) => place === 'events')[0].data.data.name).toBe(name);
    }
    await expect(reader.erase('p1', { remote: 'shpo' })).rejects.toThrow('There is no remote "shpo"');
    await reader.erase('p1');
    expect(await reader.view('all', 'all')).toEqual(['MARK-ada', 'erased']);
    await reader.publish(Hired, ada('h2', { name: 'KEEP-new' }));
    await reader.erase('p1', { remote: 'shop' });
    expect(await reader.view('all', 'all')).toEqual(['KEEP-new', 'erased', 'erased']);
  });

  it('keeps its own messages with the same id, also through an import and a restore', async () => {
    const { start, folder, markersIn } = twoApps();
    const app = staff({ sameSubjects: false });
    const owner = await start('shop', shop());
    let reader = await start('club', app);
    await reader.publish(Hired, ada('h', { name: 'KEEP-cyd' }));
    await owner.publish(Sold, ada('a1'));
    const older = await exported(reader);
    await reader.close();
    cpSync(folder('club'), folder('backup'), { recursive: true });
    reader = await start('club', app);
    await owner.erase('p1');
    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded' }]);
    expect(await reader.view('all', 'all')).toEqual(['KEEP-cyd', 'erased']);
    expect(markersIn('club')).toEqual(['KEEP-cyd']);
    const newer = await exported(reader);
    await owner.close();

    reader = await start('club', app, 'moved');
    await reader.post('/import', [...newer.filter(({ kind }) => kind === 'erasure'), ...older.slice(1)]);
    await reader.settle();
    expect(await reader.view('all', 'all')).toEqual(['KEEP-cyd', 'erased']);

    reader = await start('club', app, 'backup');
    await reader.post(
      '/import',
      newer.filter(({ kind }) => kind === 'erasure'),
    );
    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded', by: 'import' }]);
    expect(await reader.view('all', 'all')).toEqual(['KEEP-cyd', 'erased']);
  });
});

describe('a reader with older contracts', () => {
  it('forgets an incomplete erasure only after it has stored the job that completes it', async () => {
    const { runtime, plan } = await run(club(contracts({ personal: undefined })));
    const key = incompleteKey('shop', 'earlier');
    await updateRecord(runtime, key, () => ({ digest: 'p1', from: { app: 'shop', until: 0 } }));
    const write = vi.spyOn(runtime.store, 'write');
    await completeErasures({ runtime, plan, app: club() });
    expect(write.mock.calls.slice(0, 2).map(([writes]) => writes)).toMatchObject([
      [{ put: { pk: expect.stringMatching(/^job/) } }],
      [{ delete: key }],
    ]);
  });

  it.each([
    ['lack `personal`', contracts({ personal: undefined }), Sold],
    ['erase less', contracts({ personal: { ...personal, erase: (data) => ({ ...data, name: '' }) } }), Sold],
  ])(
    'erases its logs and views if they %s, says so, and finishes after its upgrade',
    async (_, old, current) => {
      const { start, markersIn } = twoApps();
      const owner = await start('shop', shop(current));
      const reader = await start('club', club(old));
      for (const sale of [ada('a1', { phone: 'MARK-tel' }), bob]) await owner.publish(current, sale);
      await owner.erase('p1');

      expect(await erasuresIn(reader)).toMatchObject([
        { status: 'failed', error: expect.stringContaining('contracts of shop.Sold are older') },
      ]);
      expect(reader.reports).toContainEqual(expect.objectContaining({ what: 'job-failed' }));
      const shown = [reader.log('shop.sale', 'a1'), reader.view('sales', 'a1'), reader.view('people', 'p1')];
      expect(JSON.stringify(await Promise.all(shown))).not.toContain('MARK');
      expect(await reader.view('people', 'p2')).toEqual(['KEEP-bob']);

      expect(await erasuresIn(await start('club', club(old)))).toHaveLength(1);
      const [, again] = await erasuresIn(await start('club', club(current)));
      expect(again.status).toBe('succeeded');
      expect(markersIn('club')).toEqual(['KEEP-bob']);
    },
  );

  it('erases the versions that it knows and those that it holds', async () => {
    const { start, markersIn } = twoApps();
    const reader = await start('club', club());
    await (await start('shop', shop())).publish(Sold, ada('a1'));
    const Newer = contracts(v2);
    const owner = await start('shop', shop(Newer));
    await owner.publish(Newer, ada('a2'));
    await owner.erase('p1');

    expect(await erasuresIn(reader)).toMatchObject([{ status: 'failed' }]);
    const shown = [reader.log('shop.sale', 'a1'), reader.log('shop.sale', 'a2'), reader.view('people', 'p1')];
    expect(JSON.stringify(await Promise.all(shown))).not.toContain('MARK');
    const upgraded = await start('club', club(Newer));
    expect((await erasuresIn(upgraded))[1].status).toBe('succeeded');
    expect(await upgraded.view('people', 'p1')).toEqual(['erased', 'erased']);
    expect(markersIn('club')).toEqual([]);
  });

  it('erases a field that they do not know', async () => {
    const { start, markersIn } = twoApps();
    const { phone: _, ...known } = fields;
    const old = contracts({
      data: z.object(known),
      personal: { ...personal, erase: (data) => ({ ...data, name: 'erased' }) },
    });
    const [owner, reader] = [await start('shop', shop()), await start('club', club(old))];
    await owner.publish(Sold, ada('a1', { phone: 'MARK-tel' }));
    await owner.erase('p1');
    expect(await erasuresIn(reader)).toMatchObject([{ status: 'succeeded' }]);
    expect(markersIn('club')).toEqual([]);
  });
});
