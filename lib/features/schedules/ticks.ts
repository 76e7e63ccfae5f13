import { Cron } from 'croner';
import type { ItemKey, Ports, Wakeup, Write } from '../../core/ports/index.ts';
import { putRecord } from '../../core/store/index.ts';
import { commandType } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Schedule, Tick } from '../../model/schedule.ts';
import type { Schema } from '../../model/schema.ts';

export type Timetable = Pick<Schedule, 'cron' | 'timeZone'>;

/** The next tick of a schedule. Its write sets the timer. */
export interface NextTick extends Timetable {
  /** Left out when the pattern has no more. */
  readonly at?: number;
}

export interface TickMessage {
  readonly kind: 'tick';
  readonly revision: number;
  readonly nonce?: string;
}

export const TICK = 'baton.Tick';

const anything: Schema = { '~standard': { version: 1, vendor: 'baton', validate: (value) => ({ value }) } };

/** A tick is a letter, so a schedule is a processor of one command, with its retries and incidents. */
export function asProcessor(schedule: Schedule, domain: string): Processor {
  const on = [commandType(domain, TICK, { data: anything })];
  return {
    ...schedule,
    kind: 'processor',
    on,
    ordered: true,
    handle: ({ data }, context) => schedule.handle(data as Tick, context),
  };
}

/** Throws if the pattern or the time zone is wrong. */
export function tickAfter({ cron, timeZone }: Timetable, time: number): number | undefined {
  return new Cron(cron, { timezone: timeZone }).nextRun(new Date(time))?.getTime();
}

export function scheduleKey(id: string): ItemKey {
  return { pk: `schedule#${id}`, sk: '-' };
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

export function putTickAfter(
  ports: Ports,
  id: string,
  { cron, timeZone }: Timetable,
  time: number,
  expect: number,
): Promise<Write> {
  const next: NextTick = { cron, timeZone, at: tickAfter({ cron, timeZone }, time) };
  return putRecord(ports, scheduleKey(id), next, { expect, wakeups: timerFor(id, next, expect + 1) });
}
