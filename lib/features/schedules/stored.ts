import type { ItemKey } from '../../core/ports/index.ts';
import type { Schedule } from '../../model/schedule.ts';

export type Timetable = Pick<Schedule, 'cron' | 'timeZone'>;

/** The next tick of a schedule. Writing this record also sets the timer. */
export interface NextTick extends Timetable {
  /** Epoch milliseconds. It is left out when the pattern has no more ticks. */
  readonly at?: number;
}

export interface TickMessage {
  readonly kind: 'tick';
  readonly revision: number;
  readonly nonce?: string;
}

export const TICK = 'baton.Tick';

export function scheduleKey(id: string): ItemKey {
  return { pk: `schedule#${id}`, sk: '-' };
}
