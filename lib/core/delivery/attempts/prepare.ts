import { PermanentError } from '../../../model/errors.ts';
import type { DeliveryState } from '../../log/progress.ts';
import { isUnavailable } from '../../ports/unavailable.ts';
import { CONFLICT, retryOnConflict } from '../../store/conflicts.ts';
import type { CursorRef, Invocation } from '../consumer.ts';
import { readMore } from '../cursors/backlog.ts';
import { foldBurst } from '../cursors/burst.ts';
import { type Cursor, firstPending, loadCursor, timerFired } from '../cursors/cursor.ts';
import { assertNotDropped, awaitsDeploy, droppedTypeError } from '../cursors/dropped-types.ts';
import { attemptOwner, mayStillRun, recoveryAction } from '../failures/crashes.ts';
import { holdFor } from '../failures/failure.ts';
import { leaveForResume } from '../reconciling/paused-wakeups.ts';
import { isForwarded } from '../saving/results.ts';
import { type Move, save } from '../saving/save.ts';
import { debounceMove } from './debounce.ts';
import { isUnordered, keepsOrder, setAside } from './unordered.ts';

/** The time that an invocation reserves for its last commit. */
export const COMMIT_MS = 10_000;

/** Reads a cursor's next message and says whether to handle it now. If not, any state to wait in has been stored. */
export function prepareNext(invocation: Invocation, ref: CursorRef): Promise<boolean> {
  // It starts again whenever the stored progress has changed, whether by this worker or by another.
  return retryOnConflict(async () => {
    const { cursor } = ref;
    if (ref.recordedRevision === cursor.progress.revision) return true;
    if (isHeld(invocation, cursor)) return false;
    // While the stored state is `waiting`, a worker whose clock is behind drops this cursor's wake-ups.
    if (cursor.progress.deliveryState.state === 'waiting') ref.mustReread = true;
    const registration = await invocation.registration;
    const { since, paused, pause } = registration;
    if (paused && (await leaveForResume(invocation.runtime, cursor.id, pause))) return false;
    if (await invocation.consumer.halts?.(cursor)) return false;
    assertNotDropped(cursor, registration);
    const { forwarding } = cursor.progress.deliveryState;
    if (forwarding) {
      if (!(await isForwarded(invocation.runtime, cursor, forwarding))) return false;
      ref.mustReread = true;
      await commit(invocation, ref, { passed: 0, wakeups: forwarding.wakeups });
      return CONFLICT;
    }
    const { limiter } = invocation.consumer;
    const options = { since, revisits: invocation.consumer.revisits?.(cursor.id), singly: limiter?.singly };
    while (cursor.pending.length === 0 && !cursor.exhausted && invocation.hasTime())
      await readMore(invocation.runtime, cursor, options);

    // This comes before the limits, so that such a message uses no permit each time that it is looked at.
    const [next] = cursor.pending;
    if (next && awaitsDeploy(registration, cursor, next)) {
      const error = droppedTypeError(cursor.id.subscriber, next.envelope.type);
      await commit(
        invocation,
        ref,
        await failedMove(invocation, cursor, cursor.progress.deliveryState, error),
      );
      return CONFLICT;
    }
    const burst = cursor.subscriber.debounce && (await debounceMove(invocation, cursor, options));
    if (burst) {
      if (!(await commit(invocation, ref, burst))) return CONFLICT;
      foldBurst(cursor);
      return burst.burstEnd === undefined ? false : CONFLICT;
    }
    ref.deferred = !ref.isEarliest && runsByDelayQueue(invocation, cursor) && isDue(invocation, cursor);
    if (ref.deferred) return false;
    const move = await moveBefore(invocation, cursor);
    if (!move && cursor.pending.length === 0 && ref.mustReread) {
      // Others dropped their wake-ups while this worker had the cursor, so read the log again for their events.
      ref.mustReread = false;
      ref.cursor = await loadCursor(invocation.runtime, cursor.subscriber, cursor.id);
      return CONFLICT;
    }
    const wouldStart = move ? move.deliveryState?.state === 'running' : cursor.pending.length > 0;
    const admitted = wouldStart && limiter ? await limiter.admit(invocation, ref) : true;
    if (admitted !== true) return admitted;
    if (!move) return cursor.pending.length > 0;
    if (!(await commit(invocation, ref, move))) return CONFLICT;
    if (move.deliveryState?.state !== 'running') return move.deliveryState ? false : CONFLICT;
    ref.recordedRevision = cursor.progress.revision;
    ref.mustReread = true;
    return true;
  });
}

