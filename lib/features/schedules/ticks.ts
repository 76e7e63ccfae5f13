import { Cron } from 'croner';
import type { Ports, Wakeup, Write } from '../../core/ports/index.ts';
import { putRecord } from '../../core/store/index.ts';
import type { Processor } from '../../model/processor.ts';
import type { Schedule, Tick } from '../../model/schedule.ts';
import { inboxProcessor } from '../processors/index.ts';
import { type NextTick, scheduleKey, TICK, type TickMessage, type Timetable } from './stored.ts';

export function asProcessor(schedule: Schedule, domain?: string): Processor {
  const handle: Processor['handle'] = ({ data }, context) => schedule.handle(data as Tick, context);
  return inboxProcessor(TICK, { ...schedule, handle }, domain);
}

/** Throws if the pattern or the time zone is wrong. */
export function tickAfter({ cron, timeZone }: Timetable, time: number): number | undefined {
  return new Cron(cron, { timezone: timeZone }).nextRun(new Date(time))?.getTime();
}

export function timerFor(
  id: string,
  { at }: NextTick,
  revision: number,
  nonce?: string,
): Wakeup<TickMessage>[] {
  return at === undefined
    ? []
    : [{ queue: id, group: 'ticks', message: { kind: 'tick', revision, nonce }, at }];
}

export function putTick(
  ports: Ports,
  id: string,
  { cron, timeZone }: Timetable,
  at: number | undefined,
  expect: number,
): Promise<Write> {
  const next: NextTick = { cron, timeZone, at };
  return putRecord(ports, scheduleKey(id), next, { expect, wakeups: timerFor(id, next, expect + 1) });
}
