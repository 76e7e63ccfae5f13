import { aggregate, defineApp, domain, fixed, processor } from 'baton-events';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { afterDeploy, beforeDeploy } from '../../../lib/compose/deploy.ts';
import { concernsRelay } from '../../../lib/core/delivery/waking/relay.ts';
import { Unavailable } from '../../../lib/core/ports/unavailable.ts';
import { run } from '../../support/run.ts';

const tabs = domain('tabs');
const Charge = tabs.command('Charge', {
  key: 'table',
  data: z.object({ table: z.string(), cents: z.int() }),
  refusals: ['too-much'],
  open: true,
});
const Charged = tabs.event('Charged', { stream: 'tab', data: z.object({ cents: z.int() }), open: true });
const Printed = tabs.event('Printed', { stream: 'slip', data: z.object({}) });

const decide = ({ total }, { data }) =>
  total + data.cents > 1000
    ? Charge.refuse('too-much', 'The tab is full')
    : [Charged({ cents: data.cents }), Charge.reply(total + data.cents)];

async function start(options = {}) {
  const tab = aggregate({
    stream: 'tab',
    on: [Charge],
    events: [Charged],
    initial: { total: 0 },
    decide,
    evolve: ({ total }, { data }) => ({ total: total + data.cents }),
    ...options,
  });
  const printer = processor({ on: [Charged], emits: [Printed], handle: () => Printed({}) });
  const baton = await run(
    defineApp({ 'tabs/tab.ts': { default: tab }, 'tabs/printer.ts': { default: printer } }),
  );
  const sent = vi.spyOn(baton.runtime.queues, 'send');
  return {
    ...baton,
    sent,
    charge: (cents, query = '', headers = {}) =>
      baton.post(`/commands/Charge${query}`, { table: '7', cents }, headers),
    /** How many commands the aggregate's worker was woken for. */
    async queued() {
      await baton.idle();
      const wakeups = sent.mock.calls
        .flatMap(([wakeups]) => wakeups)
        .filter(({ queue }) => queue === 'tabs.tab');
      return new Set(wakeups.map(({ message }) => message.key)).size;
    },
    state: async () => (await baton.get('/states/tab/7')).body,
  };
}

it('answers and refuses without waking the worker, and keeps the replies and the flow', async () => {
  const baton = await start();
  const accepted = await baton.charge(600);
  const refused = await baton.charge(600);
  const stale = await baton.charge(1, '?expectedVersion=0');
  expect(accepted).toMatchObject({ status: 200, body: { result: 600 } });
  expect(refused).toMatchObject({ status: 409, body: { code: 'too-much' } });
  expect(stale).toMatchObject({ status: 409, body: { code: 'version-conflict' } });
  expect(await baton.queued()).toBe(0);

  for (const { body } of [accepted, refused, stale])
    expect((await baton.get(`/replies/${body.correlationId}`)).body).toEqual(body);
  const { body: flow } = await baton.get(`/flows/${accepted.body.correlationId}`);
  expect(flow).toMatchObject({
    status: 'finished',
    root: {
      type: 'Charge',
      handlings: [
        { state: 'done', effects: [{ type: 'Charged', handlings: [{ effects: [{ type: 'Printed' }] }] }] },
      ],
    },
  });
});

it('carries out a repeated request once, and refuses its key for other data', async () => {
  const baton = await start();
  const key = { 'idempotency-key': 'round-1' };
  const first = await baton.charge(600, '', key);
  expect((await baton.charge(600, '', key)).body).toEqual(first.body);
  expect((await baton.charge(5, '', key)).body.code).toBe('id-conflict');
  expect(await baton.state()).toMatchObject({ sequence: 1 });
});

it('decides on what other writers have added, and leaves a long fold to the worker', async () => {
  const baton = await start({ snapshotEvery: 4 });
  const add = () => baton.post('/events', { type: 'Charged', key: '7', data: { cents: 10 } });
  for (let n = 1; n <= 10; n++) expect((await baton.charge(1)).body.result).toBe(n);
  await add();
  expect((await baton.charge(1)).body.result).toBe(21);
  expect(await baton.queued()).toBe(0);

  for (let n = 0; n < 30; n++) await add();
  expect((await baton.charge(1)).body.result).toBe(322);
  expect((await baton.charge(1)).body.result).toBe(323);
  expect(await baton.queued()).toBe(1);
});

