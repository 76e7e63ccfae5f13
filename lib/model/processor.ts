import type { LoggerOption, WithLog } from './log.ts';
import type { AnyCommand, AnyEvent, Envelope, MessageType, Outcome, Received } from './messages.ts';
import type { None, Provided, Uses } from './services.ts';
import type { HandlerContext, Readers, Reads, SubscriberOptions } from './subscriber.ts';

export type ProgressHome = 'log' | 'outbox' | 'item';

export interface ProcessorOptions<
  On extends MessageType,
  Emits extends MessageType,
  U extends Uses,
  R extends Reads,
> extends SubscriberOptions<Received<On>>,
    LoggerOption {
  /** The events that it reacts to, or the commands that it carries out. */
  readonly on: readonly On[] & (readonly AnyEvent[] | readonly AnyCommand[]);
  readonly emits?: readonly Emits[];
  readonly uses?: U;
  readonly reads?: R;
  /** With `false`, the events of one key run side by side, and a failed one holds no other. Default: true. */
  readonly ordered?: boolean;
  /** Where its progress is stored, for all streams or by stream. Default: where it was first deployed. A deploy that needs this names the value. */
  readonly progress?: ProgressHome | Readonly<Record<string, ProgressHome>>;
  handle(
    message: Received<On>,
    context: HandlerContext & WithLog<Provided<U> & Readers<R>>,
  ): Outcome<On, NoInfer<Emits>> | Promise<Outcome<On, NoInfer<Emits>>>;
}

export interface Processor extends SubscriberOptions, LoggerOption {
  readonly kind: 'processor';
  readonly on: readonly MessageType[];
  readonly emits: readonly MessageType[];
  readonly uses: Uses;
  readonly reads: Reads;
  readonly ordered: boolean;
  readonly progress?: ProgressHome | Readonly<Record<string, ProgressHome>>;
  handle(message: Envelope, context: HandlerContext): Outcome | Promise<Outcome>;
}

/** Reacts to events or carries out commands. It keeps no state, and what it returns commits exactly once. */
export function processor<
  const On extends MessageType,
  const Emits extends MessageType = never,
  const U extends Uses = None,
  const R extends Reads = None,
>(options: ProcessorOptions<On, Emits, U, R>): Processor {
  return { kind: 'processor', emits: [], uses: {}, reads: {}, ordered: true, ...options } as Processor;
}
