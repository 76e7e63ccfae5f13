import type { LoggerOption, WithLog } from './log.ts';
import type { MessageType, Outcome } from './messages.ts';
import type { RetryPolicy } from './retry.ts';
import type { OutputOf, Schema } from './schema.ts';
import type { None, Provided, Uses } from './services.ts';
import type { HandlerContext, Readers, Reads, SubscriberOptions } from './subscriber.ts';

/** An event in EventBridge's own envelope. */
export interface OutsideEvent<Detail = unknown> {
  readonly id: string;
  readonly source: string;
  readonly 'detail-type': string;
  readonly time?: string;
  readonly account?: string;
  readonly region?: string;
  readonly resources?: readonly string[];
  readonly detail: Detail;
}

/** What a rule on an outside bus is made of. */
export interface OutsideRule {
  /** The name or the ARN of a bus in the stage's account and Region. */
  readonly bus: string;
  /** An EventBridge event pattern, with the field names of its JSON. */
  readonly pattern: Readonly<Record<string, unknown>>;
}

export interface SourceOptions<S extends Schema, Emits extends MessageType, U extends Uses, R extends Reads>
  extends Omit<SubscriberOptions, 'retry'>,
    Pick<OutsideRule, 'pattern'>,
    LoggerOption {
  /** Default: `default`, where AWS's own services publish. */
  readonly bus?: string;
  /** An event whose detail does not fit becomes an incident. */
  readonly detail: S;
  /** What counts once, for good. Default: the bus's id, which differs if the sender publishes twice. */
  idOf?(event: OutsideEvent<OutputOf<S>>): string;
  readonly emits: readonly Emits[];
  readonly uses?: U;
  readonly reads?: R;
  readonly retry?: RetryPolicy;
  handle(
    event: OutsideEvent<OutputOf<S>>,
    context: HandlerContext & WithLog<Provided<U> & Readers<R>>,
  ): Outcome<never, NoInfer<Emits>> | Promise<Outcome<never, NoInfer<Emits>>>;
}

export interface Source extends SubscriberOptions, OutsideRule, LoggerOption {
  readonly kind: 'source';
  readonly detail: Schema;
  idOf(event: OutsideEvent): string;
  readonly emits: readonly MessageType[];
  readonly uses: Uses;
  readonly reads: Reads;
  handle(event: OutsideEvent, context: HandlerContext): Outcome | Promise<Outcome>;
}

/** Turns events from an EventBridge bus outside the app into the app's own events and commands, once for each id. */
export function source<
  S extends Schema,
  const Emits extends MessageType,
  const U extends Uses = None,
  const R extends Reads = None,
>(options: SourceOptions<S, Emits, U, R>): Source {
  const idOf = ({ id }: OutsideEvent): string => id;
  return { kind: 'source', bus: 'default', idOf, uses: {}, reads: {}, ...options } as Source;
}
