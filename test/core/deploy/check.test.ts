import { aggregate, BadEvent, defineApp, domain, fixed, processor, repair, retired } from 'baton-events';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod/mini';
import { beforeDeploy } from '../../../lib/compose/deploy.ts';
import { planApp } from '../../../lib/compose/plan.ts';
import { listLogs } from '../../../lib/core/log/catalogue.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { flowOf, outline } from '../../ops/flows/tree.ts';
import { run, tempFolder } from '../../support/run.ts';

vi.mock('../../../lib/core/log/catalogue.ts', { spy: true });

const shop = domain('shop');
const data = z.object({ id: z.string(), fixed: z.optional(z.boolean()) });
const event = (type, stream) => shop.event(type, { stream, key: 'id', data, open: true });
const Opened = event('Opened', 'case');
const Closed = event('Closed', 'case');
const Noted = event('Noted', 'case');
const Filed = event('Filed', 'file');
const Archive = shop.command('Archive', { key: 'id', data, open: true });
const Purge = shop.command('Purge', { key: 'id', data, open: true });

function appOf(files, messages = { Opened, Closed, Noted, Filed }) {
  const modules = Object.entries(files).map(([name, found]) => [`shop/${name}.ts`, { default: found }]);
  return defineApp({ 'shop/messages.ts': messages, ...Object.fromEntries(modules) });
}

/** One data folder, and the versions of an app that are started on it one after another. */
function stage() {
  const folder = { data: tempFolder(), clock: virtualClock() };
  const handled: string[] = [];
  const outage = { on: false };
  let live: Awaited<ReturnType<typeof run>> | undefined;
  return {
    handled,
    outage,
    /** A processor that notes what it is given, and waits a day when there is an outage. */
    noting: (on, { returns = (_) => undefined, ...options } = {}) =>
      processor({
        on,
        retry: fixed({ seconds: 86_400 }),
        ...options,
        handle({ type, data }) {
          if (outage.on) throw new Error('down');
          handled.push(`${type} ${data.id}`);
          return returns(data);
        },
      }),
    async deploy(files, messages?, laterMs = 1000) {
      await live?.idle();
      await live?.close();
      live = undefined;
      folder.clock.set(folder.clock.now() + laterMs);
      live = await run(appOf(files, messages), folder);
      return live;
    },
    /** The check as on AWS, where the deployed version does `meanwhile` while the check waits. */
    checkBeside(files, meanwhile = async () => {}) {
      const app = appOf(files);
      const plan = planApp(app, { fanOut: 'direct' });
      const settings = { ...live.runtime.settings, stopsBeforeDeploy: false };
      const clock = { ...folder.clock, sleep: meanwhile };
      return beforeDeploy({ app, plan, runtime: { ...live.runtime, wiring: plan.wiring, settings, clock } });
    },
    async publish(type, id) {
      expect((await live.post('/events', { type, data: { id } })).status).toBe(202);
      await live.idle();
    },
  };
}

const refusal = (...parts: string[]) => ({
  code: 'unsafe-deploy',
  message: expect.toSatisfy((message) => parts.every((part) => message.includes(part))),
});

describe('adding', () => {
  it('starts a new processor at its deploy, also in a log that has history', async () => {
    const { deploy, publish, noting, handled } = stage();
    await deploy({});
    await publish('Opened', 'a');
    await deploy({ mail: noting([Opened, Closed]) });
    await publish('Closed', 'a');
    expect(handled).toEqual(['Closed a']);
  });

  it('starts a type that joins `on` at that deploy, and keeps the backlog of the others', async () => {
    const { deploy, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting([Opened]) });
    outage.on = true;
    await publish('Opened', 'a');
    await publish('Closed', 'a');
    const next = await deploy({ mail: noting([Opened, Closed]) });
    await publish('Closed', 'a');
    outage.on = false;
    await next.advance(86_400);
    expect(handled).toEqual(['Opened a', 'Closed a']);
  });
});

