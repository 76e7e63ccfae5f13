import assert from 'node:assert/strict';
import { defineApp, domain } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { afterEach, expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { loadCursor } from '../../lib/core/delivery/cursors/cursor.ts';
import { slotOf } from '../../lib/core/log/stored.ts';
import { isWait } from './generated/design.ts';
import { seedsThat } from './generated/options.ts';
import { runGenerated } from './generated/run.ts';
import { allLimitsTogether } from './limits.ts';
import { callers } from './system.ts';
import auction from './systems/auction.ts';
import hotel from './systems/hotel.ts';
import trades from './systems/trades.ts';
import workshop from './systems/workshop.ts';

// Each test replaces one function of the engine with a plausible mistake, and the simulation must notice.

const { mistakes, breakable } = vi.hoisted(() => {
  const mistakes = new Map();
  const breakable = (name) => async (importOriginal) => {
    const module = await importOriginal();
    const real = module[name];
    return { ...module, [name]: (...args) => (mistakes.get(name) ?? (() => real(...args)))(real, ...args) };
  };
  return { mistakes, breakable };
});

vi.mock('../../lib/core/store/items.ts', (original) => breakable('write')(original));
vi.mock('../../lib/core/delivery/saving/save.ts', (original) => breakable('save')(original));
vi.mock('../../lib/core/delivery/waking/wake.ts', (original) => breakable('wakeupsFor')(original));
vi.mock('../../lib/core/delivery/workers/worker.ts', (original) => breakable('worker')(original));
vi.mock('../../lib/core/log/read.ts', (original) => breakable('commitsAfter')(original));
vi.mock('../../lib/core/delivery/cursors/backlog.ts', (original) => breakable('readMore')(original));
vi.mock('../../lib/core/delivery/attempts/attempt.ts', (original) => breakable('attempt')(original));
vi.mock('../../lib/features/aggregates/state.ts', (original) => breakable('loadInstance')(original));
vi.mock('../../lib/features/aggregates/recent.ts', (original) => breakable('foldRecent')(original));
vi.mock('../../lib/features/workflows/deadlines/deadline.ts', (original) =>
  breakable('hasCaughtUp')(original),
);
vi.mock('../../lib/core/contracts/fold.ts', (original) => breakable('nextState')(original));
vi.mock('../../lib/core/delivery/saving/results.ts', (original) => breakable('placeResults')(original));
vi.mock('../../lib/core/delivery/attempts/unordered.ts', (original) => breakable('keepsOrder')(original));
vi.mock('../../lib/core/delivery/cursors/cursor.ts', (original) => breakable('loadCursor')(original));
vi.mock('../../lib/core/limits/permits.ts', (original) => breakable('withPermit')(original));
vi.mock('../../lib/core/erasure/rewrite.ts', (original) => breakable('erasedFailure')(original));
vi.mock('../../lib/ops/erasure/waiting.ts', (original) => breakable('secondsLeft')(original));
vi.mock('../../lib/ops/erasure/record-blobs.ts', (original) => breakable('removeUnusedBlobs')(original));
vi.mock('../../lib/features/views/erasure/erase-cross-key.ts', (original) =>
  breakable('eraseCrossKeyRows')(original),
);

afterEach(() => mistakes.clear());

/** Gives the violation, once it has seen that the same seed passes without the mistake. */
async function caught(name, mistake, { app, ...system }, options = {}) {
  mistakes.set(name, mistake);
  const failure = await simulate(app, { ...system, seeds: 300, ...options }).then(
    () => assert.fail('No seed noticed'),
    (error) => error,
  );
  mistakes.clear();
  await simulate(app, { ...system, ...options, from: failure.seed, seeds: 1 });
  return failure;
}

it('catches a commit without its condition', async () => {
  const unconditional = (write, ports, writes) =>
    write(
      ports,
      writes.map((one) => (one.put?.pk.startsWith('log#') ? { put: one.put } : one)),
    );
  expect(await caught('write', unconditional, workshop)).toMatchObject({ broken: 'Durable' });
});

it('catches a write that is acknowledged and not stored', async () => {
  const Rang = domain('desk').event('Rang', { stream: 'bell', data: z.int() });
  const bell = {
    app: defineApp({ 'desk/messages.ts': { Rang } }),
    scenario: (desk) => desk.publish(Rang, 1, { key: 'a' }),
  };
  const dropping = async (write, ports, writes) =>
    writes.some((one) => one.put?.pk.startsWith('log#')) ? [] : write(ports, writes);
  expect(await caught('write', dropping, bell, { faults: [], seeds: 1 })).toMatchObject({
    broken: 'Durable',
    message: expect.stringContaining('is in no log'),
  });
});

it('catches a message that is passed without its handler', async () => {
  const skipping = (attempt, run, subject) => attempt(run, subject, () => ({ sends: [] }));
  expect(await caught('attempt', skipping, trades, { faults: [], seeds: 1 })).toMatchObject({
    broken: 'Durable',
    message: expect.stringContaining('without handling it'),
  });
});

it('catches a failed event that is passed, not held', async () => {
  const goOn = (save, ports, cursor, step) =>
    save(ports, cursor, step.deliveryState?.attempts ? { passed: step.passed + 1, sends: step.sends } : step);
  expect(await caught('save', goOn, trades)).toMatchObject({
    broken: 'Held',
    message: expect.stringContaining('which failed'),
  });
});

it('catches progress that is conditional on its position, not its revision (rule 1)', async () => {
  async function byPosition(save, ports, cursor, step) {
    const { progress, head } = await loadCursor(ports, cursor.subscriber, cursor.id);
    if (progress.position === cursor.progress.position) Object.assign(cursor, { progress, head });
    return save(ports, cursor, step);
  }
  const faults = ['stall', 'overlap', 'duplicate'];
  expect(await caught('save', byPosition, trades, { faults })).toMatchObject({ broken: 'Held' });
});

it('catches a writer that does not know its own token (rule 2)', async () => {
  const Rang = domain('desk').event('Rang', { stream: 'bell', data: z.int(), open: true });
  const bell = {
    app: defineApp({ 'desk/messages.ts': { Rang } }),
    scenario: (desk) => callers(desk, 5, (data) => desk.post('/events', { type: 'Rang', key: 'a', data })),
    invariants: {
      'none is taken for a repeat': (_, answers) => answers.every(({ body }) => !body.events[0].duplicate),
    },
  };
  function tokenless(write, ports, writes) {
    const anonymous = (conflict) => ({ ...conflict, existing: { ...conflict.existing, token: 'unknown' } });
    const store = { write: async (all) => (await ports.store.write(all)).map(anonymous) };
    return write({ ...ports, store }, writes);
  }
  const failure = await caught('write', tokenless, bell, { faults: ['lost-answer'] });
  expect(failure).toMatchObject({ broken: 'none is taken for a repeat' });
});

it('catches a wake-up without its revision, which the queue takes for a repeat (rule 3)', async () => {
  const anonymous = (wakeupsFor, ...args) =>
    wakeupsFor(...args).map((wakeup) => ({ ...wakeup, message: { ...wakeup.message, revision: undefined } }));
  expect(await caught('wakeupsFor', anonymous, trades)).toMatchObject({ broken: 'Visible' });
});

it('catches a cursor with more to do that is not woken (rule 3)', async () => {
  const silent = (wakeupsFor, subscriber, cursor, progress) =>
    progress.deliveryState.state === 'more' ? [] : wakeupsFor(subscriber, cursor, progress);
  expect(await caught('wakeupsFor', silent, workshop)).toMatchObject({ broken: 'Visible' });
});

it('catches a read that is not consistent (rule 3)', async () => {
  async function* lagging(commitsAfter, ports, ...args) {
    for await (const commit of commitsAfter(ports, ...args))
      if (commit.time < ports.clock.now() - 100) yield commit;
  }
  const failure = await caught('commitsAfter', lagging, { ...workshop, invariants: {} }, { faults: [] });
  expect(failure).toMatchObject({ broken: 'Visible' });
});

it('catches a redelivery that is not noted before its handler runs (rule 4)', async () => {
  const careless = (worker, ...args) => {
    const receive = worker(...args);
    const fresh = ({ id, message }) => ({ id, message: { ...message, careful: false }, redelivered: false });
    return (records, deadline) => receive(records.map(fresh), deadline);
  };
  expect(await caught('worker', careless, workshop, { faults: ['poison'], maxSteps: 10_000 })).toMatchObject({
    broken: 'Visible',
    message: expect.stringContaining('is killed by'),
  });
});

it('catches progress that is stored without its results', async () => {
  const forgetful = (save, ports, cursor, step) => save(ports, cursor, { ...step, sends: [] });
  expect(await caught('save', forgetful, trades)).toMatchObject({ broken: 'Once' });
});

it('catches an idempotency key that changes with the attempt', async () => {
  const unsteady = (attempt, run, subject, handler) =>
    attempt(run, subject, (context) =>
      handler({ ...context, idempotencyKey: context.idempotencyKey + context.attempt }),
    );
  expect(await caught('attempt', unsteady, trades, { faults: ['handler-error'] })).toMatchObject({
    broken: 'Once',
    message: expect.stringContaining('another idempotency key'),
  });
});

it('catches a backlog that is taken from its end', async () => {
  const backwards = (readMore, ports, cursor, options) =>
    readMore(ports, cursor, options).then(() => cursor.pending.reverse());
  expect(await caught('readMore', backwards, trades, { faults: ['delay'] })).toMatchObject({
    broken: 'Ordered',
  });
});

it('catches a decision on a state that lacks events', async () => {
  const blank = async (load, ...args) => ({ ...(await load(...args)), state: '0' });
  expect(await caught('loadInstance', blank, workshop)).toMatchObject({ broken: 'Rebuildable' });
});

it('catches the same in a decision that the API makes at once', async () => {
  const stale = (fold, aggregate, recent) => ({ ...fold(aggregate, recent), state: recent.start.state });
  expect(await caught('foldRecent', stale, auction)).toMatchObject({ broken: 'Rebuildable' });
});

it.each([
  ['throttle', /started within/],
  ['concurrency', /run at once/],
])('catches a start that its %s does not count', async (kind, message) => {
  mistakes.set('withPermit', (withPermit, runtime, state, limit, permit) =>
    limit.name.startsWith(kind) ? state : withPermit(runtime, state, limit, permit),
  );
  const failure = await allLimitsTogether({ seeds: 50 }).catch((error) => error);
  expect(failure).toMatchObject({ broken: 'Limited', message: expect.stringMatching(message) });
});

it('catches a read that IAM would deny', async () => {
  const nosy = (readMore, ports, ...args) =>
    ports.store.get({ pk: 'log#secrets#1', sk: '-' }).then(() => readMore(ports, ...args));
  expect(await caught('readMore', nosy, trades)).toMatchObject({ broken: 'Grants' });
});

/** Each of these generated apps gets one seed of faults. */
const APPS_TRIED = 1000;

/** The same for generated apps. It tries those that have what the mistake needs, so the generator is free to change. */
async function expectCaughtInGenerated(name, mistake, uses, expected: RegExp) {
  mistakes.set(name, mistake);
  let tried = 0;
  for (const seed of seedsThat(uses)) {
    assert.ok(++tried <= APPS_TRIED, 'No seed noticed');
    const { violation } = await runGenerated(seed);
    if (!violation || !expected.test(violation.detail)) continue;
    mistakes.clear();
    expect((await runGenerated(seed)).violation).toBeUndefined();
    return;
  }
}

it('catches, in a generated app, a deadline that overtakes an acknowledged message', async () => {
  const hasty = async () => true;
  const uses = ({ workflows }) => workflows.some(({ steps }) => steps.some(isWait));
  await expectCaughtInGenerated('hasCaughtUp', hasty, uses, /timed out, though \S+ was acknowledged/);
});

it('catches, in a generated app, a state that is not copied after each event', async () => {
  const shared = (_, _definition, _path, evolve) => evolve();
  const uses = ({ aggregates }) => aggregates.some(({ fold }) => fold.mutates);
  await expectCaughtInGenerated('nextState', shared, uses, /The state of|its log adds up to/);
});

it("catches, in a generated app, a handler's results that take two ways to one log", async () => {
  function firstStreamOnly(placeResults, cursor, sends) {
    const first = sends.find(({ kind }) => kind === 'event');
    const appendsTo = cursor.subscriber.appendsTo?.filter((stream) => stream === first?.target.stream);
    return placeResults({ ...cursor, subscriber: { ...cursor.subscriber, appendsTo } }, sends);
  }
  const uses = (app) => app.processors.some(({ of, results }) => of === 'commands' && results.length > 1);
  await expectCaughtInGenerated('placeResults', firstStreamOnly, uses, / before .*commands for/);
});

it('catches, in a generated app, delayed messages that each follow their own timer', async () => {
  const uses = (app) =>
    app.processors.some(({ results }) => results.some(({ delaySeconds }) => delaySeconds));
  await expectCaughtInGenerated('keepsOrder', () => false, uses, / before .*(delayed|due at)/);
});

it("catches, in a generated app, a worker that takes its wake-up's commit for the head", async () => {
  function guessing(loadCursor, ports, subscriber, id, wakes = []) {
    const last = wakes.length === 1 && wakes[0].commit && slotOf(wakes[0].sequence, wakes[0].commit);
    async function query(...args) {
      const page = await ports.store.query(...args);
      return { ...page, items: page.items.filter(({ sk }) => sk <= last) };
    }
    const isGuessed = last && subscriber.homes[id.stream] === 'log';
    return loadCursor(
      isGuessed ? { ...ports, store: { ...ports.store, query } } : ports,
      subscriber,
      id,
      wakes,
    );
  }
  const uses = (app) => app.processors.some(({ of, results }) => of === 'events' && results.length > 0);
  await expectCaughtInGenerated('loadCursor', guessing, uses, /after it was committed or discarded/);
});

it.each([
  ['leaves the text of errors', 'erasedFailure', () => undefined],
  ['leaves the rows of a view across keys', 'eraseCrossKeyRows', async () => []],
  ['leaves the blobs of replaced rows', 'removeUnusedBlobs', async () => ({})],
  ['does not wait for work in flight', 'secondsLeft', () => 0],
])('catches an erasure that %s', async (_, name, mistake) => {
  const failure = await caught(name, mistake, hotel, { faults: ['delay', 'overlap'] });
  expect(failure.message).toContain('The erased data is still in');
});
