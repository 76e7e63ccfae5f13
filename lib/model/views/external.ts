import { withDefaults } from '../defaults.ts';
import type { LoggerOption, WithLog } from '../log.ts';
import type { AnyEvent, Envelope, Received } from '../messages.ts';
import type { None, Provided, Uses } from '../services.ts';
import type { SubscriberOptions } from '../subscriber.ts';

/** What the functions of an external projection are given beside their services and `log`. */
export interface GenerationContext {
  /**
   * The number of this build of the view. It starts at 1 and rises with each rebuild. Keep the rows and positions of
   * each generation apart.
   */
  readonly generation: number;
  /** A signal that is aborted shortly before the function's time is up. */
  readonly signal: AbortSignal;
}

/** The option `batch` of an external projection. */
export interface Batch {
  /** The most events that one `write` gets, from 1 to 5,000. `write` is called as soon as that many are waiting. */
  readonly size: number;
  /** How long an event waits for others to join it. */
  readonly seconds: number;
}

/** The options of `externalProjection`. */
export interface ExternalProjectionOptions<On extends AnyEvent, U extends Uses>
  extends SubscriberOptions<Received<On>>,
    LoggerOption {
  /** The view's name in the API and the CLI. */
  readonly name: string;
  /** The events that the view is built from. */
  readonly on: readonly On[];
  /** The services and secrets that it needs. Each is passed in under the name that it has here. Default: none. */
  readonly uses?: U;
  /** Gathers the events of many logs for one `write`. Default: each `write` gets events of one log, without a wait. */
  readonly batch?: Batch;
  /**
   * Writes events to your database. They are from one log, or with `batch` from many, and the events of each log come
   * in order. Some come again after a crash, so store the last `sequence` for the generation, stream and key in the
   * same transaction as the rows, and skip events up to it.
   */
  write(events: readonly Received<On>[], context: GenerationContext & WithLog<Provided<U>>): Promise<void>;
  /** Points readers at a generation that has caught up. It may run more than once. Default: nothing is done. */
  activate?(context: GenerationContext & WithLog<Provided<U>>): Promise<void>;
  /**
   * Deletes a generation that was replaced and gets no more events. It may run more than once. Default: nothing is
   * done.
   */
  drop?(context: GenerationContext & WithLog<Provided<U>>): Promise<void>;
}

/** A declared external projection, as `externalProjection` returns it. */
export interface ExternalProjection extends SubscriberOptions, LoggerOption {
  readonly kind: 'external-projection';
  readonly name: string;
  readonly on: readonly AnyEvent[];
  readonly uses: Uses;
  readonly batch?: Batch;
  write(events: readonly Envelope[], context: GenerationContext): Promise<void>;
  activate?(context: GenerationContext): Promise<void>;
  drop?(context: GenerationContext): Promise<void>;
}

/**
 * Declares a view that is kept in a database of your own. It starts from the first event, and can be rebuilt.
 *
 * @example
 * ```ts
 * export default externalProjection({
 *   name: 'order-search',
 *   on: [OrderPlaced],
 *   uses: { search },
 *   async write(events, { search, generation }) {
 *     // Putting the same document twice does no harm, so this needs no stored sequence.
 *     for (const { key, data } of events) await search.put(`orders-${generation}`, key, data);
 *   },
 * });
 * ```
 */
export function externalProjection<const On extends AnyEvent, const U extends Uses = None>(
  options: ExternalProjectionOptions<On, U>,
): ExternalProjection {
  return withDefaults({ kind: 'external-projection', uses: {} }, options) as ExternalProjection;
}