describe('removing a processor', () => {
  it('goes through when it has caught up', async () => {
    const { deploy, publish, noting, handled } = stage();
    await deploy({ mail: noting([Opened]) });
    await publish('Opened', 'a');
    await deploy({});
    await publish('Opened', 'b');
    expect(handled).toEqual(['Opened a']);
  });

  it.each([true, false])('is refused until a retry has run (ordered: %s)', async (ordered) => {
    const { deploy, publish, noting, handled, outage } = stage();
    const mail = noting([Opened], { ordered });
    await deploy({ mail });
    outage.on = true;
    await publish('Opened', 'a');
    await expect(deploy({})).rejects.toMatchObject(
      refusal('shop.mail is removed', 'Opened for key "a"', "retired({ subscriber: 'shop.mail' })"),
    );
    outage.on = false;
    await (await deploy({ mail })).advance(86_400);
    await deploy({});
    expect(handled).toEqual(['Opened a']);
  });

  it('gives up its backlog when told to, and does not take it up on coming back', async () => {
    const { deploy, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting([Opened, Closed]) });
    outage.on = true;
    await publish('Opened', 'a');
    outage.on = false;
    await (await deploy({ gone: retired({ subscriber: 'shop.mail' }) })).advance(86_400);
    await deploy({ mail: noting([Opened, Closed]) });
    await publish('Closed', 'a');
    expect(handled).toEqual(['Closed a']);
  });

  it('is refused while it has an open incident, even if it is retired', async () => {
    const { deploy, publish } = stage();
    const handle = () => {
      throw new BadEvent('no');
    };
    await deploy({ mail: processor({ on: [Opened], handle }) });
    await publish('Opened', 'a');
    await expect(deploy({ gone: retired({ subscriber: 'shop.mail' }) })).rejects.toMatchObject(
      refusal('open incidents', 'retry or discard'),
    );
  });

  it('is told of `formerly` if it looks renamed and has an open incident', async () => {
    const { deploy, publish } = stage();
    const handle = () => {
      throw new BadEvent('no');
    };
    await deploy({ mail: processor({ on: [Opened], handle }) });
    await publish('Opened', 'a');
    await expect(deploy({ post: processor({ on: [Opened], handle }) })).rejects.toMatchObject(
      refusal('open incidents', "formerly: 'shop.mail'"),
    );
    await deploy({ post: processor({ on: [Opened], handle, formerly: 'shop.mail' }) });
  });

  it('and adding it later repeats nothing, and skips what happened in between', async () => {
    const { deploy, publish, noting, handled } = stage();
    const mail = noting([Opened, Noted, Closed]);
    await deploy({ mail });
    await publish('Opened', 'a');
    await deploy({});
    await publish('Noted', 'a');
    await deploy({ mail });
    await publish('Closed', 'a');
    expect(handled).toEqual(['Opened a', 'Closed a']);
  });

  it('on AWS waits for what is on its way, but not for a backlog that only shrinks', async () => {
    const { deploy, publish, checkBeside } = stage();
    const handle = (_, { attempt }) => {
      if (attempt === 1) throw new Error('down');
    };
    const live = await deploy({ mail: processor({ on: [Opened], retry: fixed({ seconds: 60 }), handle }) });
    await publish('Opened', 'a');
    await publish('Opened', 'a');
    const handleOne = () => live.advance(90);
    await expect(checkBeside({}, handleOne)).rejects.toMatchObject(refusal('has not handled Opened'));
    await checkBeside({}, async () => {
      await handleOne();
      await publish('Opened', 'a');
    });
  });

  it('is refused when the check runs out of time, unless it is retired', async () => {
    const { deploy, noting, checkBeside } = stage();
    const { clock } = await deploy({ mail: noting([Opened]) });
    const listing = vi.mocked(listLogs).mockImplementation(async () => {
      clock.set(clock.now() + 60_000);
      return { logs: [], cursor: 'more' };
    });
    onTestFinished(() => void listing.mockReset());
    await expect(checkBeside({})).rejects.toMatchObject(
      refusal('more than 12 minutes', "retired({ subscriber: 'shop.mail' })"),
    );
    await checkBeside({ gone: retired({ subscriber: 'shop.mail' }) });
  });

  it('does not free its id for another kind of subscriber', async () => {
    const { deploy, publish, noting } = stage();
    await deploy({ mail: noting([Opened]) });
    await publish('Opened', 'a');
    await deploy({});
    await expect(deploy({ mail: noting([Archive]) })).rejects.toMatchObject(
      refusal('shop/mail.ts', 'a handler of events', 'another name'),
    );
  });
});

