import type { LoggerOption, WithLog } from './log.ts';
import type { MessageType, Outcome } from './messages.ts';
import type { Processor } from './processor.ts';
import type { None, Provided, Uses } from './services.ts';
import type { HandlerContext, Readers, Reads, SubscriberOptions } from './subscriber.ts';

export interface Tick {
  /** When it was due, as ISO 8601. It may be handled later. */
  readonly time: string;
}

export interface ScheduleOptions<Emits extends MessageType, U extends Uses, R extends Reads>
  extends SubscriberOptions,
    LoggerOption {
  /** Five fields, from the minute to the day of the week. */
  readonly cron: string;
  /** An IANA name, such as `Europe/Berlin`. Default: UTC. */
  readonly timeZone?: string;
  readonly emits: readonly Emits[];
  readonly uses?: U;
  readonly reads?: R;
  handle(
    tick: Tick,
    context: HandlerContext & WithLog<Provided<U> & Readers<R>>,
  ): Outcome<never, NoInfer<Emits>> | Promise<Outcome<never, NoInfer<Emits>>>;
}

export interface Schedule extends Omit<Processor, 'kind' | 'on' | 'ordered' | 'handle'> {
  readonly kind: 'schedule';
  readonly cron: string;
  readonly timeZone: string;
  handle(tick: Tick, context: HandlerContext): Outcome | Promise<Outcome>;
}

/** Runs once for each tick, also for those that passed while the app was down. */
export function schedule<
  const Emits extends MessageType,
  const U extends Uses = None,
  const R extends Reads = None,
>(options: ScheduleOptions<Emits, U, R>): Schedule {
  return { kind: 'schedule', timeZone: 'UTC', uses: {}, reads: {}, ...options } as Schedule;
}
