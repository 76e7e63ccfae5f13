import {
  handlerOptions,
  mergeGrants,
  nodeFor,
  options,
  type Planner,
  progressOption,
  text,
} from '../../core/planning/index.ts';
import { partitions, streams } from '../../core/store/index.ts';
import { declaredOfKind } from '../../model/app.ts';
import type { Schedule } from '../../model/schedule.ts';
import { planProcessor } from '../processors/index.ts';
import { asProcessor, scheduleKey, tickAfter } from './ticks.ts';

const planSchedules: Planner['parts'] = (app) =>
  declaredOfKind<Schedule>(app, 'schedule').map((declared) => {
    const { id, domain, file, definition } = declared;
    const part = planProcessor({ ...declared, definition: asProcessor(definition, domain) });
    const { pk } = scheduleKey(id);
    const own = { read: [pk], write: [pk, partitions.stream(streams.inbox(id))] };
    return {
      ...part,
      functions: part.functions?.map((fn) => ({
        ...fn,
        handler: 'features/schedules/handler',
        needsWholeWiring: true,
        grants: mergeGrants(fn.grants, own),
      })),
      nodes: [nodeFor(declared, [], definition.emits)],
      problems: [
        ...(part.problems ?? []),
        ...timetableProblems(definition).map((problem) => `${file}: ${problem}`),
      ],
    };
  });

export const schedulePlanner: Planner = {
  options: {
    schedule: options<Schedule, 'kind'>(
      { cron: text, timeZone: text, ...handlerOptions, progress: progressOption },
      'kind',
    ),
  },
  parts: planSchedules,
};

function timetableProblems(schedule: Schedule): string[] {
  const { cron, timeZone } = schedule;
  if (cron.trim().split(/\s+/).length !== 5) return [`cron "${cron}" must have five fields`];
  try {
    return tickAfter(schedule, 0) === undefined ? [`cron "${cron}" never comes`] : [];
  } catch (error) {
    return [`cron "${cron}" in time zone "${timeZone}" is not valid: ${(error as Error).message}`];
  }
}
