import { attemptOwner, MAX_CRASHES, mayStillRun, recoveryAction } from '../../../core/delivery/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { type Stored, write } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { putRun } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';

/** Longer than an update takes, and shorter than a queue waits before it delivers a dead function's message again. */
const UPDATE_MS = 20_000;

/** Crash recovery for a run. A step's function that kills its process cannot store its own failure. */
export function recoveryFor(
  runtime: Runtime,
  { attempt, endedAt }: Run,
  suspected: boolean,
): ReturnType<typeof recoveryAction> {
  if (endedAt !== undefined || (attempt && mayStillRun(runtime, attempt))) return 'run';
  return recoveryAction(attempt?.count ?? 0, suspected);
}

/** Gives the run as it is then stored, or nothing if another writer has changed it. */
export function recordAttempt(runtime: Runtime, stored: Stored<Run>): Promise<Stored<Run> | undefined> {
  const count = (stored.value.attempt?.count ?? 0) + 1;
  return setAttempt(runtime, stored, { count, ...attemptOwner(runtime, UPDATE_MS) });
}

export async function setAttempt(
  runtime: Runtime,
  { key, value, revision }: Stored<Run>,
  attempt: Run['attempt'],
): Promise<Stored<Run> | undefined> {
  const run = { ...value, attempt };
  const conflicts = await write(runtime, [await putRun(runtime, run, revision, [])]);
  return conflicts.length === 0 ? { key, value: run, revision: revision + 1 } : undefined;
}

export async function giveUp(): Promise<void> {
  const message = `The run's next move was started ${MAX_CRASHES} times and never came back: a step's function ran out of memory, blocked or ended its process`;
  throw new BatonError('crashed', message);
}