describe('renaming a processor', () => {
  it('is refused without `formerly`, and with it keeps the backlog and repeats nothing', async () => {
    const { deploy, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting([Opened, Closed]) });
    await publish('Opened', 'a');
    outage.on = true;
    await publish('Closed', 'a');
    outage.on = false;
    await expect(deploy({ post: noting([Opened, Closed]) })).rejects.toMatchObject(
      refusal('shop/post.ts', "formerly: 'shop.mail'"),
    );
    await (await deploy({ post: noting([Opened, Closed], { formerly: 'shop.mail' }) })).advance(86_400);
    expect(handled).toEqual(['Opened a', 'Closed a']);
  });

  it('needs no `formerly` on the embedded target once it has caught up', async () => {
    const { deploy, publish, noting, handled } = stage();
    await deploy({ mail: noting([Opened, Closed], { emits: [Filed], returns: Filed }) });
    await publish('Opened', 'a');
    const next = await deploy({ post: noting([Opened, Closed], { emits: [Filed], returns: Filed }) });
    await publish('Closed', 'a');
    expect(handled).toEqual(['Opened a', 'Closed a']);
    expect(await next.log('file', 'a')).toHaveLength(2);
  });

  it.each([0, -60_000])('repeats nothing there when the clock has moved by %i ms', async (laterMs) => {
    const { deploy, publish, noting, handled } = stage();
    await deploy({ mail: noting([Opened, Closed]) });
    await publish('Opened', 'a');
    await deploy({ post: noting([Opened, Closed]) }, undefined, laterMs);
    await publish('Closed', 'a');
    expect(handled).toEqual(['Opened a', 'Closed a']);
  });

  it.each([
    ['remembers a request', Archive, (live) => live.post('/commands/Archive', { id: 'a' })],
    ['is paused', Opened, (live) => live.post('/subscribers/shop.mail/pause')],
  ])('needs it there too if it %s', async (_, type, use) => {
    const { deploy, noting } = stage();
    await use(await deploy({ mail: noting([type]) }));
    await expect(deploy({ post: noting([type]) })).rejects.toMatchObject(
      refusal("formerly: 'shop.mail'", 'empty data folder'),
    );
  });

  it('on AWS catches a `formerly` that is misspelled or taken out again', async () => {
    const { deploy, noting, checkBeside } = stage();
    await deploy({ post: noting([Opened], { formerly: 'shop.mail' }) });
    for (const formerly of ['shop.mial', undefined]) {
      await expect(checkBeside({ post: noting([Opened], { formerly }) })).rejects.toMatchObject(
        refusal("formerly: 'shop.mail'"),
      );
    }
  });
});

describe('an event that is on its way to the repair delegate', () => {
  const fix = repair({ on: [Opened], rules: { fix: ({ data }) => ({ ...data, fixed: true }) } });
  const picky = (options = {}) =>
    processor({
      on: [Opened],
      ...options,
      handle({ data }) {
        if (!data.fixed) throw new BadEvent('no');
      },
    });
  async function underWay() {
    const { deploy, publish } = stage();
    const { queues } = (await deploy({ mail: picky(), 'mail.repair': fix })).runtime;
    const { send } = queues;
    queues.send = (wakeups) => send(wakeups.filter(({ queue }) => queue !== 'shop.mail.repair'));
    await publish('Opened', 'a');
    return deploy;
  }

  it('becomes an incident when the delegate is removed', async () => {
    const next = await (await underWay())({ mail: picky() });
    await next.idle();
    expect((await next.get('/incidents')).body.incidents).toMatchObject([{ key: 'a' }]);
  });

  it('is repaired when both files are renamed', async () => {
    const deploy = await underWay();
    await deploy({ post: picky({ formerly: 'shop.mail' }), 'post.repair': fix });
    await expect(deploy({})).resolves.toBeDefined();
  });
});

