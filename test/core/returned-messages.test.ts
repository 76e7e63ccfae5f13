import { processor } from 'baton-events';
import { spec } from 'baton-events/testing';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { deliveryTime } from '../../lib/core/contracts/address.ts';
import { Copied, Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

const Print = notes.command('Print', { open: true, data: z.object({}) });
const printer = { 'notes/printer.ts': processor({ on: [Print], handle() {} }) };

async function afterNote(options) {
  const baton = await run(notesApp(options, printer));
  await noteAll(baton, 'A');
  await baton.idle();
  return baton;
}

it('stores the data that a message had when it was made', async () => {
  const baton = await afterNote({
    handle() {
      const data = { text: '', extra: { seen: [] } };
      return ['x', 'y'].map((text) => {
        data.text = text;
        data.extra.seen.push(text);
        return Copied(data);
      });
    },
  });
  expect((await baton.log('pad', 'A')).slice(1).map(({ data }) => data)).toEqual([
    { text: 'x', extra: { seen: ['x'] } },
    { text: 'y', extra: { seen: ['x', 'y'] } },
  ]);
});

it.each([
  ['Copied.id: only a route', () => Copied({ text: 'x' }, { id: 'once' })],
  ['Print.expectedVersion: only an aggregate', () => Print({}, { expectedVersion: 3 })],
])('refuses an option that would have no effect: %s', async (text, handle) => {
  const [incident] = await openIncidents(await afterNote({ emits: [Copied, Print], handle }));
  expect(incident.error.message).toContain(text);
});

it('refuses a caller who expects a version of a processor', async () => {
  const baton = await run(notesApp({}, printer));
  expect(await baton.post('/commands/Print?wait=0&expectedVersion=0', {})).toMatchObject({
    status: 400,
    body: { code: 'invalid-option' },
  });
});

it('takes expectedVersion in a spec, which does not know who handles the command', async () => {
  const sender = processor({ on: [Noted], emits: [Print], handle: () => Print({}, { expectedVersion: 3 }) });
  await spec(sender)
    .when(Noted({ text: 'x' }))
    .thenEmits(Print({}, { expectedVersion: 3 }));
});

const now = Date.UTC(2030, 0, 1);

it.each([
  'Wed, 02 Jan 2030 10:00:00 GMT',
  'Wed Jan 02 2030 11:00:00 GMT+0100 (Central European Standard Time)',
  '2030-01-02T11:00:00+0100',
  '2030-01-02 10:00:00+00',
  '2030-01-02 10:00:00.000Z',
  '2030-01-02 10:00:00 UTC',
])('delivers at %s, which names its zone', (deliverAt) => {
  expect(deliveryTime({ deliverAt }, now, '')).toBe(Date.UTC(2030, 0, 2, 10));
});

it.each(['2030-01-02T10:00:00', '01-02-2030', 'Jan 2 2030 10:00', '2030-02-30T10:00:00Z'])(
  'refuses to deliver at %s',
  (deliverAt) => expect(() => deliveryTime({ deliverAt }, now, '')).toThrow('is not a time'),
);
