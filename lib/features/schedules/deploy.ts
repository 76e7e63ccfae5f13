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
import { type NextTick, scheduleKey } from './stored.ts';
import { putTickAfter, tickAfter, timerFor } from './ticks.ts';

/**
 * Starts new and changed schedules from now. It also restarts a schedule whose next tick is too far off, which happens
 * after the clock has been ahead.
 */
export async function deploySchedules({ runtime, app }: Deployment): Promise<void> {
  const now = runtime.clock.now();
  for (const { id, definition } of declaredOfKind<Schedule>(app, 'schedule')) {
    await retryOnConflict(async () => {
      const { value, revision = 0 } = (await readRecord<NextTick>(runtime, scheduleKey(id))) ?? {};
      const isAhead = (value?.at ?? 0) > (tickAfter(definition, now) ?? Infinity);
      const unchanged = value?.cron === definition.cron && value.timeZone === definition.timeZone && !isAhead;
      if (unchanged && (value.at ?? Infinity) > now) return undefined;
      // The timer of an overdue tick is set again, because it may have fired while the schedule was out of the app and
      // had no queue.
      const put = unchanged
        ? putRecord(runtime, scheduleKey(id), value, {
            expect: revision,
            wakeups: timerFor(id, value, revision + 1),
          })
        : putTickAfter(runtime, id, definition, now, revision);
      return (await tryWrite(runtime, [await put])) ? undefined : CONFLICT;
    });
  }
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
