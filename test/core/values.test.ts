import { processor } from 'baton-events';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { Copied, copies, Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

describe('values', () => {
  it('come back as they were sent, under any key', async () => {
    const baton = await run(notesApp());
    let n = 0;
    const property = fc.asyncProperty(
      fc.string({ unit: 'binary' }),
      fc.jsonValue({ stringUnit: 'binary' }),
      async (suffix, value) => {
        const key = `${n++}-${suffix}`;
        const data = JSON.parse(JSON.stringify({ text: suffix, extra: value }));
        expect((await baton.post('/events', { type: 'Noted', key, data })).status).toBe(202);
        await baton.idle();
        expect(await baton.log('pad', key)).toMatchObject([
          { key, data },
          { key, data },
        ]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it('keep awkward keys apart, and awkward text whole', async () => {
    const baton = await run(notesApp());
    const long = 'x'.repeat(511);
    const keys = [
      'Zoë Müller',
      '注文#7',
      `${long}a`,
      `${long}b`,
      'a/b',
      'a%2Fb',
      'a\0b',
      'a\0c',
      'a\x01',
      '50%',
      ' ',
      '?',
      'a/',
      '/a',
      'a\nb',
      'a//b',
    ];
    await baton.post(
      '/events',
      keys.map((key) => ({ type: 'Noted', key, data: { text: `${key}\uffff🎉` } })),
    );
    await baton.idle();

    expect((await baton.get('/logs/pad/-?pathEnd=50%25')).body.events[0].key).toBe('50%');
    for (const key of keys) expect(await copies(baton, key)).toEqual([`${key}\uffff🎉`]);
  });

  it('drop an undefined field, and keep empty ones', async () => {
    const baton = await run(
      notesApp({ handle: () => Copied({ text: '', extra: { none: undefined, list: [] } }) }),
    );
    await noteAll(baton, 'A1');
    await baton.idle();

    expect((await baton.log('pad', 'A'))[1].data).toStrictEqual({ text: '', extra: { list: [] } });
  });

  it.each([[Number.NaN], [1n], [new Map()], [new Date(0)], [undefined]])(
    'are refused with their path: %s',
    async (value) => {
      const baton = await run(notesApp({ handle: () => Copied({ text: '', extra: { list: [0, value] } }) }));
      await noteAll(baton, 'A1');
      await baton.idle();

      expect((await openIncidents(baton))[0].error.message).toContain('Copied.data.extra.list[1]');
      expect(await copies(baton, 'A')).toEqual([]);
    },
  );

  it('reach the handler as the schema transforms them, and are stored as sent', async () => {
    const Dated = notes.event('Dated', {
      stream: 'pad',
      open: true,
      data: z.object({ at: z.coerce.date() }),
    });
    const seen = [];
    const reader = processor({ on: [Dated], handle: ({ data }) => void seen.push(data) });
    const baton = await run(notesApp({}, { 'notes/reader.ts': reader }));
    await baton.post('/events', { type: 'Dated', key: 'A', data: { at: '2030-02-03', more: 1 } });
    await baton.idle();

    expect(seen).toEqual([{ at: new Date('2030-02-03') }]);
    expect((await baton.log('pad', 'A'))[0].data).toEqual({ at: '2030-02-03', more: 1 });
  });
});

describe('size', () => {
  it('splits 3 MB on one key by bytes, in order, and every reader reaches the end', async () => {
    const baton = await run(notesApp());
    const texts = Array.from({ length: 15 }, (_, n) => `A${n}`);
    const extra = 'x'.repeat(200_000);
    await baton.post(
      '/events',
      texts.map((text) => ({ type: 'Noted', key: 'A', data: { text, extra } })),
    );
    await baton.idle();

    expect(await copies(baton, 'A')).toEqual(texts);
    expect((await baton.log('pad', 'A')).every(({ data }) => data.extra === extra)).toBe(true);
  });

  it('commits all of 150 events for 150 logs', async () => {
    const keys = Array.from({ length: 150 }, (_, n) => `k${n}`);
    const baton = await run(notesApp({ handle: () => keys.map((key) => Copied({ text: key }, { key })) }));
    await noteAll(baton, 'A1');
    await baton.idle();

    for (const key of keys) expect(await copies(baton, key)).toEqual([key]);
  });

  it('commits nothing of a result that a transaction cannot take, and names the limit', async () => {
    const delayed = Array.from({ length: 150 }, () => Copied({ text: 'later' }, { delaySeconds: 1 }));
    const baton = await run(notesApp({ handle: () => [Copied({ text: 'now' }), ...delayed] }));
    await noteAll(baton, 'A1');
    await baton.advance(2);

    expect(await copies(baton, 'A')).toEqual([]);
    expect((await openIncidents(baton))[0].error.message).toContain('limit of 25');
  });

  it('delivers from the middle of a commit', async () => {
    const baton = await run(notesApp({ on: [Noted], handle: async ({ data }) => Copied(data) }));
    const texts = Array.from({ length: 1000 }, (_, n) => `A${n}`);
    await noteAll(baton, ...texts);
    await baton.idle();

    expect(await copies(baton, 'A')).toEqual(texts);
    const { body } = await baton.get('/logs/pad/A?after=499&limit=2');
    expect(body).toMatchObject({ events: [{ sequence: 500 }, { sequence: 501 }], cursor: '501' });
  });
});
