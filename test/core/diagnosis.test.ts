import { defineApp, fixed, processor, topic } from 'baton-events';
import { connect } from 'baton-events/client';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod/mini';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run, tempFolder } from '../support/run.ts';

const failing = (error: unknown) =>
  notesApp({ handle: () => Promise.reject(error), retry: fixed({ attempts: 1 }) });

describe('an incident', () => {
  it("has an error's causes and parts, and the log has only their classes and codes", async () => {
    const refused = (host: string) => Object.assign(new Error(`connect ${host}`), { code: 'ECONNREFUSED' });
    const cause = new AggregateError([refused('first.test'), refused('second.test')]);
    const baton = await run(failing(new TypeError('fetch failed', { cause })));
    await noteAll(baton, 'A1');
    await baton.idle();

    const [{ error }] = await openIncidents(baton);
    expect(error.message).toMatch(/^fetch failed .*ECONNREFUSED: connect first.test.*connect second.test/);
    expect(error.stack).toContain('Caused by: Error: connect first.test');
    expect(baton.reports[0].causes).toBe('AggregateError, Error ECONNREFUSED, Error ECONNREFUSED');
    expect(JSON.stringify(baton.reports)).not.toContain('first.test');
  });

  it('tells what a thrown object says, and none of its other fields', async () => {
    const cause = { status: 402, reason: 'declined', token: 'secret' };
    const baton = await run(failing(new Error('Not charged', { cause })));
    await noteAll(baton, 'A1');
    await baton.idle();

    const [{ error }] = await openIncidents(baton);
    expect(error.message).toContain('(status: 402, reason: declined)');
    expect(JSON.stringify(error)).not.toContain('token');
  });

  it('has the message of an error whose getter throws', async () => {
    const error = Object.defineProperty(new Error('No answer'), 'code', {
      get: () => {
        throw new TypeError('There is no response');
      },
    });
    const baton = await run(failing(error));
    await noteAll(baton, 'A1');
    await baton.idle();

    expect(await openIncidents(baton)).toMatchObject([{ error: { name: 'Error', message: 'No answer' } }]);
  });

  it('stays small for causes that are many, long and circular', async () => {
    const error = new AggregateError(Array.from({ length: 1000 }, () => new Error('x'.repeat(10_000))));
    error.cause = new Error('inner', { cause: error });
    const baton = await run(failing(error));
    await noteAll(baton, 'A1');
    await baton.idle();

    const [{ error: kept }] = await openIncidents(baton);
    expect(kept.message).toMatch(/^AggregateError \(caused by Error: inner; Error: xxx/);
    expect(JSON.stringify(kept).length).toBeLessThan(11_000);
  });
});

it('reads a log and a topic past an event whose upcaster throws', async () => {
  function appWith(options: object) {
    const Moved = notes.event('Moved', { stream: 'pad', open: true, data: z.any(), ...options });
    return defineApp({
      'notes/reader.ts': { default: processor({ on: [Moved], handle() {} }) },
      'notes/moves.ts': { default: topic({ name: 'moves', on: [Moved] }) },
    });
  }
  const options = { data: tempFolder(), clock: virtualClock() };
  const before = await run(appWith({}), options);
  for (const data of [{}, { address: { city: 'Oslo' } }])
    await before.post('/events', { type: 'Moved', key: 'A', data });
  await before.idle();
  await before.close();
  const after = await run(appWith({ version: 2, upcast: { 1: (old) => old.address.city } }), options);

  for (const path of ['/logs/pad/A', '/topics/moves/events']) {
    expect((await after.get(path)).body.events).toMatchObject([
      { version: 1, data: {}, upcastError: expect.stringMatching(/upcaster of Moved from version 1.*city/) },
      { version: 2, data: 'Oslo' },
    ]);
  }
  const client = connect({ url: 'http://127.0.0.1', fetch: (request) => after.api(request, { actor: 'a' }) });
  const typed = client.tail('moves', { last: 2, types: [after.app.messages[0].type] });
  await expect(typed.next()).rejects.toMatchObject({ code: 'upcast-failed' });
});

it("escapes a caller's control characters in the server's log", async () => {
  const lines = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => lines.mockRestore());
  const baton = await run(failing(new Error('no')), { monitor: undefined });
  const id = 'a\u009b2J\u202e\u2028\u007f\u001b';
  await baton.post('/events', { type: 'Noted', id, key: 'A', data: { text: '' } });
  await baton.idle();

  const [[line]] = lines.mock.calls;
  expect(line).toMatch(/^[ -~]+$/);
  expect(JSON.parse(line).eventId).toBe(id);
});
