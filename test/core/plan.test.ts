import {
  aggregate,
  defineApp,
  domain,
  processor,
  repair,
  route,
  schedule,
  secret,
  service,
} from 'baton-events';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { planApp } from '../../lib/compose/plan.ts';
import { routesOf } from '../../lib/compose/routes.ts';
import { Copied, copies, Noted, noteAll, notes, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';

const data = z.object({});
const handle = () => undefined;
const Ask = notes.command('Ask', { data });
const Elsewhere = domain('other').event('Elsewhere', { stream: 'far', data, shared: true });

describe('wiring mistakes name their file', () => {
  it.each([
    ['notes/a.ts', processor({ on: [Noted], emits: [Ask], handle }), 'nothing handles the command Ask'],
    ['other/a.ts', processor({ on: [Noted], handle }), 'Noted is private to notes'],
    [
      'notes/z.ts',
      processor({ on: [Noted], emits: [Elsewhere], handle }),
      'only other can emit its event Elsewhere',
    ],
    [
      'notes/z.ts',
      processor({ on: [notes.event('Noted', { stream: 'pad', data })], handle }),
      'Noted is also declared in',
    ],
    [
      'notes/z.ts',
      processor({ on: [Noted], formerly: 'notes.copier', handle }),
      'has the same id, notes.copier',
    ],
    ['notes/a.ts', processor({ on: [Noted, Ask], handle }), '`on` takes events or commands, not both'],
    ['notes/a.ts', processor({ on: [], handle }), '`on` is empty'],
    ['a.ts', processor({ on: [Elsewhere], handle }), "must be in a domain's folder"],
    [
      'notes/a.ts',
      processor({ on: [Noted], lambda: { timeoutSeconds: 901 }, handle }),
      'lambda.timeoutSeconds is 901',
    ],
    [
      'notes/a.ts',
      processor({ on: [notes.event('New', { stream: 'pad', data, version: 2 })], handle }),
      'New is at version 2, but has no upcaster',
    ],
    [
      'notes/a.ts',
      aggregate({ stream: 'box', on: [Ask], events: [Noted], initial: 0, decide: handle, evolve: () => 0 }),
      'Noted is not in stream box',
    ],
    [
      'notes/typo.repair.ts',
      repair({ on: [Noted], rules: {} }),
      'must be named after the subscriber beside it',
    ],
    ['notes/a.ts', schedule({ cron: '0 25 * * *', emits: [], handle }), 'cron "0 25 * * *"'],
    [
      'notes/a.ts',
      schedule({ cron: '0 2 * * *', timeZone: 'Mars/Base', emits: [], handle }),
      'cron "0 2 * * *" in time zone "Mars/Base"',
    ],
    ['notes/a.ts', route({ path: '/events/more', emits: [], handle }), "paths under /events are Baton's own"],
  ])('%s: %#', (file, definition, problem) => {
    const app = notesApp({}, { [file]: definition });
    expect(() => planApp(app) && routesOf({ app })).toThrow(`${file}: ${problem}`);
  });
});

describe('the plan', () => {
  it('gives a new file its function and subscription, with grants on its own streams alone', () => {
    const plan = planApp(
      defineApp({ 'notes/a.ts': { default: processor({ on: [Elsewhere], emits: [Copied], handle }) } }),
    );
    const { grants } = plan.functions.find(({ id }) => id === 'notes.a');

    expect(plan.wiring.subscribers['notes.a']).toMatchObject({ on: ['Elsewhere'], homes: { far: 'outbox' } });
    expect(grants.read).toContain('log#far#*');
    expect(grants.write.filter((pattern) => pattern.startsWith('log#'))).toEqual([
      'log#out:notes.a#*',
      'log#to:notes._courier#*',
    ]);
  });
});

describe('services', () => {
  const token = secret('NOTES_TOKEN');

  it('are built once per process, from secrets in the environment', async () => {
    vi.stubEnv('NOTES_TOKEN', 'from the environment');
    const create = vi.fn(({ token }) => ({ token }));
    const uses = { client: service('client', { uses: { token }, create }) };
    const other = processor({ on: [Noted], uses, handle });
    const baton = await run(
      notesApp(
        { uses, handle: (_, { client }) => Copied({ text: client.token }) },
        { 'notes/other.ts': other },
      ),
    );
    await noteAll(baton, 'A1', 'B1');
    await baton.idle();
    vi.unstubAllEnvs();

    expect(create).toHaveBeenCalledTimes(1);
    expect(await copies(baton, 'B')).toEqual(['from the environment']);
  });

  it('end as an incident that names the secret when it is missing', async () => {
    const baton = await run(notesApp({ uses: { token } }));
    await noteAll(baton, 'A1');
    await baton.advance({ days: 1 });

    expect((await openIncidents(baton))[0].error.message).toContain(
      'Set the environment variable NOTES_TOKEN',
    );
  });
});
