import pMap from 'p-map';
import { required } from '../../../core/ports/index.ts';
import { putRecord, recordOf, type Stored } from '../../../core/store/index.ts';
import { cancelRun, readRun } from '../runs/run.ts';
import { keyIn, type OpenStep, type Run, runName, type Undo } from '../runs/stored.ts';
import {
  beginStep,
  endStep,
  isFull,
  type RunUpdate,
  readItems,
  type StepOutcome,
  stage,
} from '../runs/update.ts';
import { holdRun } from './hold.ts';
import { READS_AT_ONCE, sendAndAwaitReplies, wasDiscarded } from './inbox.ts';

/** Records how to compensate a step that has just finished. */
export async function recordUndo(
  update: RunUpdate,
  { record }: OpenStep,
  how: Omit<Undo, 'name'>,
): Promise<void> {
  const undo: Undo = { name: record.name, ...how };
  stage(update, await putRecord(update.runtime, keyIn(update.run, 'undo', record.number), undo));
  update.run.undo.push(record.number);
}

/** Compensates the finished steps one at a time, in reverse order. Returns whether all are done. */
export async function compensate(update: RunUpdate): Promise<boolean> {
  const { run } = update;
  for (let last = run.undo.at(-1); last !== undefined; last = run.undo.at(-1)) {
    if (isFull(update)) return false;
    const [item] = await readItems(update, [keyIn(run, 'undo', last)]);
    const {
      name,
      sends,
      run: called,
    } = (await recordOf<Undo>(update.runtime, required(item, 'a compensation'))).value;
    const type = sends?.[0]?.type;
    const fields = { name, kind: 'compensation', type, run: called, status: 'running' } as const;
    run.undoing ??= await beginStep(update, fields);
    const open = run.undoing;
    if (!sends) {
      const outcome = await compensateCalled(update, open);
      if (!outcome) return false;
      await endStep(update, open, outcome);
    } else {
      const replies = await sendAndAwaitReplies(update, open, async () => sends);
      if (!replies) return false;
      const refusals = replies.map((reply) => ('refusal' in reply ? reply.refusal : undefined));
      const first = refusals.find((refusal) => refusal !== undefined);
      await endStep(update, open, first ? { status: 'refused', refusal: first } : { status: 'succeeded' });
      // A discard is a person's decision, so the run continues. After any other refusal something is not undone, and a
      // person must see that.
      const discarded = await pMap(replies, (reply, index) => wasDiscarded(update, open, index, reply), {
        concurrency: READS_AT_ONCE,
      });
      const left = sends.filter((_, index) => refusals[index] && !discarded[index]);
      if (left.length > 0) {
        run.undoing = undefined;
        stage(update, await putRecord(update.runtime, keyIn(run, 'undo', last), { name, sends: left }));
        const message = `The compensation of step ${name} was refused (${first?.code}): ${first?.detail}`;
        await holdRun(update, { code: 'compensation-refused', message, restart: false });
        return false;
      }
    }
    run.undoing = undefined;
    run.undo.pop();
  }
  return true;
}

export async function readCalled({ runtime }: RunUpdate, { record }: OpenStep): Promise<Stored<Run>> {
  const { workflow = '', key = '' } = record.run ?? {};
  return required(await readRun(runtime, runName(workflow, key)), `the run that step ${record.name} called`);
}

/** Cancels a called run, and returns an outcome once that run has compensated its own steps. */
export async function compensateCalled(update: RunUpdate, open: OpenStep): Promise<StepOutcome | undefined> {
  const called = await readCalled(update, open);
  const { failure, endedAt, status } = called.value;
  if (!failure)
    stage(update, await cancelRun(update.runtime, called, `Its caller failed: ${update.run.failure}`));
  if (!failure || endedAt === undefined) return undefined;
  return { status: status === 'compensated' ? 'succeeded' : 'failed' };
}
