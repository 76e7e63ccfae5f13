import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BadEvent, defineApp, domain, fixed, processor, workflow } from 'baton-events';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { run, tempFolder } from '../support/run.ts';
import { cli } from './support/cli.ts';

const DAY = 86_400_000;

const desk = domain('desk');
const open = { open: true, data: z.any() } as const;
const Noted = desk.event('Noted', { ...open, stream: 'note' });
const Opened = desk.event('Opened', { ...open, stream: 'case' });
const Signed = desk.event('Signed', { ...open, stream: 'signature' });
const Pay = desk.command('Pay', open);
const Approve = desk.command('Approve', open);

const retry = fixed({ attempts: 5, seconds: 3600 });
async function obey({ data }) {
  if (data === 'down') throw new Error('The bank is down');
  if (data === 'bad') throw new BadEvent('It is bad');
  return data === 'pay' ? Pay('down', { key: 'sent' }) : undefined;
}
const app = defineApp({
  'desk/messages.ts': { Noted, Opened, Signed, Pay },
  'desk/pay.ts': { default: processor({ on: [Pay], retry, handle: obey }) },
  'desk/file.ts': { default: processor({ on: [Noted], emits: [Pay], retry, ordered: false, handle: obey }) },
  'desk/case.ts': {
    default: workflow({
      name: 'case',
      on: Opened,
      steps: (flow) => flow.waitFor('signed', Signed, { seconds: 600 }),
    }),
  },
});

async function served(options = {}, declared = app) {
  const baton = await run(declared, options);
  const { url, close } = await serveLocally(baton.api, 0);
  onTestFinished(close);
  const file = join(tempFolder(), 'export.jsonl');
  async function command(...args: string[]) {
    await baton.idle();
    return cli([...args, '--url', url]);
  }
  return {
    ...baton,
    file,
    command,
    publish: (type: string, data: unknown, more = {}) =>
      baton.post('/events', { type, key: 'k', data, ...more }),
    async moved(to = declared) {
      expect(await command('export', file)).toMatchObject({ code: 0, err: '' });
      const target = await served({}, to);
      expect(await target.command('import', file)).toMatchObject({ code: 0 });
      return target;
    },
  };
}

describe('an export fails, and names', () => {
  it.each<[string, string, (source: Awaited<ReturnType<typeof served>>) => Promise<unknown>]>([
    [
      'a command that waits for its retry',
      'desk.pay has not handled Pay for key "p"',
      ({ post }) => post('/commands/Pay?wait=0&key=p', '"down"'),
    ],
    [
      'a command that a handler sent',
      'desk.pay has not handled Pay for key "sent"',
      ({ publish }) => publish('Noted', 'pay'),
    ],
    [
      'an event that waits for its retry',
      'Noted for key "k": it has failed',
      ({ publish }) => publish('Noted', 'down'),
    ],
    ['an open incident', 'incident desk.file~', ({ publish }) => publish('Noted', 'bad')],
    ['a run in flight', 'run "k" of workflow case', ({ publish }) => publish('Opened', {})],
    [
      'the backlog of a paused subscriber',
      'the subscriber is paused',
      async ({ post, publish }) => [await post('/subscribers/desk.file/pause'), await publish('Noted', 1)],
    ],
    [
      'what a subscription has not acknowledged',
      'subscription s has not acknowledged 1',
      async ({ put, publish }) => [
        await put('/topics/t'),
        await put('/subscriptions/s', { topics: ['t'] }),
        await publish('memo', 1, { topics: ['t'] }),
      ],
    ],
    [
      'a reply queue that holds a reply',
      'reply queue _reply-',
      async ({ post, publish }) => publish('memo', 1, { topics: [(await post('/reply-queues')).body.name] }),
    ],
  ])('%s', async (_, named, start) => {
    const source = await served();
    await start(source);
    expect(await source.command('export', source.file)).toMatchObject({
      code: 1,
      err: expect.stringContaining(named),
    });
    expect(existsSync(source.file)).toBe(false);
    expect((await source.command('export', source.file, '--leave-unfinished')).code).toBe(0);
  });

  it('traffic that came while it ran', async () => {
    const source = await served();
    await source.put('/topics/t');
    for (const n of [1, 2, 3]) await source.publish('memo', String(n).repeat(900_000), { topics: ['t'] });
    const { cursor } = (await source.get('/export')).body;
    await source.publish('Noted', 1);
    await source.idle();
    expect((await source.get(`/export?cursor=${cursor}`)).body).toMatchObject({
      status: 409,
      code: 'app-busy',
    });
  });
});

