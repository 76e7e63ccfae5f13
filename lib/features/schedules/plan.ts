import { handlerOptions, options, type Planner, progressOption, text } from '../../core/planning/index.ts';
import { messageOf } from '../../core/ports/index.ts';
import { declaredOfKind } from '../../model/app.ts';
import type { Schedule } from '../../model/schedule.ts';
import { planInboxProcessor } from '../processors/index.ts';
import { scheduleKey } from './stored.ts';
import { asProcessor, tickAfter } from './ticks.ts';

const planSchedules: Planner['parts'] = (app) =>
  declaredOfKind<Schedule>(app, 'schedule').map((declared) => {
    const { id, domain, definition } = declared;
    const { pk } = scheduleKey(id);
    const grants = { read: [pk], write: [pk] };
    const own = { handler: 'features/schedules/handler', needsWholeWiring: true, grants } as const;
    return planInboxProcessor(declared, asProcessor(definition, domain), own, timetableProblems(definition));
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
    return [`cron "${cron}" in time zone "${timeZone}" is not valid: ${messageOf(error)}`];
  }
}
