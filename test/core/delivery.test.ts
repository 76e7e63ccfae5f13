import { processor } from 'baton-events';
import { describe, expect, it, vi } from 'vitest';
import { Unavailable } from '../../lib/core/ports/unavailable.ts';
import { byHand, gate, never } from '../support/by-hand.ts';
import { Copied, copies, copy, Noted, noteAll, notesApp, openIncidents } from '../support/notes.ts';
import { run, tempFolder } from '../support/run.ts';
import { soon } from '../support/soon.ts';

describe('order', () => {
  it('is the log’s, when the relay gets commits as 2, 3, 1', async () => {
    const baton = await byHand(notesApp());
    for (const text of ['A1', 'A2', 'A3']) await noteAll(baton, text);
    const [first, second, third] = await baton.take();

    for (const wakeup of [second, third, first]) await baton.deliver([wakeup]);

    expect(await copies(baton, 'A')).toEqual(['A1', 'A2', 'A3']);
  });

  it('holds for three events of one result under a frozen clock', async () => {
    const seen = [];
    const reader = processor({ on: [Copied], handle: ({ data }) => void seen.push(data.text) });
    const handle = () => ['x', 'y', 'z'].map((text) => Copied({ text }));
    const baton = await run(notesApp({ handle }, { 'notes/reader.ts': reader }));
    await noteAll(baton, 'A1');
    await baton.idle();

    expect(await copies(baton, 'A')).toEqual(['x', 'y', 'z']);
    expect(seen).toEqual(['x', 'y', 'z']);
  });

  it('lets B finish while A1 is slow, and starts A2 only after A1 has succeeded', async () => {
    const slow = gate();
    const started = [];
    const handle = async (event, { attempt }) => {
      started.push(event.data.text);
      if (event.data.text === 'A1' && attempt === 1) throw await slow.opened;
      return copy(event);
    };
    const baton = await byHand(notesApp({ handle }));
    for (const text of ['A1', 'B1', 'A2', 'B2']) await noteAll(baton, text);

    const invocation = baton.deliver(await baton.take());
    await soon(async () => expect(await copies(baton, 'B')).toEqual(['B1', 'B2']));
    slow.open(new Error('once'));
    expect(await invocation).toEqual([]);
    expect(started).not.toContain('A2');

    await baton.deliver(await baton.take());
    expect(started.filter((text) => text[0] === 'A')).toEqual(['A1', 'A1', 'A2']);
    expect(await copies(baton, 'A')).toEqual(['A1', 'A2']);
  });

  it('keeps time from going back within a log', async () => {
    const baton = await run(notesApp());
    await noteAll(baton, 'A1');
    const now = baton.clock.now();
    baton.clock.now = () => now - 60_000;
    await noteAll(baton, 'A2');

    expect(new Set((await baton.log('pad', 'A')).map(({ time }) => time)).size).toBe(1);
  });
});

