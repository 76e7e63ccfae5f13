import { WAIT_SHARDS } from '../../../core/log/index.ts';
import { required } from '../../../core/ports/index.ts';
import { stagedInLogsAt } from '../../../core/publish/index.ts';
import { newToken } from '../../../core/store/index.ts';
import type { MessageType } from '../../../model/messages.ts';
import { wakeRun } from '../runs/messages.ts';
import type { OpenStep, StepRecord } from '../runs/stored-steps.ts';
import type { RunUpdate } from '../runs/update.ts';
import { type Finding, overlapOf, scanShard } from './index-scan.ts';
import { assertBackfillIsComing, backfillOf, pendingIn, type Search, searchFor } from './pending.ts';
import { followOwnPointers, followPointers } from './pointers.ts';

/** The delay between checks doubles up to this limit. A message that arrives for the run still wakes it at once. */
export const MAX_BACKOFF_MS = 900_000;

/** A run that waits for a backfill looks at least this often. */
export const BACKFILL_POLL_MS = 30_000;

/** A scan of the index also waits for the messages of other runs, so a race leaves the latest to their pointers. */
const POINTERS_ALONE_MS = 10_000;

export function deadlineOf({ deadline, name }: StepRecord): number {
  return required(deadline, `the deadline of step ${name}`);
}

/** The last time at which a message counts for a wait. A wait of zero seconds takes what was there when it began. */
export function cutoffOf({ deadline = 0, startedAt }: StepRecord): number {
  return Math.max(deadline - 1, startedAt);
}

/**
 * Whether every message that was stored in time for a wait has been delivered to its run. The timer alone cannot tell,
 * because messages stay in their logs during a crash, a pause or a lost wake-up. If the answer is no, this schedules
 * another check.
 */
export async function hasCaughtUp(
  update: RunUpdate,
  types: readonly MessageType[],
  open: OpenStep,
): Promise<boolean> {
  for (const type of types) if (!(await hasCaughtUpOn(update, type, open))) return false;
  return true;
}

async function hasCaughtUpOn(update: RunUpdate, type: MessageType, open: OpenStep): Promise<boolean> {
  const { runtime, now } = update;
  const lag = runtime.settings.indexLagMs ?? 0;
  const cutoff = cutoffOf(open.record);
  const inLogsAt = Math.max(cutoff, await stagedInLogsAt(runtime, type.type, cutoff));
  if (inLogsAt === Infinity) {
    scheduleRecheck(update, open, afterBackoff(now, open));
    return false;
  }
  const interval = scanInterval(lag);
  const until = Math.ceil(Math.max(deadlineOf(open.record), inLogsAt) / interval) * interval;
  if (now < until + lag) {
    scheduleRecheck(update, open, until + lag);
    return false;
  }
  const search = await searchFor(update, type, { cutoff, inLogsAt });
  if (waitsForBackfill(search, open)) return false;
  // What older code has stored is not in the index, but has pointers.
  return (
    isClear(update, open, await followOwnPointers(search)) && isClear(update, open, await find(search, until))
  );
}

/**
 * Whether every message of these types that was stored before `time` has been delivered, so that a message of that time
 * has won a race. The run's own logs are read to their end. The index is read as far as it is complete, and pointers
 * cover the time since.
 */
export async function hasNoneBefore(
  update: RunUpdate,
  types: readonly MessageType[],
  open: OpenStep,
  time: number,
): Promise<boolean> {
  const { runtime, now } = update;
  const lag = Math.max(runtime.settings.indexLagMs ?? 0, POINTERS_ALONE_MS);
  const interval = scanInterval(lag);
  const complete = Math.floor((now - lag) / interval) * interval;
  const cutoff = time - 1;
  for (const type of types) {
    const inLogsAt = Math.max(cutoff, await stagedInLogsAt(runtime, type.type, cutoff));
    if (inLogsAt === Infinity) {
      scheduleRecheck(update, open, afterBackoff(now, open));
      return false;
    }
    const until = Math.min(inLogsAt, complete);
    const search = await searchFor(update, type, { cutoff, inLogsAt: until - 1 });
    if (waitsForBackfill(search, open)) return false;
    // The index lists a staged message under the time at which it reached its log, and its pointer has an earlier one.
    const from = inLogsAt > Math.max(cutoff, complete) ? 0 : complete - overlapOf(runtime);
    if (!isClear(update, open, await followPointers(search, from))) return false;
    if (!isClear(update, open, await find(search, until))) return false;
  }
  return true;
}

function waitsForBackfill(search: Search, open: OpenStep): boolean {
  const { update } = search;
  const job = backfillOf(search);
  if (job === undefined) return false;
  assertBackfillIsComing(search);
  scheduleRecheck(update, open, Math.min(afterBackoff(update.now, open), update.now + BACKFILL_POLL_MS));
  return true;
}

/** Where the index lags anyway, checks that are close together share one scan of it. */
function scanInterval(lag: number): number {
  return Math.max(Math.round(lag / 6), 1);
}

/** Schedules another check, unless the finding is that nothing is on its way. */
function isClear(update: RunUpdate, open: OpenStep, finding: Finding): boolean {
  const { runtime, run, now } = update;
  if (finding === 'clear') return true;
  if (finding === 'more') update.wakeups.push(wakeRun(run, newToken(runtime)));
  else if (scheduleRecheck(update, open, afterBackoff(now, open))) update.wakeups.push(...finding.wakeups);
  return false;
}

function afterBackoff(now: number, { looks = 0 }: OpenStep): number {
  return now + Math.min(1000 * 2 ** looks, MAX_BACKOFF_MS);
}

async function find(search: Search, until: number): Promise<Finding> {
  const { update, type, cutoff } = search;
  const own =
    type.kind === 'event' && (await pendingIn(search, { stream: type.stream, key: update.run.key }, cutoff));
  if (own && own.state === 'awaited') return own;
  for (let shard = 0; shard < WAIT_SHARDS; shard++) {
    const finding = await scanShard(search, shard, until);
    if (finding !== 'clear') return finding;
  }
  return 'clear';
}

/** Sets a timer for the step, unless one is pending. Returns whether it set one. */
function scheduleRecheck(update: RunUpdate, open: OpenStep, at: number): boolean {
  if ((open.lookAt ?? 0) > update.now) return false;
  open.lookAt = at;
  open.looks = (open.looks ?? 0) + 1;
  setTimer(update, open, 'look');
  return true;
}

export function setTimer({ run, wakeups }: RunUpdate, { record, lookAt }: OpenStep, nonce: string): void {
  const due = lookAt ?? record.deadline;
  if (due !== undefined) wakeups.push(wakeRun(run, `${nonce}-${record.number}`, { due }));
}
