import { defineApp, domain, processor, source } from 'baton-events';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { run, tempFolder } from '../../support/run.ts';

const media = domain('media');
const data = z.object({ name: z.string() });
const Uploaded = media.event('Uploaded', { stream: 'file', key: 'name', data });
const Scanned = media.event('Scanned', { stream: 'file', key: 'name', data });

const appWith = (options = {}) =>
  defineApp({
    'media/uploads.ts': {
      default: source({
        pattern: { source: ['aws.s3'] },
        detail: z.object({ object: z.object({ key: z.string(), etag: z.string() }) }),
        emits: [Uploaded],
        handle: ({ detail }) => Uploaded({ name: detail.object.key }),
        ...options,
      }),
    },
    'media/scan.ts': {
      default: processor({ on: [Uploaded], emits: [Scanned], handle: ({ data }) => Scanned(data) }),
    },
  });

const created = (id: string, object: object = { key: 'a.png', etag: 'e1' }) => ({
  id,
  source: 'aws.s3',
  'detail-type': 'Object Created',
  detail: { object },
});
const types = (events) => events.map(({ type }) => type);

it('starts a flow once for each id, also after a restart', async () => {
  const folder = { data: tempFolder(), clock: virtualClock() };
  const first = await run(appWith(), folder);
  const { status, body } = await first.post('/sources/media.uploads', created('1'));
  await first.idle();
  await first.close();
  const second = await run(appWith(), folder);
  const again = await second.post('/sources/media.uploads', created('1'));
  await second.idle();

  expect([status, body.duplicate, again.body]).toEqual([202, false, { id: body.id, duplicate: true }]);
  expect(await second.log('file', 'a.png')).toMatchObject([
    { type: 'Uploaded', source: 'media.uploads', correlationId: body.id },
    { type: 'Scanned', correlationId: body.id },
  ]);
});

it('takes events from its queue, and counts them by `idOf`', async () => {
  const baton = await run(appWith({ idOf: ({ detail }) => detail.object.etag }));
  const events = [created('1'), created('2'), created('3', { key: 'a.png', etag: 'e2' })];
  await baton.runtime.queues.send(
    events.map((message) => ({ queue: 'media.uploads', group: message.id, message })),
  );
  await baton.idle();
  expect(types(await baton.log('file', 'a.png')).sort()).toEqual([
    'Scanned',
    'Scanned',
    'Uploaded',
    'Uploaded',
  ]);
});

it('keeps an event that does not fit as an incident, which an edit resolves', async () => {
  const baton = await run(appWith({ idOf: ({ detail }) => detail.object.etag }));
  await baton.post('/sources/media.uploads', created('1', { etag: 'e1' }));
  await baton.post('/sources/media.uploads', created('2', { key: 'b.png', etag: 'e2' }));
  await baton.idle();
  expect(types(await baton.log('file', 'b.png'))).toEqual(['Uploaded', 'Scanned']);

  const [incident] = (await baton.get('/incidents')).body.incidents;
  expect(incident.error.message).toContain('data.detail.object.key');
  expect((await baton.post(`/incidents/${incident.id}/retry`, { data: created('1') })).status).toBeLessThan(
    300,
  );
  await baton.idle();
  expect(types(await baton.log('file', 'a.png'))).toEqual(['Uploaded', 'Scanned']);
});

it('refuses an unknown source, and a body that is no EventBridge event', async () => {
  const baton = await run(appWith());
  expect((await baton.post('/sources/media.scan', created('1'))).body.code).toBe('unknown-source');
  expect((await baton.post('/sources/media.uploads', { id: '1' })).body.detail).toContain('body.source');
  expect((await baton.post('/sources/media.uploads', created(''))).body.detail).toContain('body.id');
});

it('plans a rule for the source alone', () => {
  const rules = planApp(appWith({ bus: 'partner' })).functions.flatMap((fn) => fn.outsideRule ?? []);
  expect(rules).toEqual([{ bus: 'partner', pattern: { source: ['aws.s3'] } }]);
});

it.each([
  [{}, '`pattern` is empty'],
  [{ detailType: ['Object Created'] }, "'detail-type'"],
  [{ detail: { bucket: { name: 'uploads' } } }, 'pattern.detail.bucket.name must be a list'],
])('refuses the pattern %j, which would never match', (pattern, message) => {
  expect(() => planApp(appWith({ pattern }))).toThrow(message);
});
