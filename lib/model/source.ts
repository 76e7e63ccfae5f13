import { withDefaults } from './defaults.ts';
import type { Handled, HandlerCheck } from './handler-check.ts';
import type { LoggerOption, WithLog } from './log.ts';
import type { MessageType, Outcome } from './messages.ts';
import type { RetryPolicy } from './retry.ts';
import type { OutputOf, Schema } from './schema.ts';
import type { None, Provided, Uses } from './services.ts';
import type { HandlerContext, Readers, Reads, SubscriberOptions } from './subscriber.ts';

/** An event from outside the app, in EventBridge's own envelope. */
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

/** The bus and the pattern of the EventBridge rule that feeds a source. */
export interface OutsideRule {
  /** The name or the ARN of a bus in the stage's account and Region. */
  readonly bus: string;
  /** The EventBridge event pattern that selects the events, with the field names that its JSON form has. */
  readonly pattern: Readonly<Record<string, unknown>>;
}

/** The options of `source`. */
export interface SourceOptions<
  S extends Schema,
  Emits extends MessageType,
  U extends Uses,
  R extends Reads,
  Result = Handled<never, Emits>,
> extends Omit<SubscriberOptions, 'retry'>,
    Pick<OutsideRule, 'pattern'>,
    LoggerOption {
  /**
   * The name or the ARN of a bus in the stage's account and Region. Default: `default`, where AWS's own services
   * publish.
   */
  readonly bus?: string;
  /** The schema of the event's `detail`. An event that does not fit it becomes an incident. */
  readonly detail: S;
  /**
   * Gives the id by which repeats are recognised. Each id is only ever handled once. Default: EventBridge's id, which
   * differs if the sender publishes twice.
   */
  idOf?(event: OutsideEvent<OutputOf<S>>): string;
  /** The events and commands that `handle` may return. */
  readonly emits: readonly Emits[];
  /** The services and secrets that it needs. Each is passed in under the name that it has here. Default: none. */
  readonly uses?: U;
  /**
   * The aggregates, views and queries that it reads. Each is passed in under the name that it has here. Default: none.
   */
  readonly reads?: R;
  /** How a failed event is retried. Default: `exponential()`. */
  readonly retry?: RetryPolicy;
  /** Handles one outside event, and returns nothing, or events and commands. */
  handle(
    event: OutsideEvent<OutputOf<S>>,
    context: HandlerContext & WithLog<Provided<U> & Readers<R>>,
  ): Result;
}

/** A declared source, as `source` returns it. */
export interface Source extends SubscriberOptions, OutsideRule, LoggerOption {
  readonly kind: 'source';
  readonly detail: Schema;
  idOf(event: OutsideEvent): string;
  readonly emits: readonly MessageType[];
  readonly uses: Uses;
  readonly reads: Reads;
  handle(event: OutsideEvent, context: HandlerContext): Outcome | Promise<Outcome>;
}

/**
 * Declares a source, which turns events from an EventBridge bus outside the app into the app's own events and commands,
 * once for each id.
 *
 * @example
 * ```ts
 * export default source({
 *   pattern: { source: ['bank'], 'detail-type': ['Transfer Received'] },
 *   detail: z.object({ reference: z.string() }),
 *   emits: [OrderPaid],
 *   handle: ({ detail }) => OrderPaid({ orderId: detail.reference }),
 * });
 * ```
 */
export function source<
  S extends Schema,
  const Emits extends MessageType,
  const U extends Uses = None,
  const R extends Reads = None,
  const Result = Handled<never, Emits>,
>(this: NoInfer<HandlerCheck<Result, never, Emits>>, options: SourceOptions<S, Emits, U, R, Result>): Source {
  const idOf = ({ id }: OutsideEvent): string => id;
  return withDefaults({ kind: 'source', bus: 'default', idOf, uses: {}, reads: {} }, options) as Source;
}
