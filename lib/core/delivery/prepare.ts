import { PermanentError } from '../../model/errors.ts';
import type { DeliveryState } from '../log/progress.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { readMore } from './backlog.ts';
import type { CursorRef, Run } from './consumer.ts';
import { attemptOwner, mayStillRun, recoveryAction } from './crashes.ts';
import { type Cursor, type Delivery, loadCursor, timerFired } from './cursor.ts';
import { holdFor } from './failure.ts';
import { isForwarded } from './results.ts';
import { type Step, save } from './save.ts';
import { isUnordered, keepsOrder, setAside } from './unordered.ts';

/** Kept back from an invocation for the last commit. */
export const COMMIT_MS = 10_000;

/** Brings a cursor to its next message and says whether to handle it now. If not, the cursor is stored as it must be left. */
export async function prepareNext(run: Run, ref: CursorRef): Promise<boolean> {
  for (;;) {
    const { cursor } = ref;
    if (ref.noted === cursor.progress.revision) return true;
    if (isHeld(run, cursor)) return false;
    // Until it is stored otherwise, a worker whose clock is behind still takes it for waiting.
    if (cursor.progress.deliveryState.state === 'waiting') ref.shutOthersOut = true;
    const { since, paused } = await run.registration;
    if (paused || (await run.consumer.halts?.(cursor))) return false;
    const { forwarding } = cursor.progress.deliveryState;
    if (forwarding) {
      if (!(await isForwarded(run.runtime, cursor, forwarding))) return false;
      ref.shutOthersOut = true;
      await commit(run, ref, { passed: 0, wakeups: forwarding.wakeups });
      continue;
    }
    const options = { since, revisits: run.consumer.revisits?.(cursor.id) };
    while (cursor.pending.length === 0 && !cursor.exhausted && run.hasTime())
      await readMore(run.runtime, cursor, options);

    ref.deferred = !ref.isEarliest && runsByDelayQueue(run, cursor) && isDue(run, cursor);
    if (ref.deferred) return false;
    const step = await stepBefore(run, cursor);
    if (!step && cursor.pending.length === 0 && ref.shutOthersOut) {
      // Others dropped their wake-ups while this worker had the cursor, so it looks for what those were about.
      ref.shutOthersOut = false;
      ref.cursor = await loadCursor(run.runtime, cursor.subscriber, cursor.id);
      continue;
    }
    if (!step) return cursor.pending.length > 0;
    if (!(await commit(run, ref, step))) continue;
    if (step.deliveryState?.state === 'running') {
      ref.noted = cursor.progress.revision;
      ref.shutOthersOut = true;
    } else if (step.deliveryState) return false;
  }
}

/** Stores a step. If another writer has moved the cursor, it loads that instead and returns false. */
export async function commit(run: Run, ref: CursorRef, step: Step): Promise<boolean> {
  if (await save(run.runtime, ref.cursor, withIndexes(run, ref.cursor, step))) return true;
  await reload(run, ref);
  return false;
}

export function withIndexes({ consumer }: Run, cursor: Cursor, step: Step): Step {
  return consumer.indexesOf
    ? { ...step, indexes: consumer.indexesOf('value' in step ? step.value : cursor.value, cursor.id) }
    : step;
}

export async function reload({ runtime }: Run, ref: CursorRef): Promise<void> {
  const { subscriber, id, wakes } = ref.cursor;
  ref.noted = undefined;
  ref.cursor = await loadCursor(runtime, subscriber, id, wakes);
}

function isHeld({ runtime }: Run, cursor: Cursor): boolean {
  const { deliveryState } = cursor.progress;
  const { state, due = 0 } = deliveryState;
  if (state === 'running') return mayStillRun(runtime, deliveryState) && !timerFired(cursor);
  if (state === 'waiting') return due > runtime.clock.now() && !timerFired(cursor);
  return state === 'parked' || (state === 'repairing' && cursor.subscriber.repairer !== undefined);
}

function isDue({ runtime }: Run, cursor: Cursor): boolean {
  return (cursor.pending[0]?.entry.notBefore ?? 0) <= runtime.clock.now() || timerFired(cursor);
}

function runsByDelayQueue({ consumer }: Run, { pending }: Cursor): boolean {
  return pending[0]?.entry.rank !== undefined && keepsOrder(consumer);
}

/** What must be stored before the cursor's next message is handled, or instead of that. */
async function stepBefore(run: Run, cursor: Cursor): Promise<Step | undefined> {
  const { deliveryState } = cursor.progress;
  const next = cursor.pending[0];
  if (!next && cursor.exhausted) return deliveryState.state ? { passed: 0 } : undefined;
  if (!next || !run.hasTime()) return { passed: 0, deliveryState: { ...deliveryState, state: 'more' } };
  if (!isDue(run, cursor))
    return { passed: 0, deliveryState: { ...deliveryState, state: 'waiting', due: next.entry.notBefore } };
  const { crashes = 0 } = deliveryState;
  const action = recoveryAction(crashes, run.careful);
  if (action === 'run') return undefined;
  if (action === 'give-up') return crashed(run, cursor);
  const owner = attemptOwner(run.runtime, run.handlerMs + COMMIT_MS);
  return { passed: 0, deliveryState: { ...deliveryState, ...owner, state: 'running', crashes: crashes + 1 } };
}

function crashed(run: Run, cursor: Cursor): Promise<Step> {
  const { attempts = 0, crashes = 0 } = cursor.progress.deliveryState;
  const message = `The handler was started ${crashes} times and never came back: it ran out of memory, blocked or ended its process`;
  const deliveryState = { ...cursor.progress.deliveryState, attempts: attempts + crashes - 1 };
  return failedStep(run, cursor, deliveryState, new PermanentError('crashed', message));
}

/** The step that records a failure of the cursor's next message. */
export async function failedStep(
  run: Run,
  cursor: Cursor,
  deliveryState: DeliveryState,
  error: unknown,
): Promise<Step> {
  const failed = { delivery: cursor.pending[0] as Delivery, deliveryState, error };
  if (isUnordered(run, cursor)) return { passed: 1, writes: await setAside(run, cursor, failed) };
  return { passed: 0, ...(await holdFor(run, cursor, failed)) };
}

/** Runs work on these cursors. If it throws, the runs that it had noted are ended first. */
export async function withCursors(
  run: Run,
  refs: readonly CursorRef[],
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    await Promise.allSettled(refs.map((ref) => endRun(run, ref, error)));
    throw error;
  }
}

/**
 * The process lives, so a run that was noted is not a crash. An outage is taken back. Any other error, such as
 * a result that the store refuses, would come again for ever, so it counts as the handler's.
 */
async function endRun(run: Run, ref: CursorRef, error: unknown): Promise<void> {
  const { cursor, noted } = ref;
  if (noted !== cursor.progress.revision) return;
  const { deliveryState } = cursor.progress;
  const step: Step = isUnavailable(error)
    ? {
        passed: 0,
        deliveryState: { ...deliveryState, state: 'more', crashes: (deliveryState.crashes ?? 1) - 1 },
      }
    : await failedStep(run, cursor, deliveryState, error);
  await commit(run, ref, step);
}