describe('dropping a type from `on`', () => {
  it('is refused only while an event of that type waits', async () => {
    const { deploy, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting([Opened, Noted, Closed]) });
    outage.on = true;
    await publish('Opened', 'a');
    await publish('Closed', 'a');
    await deploy({ mail: noting([Opened, Closed]) });
    await expect(deploy({ mail: noting([Opened]) })).rejects.toMatchObject(
      refusal('no longer takes Closed', "retired({ subscriber: 'shop.mail', types: ['Closed'] })"),
    );
    outage.on = false;
    const gone = retired({ subscriber: 'shop.mail', types: ['Closed'] });
    await (await deploy({ mail: noting([Opened]), gone })).advance(86_400);
    expect(handled).toEqual(['Opened a']);
  });
});

describe('changing `emits`', () => {
  const homes = { item: [], outbox: [Filed], log: [Noted] };
  const moves = Object.keys(homes).flatMap((from) =>
    Object.keys(homes).flatMap((to) => (from === to ? [] : [[from, to]])),
  );

  it.each(moves)(
    'from %s to %s repeats nothing, and takes a pin only to stay in the log',
    async (from, to) => {
      const { deploy, publish, noting, handled } = stage();
      const emitting = (emits, progress?) =>
        noting([Opened, Closed], { emits, progress, returns: (data) => emits.map((type) => type(data)) });
      await deploy({ mail: emitting(homes[from]) });
      await publish('Opened', 'a');
      const pinned = refusal('shop/mail.ts', `progress: '${from}'`);
      await expect(deploy({ mail: emitting(homes[to], to) })).rejects.toMatchObject(pinned);
      if (from === 'log') await expect(deploy({ mail: emitting(homes[to]) })).rejects.toMatchObject(pinned);
      const next = await deploy({ mail: emitting(homes[to], from === 'log' ? from : undefined) });
      await publish('Closed', 'a');

      expect(handled).toEqual(['Opened a', 'Closed a']);
      const stored = [...(await next.log('case', 'a')), ...(await next.log('file', 'a'))];
      const emitted = stored.filter(({ source }) => source === 'shop.mail').map(({ type }) => type);
      expect(emitted.sort()).toEqual([...homes[from], ...homes[to]].map(({ type }) => type).sort());
    },
  );

  it('keeps the place of a pin that is taken away', async () => {
    const { deploy, publish, noting, handled, checkBeside } = stage();
    await deploy({ mail: noting([Opened], { emits: [Noted], progress: 'outbox' }) });
    await publish('Opened', 'a');
    const mail = noting([Opened], { emits: [Noted] });
    await checkBeside({ mail });
    await deploy({ mail });
    await publish('Opened', 'a');
    expect(handled).toEqual(['Opened a', 'Opened a']);
  });

  it('carries a retry over, and shows what was emitted in a flow, also after a removal', async () => {
    const { deploy, publish, noting, handled, outage } = stage();
    await deploy({ mail: noting([Opened]) });
    await publish('Opened', 'a');
    outage.on = true;
    await publish('Opened', 'a');
    outage.on = false;
    const next = await deploy({ mail: noting([Opened], { emits: [Noted], returns: Noted }) });
    await next.advance(86_400);
    await next.post('/reconcile');
    await next.idle();
    expect(handled).toEqual(['Opened a', 'Opened a']);

    const [, { id }] = await next.log('case', 'a');
    const flow = ['Opened', '  shop.mail: done', '    Noted'];
    expect(outline((await flowOf(next, id)).root)).toEqual(flow);
    expect(outline((await flowOf(await deploy({}), id)).root)).toEqual(flow);
  });

  it('sees the backlog in the kept place when the processor is removed', async () => {
    const { deploy, publish, noting, outage } = stage();
    await deploy({ mail: noting([Opened]) });
    await deploy({ mail: noting([Opened], { emits: [Noted] }) });
    await publish('Opened', 'a');
    outage.on = true;
    await publish('Opened', 'b');
    await expect(deploy({})).rejects.toMatchObject(refusal('has not handled Opened for key "b"'));
  });

  it('reads only once more for the kept place than for a pinned one', async () => {
    async function readsWith(progress) {
      const { deploy, publish, noting } = stage();
      await deploy({ mail: noting([Opened]) });
      const { store } = (await deploy({ mail: noting([Opened], { emits: [Noted], progress }) })).runtime;
      const reads = ['get', 'getMany', 'query'].map((call) => vi.spyOn(store, call));
      for (const id of 'abcab') await publish('Opened', id);
      return reads.map(({ mock }) => mock.calls.length);
    }
    const pinned = await readsWith('item');
    expect(Math.max(...pinned)).toBeGreaterThan(4);
    // A cold process reads the planned place while it waits to learn the recorded one.
    const [gets, batchGets, queries] = pinned;
    expect(await readsWith(undefined)).toEqual([gets, batchGets, queries + 1]);
  });

  it('is free on the embedded target until the first event, as is a change of kind', async () => {
    const { deploy, publish, noting, handled, checkBeside } = stage();
    await deploy({ mail: noting([Archive]) });
    await publish('Opened', 'a');
    await deploy({ mail: noting([Closed]) });
    const mail = noting([Closed], { emits: [Noted], progress: 'log' });
    await expect(checkBeside({ mail })).rejects.toMatchObject(refusal("progress: 'item'"));
    await deploy({ mail });
    await publish('Closed', 'a');
    await deploy({ mail });
    await expect(deploy({ mail: noting([Closed]) })).rejects.toMatchObject(refusal("progress: 'log'"));
    expect(handled).toEqual(['Closed a']);
  });

  it('names a checkpoint location for each stream where they differ', async () => {
    const { deploy, publish, noting, handled } = stage();
    await deploy({ mail: noting([Opened, Filed], { emits: [Noted] }) });
    await publish('Opened', 'a');
    await expect(deploy({ mail: noting([Opened, Filed]) })).rejects.toMatchObject(
      refusal("progress: { 'case': 'log', 'file': 'outbox' }"),
    );
    await deploy({ mail: noting([Opened, Filed], { progress: { case: 'log', file: 'outbox' } }) });
    await publish('Opened', 'a');
    expect(handled).toEqual(['Opened a', 'Opened a']);
  });
});