describe('duplicates', () => {
  it('runs again with the same key when the worker dies after its outside call, and commits once', async () => {
    const keys = [];
    const handle = async (event, { idempotencyKey }) =>
      keys.push(idempotencyKey) === 1 ? never() : copy(event);
    const baton = await byHand(notesApp({ handle }));
    await noteAll(baton, 'A1');
    const wakeups = await baton.take();

    baton.deliver(wakeups);
    await soon(() => expect(keys).toHaveLength(1));
    await baton.deliver(wakeups, { redelivered: true });
    await baton.deliver(wakeups, { redelivered: true });

    expect(keys).toEqual([keys[0], keys[0]]);
    expect(await copies(baton, 'A')).toEqual(['A1']);
  });

  it('lets one commit win when a message comes again during its first run', async () => {
    const both = gate();
    let runs = 0;
    const handle = async (event) => {
      if (++runs === 2) both.open();
      await both.opened;
      return copy(event);
    };
    const baton = await byHand(notesApp({ handle }));
    await noteAll(baton, 'A1');
    const wakeups = await baton.take();

    await Promise.all([baton.deliver(wakeups), baton.deliver(wakeups)]);

    expect(runs).toBe(2);
    expect(await copies(baton, 'A')).toEqual(['A1']);
  });

  it('appends again without running the handler again when another writer takes the slot', async () => {
    const handle = vi.fn(async (event) => {
      if (event.data.text === 'A1') await noteAll(baton, 'A2');
      return copy(event);
    });
    const baton = await run(notesApp({ handle }));
    await noteAll(baton, 'A1');
    await baton.idle();

    expect(handle).toHaveBeenCalledTimes(2);
    expect(await copies(baton, 'A')).toEqual(['A1', 'A2']);
  });

  it('stores once when every write is first throttled, and then loses its answer', async () => {
    const baton = await run(notesApp());
    const { store } = baton.runtime;
    const { write } = store;
    const tries = new Map();
    store.write = async (writes) => {
      tries.set(writes, (tries.get(writes) ?? 0) + 1);
      if (tries.get(writes) === 1) throw new Unavailable('throttled');
      const conflicts = await write(writes);
      if (tries.get(writes) === 2) throw new Unavailable('no answer');
      return conflicts;
    };

    const { body } = await baton.post('/events', {
      type: 'Noted',
      key: 'A',
      id: 'one',
      data: { text: 'A1' },
    });
    await baton.idle();

    expect(body.events).toEqual([{ id: 'one', duplicate: false }]);
    expect((await baton.log('pad', 'A')).map(({ type }) => type)).toEqual(['Noted', 'Copied']);
    expect(baton.reports).toEqual([]);
  });

  it('shows retries, other subscribers and the incident the original when a handler changes its input', async () => {
    const seen = [];
    const vandal = ({ data }) => {
      seen.push(data.extra.list.splice(0).length);
      throw new Error('failed');
    };
    const retry = { kind: 'fixed', attempts: 2, seconds: 1 };
    const baton = await run(
      notesApp({}, { 'notes/vandal.ts': processor({ on: [Noted], retry, handle: vandal }) }),
    );
    const data = { text: 'A1', extra: { list: [1, 2] } };
    await baton.post('/events', { type: 'Noted', key: 'A', data });
    await baton.advance(1);

    expect(seen).toEqual([2, 2]);
    expect((await baton.log('pad', 'A')).map((event) => event.data)).toEqual([data, data]);
    expect((await openIncidents(baton))[0].event.data).toEqual(data);
  });

  it('recognises an error from a second copy of the package', async () => {
    const { BadEvent } = await import('../../lib/model/errors.ts?second');
    expect(BadEvent).not.toBe((await import('baton-events')).BadEvent);
    const baton = await run(notesApp({ handle: () => Promise.reject(new BadEvent('no')) }));
    await noteAll(baton, 'A1');
    await baton.idle();

    expect(await openIncidents(baton)).toMatchObject([{ attempts: 1, error: { code: 'bad-event' } }]);
  });

  it('knows an id after a restart and a year, its own ids too', async () => {
    const data = tempFolder();
    const first = await run(notesApp(), { data });
    const event = { type: 'Noted', key: 'A', data: { text: 'A1', extra: 1 } };
    const { body } = await first.post('/events', [{ ...event, id: 'mine' }, event]);
    await first.advance({ days: 365 });
    await first.close();

    const baton = await run(notesApp(), { data, clock: first.clock });
    for (const { id } of body.events) {
      const again = await baton.post('/events', { ...event, id, data: { extra: 1, text: 'A1' } });
      expect(again.body.events).toEqual([{ id, duplicate: true }]);
      const other = await baton.post('/events', { ...event, id, data: { text: 'other' } });
      expect(other).toMatchObject({ status: 409, body: { code: 'id-conflict' } });
    }
    await baton.idle();
    expect(await copies(baton, 'A')).toEqual(['A1', 'A1']);
  });

  it('counts an id once among racing requests', async () => {
    const baton = await run(notesApp());
    const event = { type: 'Noted', key: 'A', id: 'same', data: { text: 'A1' } };
    const answers = await Promise.all(
      Array.from({ length: 20 }, () => baton.post('/events', [event, event])),
    );
    await baton.idle();

    expect(answers.flatMap(({ body }) => body.events).filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    expect(await copies(baton, 'A')).toEqual(['A1']);
  });
});

describe('a new processor', () => {
  it('starts at its deploy, and leaves earlier events alone', async () => {
    const data = tempFolder();
    const first = await run(notesApp(), { data });
    await noteAll(first, 'A1');
    await first.advance(1);
    await first.close();

    const seen = [];
    const late = processor({ on: [Noted], handle: ({ data }) => void seen.push(data.text) });
    const baton = await run(notesApp({}, { 'notes/late.ts': late }), { data, clock: first.clock });
    await noteAll(baton, 'A2');
    await baton.post('/reconcile');
    await baton.idle();

    expect(seen).toEqual(['A2']);
  });
});

describe('store calls', () => {
  it('are one read and one write for a hop, and for ten events of one key', async () => {
    const baton = await byHand(notesApp());
    await noteAll(baton, 'W1');
    await baton.deliver(await baton.take());

    for (const texts of [['A1'], ['A2'], Array.from({ length: 10 }, (_, n) => `B${n}`)]) {
      for (const text of texts) await noteAll(baton, text);
      const wakeups = await baton.take();
      baton.calls.length = 0;
      await baton.deliver(wakeups);
      expect(baton.calls).toEqual(['query', 'write']);
    }
  });

  it.each([
    ['synchronously', copy],
    ['a promise', (event) => Promise.resolve(copy(event))],
    [
      'a promise for some events',
      (event) => (event.key === 'W' ? copy(event) : Promise.resolve(copy(event))),
    ],
  ])('never run a handler that returns %s for an event that it has committed', async (_, handler) => {
    const handle = vi.fn(handler);
    const app = notesApp({ handle });
    const data = tempFolder();
    const first = await byHand(app, { data });
    await noteAll(first, 'A1', 'B1');
    const wakeups = await first.take();
    await first.deliver(wakeups);
    await first.close();

    // Another process, which has only seen the handler return at once, gets the same wake-ups again.
    const second = await byHand(app, { data, clock: first.clock });
    await noteAll(second, 'W1');
    await second.deliver(await second.take());
    await second.deliver(wakeups);
    expect(handle).toHaveBeenCalledTimes(3);
  });

  it('never run a handler again when its own process gets a batch of wake-ups twice', async () => {
    const handle = vi.fn(copy);
    const baton = await byHand(notesApp({ handle }));
    await noteAll(baton, 'W1');
    await baton.deliver(await baton.take());
    await noteAll(baton, 'A1', 'B1');
    const wakeups = await baton.take();
    await baton.deliver(wakeups);
    await baton.deliver(wakeups);
    expect(handle).toHaveBeenCalledTimes(3);
  });

  it('do not read the backlog of a held key', async () => {
    const baton = await byHand(notesApp({ handle: () => Copied({}) }));
    await noteAll(baton, 'A1');
    await baton.deliver(await baton.take());
    for (let n = 0; n < 30; n++) await noteAll(baton, 'A2');
    const [stale] = await baton.take();

    baton.calls.length = 0;
    await baton.deliver([stale]);
    expect(baton.calls).toEqual(['query']);
  });
});

it('reads a result of many events once, however many pages it fills', async () => {
  const baton = await run(notesApp({ handle: (event) => Array.from({ length: 3500 }, () => copy(event)) }));
  await noteAll(baton, 'A1');
  await baton.idle();

  const get = vi.spyOn(baton.runtime.blobs, 'get');
  expect(await copies(baton, 'A')).toHaveLength(3500);
  expect(get).toHaveBeenCalledOnce();
});
