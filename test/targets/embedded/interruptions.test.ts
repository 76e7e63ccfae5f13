// Most wake-ups are only in memory, so these tests interrupt a flow at several turns of the event loop.
import { cpSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Sqlite from 'libsql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { processor } from '../../../lib/index.ts';
import { Do, jobApp, runJob, what } from '../../features/workflows/support.ts';
import { gate } from '../../support/by-hand.ts';
import { copies, Noted, noteAll, notesApp } from '../../support/notes.ts';
import { run, tempFolder } from '../../support/run.ts';
import { soon } from '../../support/soon.ts';

const steps = (flow) => flow.send('a', Do, what('a')).sleep('nap', 60).send('b', Do, what('b'));
const TURNS = [3, 10, 17, 24, 31];

async function pass(turns: number) {
  for (let turn = 0; turn < turns; turn++) await nextTurn();
}

async function started(options, turns: number) {
  const job = await runJob(jobApp(steps), options);
  // A worker that takes no time would store its result together with the deletion of the write that woke it.
  const { store } = job.runtime;
  const { write } = store;
  store.write = (writes) => pass(2).then(() => write(writes));
  await job.post('/events', { type: 'Started', key: 'k', data: {} });
  await pass(turns);
  return job;
}

/** What a kill at this moment would leave. */
function copyOf(data: string) {
  const copy = tempFolder();
  cpSync(data, copy, { recursive: true });
  return copy;
}

async function expectToFinish(job) {
  await job.advance(120);
  const { status, steps } = await job.status();
  expect([status, steps.map(({ name }) => name), await job.incidents()]).toEqual([
    'succeeded',
    ['a', 'nap', 'b'],
    [],
  ]);
  expect(job.done.filter((name) => name === 'b')).toHaveLength(1);
}

it.each(TURNS)(
  'finishes a run after a kill at turn %i, and another soon after the restart',
  async (turns) => {
    const data = tempFolder();
    await started({ data }, turns);
    const left = copyOf(data);
    await runJob(jobApp(steps), { data: left });
    await pass(turns % 5);

    await expectToFinish(await runJob(jobApp(steps), { data: copyOf(left) }));
  },
);

it('gives the writes that a restart relays again to no subscriber that the restart adds', async () => {
  const { opened, open } = gate();
  const [data, slow, added] = [tempFolder(), vi.fn(() => opened), vi.fn()];
  await noteAll(await run(notesApp({ handle: slow }), { data }), 'A1');
  await soon(() => expect(slow).toHaveBeenCalled());
  const changed = notesApp({}, { 'notes/added.ts': processor({ on: [Noted], handle: added }) });
  const baton = await run(changed, { data: copyOf(data) });
  await baton.idle();

  expect([await copies(baton, 'A'), added.mock.calls]).toEqual([['A1'], []]);
  open();
});

/** While `isFull` is set, every commit fails in the databases that are opened after this call. */
function fillableDisk() {
  const disk = { isFull: false };
  const { prepare } = Sqlite.prototype;
  const spy = vi.spyOn(Sqlite.prototype, 'prepare').mockImplementation(function (sql) {
    const statement = prepare.call(this, sql);
    if (sql !== 'COMMIT') return statement;
    return {
      run(values) {
        if (disk.isFull) throw new Error('The disk is full');
        return statement.run(values);
      },
    };
  });
  onTestFinished(() => spy.mockRestore());
  return disk;
}

it.each(TURNS)('finishes a run after the disk was full at turn %i, even for an erasure', async (turns) => {
  const disk = fillableDisk();
  const job = await started({}, turns);
  disk.isFull = true;
  await expect(job.runtime.scrub()).rejects.toThrow();
  await pass(3);
  disk.isFull = false;

  await expectToFinish(job);
});
