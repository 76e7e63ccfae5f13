import pMap from 'p-map';
import type { Item } from '../../core/ports/index.ts';
import { putRecord, recordOf, type Stored } from '../../core/store/index.ts';
import type { Undo } from './history.ts';
import { exchange, READS_AT_ONCE, wasDiscarded } from './letters.ts';
import { cancelRun, keyIn, type OpenStep, type Run, readRun, runName } from './run.ts';
import { raise } from './trouble.ts';
import { beginStep, type Ending, endStep, isFull, readItems, stage, type Turn } from './turn.ts';

/** Notes how to compensate a step that has just finished. */
export async function remember(turn: Turn, { record }: OpenStep, how: Omit<Undo, 'name'>): Promise<void> {
  const undo: Undo = { name: record.name, ...how };
  stage(turn, await putRecord(turn.runtime, keyIn(turn.run, 'undo', record.number), undo));
  turn.run.undo.push(record.number);
}

/** Compensates the finished steps one at a time, the last first. Says whether all are done. */
export async function compensate(turn: Turn): Promise<boolean> {
  const { run } = turn;
  for (let last = run.undo.at(-1); last !== undefined; last = run.undo.at(-1)) {
    if (isFull(turn)) return false;
    const [item] = await readItems(turn, [keyIn(run, 'undo', last)]);
    const { name, sends, run: called } = (await recordOf<Undo>(turn.runtime, item as Item)).value;
    const type = sends?.[0]?.type;
    run.undoing ??= await beginStep(turn, {
      name,
      kind: 'compensation',
      type,
      run: called,
      status: 'running',
    });
    const open = run.undoing;
    if (!sends) {
      const ending = await compensateCalled(turn, open);
      if (!ending) return false;
      await endStep(turn, open, ending);
    } else {
      const replies = await exchange(turn, open, async () => sends);
      if (!replies) return false;
      const refusals = replies.map((reply) => ('refusal' in reply ? reply.refusal : undefined));
      const first = refusals.find((refusal) => refusal !== undefined);
      await endStep(turn, open, first ? { status: 'refused', refusal: first } : { status: 'succeeded' });
      // A discard is a person's decision. Any other refusal leaves something not undone, which a person must see.
      const discarded = await pMap(replies, (reply, index) => wasDiscarded(turn, open, index, reply), {
        concurrency: READS_AT_ONCE,
      });
      const left = sends.filter((_, index) => refusals[index] && !discarded[index]);
      if (left.length > 0) {
        run.undoing = undefined;
        stage(turn, await putRecord(turn.runtime, keyIn(run, 'undo', last), { name, sends: left }));
        const message = `The compensation of step ${name} was refused (${first?.code}): ${first?.detail}`;
        await raise(turn, { code: 'compensation-refused', message, restart: false });
        return false;
      }
    }
    run.undoing = undefined;
    run.undo.pop();
  }
  return true;
}

export async function readCalled({ runtime }: Turn, { record }: OpenStep): Promise<Stored<Run>> {
  const { workflow = '', key = '' } = record.run ?? {};
  return (await readRun(runtime, runName(workflow, key))) as Stored<Run>;
}

/** Has a called run compensate itself, and waits for that. */
export async function compensateCalled(turn: Turn, open: OpenStep): Promise<Ending | undefined> {
  const called = await readCalled(turn, open);
  const { failure, endedAt, status } = called.value;
  if (!failure) stage(turn, await cancelRun(turn.runtime, called, `Its caller failed: ${turn.run.failure}`));
  if (!failure || endedAt === undefined) return undefined;
  return { status: status === 'compensated' ? 'succeeded' : 'failed' };
}
