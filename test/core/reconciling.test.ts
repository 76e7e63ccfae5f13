import { processor } from 'baton-events';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';
import { startReconcile } from '../../lib/core/delivery/reconciling/reconcile.ts';
import { sweepLogs } from '../../lib/core/delivery/reconciling/sweep-logs.ts';
import { findUnfinished } from '../../lib/core/deploy/unfinished.ts';
import { byHand } from '../support/by-hand.ts';
import { setBack } from '../support/clock.ts';
import { copies, noteAll, notes, notesApp } from '../support/notes.ts';

const Ask = notes.command('Ask', { data: z.object({}), open: true });
const app = () =>
  notesApp({}, { 'notes/answer.ts': processor({ on: [Ask], handle: () => Ask.reply('yes') }) });

const progressRead = (getMany) =>
  getMany.mock.calls.flat(2).filter(({ pk }) => pk.startsWith('progress#')).length;

async function drain(baton) {
  for (let wakeups = await baton.take(); wakeups.length > 0; wakeups = await baton.take())
    for (const wakeup of wakeups) await baton.deliver([wakeup]);
}

/** A stage that has answered 40 commands, and lost the wake-up of one among them, two hours ago. */
async function withOldCommands() {
  const baton = await byHand(app());
  for (let n = 0; n <= 40; n++) {
    await baton.post('/commands/Ask?wait=0', {});
    await (n === 20 ? baton.take() : drain(baton));
  }
  baton.clock.set(baton.clock.now() + 7_200_000);
  const getMany = vi.spyOn(baton.runtime.store, 'getMany');
  const sweep = async (runtime) => {
    getMany.mockClear();
    const { woken } = await sweepLogs({ runtime }, { subscriber: 'notes.answer' });
    return { woken, read: progressRead(getMany) };
  };
  return { baton, sweep, getMany, asOnAws: { ...baton.runtime, nextOrder: undefined } };
}

it('reads a finished command once, and an unfinished one until it is finished', async () => {
  const { baton, sweep, asOnAws, getMany } = await withOldCommands();
  baton.calls.length = 0;
  expect(await sweep(asOnAws)).toEqual({ woken: 1, read: 41 });
  expect(baton.calls.length).toBeLessThan(10);
  expect(await sweep(asOnAws)).toEqual({ woken: 1, read: 1 });

  getMany.mockClear();
  const subscriber = asOnAws.wiring.subscribers['notes.answer'];
  expect(await findUnfinished(asOnAws, subscriber, ['to:notes.answer'], () => true)).toHaveProperty(
    'delivery',
  );
  expect(progressRead(getMany)).toBe(1);

  await drain(baton);
  expect(await sweep(asOnAws)).toEqual({ woken: 0, read: 1 });
  expect(await sweep(asOnAws)).toEqual({ woken: 0, read: 0 });
  await baton.post('/commands/Ask?wait=0', {});
  expect(await sweep(asOnAws)).toEqual({ woken: 1, read: 1 });
});

it('finds a command that was stored after the clock of a laptop was set back', async () => {
  const { baton, sweep } = await withOldCommands();
  await sweep(baton.runtime);
  setBack(baton.clock, 86_400_000);
  await baton.post('/commands/Ask?wait=0', {});
  expect((await sweep(baton.runtime)).woken).toBe(2);
});

it('runs one at a time, and passes again over what it had passed when another was asked for', async () => {
  const baton = await byHand(notesApp());
  const { id } = (await baton.post('/reconcile')).body;
  // A slow store ends the first step after the sweep of the logs.
  const { lookup } = baton.runtime.store;
  const slow = vi.spyOn(baton.runtime.store, 'lookup').mockImplementation((...query) => {
    baton.clock.set(baton.clock.now() + 6000);
    return lookup(...query);
  });
  await baton.deliver(await baton.take());
  slow.mockRestore();
  await noteAll(baton, 'A1');
  // This loses the job's own wake-up too.
  await baton.take();

  for (let n = 0; n < 3; n++) expect((await baton.post('/reconcile')).body.id).toBe(id);
  await drain(baton);
  expect(await copies(baton, 'A')).toEqual(['A1']);
  expect((await baton.get('/jobs')).body.jobs).toMatchObject([{ id, status: 'succeeded' }]);
});

it('does not start again for a loss that the last one has covered', async () => {
  const baton = await byHand(notesApp());
  const start = (lostBefore) => startReconcile(baton.runtime, {}, 'test', lostBefore);
  const now = baton.clock.now();
  const { id } = await start(now);
  await drain(baton);
  expect((await start(now)).id).toBe(id);
  expect((await start(now + 1)).id).not.toBe(id);
});

it('wakes the newest logs in its first step, and the oldest in its last', async () => {
  const baton = await byHand(notesApp());
  await noteAll(baton, 'A1');
  baton.clock.set(baton.clock.now() + 1000);
  const keys = Array.from({ length: 500 }, (_, n) => String.fromCodePoint(0x4e00 + n));
  for (let from = 0; from < keys.length; from += 20) await noteAll(baton, ...keys.slice(from, from + 20));
  await baton.take();
  const send = vi.spyOn(baton.runtime.queues, 'send');
  const woken = () => send.mock.lastCall[0].map(({ message }) => message.key).sort();

  const { cursor } = await sweepLogs(baton, { subscriber: 'notes.copier' });
  expect(woken()).toEqual(keys);
  expect((await sweepLogs(baton, { subscriber: 'notes.copier', cursor })).cursor).toBe(null);
  expect(woken()).toEqual(['A']);
});
