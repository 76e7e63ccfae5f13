import { processor } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { laggingIndex } from '../../support/lagging-index.ts';
import {
  courier,
  Delivered,
  Lost,
  Noted,
  Posted,
  parcels,
  post,
  postOffice,
  publish,
  times,
} from '../../support/parcels.ts';
import { run, tempFolder } from '../../support/run.ts';
import { flowOf, outline } from './tree.ts';

const found = async (baton, query) => (await baton.get(`/flows?${new URLSearchParams(query)}`)).body;
const idsIn = ({ flows }) => flows.map(({ correlationId }) => correlationId);
const Chase = post.command('Chase', { key: 'ticket', open: true, data: z.object({ ticket: z.string() }) });

it('lists all of the latest flows, whether they have a log each or share one', async () => {
  const baton = await run(postOffice({ courier: courier() }));
  const ids = [];
  for (let n = 0; n < 36; n++) {
    ids.unshift(...(await publish(baton, 'Posted', [{ id: n % 2 ? 'shared' : `p${n}` }])));
    await baton.advance(1);
  }
  expect(idsIn(await found(baton, {}))).toEqual(ids.slice(0, 30));
});

it("finds a value in the data, a type and a command's key, and a key with or without its spaces", async () => {
  const chaser = processor({ on: [Chase], handle() {} });
  const baton = await run(postOffice({ courier: courier(), chaser }, { Chase }));
  const [lost, spaced, plain] = await publish(baton, 'Posted', [
    { id: 'b', batch: 'bsk_1', fate: 'lost' },
    { id: ' a ' },
    { id: 'a' },
  ]);
  const chased = (await baton.post('/commands/Chase', { ticket: 't-9' })).body.correlationId;
  await baton.idle();

  const expected = {
    bsk_1: lost,
    Lost: lost,
    't-9': chased,
    Chase: chased,
    ' a ': spaced,
    a: plain,
    ' b': lost,
  };
  for (const [find, id] of Object.entries(expected))
    expect(idsIn(await found(baton, { find })), find).toEqual([id]);
});

it('searches on in older logs, and misses none between pages', async () => {
  const baton = await run(postOffice({}));
  const [id] = await publish(baton, 'Posted', [{ id: 'old', batch: 'wanted' }]);
  await baton.advance(1);
  await publish(
    baton,
    'Posted',
    times(210, (n) => ({ id: `p${n}` })),
  );
  const first = await found(baton, { find: 'wanted' });
  expect(first).toMatchObject({ flows: [], searchedLogs: 200 });
  const second = await found(baton, { find: 'wanted', cursor: first.cursor });
  expect(second).toMatchObject({ flows: [{ id }], searchedLogs: 11, cursor: null });
  expect((await baton.get('/flows?find=wanted&cursor=x')).status).toBe(400);
});

it("matches a view's rows by key and by an indexed field", async () => {
  const baton = await run(postOffice({ parcels }));
  await publish(baton, 'Posted', [{ id: 'a/b?%', sender: 'ada@example.com' }]);
  await baton.idle();
  for (const find of ['a/b?%', 'ada@example.com']) {
    const { body } = await baton.get(`/matches?${new URLSearchParams({ find })}`);
    expect(body).toEqual({ rows: [{ view: 'parcels', key: 'a/b?%' }], runs: [] });
  }
});

it.each([
  ['was removed', {}],
  ['now listens to another type', { courier: courier({ on: [Noted] }) }],
])('shows the events of a processor that %s', async (_, definitions) => {
  const data = tempFolder();
  const before = await run(postOffice({ courier: courier() }), { data });
  const [id] = await publish(before, 'Posted', [{ id: 'a' }]);
  await before.idle();
  await before.close();

  const after = await run(postOffice(definitions), { data, clock: before.clock });
  const { root } = await flowOf(after, id);
  expect(outline(root)).toEqual(['Posted', '  post.courier: done', '    Delivered']);
  expect(root.handlings[0].former).toBe(true);
});

it('calls a finished flow provisional for as long as the index may lack a step', async () => {
  const later = processor({
    on: [Posted],
    emits: [Delivered, Lost],
    handle: ({ data }) => Lost(data, { delaySeconds: 10 }),
  });
  const baton = await run(postOffice({ later }));
  Object.assign(baton.runtime.settings, { indexLagMs: 60_000 });
  const index = laggingIndex(baton.runtime.store);
  index.freeze();
  const [id] = await publish(baton, 'Posted', [{ id: 'a' }]);
  await baton.idle();
  expect(await flowOf(baton, id)).toMatchObject({ status: 'finished', provisional: true });
  index.catchUp();
  expect(await flowOf(baton, id)).toMatchObject({ status: 'waiting', provisional: false });
  await baton.advance(80);
  expect(await flowOf(baton, id)).toMatchObject({ status: 'finished', provisional: false });
});
