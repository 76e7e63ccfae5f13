import pMap from 'p-map';
import { listLogs } from '../../log/catalogue.ts';
import type { Progress } from '../../log/progress.ts';
import type { CursorId } from '../../log/wake.ts';
import type { Ports } from '../../ports/ports.ts';
import { required } from '../../ports/required.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { backOff } from '../../store/items.ts';
import type { LogId } from '../../store/keys.ts';
import { progressOf } from '../cursors/lag.ts';

/** A job reads this many logs in a step, and reads no more while this many are still behind. */
export const LOGS_PER_STEP = 250;

export const CALLS_AT_ONCE = 25;
const STEP_MS = 5000;
const STALLED_CHECKS = 9;

/** A place in a walk over every log of some streams. */
export interface Walk {
  /** The streams still to visit, starting with the current one. Empty at the end. */
  readonly streams: readonly string[];
  readonly cursor?: string;
}

/** A cursor, and the position that it must reach. */
export interface Goal extends CursorId {
  readonly target: number;
}

export interface Lagging {
  readonly goal: Goal;
  readonly progress: Progress;
}

/** The next page of logs, and the place after it. A walk that has ended gives no logs. */
export async function nextLogs(
  ports: Ports,
  walk: Walk,
  limit: number,
): Promise<{ walk: Walk; logs: LogId[] }> {
  const [stream, ...later] = walk.streams;
  if (stream === undefined) return { walk, logs: [] };
  const { logs, cursor } = await listLogs(ports, stream, { cursor: walk.cursor, limit });
  return {
    walk: cursor === null ? { streams: later } : { streams: walk.streams, cursor },
    logs: logs.map(({ key }) => ({ stream, key })),
  };
}

/** Visits the next page of logs. */
export async function walkOn<T>(
  ports: Ports,
  from: Walk,
  visit: (log: LogId) => Promise<T>,
): Promise<{ walk: Walk; results: T[] }> {
  const { walk, logs } = await nextLogs(ports, from, LOGS_PER_STEP);
  return { walk, results: await pMap(logs, visit, { concurrency: CALLS_AT_ONCE }) };
}

/** Watches cursors for as long as they move, a few seconds at most. Returns those that are still behind. */
export async function watchGoals(
  ports: Ports,
  subscriber: SubscriberPlan,
  goals: readonly Goal[],
): Promise<{ behind: Lagging[]; moving: boolean }> {
  const end = ports.clock.now() + STEP_MS;
  let open = goals;
  let remaining = Infinity;
  for (let stalled = 0; ; ) {
    const all = await progressOf(ports, subscriber, open);
    const behind = open
      .map((goal, index) => ({ goal, progress: required(all[index], "a cursor's progress") }))
      .filter(({ goal, progress }) => progress.position < goal.target);
    const left = behind.reduce((sum, { goal, progress }) => sum + goal.target - progress.position, 0);
    stalled = left < remaining ? 0 : stalled + 1;
    const stuck = stalled >= STALLED_CHECKS || behind.every(({ progress }) => isHeld(progress));
    if (stuck || ports.clock.now() >= end) return { behind, moving: !stuck };
    open = behind.map(({ goal }) => goal);
    remaining = left;
    await backOff(ports, stalled + 2);
  }
}

export function isHeld({ deliveryState: { state } }: Progress): boolean {
  return state === 'parked' || state === 'waiting';
}

/** How long a job waits after this many steps in a row in which nothing moved. */
export function idleSeconds(steps: number): number {
  return steps === 0 ? 0 : Math.min(2 ** (steps - 1), 60);
}
