import { WAIT_SHARDS } from '../../core/log/index.ts';
import { stagedInLogsAt } from '../../core/publish/index.ts';
import { newToken } from '../../core/store/index.ts';
import type { MessageType } from '../../model/messages.ts';
import type { StepRecord } from './history.ts';
import { type Finding, scanShard } from './index-scan.ts';
import { wakeRun } from './messages.ts';
import { pendingIn, type Search, searchFor } from './pending.ts';
import type { OpenStep } from './run.ts';
import type { Turn } from './turn.ts';

/** The pause before a run looks again doubles, up to this. A message that arrives for it wakes it at once. */
const MAX_PAUSE_MS = 900_000;

/** The last time at which a message counts for a wait. One of no length takes what was there when it began. */
export function cutoffOf({ deadline = 0, startedAt }: StepRecord): number {
  return Math.max(deadline - 1, startedAt);
}

/**
 * Whether every message that was stored in time for a wait has been handed to its run. The timer alone cannot say,
 * since messages wait in their logs through a crash, a pause or a lost wake-up. If not, the run is to look again.
 */
export async function hasCaughtUp(turn: Turn, type: MessageType, open: OpenStep): Promise<boolean> {
  const { runtime, run, now } = turn;
  const lag = runtime.settings.indexLagMs ?? 0;
  const cutoff = cutoffOf(open.record);
  const inLogsAt = Math.max(cutoff, await stagedInLogsAt(runtime, type.type, cutoff));
  if (inLogsAt === Infinity) {
    lookAgain(turn, open, afterPause(now, open));
    return false;
  }
  // Where the index lags anyway, deadlines that are close together share one scan of it.
  const interval = Math.max(Math.round(lag / 6), 1);
  const until = Math.ceil(Math.max(open.record.deadline as number, inLogsAt) / interval) * interval;
  if (now < until + lag) {
    lookAgain(turn, open, until + lag);
    return false;
  }
  const finding = await find(await searchFor(turn, type, { cutoff, inLogsAt }), until);
  if (finding === 'clear') return true;
  if (finding === 'more') turn.wakeups.push(wakeRun(run, newToken(runtime)));
  else if (lookAgain(turn, open, afterPause(now, open))) turn.wakeups.push(...finding.wakeups);
  return false;
}

function afterPause(now: number, { looks = 0 }: OpenStep): number {
  return now + Math.min(1000 * 2 ** looks, MAX_PAUSE_MS);
}

async function find(search: Search, until: number): Promise<Finding> {
  const { turn, type, cutoff } = search;
  const own =
    type.kind === 'event' && (await pendingIn(search, { stream: type.stream, key: turn.run.key }, cutoff));
  if (own && own.state === 'awaited') return own;
  for (let shard = 0; shard < WAIT_SHARDS; shard++) {
    const finding = await scanShard(search, shard, until);
    if (finding !== 'clear') return finding;
  }
  return 'clear';
}

/** Sets a timer for the step, unless it has one. Says whether it did. */
function lookAgain(turn: Turn, open: OpenStep, at: number): boolean {
  if ((open.lookAt ?? 0) > turn.now) return false;
  open.lookAt = at;
  open.looks = (open.looks ?? 0) + 1;
  setTimer(turn, open, 'look');
  return true;
}

export function setTimer({ run, wakeups }: Turn, { record, lookAt }: OpenStep, nonce: string): void {
  const due = lookAt ?? record.deadline;
  if (due !== undefined) wakeups.push(wakeRun(run, `${nonce}-${record.number}`, { due }));
}