describe('commands', () => {
  it('refuses to remove a sender whose command still waits in its commits', async () => {
    const { deploy, publish, noting, handled, outage } = stage();
    const sender = processor({ on: [Closed], emits: [Archive], handle: ({ data }) => Archive(data) });
    const archive = noting([Archive]);
    await deploy({ sender, archive });
    outage.on = true;
    await publish('Closed', 'a');
    await expect(deploy({ archive })).rejects.toMatchObject(
      refusal('shop.archive would no longer read what shop.sender left', 'Archive for key "a"'),
    );
    outage.on = false;
    await (await deploy({ sender, archive })).advance(86_400);
    await deploy({ archive });
    expect(handled).toEqual(['Archive a']);
  });

  it('refuses to move a command while one is delayed, and says until when', async () => {
    const { deploy, publish, noting, handled } = stage();
    const handle = ({ data }) => Archive(data, { deliverAt: '2030-02-01T00:00:00Z' });
    const sender = processor({ on: [Closed], emits: [Archive], handle });
    const before = { sender, first: noting([Archive, Purge]) };
    const after = { sender, first: noting([Purge]), second: noting([Archive]) };
    await deploy(before);
    await publish('Closed', 'a');
    await expect(deploy(after)).rejects.toMatchObject(
      refusal('no longer takes Archive', 'due at 2030-02-01'),
    );
    await (await deploy(before)).advance(40 * 86_400);
    await deploy(after);
    await publish('Closed', 'a');
    expect(handled).toEqual(['Archive a', 'Archive a']);
  });

  it('refuses to move a command whose Idempotency-Keys would be forgotten', async () => {
    const { deploy, noting, handled } = stage();
    const first = await deploy({ first: noting([Archive, Purge]) });
    await first.post('/commands/Archive', { id: 'a' }, { 'idempotency-key': 'k' });
    await first.post('/commands/Purge', { id: 'a' });
    const moved = { first: noting([Purge]), second: noting([Archive]) };
    await expect(deploy(moved)).rejects.toMatchObject(refusal('shop/second.ts', 'Idempotency-Key'));

    const next = await deploy({ first: noting([Archive]), second: noting([Purge]) });
    await next.post('/commands/Archive', { id: 'a' }, { 'idempotency-key': 'k' });
    await next.post('/commands/Purge', { id: 'b' });
    expect(handled).toEqual(['Archive a', 'Purge a', 'Purge b']);
  });

  it('lets a processor become an aggregate, which still knows the earlier requests', async () => {
    const { deploy, noting } = stage();
    const first = await deploy({ files: noting([Archive], { emits: [Filed], returns: Filed }) });
    await first.post('/commands/Archive', { id: 'a' }, { 'idempotency-key': 'k' });
    const decide = (_, { data }) => Filed(data);
    const files = aggregate({
      stream: 'file',
      on: [Archive],
      events: [Filed],
      initial: 0,
      decide,
      evolve: () => 0,
    });
    const next = await deploy({ files });
    expect((await next.post('/commands/Archive', { id: 'a' }, { 'idempotency-key': 'k' })).status).toBe(200);
    expect(await next.log('file', 'a')).toHaveLength(1);
  });
});

