import type { Plan } from '../../core/runtime/index.ts';
import { RUN_ITEMS, TASK_ITEMS, tasksInARow, usualStates } from './runs.ts';
import { RELAY, type Tally, TIMERS } from './tally.ts';
import { RUN_SECONDS } from './traffic.ts';

/** Counts the runs of one workflow, without the commands that their steps send. */
export function addRuns(tally: Tally, { watcher, definition }: Plan['machines'][number], rate: number): void {
  const { traffic, unbilled, add, received, repeated, woken } = tally;
  const states = usualStates(definition);
  const tasks = states.filter((state) => state === 'Task').length;
  // A run's start and its end are transitions too.
  const own = traffic.workflows?.[watcher]?.perRun ?? {};
  add(watcher, rate, { transitions: states.length + 2 }, RUN_ITEMS, received(watcher), own);
  add(watcher, rate * tasks, { queueRequests: 1 }, TASK_ITEMS);
  add(watcher, rate * tasksInARow(definition), received(watcher));
  // The relay repeats the run's start, its last answer, and the answer to each step that sends nothing.
  const repeats = 2 + (traffic.workflows?.[watcher]?.storedAnswers ?? 0);
  add(watcher, rate * (repeats - 1), received(watcher));
  add(RELAY, rate * repeats, repeated);
  // The run's first check is a timer.
  add(RELAY, rate, woken);
  add(TIMERS, rate, received(TIMERS));
  unbilled.starts += rate;
  unbilled.taskAnswers += rate * tasks;
  unbilled.openExecutions += rate * (traffic.runSeconds ?? RUN_SECONDS);
}
