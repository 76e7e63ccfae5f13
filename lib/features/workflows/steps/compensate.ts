import pMap from 'p-map';
import type { OutboxMessage } from '../../../core/log/index.ts';
import { type ItemKey, required } from '../../../core/ports/index.ts';
import { putRecord, recordOf, type Stored } from '../../../core/store/index.ts';
import { keyIn, runName } from '../runs/names.ts';
import { cancelRun, readStoredWithRun } from '../runs/run.ts';
import { CALLER_FAILED, type Run } from '../runs/stored.ts';
import { type OpenStep, type Undo, undoPageKey } from '../runs/stored-steps.ts';
import {
  beginStep,
  endStep,
  isFull,
  type RunUpdate,
  readItems,
  type StepOutcome,
  stage,
} from '../runs/update.ts';
import { exchange, type Messages, newProgress, progressOf, repliesOf } from './exchange.ts';
import { holdRun } from './hold.ts';
import { READS_AT_ONCE, wasDiscarded } from './inbox.ts';
import { noteNotUndone } from './not-undone.ts';
import { assertNoPlaceholder } from './placeholders.ts';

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

/** Keeps the commands that compensate one page of a large `each`, until the step ends. Pages count from 1. */
export async function recordUndoPage(
  update: RunUpdate,
  { record }: OpenStep,
  page: number,
  sends: readonly OutboxMessage[],
): Promise<void> {
  const undo: Undo = { name: record.name, sends };
  stage(update, await putRecord(update.runtime, undoPageKey(update.run, record.number, page), undo));
}

/** Records the commands that compensate a finished step: these, and then those of its earlier pages. */
export async function recordSends(
  update: RunUpdate,
  open: OpenStep,
  sends: readonly OutboxMessage[],
  pages: number,
): Promise<void> {
  const undo = { sends, pages: pages || undefined, concurrency: open.letters?.concurrency };
  if (sends.length > 0) await recordUndo(update, open, undo);
  else if (pages > 0)
    await recordUndo(update, open, { ...undo, ...(await readPage(update, open.record.number, pages)) });
}

async function readPage(
  update: RunUpdate,
  step: number,
  page: number,
): Promise<Pick<Undo, 'sends' | 'pages'>> {
  const { sends } = await readUndo(update, undoPageKey(update.run, step, page));
  return { sends, pages: page - 1 || undefined };
}

async function readUndo(update: RunUpdate, key: ItemKey): Promise<Undo> {
  const [item] = await readItems(update, [key]);
  return (await recordOf<Undo>(update.runtime, required(item, 'a compensation'))).value;
}

/** Compensates the finished steps one at a time, in reverse order. Returns whether all are done. */
export async function compensate(update: RunUpdate): Promise<boolean> {
  const { runtime, run } = update;
  for (let last = run.undo.at(-1); last !== undefined; last = run.undo.at(-1)) {
    if (isFull(update)) return false;
    const key = keyIn(run, 'undo', last);
    // The record may have just been replaced by its next page, in a transaction that is not wholly readable yet.
    if (!run.undoing) await runtime.store.awaitWrite?.(key);
    run.undoing ??= beginUndo(update, await readUndo(update, key));
    const open = run.undoing;
    if (open.record.run) {
      const outcome = await compensateCalled(update, open);
      if (!outcome) return false;
      await endStep(update, open, outcome);
    } else {
      const messages: Messages = async (from, to) => {
        assertNoPlaceholder(update, key, `the compensation of step ${open.record.name}`);
        const { sends = [] } = await readUndo(update, key);
        return sends.slice(from, to).map((send) => readdressed(update, send, progressOf(open).to));
      };
      if (!(await exchange(update, open, messages))) return false;
      const undo = await readUndo(update, key);
      const left = await endUndo(update, open, undo);
      const next = left ?? (undo.pages ? await readPage(update, last, undo.pages) : undefined);
      if (next) {
        run.undoing = undefined;
        stage(update, await putRecord(runtime, key, { ...undo, ...next }));
        if (left) return false;
        continue;
      }
    }
    run.undoing = undefined;
    run.undo.pop();
  }
  return true;
}

function beginUndo(update: RunUpdate, { name, sends, run, concurrency }: Undo): OpenStep {
  const open = beginStep(update, {
    name,
    kind: 'compensation',
    type: sends?.[0]?.type,
    run,
    status: 'running',
  });
  const first = sends?.[0] && readdressed(update, sends[0]);
  return sends ? { ...open, letters: newProgress(first, sends.length, { concurrency }) } : open;
}

/**
 * A compensation is stored with its address, but a deploy may since have moved its command to another handler. `to` is the
 * handler whose replies the step is reading already.
 */
function readdressed({ runtime }: RunUpdate, send: OutboxMessage, to?: string): OutboxMessage {
  const route = send.kind === 'command' ? runtime.wiring.commands[send.type] : undefined;
  if (!route || route.handler !== (to ?? route.handler)) return { ...send, to: to ?? send.to };
  return { ...send, to: route.handler, target: { ...send.target, stream: route.stream ?? '' } };
}

/** Ends a compensation whose commands are answered. If some must be sent again, it holds the run and returns those. */
async function endUndo(
  update: RunUpdate,
  open: OpenStep,
  { name, sends = [] }: Undo,
): Promise<Pick<Undo, 'sends'> | undefined> {
  const replies = await repliesOf(update, open, 0, sends.length);
  const refusals = replies.map((reply) => ('refusal' in reply ? reply.refusal : undefined));
  const first = refusals.find((refusal) => refusal !== undefined);
  await endStep(update, open, first ? { status: 'refused', refusal: first } : { status: 'succeeded' });
  // A discard is a person's decision, so the run continues. After any other refusal something is not undone, and a
  // person must see that.
  const discarded = await pMap(replies, (reply, index) => wasDiscarded(update, open, index, reply), {
    concurrency: READS_AT_ONCE,
  });
  if (discarded.includes(true)) noteNotUndone(update.run, name);
  const left = sends.filter((_, index) => refusals[index] && !discarded[index]);
  if (left.length === 0) return undefined;
  const message = `The compensation of step ${name} was refused (${first?.code}): ${first?.detail}`;
  await holdRun(update, { code: 'compensation-refused', message, restart: false });
  return { sends: left };
}

export async function readCalled({ runtime }: RunUpdate, { record }: OpenStep): Promise<Stored<Run>> {
  const { workflow = '', key = '' } = record.run ?? {};
  return required(
    await readStoredWithRun<Run>(runtime, keyIn(runName(workflow, key), 'run')),
    `the run that step ${record.name} called`,
  );
}

/** Cancels a called run, and returns an outcome once that run has compensated its own steps. */
export async function compensateCalled(update: RunUpdate, open: OpenStep): Promise<StepOutcome | undefined> {
  const called = await readCalled(update, open);
  const { failure, endedAt, status, notUndone } = called.value;
  const why = { failure: `${CALLER_FAILED}${update.run.failure}`, cancelled: update.run.cancelled };
  if (!failure) stage(update, await cancelRun(update.runtime, called, why));
  if (!failure || endedAt === undefined) return undefined;
  if (notUndone || status !== 'compensated') noteNotUndone(update.run, open.record.name);
  return { status: status === 'compensated' ? 'succeeded' : 'failed' };
}
