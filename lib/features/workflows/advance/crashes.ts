import { MAX_CRASHES } from '../../../core/delivery/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { type Stored, write } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { putRun } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';

/** Longer than a turn takes, and shorter than a queue waits before it delivers a dead function's message again. */
const UPDATE_MS = 20_000;

/** What to do before a turn, since a step's function that kills its process can write nothing afterwards. */
export function precautionFor(
  { clock, settings }: Runtime,
  { attempt, endedAt }: Run,
  careful: boolean,
): 'note' | 'give-up' | undefined {
  if (endedAt !== undefined) return undefined;
  if (!attempt) return careful ? 'note' : undefined;
  const mayLive = attempt.by === settings.soleProcess && attempt.due > clock.now();
  if (mayLive) return undefined;
  return attempt.count >= MAX_CRASHES ? 'give-up' : 'note';
}

/** Gives the run as it is then stored, or nothing if another writer has changed it. */
export function noteAttempt(runtime: Runtime, stored: Stored<Run>): Promise<Stored<Run> | undefined> {
  const count = (stored.value.attempt?.count ?? 0) + 1;
  const due = runtime.clock.now() + UPDATE_MS;
  return setAttempt(runtime, stored, { count, due, by: runtime.settings.soleProcess });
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
