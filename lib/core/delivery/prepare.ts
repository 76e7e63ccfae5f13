import { PermanentError } from '../../model/errors.ts';
import type { Standing } from '../log/progress.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { readMore } from './backlog.ts';
import type { Run, Seat } from './consumer.ts';
import { type Delivery, type Lane, loadLane, timerFired } from './cursor.ts';
import { holdFor } from './failure.ts';
import { isForwarded } from './results.ts';
import { type Step, save } from './save.ts';
import { isUnordered, keepsOrder, setAside } from './unordered.ts';

/** A message whose handler was started this often without coming back is taken to be the cause. */
export const MAX_CRASHES = 3;

/** Kept back from an invocation for the last commit. */
export const COMMIT_MS = 10_000;

/** Brings a lane to its next message and says whether to handle it now. If not, the lane is stored as it must be left. */
export async function approach(run: Run, seat: Seat): Promise<boolean> {
  for (;;) {
    const { lane } = seat;
    if (seat.noted === lane.progress.revision) return true;
    if (isHeld(run, lane)) return false;
    // Until it is stored otherwise, a worker whose clock is behind still takes it for waiting.
    if (lane.progress.standing.state === 'waiting') seat.shutOthersOut = true;
    const { since, paused } = await run.registration;
    if (paused || (await run.consumer.halts?.(lane))) return false;
    const { forwarding } = lane.progress.standing;
    if (forwarding) {
      if (!(await isForwarded(run.runtime, lane, forwarding))) return false;
      seat.shutOthersOut = true;
      await commit(run, seat, { passed: 0, wakeups: forwarding.wakeups });
      continue;
    }
    const options = { since, revisits: run.consumer.revisits?.(lane.id) };
    while (lane.pending.length === 0 && !lane.exhausted && run.hasTime())
      await readMore(run.runtime, lane, options);

    seat.deferred = !seat.isEarliest && runsByDelayQueue(run, lane) && isDue(run, lane);
    if (seat.deferred) return false;
    const step = await stepBefore(run, lane);
    if (!step && lane.pending.length === 0 && seat.shutOthersOut) {
      // Others dropped their wake-ups while this worker had the lane, so it looks for what those were about.
      seat.shutOthersOut = false;
      seat.lane = await loadLane(run.runtime, lane.subscriber, lane.id);
      continue;
    }
    if (!step) return lane.pending.length > 0;
    if (!(await commit(run, seat, step))) continue;
    if (step.standing?.state === 'running') {
      seat.noted = lane.progress.revision;
      seat.shutOthersOut = true;
    } else if (step.standing) return false;
  }
}

/** Stores a step. If another writer has moved the lane, it loads that instead and returns false. */
export async function commit(run: Run, seat: Seat, step: Step): Promise<boolean> {
  if (await save(run.runtime, seat.lane, withIndexes(run, seat.lane, step))) return true;
  await reload(run, seat);
  return false;
}

export function withIndexes({ consumer }: Run, lane: Lane, step: Step): Step {
  return consumer.indexesOf
    ? { ...step, indexes: consumer.indexesOf('value' in step ? step.value : lane.value, lane.id) }
    : step;
}

export async function reload({ runtime }: Run, seat: Seat): Promise<void> {
  const { subscriber, id, wakes } = seat.lane;
  seat.noted = undefined;
  seat.lane = await loadLane(runtime, subscriber, id, wakes);
}

function isHeld({ runtime }: Run, lane: Lane): boolean {
  const { state, due = 0, by } = lane.progress.standing;
  // Taking over from a worker that lives would void its result, and count its run as a crash.
  const mayLive = state === 'running' && by === runtime.settings.soleProcess;
  if (state === 'waiting' || mayLive) return due > runtime.clock.now() && !timerFired(lane);
  return state === 'parked' || (state === 'repairing' && lane.subscriber.repairer !== undefined);
}

function isDue({ runtime }: Run, lane: Lane): boolean {
  return (lane.pending[0]?.entry.notBefore ?? 0) <= runtime.clock.now() || timerFired(lane);
}

function runsByDelayQueue({ consumer }: Run, { pending }: Lane): boolean {
  return pending[0]?.entry.rank !== undefined && keepsOrder(consumer);
}

/** What must be stored before the lane's next message is handled, or instead of that. */
async function stepBefore(run: Run, lane: Lane): Promise<Step | undefined> {
  const { standing } = lane.progress;
  const next = lane.pending[0];
  if (!next && lane.exhausted) return standing.state ? { passed: 0 } : undefined;
  if (!next || !run.hasTime()) return { passed: 0, standing: { ...standing, state: 'more' } };
  if (!isDue(run, lane))
    return { passed: 0, standing: { ...standing, state: 'waiting', due: next.entry.notBefore } };
  const { crashes = 0 } = standing;
  if (crashes >= MAX_CRASHES) return crashed(run, lane);
  if (!run.careful && crashes === 0) return undefined;
  const { clock, settings } = run.runtime;
  const claim = { due: clock.now() + run.handlerMs + COMMIT_MS, by: settings.soleProcess };
  return { passed: 0, standing: { ...standing, ...claim, state: 'running', crashes: crashes + 1 } };
}

function crashed(run: Run, lane: Lane): Promise<Step> {
  const { attempts = 0, crashes = 0 } = lane.progress.standing;
  const message = `The handler was started ${crashes} times and never came back: it ran out of memory, blocked or ended its process`;
  const standing = { ...lane.progress.standing, attempts: attempts + crashes - 1 };
  return failedStep(run, lane, standing, new PermanentError('crashed', message));
}

/** The step that records a failure of the lane's next message. */
export async function failedStep(run: Run, lane: Lane, standing: Standing, error: unknown): Promise<Step> {
  const failed = { delivery: lane.pending[0] as Delivery, standing, error };
  if (isUnordered(run, lane)) return { passed: 1, writes: await setAside(run, lane, failed) };
  return { passed: 0, ...(await holdFor(run, lane, failed)) };
}

/** Runs work on these lanes. If it throws, the runs that it had noted are ended first. */
export async function withSeats(run: Run, seats: readonly Seat[], work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    await Promise.allSettled(seats.map((seat) => endRun(run, seat, error)));
    throw error;
  }
}

/**
 * The process lives, so a run that was noted is not a crash. An outage is taken back. Any other error, such as
 * a result that the store refuses, would come again for ever, so it counts as the handler's.
 */
async function endRun(run: Run, seat: Seat, error: unknown): Promise<void> {
  const { lane, noted } = seat;
  if (noted !== lane.progress.revision) return;
  const { standing } = lane.progress;
  const step: Step = isUnavailable(error)
    ? { passed: 0, standing: { ...standing, state: 'more', crashes: (standing.crashes ?? 1) - 1 } }
    : await failedStep(run, lane, standing, error);
  await commit(run, seat, step);
}