describe('an export takes along', () => {
  it('events that were stored while the clock was ahead', async () => {
    const clock = virtualClock();
    const source = await served({ clock });
    await source.publish('Noted', 1);
    const ahead = vi.spyOn(clock, 'now').mockReturnValue(clock.now() + DAY);
    await source.publish('Noted', 2);
    await source.publish('Noted', 3, { key: 'other' });
    await source.idle();
    ahead.mockRestore();
    await source.publish('Noted', 4);

    const target = await source.moved();
    expect((await target.log('note', 'k')).map(({ data }) => data)).toEqual([1, 2, 4]);
    expect(await target.log('note', 'other')).toHaveLength(1);
  });

  it.each([
    ['is overdue', 0, 2 * DAY],
    ['was delivered before the clock went back', 2 * DAY, -2 * DAY],
  ])('once, a delayed event that %s', async (_, passed, step) => {
    const clock = virtualClock();
    const source = await served({ clock });
    await source.publish('Noted', 1, { deliverAt: new Date(clock.now() + DAY).toISOString() });
    await source.advance(passed / 1000);
    vi.spyOn(clock, 'now').mockReturnValue(clock.now() + step);

    const target = await source.moved();
    await target.advance((2 * DAY) / 1000);
    expect(await target.log('note', 'k')).toHaveLength(1);
  });

  it('the order of delayed events, also against those that are sent after the import', async () => {
    const source = await served();
    const at = (days: number) => ({ deliverAt: new Date(source.clock.now() + days * DAY).toISOString() });
    const [first, second] = [at(1), at(2)];
    const together = Array.from({ length: 12 }, (_, n) => n + 1);
    await source.publish('Noted', 14, second);
    for (const n of together) await source.publish('Noted', n, first);

    const target = await source.moved();
    await target.publish('Noted', 13, first);
    await target.advance((3 * DAY) / 1000);
    expect((await target.log('note', 'k')).map(({ data }) => data)).toEqual([...together, 13, 14]);
  });

  it('an event that came before the run that will wait for it', async () => {
    const source = await served();
    await source.publish('Signed', {});
    const target = await source.moved();
    await target.publish('Opened', {});
    await target.idle();
    expect((await target.get('/workflows/case/runs/k')).body.status).toBe('succeeded');
  });

  it('an early signal and an early event through any number of moves', async () => {
    const steps = (flow) =>
      flow.waitFor('approved', Approve, { seconds: 600 }).waitFor('signed', Signed, { seconds: 600 });
    const files = {
      'desk/case.ts': { default: workflow({ name: 'case', on: Opened, steps }) },
      'desk/approve.ts': { default: processor({ on: [Noted], emits: [Approve], handle: () => Approve({}) }) },
    };
    let stage = await served({}, defineApp({ 'desk/messages.ts': { Approve, Signed }, ...files }));
    await stage.publish('Noted', {});
    // An event for the same run would lead the export to the signal too.
    await stage.publish('Signed', {}, { key: 'other' });
    async function moveCountingMail() {
      const { file } = stage;
      stage = await stage.moved();
      return new Set(readFileSync(file, 'utf8').match(/^.*"kind":"mail".*$/gm)).size;
    }
    for (let move = 0; move < 3; move++) expect(await moveCountingMail()).toBe(2);
    await stage.publish('Opened', {});
    await stage.publish('Signed', {});
    await stage.idle();
    expect((await stage.get('/workflows/case/runs/k')).body.status).toBe('succeeded');
    expect(await moveCountingMail()).toBe(1);
  });

  it('a stream that nobody followed, and that the app no longer declares', async () => {
    const options = { data: tempFolder(), clock: virtualClock() };
    const old = await served(options, defineApp({ 'desk/messages.ts': { Noted } }));
    await old.publish('Noted', 1);
    await old.close();
    const source = await served(options, defineApp({ 'desk/messages.ts': { Opened } }));
    expect(await (await source.moved(app)).log('note', 'k')).toHaveLength(1);
  });

  it('the order in which readers got the partitions of a topic', async () => {
    const clock = virtualClock();
    const source = await served({ clock });
    await source.put('/topics/t', { partitions: 64 });
    const read = async ({ get }) => (await get('/topics/t/events')).body.events.map(({ key }) => key);
    for (const key of ['a', 'b', 'c']) {
      vi.spyOn(clock, 'now').mockReturnValue(clock.now() - DAY);
      await source.publish('memo', 1, { key, topics: ['t'] });
      await read(source);
    }
    expect(await read(await source.moved())).toEqual(['a', 'b', 'c']);
  });
});
