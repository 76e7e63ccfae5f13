import { readDeployed } from '../../core/deploy/index.ts';
import type { Sweep } from '../../core/jobs/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import {
  CONFLICT,
  newToken,
  putRecord,
  readRecord,
  retryOnConflict,
  tryWrite,
} from '../../core/store/index.ts';
import { declaredOfKind } from '../../model/app.ts';
import type { Schedule } from '../../model/schedule.ts';
import { type NextTick, scheduleKey, type Timetable } from './stored.ts';
import { putTick, tickAfter, timerFor } from './ticks.ts';

/**
 * Starts a new schedule from now, and a changed one from the first tick that it has missed. It also restarts a schedule
 * whose next tick is too far off, which happens after the clock has been ahead.
 */
export async function deploySchedules({ runtime, app }: Deployment): Promise<void> {
  const now = runtime.clock.now();
  const schedules = declaredOfKind<Schedule>(app, 'schedule');
  const { removed = {} } = (schedules.length > 0 && (await readDeployed(runtime))) || {};
  for (const { id, definition } of schedules) {
    // Like a processor, a schedule that comes back skips what it has missed.
    const isBack = Object.hasOwn(removed, id);
    await retryOnConflict(async () => {
      const { value, revision = 0 } = (await readRecord<NextTick>(runtime, scheduleKey(id))) ?? {};
      const isAhead = (value?.at ?? 0) > (tickAfter(definition, now) ?? Infinity);
      const isSame = value?.cron === definition.cron && value.timeZone === definition.timeZone;
      const unchanged = isSame && !isAhead && !isBack;
      const missed = isBack || (value?.at ?? Infinity) > now ? undefined : value?.at;
      if (unchanged && (value.at ?? Infinity) > now) return undefined;
      // The timer of an overdue tick is set again, because it may have fired while a deploy that was then
      // rolled back had taken the schedule's queue away.
      const put = unchanged
        ? putRecord(runtime, scheduleKey(id), value, {
            expect: revision,
            wakeups: timerFor(id, value, revision + 1),
          })
        : putTick(runtime, id, definition, firstTick(definition, now, missed), revision);
      return (await tryWrite(runtime, [await put])) ? undefined : CONFLICT;
    });
  }
}

/** If the new pattern has no tick since the one that was missed, that one still runs. */
function firstTick(timetable: Timetable, now: number, missed: number | undefined): number | undefined {
  if (missed === undefined) return tickAfter(timetable, now);
  const first = tickAfter(timetable, missed - 1);
  return first !== undefined && first <= now ? first : missed;
}

/** Sets each schedule's timer again. */
export const sweepSchedules: Sweep = async ({ runtime, app }, { subscriber }) => {
  let woken = 0;
  for (const { id } of declaredOfKind(app, 'schedule')) {
    const stored =
      (subscriber ?? id) === id ? await readRecord<NextTick>(runtime, scheduleKey(id)) : undefined;
    if (!stored) continue;
    await runtime.queues.send(timerFor(id, stored.value, stored.revision, newToken(runtime)));
    if ((stored.value.at ?? Infinity) <= runtime.clock.now()) woken++;
  }
  return { woken, cursor: null };
};
