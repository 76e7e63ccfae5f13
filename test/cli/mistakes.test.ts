import { aggregate, BadEvent, defineApp, domain, processor, projection, query, workflow } from 'baton-events';
import { spec, testApp } from 'baton-events/testing';
import { expect, it, onTestFinished } from 'vitest';
import * as z from 'zod/mini';
import { unknownName } from '../../lib/model/errors.ts';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { run } from '../support/run.ts';
import { cli } from './support/cli.ts';

const studio = domain('studio');
const data = z.object({});
const Shelve = studio.command('Shelve', { data, refusals: ['full'], open: true });
const Fire = studio.command('Fire', { data, open: true });
const Donate = studio.command('Donate', { data });
const Shelved = studio.event('Shelved', { stream: 'pot', data });
const Cracked = studio.event('Cracked', { stream: 'pot', data });

const pot = (options = {}) =>
  aggregate({
    stream: 'pot',
    on: [Shelve, Donate],
    events: [Shelved],
    initial: {},
    decide: () => Shelved({}),
    evolve: (state) => state,
    ...options,
  });

function appWith(options = {}) {
  const shelf = projection({ name: 'shelf', on: [Shelved], initial: {}, evolve: (row) => row });
  const asked = { data, result: data, reads: { shelf }, handle: () => ({}) };
  const definitions = {
    pot: pot(options),
    shelf,
    kiln: processor({ on: [Fire], handle: () => Promise.reject(new BadEvent('It is cold')) }),
    drying: workflow({ name: 'drying', on: Shelved, steps: (flow) => flow.sleep('dry', 1) }),
    count: query({ ...asked, name: 'Count', open: true }),
    audit: query({ ...asked, name: 'Audit' }),
  };
  const files = Object.entries(definitions).map(([name, one]) => [`studio/${name}.ts`, { default: one }]);
  return defineApp(Object.fromEntries(files));
}

async function served(options = {}) {
  const running = await run(appWith(options));
  const { url, close } = await serveLocally(running.api, 0);
  onTestFinished(close);
  const baton = (line: string) => cli([...line.split(' '), '--url', url]).finally(running.idle);
  return { ...running, baton };
}

it('lists what a mistyped name could have been, but no closed command or query', async () => {
  const { baton, get, post } = await served();
  expect((await baton('send Shelf')).err).toContain('"Shelf". The app has: Fire, Shelve.');
  expect((await baton('replay kiln --since 1h --dry-run')).err).toContain('The app has: studio.kiln.');
  expect((await get('/views/shelves')).body.detail).toContain('The app has: shelf.');
  expect((await get('/states/pots/p1')).body.detail).toContain('The app has: pot.');
  expect((await get('/workflows/studio.drying/runs')).body.detail).toContain('The app has: drying.');
  expect((await post('/queries/count', {})).body.detail).toContain('The app has: Count.');
});

it('lists at most twenty names', () => {
  const known = Array.from({ length: 25 }, (_, index) => `v${index + 10}`);
  expect(unknownName('unknown-view', 'view', 'x', known).message).toMatch(/v28, v29 and 5 more\.$/);
});

it('says how to open a message to callers', async () => {
  const { baton } = await served();
  for (const line of ['send Donate --key p1', 'publish Shelved {} --key p1'])
    expect((await baton(line)).err).toContain('declare it with `open: true`');
});

it('shows the code of a refusal that has no detail', async () => {
  const { baton } = await served({ decide: () => Shelve.refuse('full') });
  expect(await baton('send Shelve --key p1')).toMatchObject({ code: 1, err: 'error: full\n' });
});

it.each([
  ['evolve returned nothing for Shelved: return the state', { evolve() {} }],
  ['does not declare in `emits` (or in `events` or `sends`', { decide: () => Cracked({}) }],
])('opens an incident that says: %s', async (message, options) => {
  const { baton } = await served(options);
  await baton('send Shelve --key p1 --wait 0');
  expect((await baton('incidents --json')).json().incidents[0].error.message).toContain(message);
});

it('names the incident of a command that has no stream by its key alone', async () => {
  const { baton } = await served();
  await baton('send Fire --key p1 --wait 0');
  const [{ id }] = (await baton('incidents --json')).json().incidents;
  expect((await baton('incidents')).out).toMatch(/Fire +p1 /);
  expect((await baton(`incidents show ${id}`)).out).toContain('Fire in p1');
  expect((await baton(`incidents retry ${id}`)).out).toBe('Retrying Fire of p1.\n');
  expect((await baton('incidents retry')).err).toContain('`baton incidents` lists the ids');
});

it('says that a log is empty', async () => {
  const { baton } = await served();
  await baton('send Shelve --key p1');
  expect(await baton('tail pots/p1 --no-follow')).toMatchObject({
    out: '',
    err: 'The log pots/p1 has no events.\n',
  });
  expect((await baton('tail pot/p1 --no-follow')).err).toBe('');
});

it('tells a test that passes a message where its type belongs', async () => {
  const app = await testApp(appWith());
  onTestFinished(app.close);
  await expect(app.send(Shelve({}))).rejects.toThrow('as in (Shelve, data)');
  await expect(app.publish(Shelved({}))).rejects.toThrow('as in (Shelved, data)');
});

it('tells a spec what happened in place of a refusal', async () => {
  await expect(spec(pot()).when(Shelve({})).thenRefuses('full')).rejects.toThrow(
    'accepted and emitted Shelved',
  );
});