it('refuses to move an event type away from a stream that has logs', async () => {
  const { deploy, publish } = stage();
  await deploy({}, { Opened, Filed });
  await publish('Opened', 'a');
  await deploy({}, { Opened, Filed: event('Filed', 'folder') });
  await expect(deploy({}, { Opened: event('Opened', 'ticket') })).rejects.toMatchObject(
    refusal('shop/messages.ts', 'from stream case to ticket'),
  );
});

it('gives every reason at once', async () => {
  const { deploy, noting, checkBeside } = stage();
  await deploy({ mail: noting([Opened]), audit: noting([Closed]) });
  await expect(
    checkBeside({ post: noting([Opened]), audit: noting([Closed], { progress: 'outbox' }) }),
  ).rejects.toMatchObject(refusal('shop/post.ts', 'shop/audit.ts'));
});

it('reconciles after a change of fan-out, and only then', async () => {
  const folder = { data: tempFolder(), clock: virtualClock() };
  const counts = [];
  for (const fanOut of ['bus', 'bus', 'direct'] as const) {
    const baton = await run(defineApp({ 'shop/messages.ts': { Opened } }), { ...folder, fanOut });
    await baton.idle();
    counts.push((await baton.get('/jobs')).body.jobs.filter(({ kind }) => kind === 'reconcile').length);
    await baton.close();
  }
  expect(counts).toEqual([0, 0, 1]);
});

it("reconciles after an event moves to another domain's bus", async () => {
  const { deploy } = stage();
  await deploy({}, { Opened });
  const next = await deploy({}, { Opened: domain('desk').event('Opened', { stream: 'case', data }) });
  expect((await next.get('/jobs')).body.jobs).toMatchObject([{ kind: 'reconcile' }]);
});