it('takes the queue after it loses the race for the log', async () => {
  const baton = await start();
  const { store } = baton.runtime;
  const { write } = store;
  vi.spyOn(store, 'write').mockImplementationOnce(async (writes) => {
    await baton.post('/events', { type: 'Charged', key: '7', data: { cents: 900 } });
    return write(writes);
  });
  expect((await baton.charge(600)).body.code).toBe('too-much');
  expect(await baton.queued()).toBe(1);
});

it.each([new Unavailable('No answer'), new Error('No answer')])(
  'decides once if its write is stored and fails with %o',
  async (error) => {
    const baton = await start();
    const { store, clock } = baton.runtime;
    const { write } = store;
    vi.spyOn(clock, 'sleep').mockResolvedValue(undefined);
    vi.spyOn(store, 'write').mockImplementationOnce(async (writes) => {
      await write(writes);
      throw error;
    });
    expect((await baton.charge(600)).body.result).toBe(600);
    await baton.idle();
    expect(await baton.state()).toMatchObject({ sequence: 1 });
  },
);

it('keeps the command of a paused aggregate until it is resumed', async () => {
  const baton = await start();
  await baton.post('/subscribers/tabs.tab/pause');
  const answer = baton.charge(5);
  await vi.waitFor(async () => expect(await baton.queued()).toBe(1));
  expect(await baton.state()).toMatchObject({ sequence: 0 });
  await baton.post('/subscribers/tabs.tab/resume');
  expect((await answer).body.result).toBe(5);
});

it('takes the queue while a deploy may have given the API and the worker different code', async () => {
  const baton = await start();
  const { runtime, app, plan } = baton;
  const settings = { ...runtime.settings, stopsBeforeDeploy: false };
  const deployment = { runtime: { ...runtime, settings }, app, plan };
  await beforeDeploy(deployment);
  await baton.charge(1);
  expect(await baton.queued()).toBe(1);
  await afterDeploy(deployment);
  await baton.charge(1);
  expect(await baton.queued()).toBe(1);
});

it.each([
  ['throws', () => JSON.parse('{')],
  ['rejects', () => Promise.reject(new Error('No'))],
])('leaves a `decide` that %s to the worker, which opens an incident', async (_, failing) => {
  const baton = await start({ decide: failing, retry: fixed({ attempts: 1 }) });
  void baton.charge(1).catch(() => undefined);
  await vi.waitFor(async () =>
    expect((await baton.get('/incidents')).body.incidents).toMatchObject([{ attempts: 1 }]),
  );
});

it('stops a `decide` that never returns, and stores the command for the worker', async () => {
  let runs = 0;
  const baton = await start({
    decide(state, command) {
      for (const hangs = ++runs === 1; hangs; );
      return decide(state, command);
    },
  });
  expect((await baton.charge(5)).body.result).toBe(5);
  expect(await baton.queued()).toBe(1);
});

it.each([{ consult: () => 1 }, { lambda: { environment: { LIMIT: '5' } } }])(
  'runs an aggregate with %o only in its own function',
  async (options) => {
    const baton = await start(options);
    expect((await baton.charge(5)).body.result).toBe(5);
    expect(await baton.queued()).toBe(1);
  },
);

it('does not overtake a command that was answered with 202 and is still queued', async () => {
  const baton = await start();
  const { store, clock } = baton.runtime;
  const { get } = store;
  const later = clock.now() + 3000;
  let release: () => void;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  vi.spyOn(store, 'get').mockImplementation(async (key) => {
    if (key.pk.startsWith('log#to:')) await released;
    return get(key);
  });
  expect((await baton.charge(600, '?wait=0')).status).toBe(202);
  const soon = baton.charge(1);
  await vi.waitFor(() => expect(baton.sent).toHaveBeenCalledTimes(2));
  vi.spyOn(clock, 'now').mockReturnValue(later);
  const muchLater = baton.charge(2);
  await vi.waitFor(() => expect(baton.sent).toHaveBeenCalledTimes(3));
  release();
  expect([(await soon).body.result, (await muchLater).body.result]).toEqual([601, 603]);

  // Once that command is finished, the key's commands are decided at once again.
  vi.spyOn(clock, 'now').mockReturnValue(later + 3000);
  expect((await baton.charge(3)).body.result).toBe(606);
  expect(await baton.queued()).toBe(3);
});

it('keeps a command that it has answered from the relay', async () => {
  const baton = await start();
  const write = vi.spyOn(baton.runtime.store, 'write');
  await baton.charge(5);
  const relayed = write.mock.calls[0][0].map(({ put }) => put).filter(concernsRelay);
  expect(relayed.map(({ pk }) => pk)).toEqual(['log#tab#7']);
});