/** Stores a move. If another writer has moved the cursor, it loads that instead and returns false. */
export async function commit(invocation: Invocation, ref: CursorRef, move: Move): Promise<boolean> {
  const { cursor } = ref;
  const { runtime, consumer } = invocation;
  const value = 'value' in move ? move.value : cursor.value;
  const indexed = consumer.indexesOf ? { ...move, indexes: consumer.indexesOf(value, cursor.id) } : move;
  const added = consumer.wakeupsOf?.(cursor.value, value, cursor.id) ?? [];
  const whole = added.length > 0 ? { ...indexed, wakeups: [...(move.wakeups ?? []), ...added] } : indexed;
  if (await save(runtime, cursor, whole)) return true;
  await reload(invocation, ref);
  return false;
}

export async function reload({ runtime }: Invocation, ref: CursorRef): Promise<void> {
  const { subscriber, id, wakes } = ref.cursor;
  ref.recordedRevision = undefined;
  ref.cursor = await loadCursor(runtime, subscriber, id, wakes);
}

function isHeld({ runtime }: Invocation, cursor: Cursor): boolean {
  const { deliveryState } = cursor.progress;
  const { state, due = 0 } = deliveryState;
  if (state === 'running') return mayStillRun(runtime, deliveryState) && !timerFired(cursor);
  if (state === 'waiting') return due > runtime.clock.now() && !timerFired(cursor) && !reviewsBurst(cursor);
  return state === 'parked' || (state === 'repairing' && cursor.subscriber.repairer !== undefined);
}

/** A reconciliation has the end of a burst worked out again, because a deploy may have changed `debounce`. */
function reviewsBurst({ progress, wakes }: Cursor): boolean {
  return progress.deliveryState.reason === 'debounce' && wakes.some(({ nonce }) => nonce !== undefined);
}

function isDue({ runtime }: Invocation, cursor: Cursor): boolean {
  return (cursor.pending[0]?.entry.notBefore ?? 0) <= runtime.clock.now() || timerFired(cursor);
}

function runsByDelayQueue({ consumer }: Invocation, { pending }: Cursor): boolean {
  return pending[0]?.entry.rank !== undefined && keepsOrder(consumer);
}

/** What must be stored before the cursor's next message is handled, or instead of that. */
async function moveBefore(invocation: Invocation, cursor: Cursor): Promise<Move | undefined> {
  const { deliveryState } = cursor.progress;
  const next = cursor.pending[0];
  if (!next && cursor.exhausted) return deliveryState.state ? { passed: 0 } : undefined;
  if (!next || !invocation.hasTime())
    return { passed: 0, deliveryState: { ...deliveryState, state: 'more' } };
  if (!isDue(invocation, cursor))
    return { passed: 0, deliveryState: { ...deliveryState, state: 'waiting', due: next.entry.notBefore } };
  const { crashes = 0 } = deliveryState;
  const action = recoveryAction(crashes, invocation.recovering);
  if (action === 'run') return undefined;
  if (action === 'give-up') return crashed(invocation, cursor);
  const owner = attemptOwner(invocation.runtime, invocation.handlerMs + COMMIT_MS);
  return { passed: 0, deliveryState: { ...deliveryState, ...owner, state: 'running', crashes: crashes + 1 } };
}

function crashed(invocation: Invocation, cursor: Cursor): Promise<Move> {
  const { attempts = 0, crashes = 0 } = cursor.progress.deliveryState;
  const message = `The handler was started ${crashes} times and never came back: it ran out of memory, blocked or ended its process`;
  const deliveryState = { ...cursor.progress.deliveryState, attempts: attempts + crashes - 1 };
  return failedMove(invocation, cursor, deliveryState, new PermanentError('crashed', message));
}

/** The move that records a failure of the cursor's next message. */
export async function failedMove(
  invocation: Invocation,
  cursor: Cursor,
  deliveryState: DeliveryState,
  error: unknown,
): Promise<Move> {
  const failed = { delivery: firstPending(cursor), deliveryState, error };
  if (isUnordered(invocation, cursor))
    return { passed: 1, writes: await setAside(invocation, cursor, failed) };
  return { passed: 0, ...(await holdFor(invocation, cursor, failed)) };
}

/** Runs work on these cursors. If the work throws, the attempts that it recorded are ended first. */
export async function withCursors(
  invocation: Invocation,
  refs: readonly CursorRef[],
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    await Promise.allSettled(refs.map((ref) => endAttempt(invocation, ref, error)));
    throw error;
  }
}

/**
 * The process is alive, so a recorded attempt must not count as a crash. After an outage it does not count at all. Any
 * other error, such as a result that the store refuses, would repeat forever, so it counts as the handler's failure.
 */
async function endAttempt(invocation: Invocation, ref: CursorRef, error: unknown): Promise<void> {
  const { cursor, recordedRevision } = ref;
  if (recordedRevision !== cursor.progress.revision) return;
  const { deliveryState } = cursor.progress;
  const crashes = (deliveryState.crashes ?? 1) - 1;
  const again: Move = { passed: 0, deliveryState: { ...deliveryState, state: 'more', crashes } };
  await commit(
    invocation,
    ref,
    isUnavailable(error) ? again : await failedMove(invocation, cursor, deliveryState, error),
  );
}
