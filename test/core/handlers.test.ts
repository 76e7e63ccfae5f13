import { BadEvent, fixed, repair, route, service } from 'baton-events';
import { describe, expect, it, vi } from 'vitest';
import { correct } from '../../lib/core/delivery/cursors/corrections.ts';
import { byHand, gate, never } from '../support/by-hand.ts';
import { Copied, copies, copy, Noted, noteAll, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

describe('a handler', () => {
  it.each([
    ['null', () => null, []],
    ['a list of lists', (event) => [[copy(event), null], [copy(event)]], ['A1', 'A1']],
    // biome-ignore lint/suspicious/noThenProperty: query builders return such objects
    ['a bare thenable', (event) => ({ then: (resolve) => void resolve(copy(event)) }), ['A1']],
  ])('may return %s', async (_, handle, expected) => {
    const baton = await run(notesApp({ handle }));
    await noteAll(baton, 'A1');
    await baton.advance({ days: 1 });

    expect(await openIncidents(baton)).toEqual([]);
    expect(await copies(baton, 'A')).toEqual(expected);
  });

  it('ends as an incident when its service is never built', async () => {
    const started = gate();
    const create = () => {
      started.open();
      return never();
    };
    const uses = { stuck: service('stuck', { create }) };
    const baton = await run(notesApp({ uses, retry: fixed({ attempts: 1 }) }));
    await noteAll(baton, 'A1');
    await started.opened;
    for (const ms of [29_000, 1000]) baton.clock.set(baton.clock.now() + ms);
    await baton.idle();

    expect(await openIncidents(baton)).toMatchObject([{ error: { code: 'timeout' } }]);
  });

  it('ends as an incident when the store refuses its result every time, and the log keeps no data', async () => {
    const baton = await run(notesApp({ retry: fixed({ attempts: 2 }) }));
    const { write } = baton.runtime.store;
    baton.runtime.store.write = async (writes) => {
      if (writes.some(({ put }) => put?.payload?.includes('Copied')))
        throw new Error('Cannot store A-secret');
      return write(writes);
    };
    await noteAll(baton, 'A-secret');
    await baton.advance(60);

    expect(await openIncidents(baton)).toMatchObject([{ error: { message: 'Cannot store A-secret' } }]);
    expect(baton.reports).toContainEqual(expect.objectContaining({ what: 'worker-interrupted' }));
    expect(JSON.stringify(baton.reports)).not.toContain('A-secret');
  });

  it('stays within 4 MB a transaction, with large delayed results side by side', async () => {
    const later = Copied({ text: 'x'.repeat(90_000) }, { delaySeconds: 60 });
    const baton = await byHand(notesApp({ ordered: false, handle: () => Array(24).fill(later) }));
    await noteAll(baton, 'A1', 'A2', 'A3', 'A4');
    const wakeups = await baton.take();
    baton.written.length = 0;
    await baton.deliver(wakeups);

    // Two transactions, each of a commit and 48 inbox messages with their entries in a delay queue.
    expect(baton.written).toHaveLength(2 * 97);
    expect(JSON.stringify(baton.written).length).toBeLessThan(4_000_000);
  });
});

describe('a retry policy that makes no sense', () => {
  it.each([
    ['no wait', () => ({ kind: 'fixed', attempts: 3 })],
    ['a number', () => 5],
    ['a rejection', () => Promise.reject(new Error('no'))],
  ])('gives way to the default, when a function returns %s', async (_, retry) => {
    const handle = vi.fn(() => Promise.reject(new Error('down')));
    const baton = await run(notesApp({ retry, handle }));
    await noteAll(baton, 'A1');
    await baton.advance({ days: 1 });

    expect(await openIncidents(baton)).toMatchObject([{ attempts: 8, error: { message: 'down' } }]);
  });

  it('is refused at the start, when it is declared', async () => {
    await expect(run(notesApp({ retry: { attempts: 3 } }))).rejects.toThrow('notes/copier.ts: retry.kind');
  });
});

it("logs where an app's route failed, and nothing of the request", async () => {
  const handle = (request) => {
    throw new Error(`Cannot read\n${request.text()}`);
  };
  const baton = await run(notesApp({}, { 'notes/in.ts': route({ path: '/in', emits: [], handle }) }));

  expect((await baton.post('/in', '    at secret:1:1')).status).toBe(500);
  expect(baton.reports).toMatchObject([{ stack: expect.stringContaining('handlers.test.ts') }]);
  expect(JSON.stringify(baton.reports)).not.toContain('secret');
});

describe('a repair', () => {
  const rules = { mend: ({ data }) => ({ text: `${data.text}!` }) };
  const handle = (event) => {
    if (!event.data.text.endsWith('!')) throw new BadEvent('no');
    return copy(event);
  };
  const app = () => notesApp({ handle }, { 'notes/copier.repair.ts': repair({ on: [Noted], rules }) });

  it('goes on when another cursor takes its correction number', async () => {
    const baton = await run(app());
    const { runtime } = baton;
    const { write } = runtime.store;
    runtime.store.write = async (writes) => {
      if (writes.some(({ put }) => put?.pk.startsWith('correction#'))) {
        runtime.store.write = write;
        const cursor = { subscriber: 'notes.copier', stream: 'pad', key: 'A', branch: 'replay-1' };
        const replacement = { version: 1, data: { text: 'Other' } };
        await write([(await correct(runtime, cursor, { position: 1, by: 'test', replacement })).write]);
      }
      return write(writes);
    };
    await noteAll(baton, 'A1');
    await baton.idle();

    expect(await copies(baton, 'A')).toEqual(['A1!']);
  });

  it('reads as much in a long backlog as in a short one', async () => {
    const readsPerRepair = async (length) => {
      const baton = await run(app());
      const { query } = baton.runtime.store;
      let items = 0;
      baton.runtime.store.query = async (...args) => {
        const page = await query(...args);
        items += page.items.length;
        return page;
      };
      await noteAll(baton, ...Array(length).fill('A'));
      await baton.idle();
      return items / length;
    };

    expect(await readsPerRepair(60)).toBeLessThan(1.5 * (await readsPerRepair(6)));
  });
});
