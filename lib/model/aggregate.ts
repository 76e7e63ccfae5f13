import { withDefaults } from './defaults.ts';
import type { AsDeclared, HandlerCheck } from './handler-check.ts';
import type { AnyCommand, AnyEvent, Envelope, Key, MessageType, Outcome, Received } from './messages.ts';
import type { None } from './services.ts';
import type { Readable, Readers, Reads, SubscriberOptions } from './subscriber.ts';

/** The options of `aggregate`. */
export interface AggregateOptions<
  State,
  On extends AnyCommand,
  Events extends AnyEvent,
  Sends extends MessageType,
  R extends Reads = None,
  Facts = undefined,
  Result = Outcome<On, Events | Sends>,
> extends SubscriberOptions<Received<On>> {
  /** The stream that holds its events. Each key of the stream is one instance of the aggregate. */
  readonly stream: string;
  /** The commands that it decides. */
  readonly on: readonly On[];
  /** The events of the stream that make up its state. */
  readonly events: readonly Events[];
  /** The commands, and the events of other streams, that `decide` may also return. Default: none. */
  readonly sends?: readonly Sends[];
  /** The state before the first event. Like every later state, it must be JSON. */
  readonly initial: State;
  /** Saves a snapshot of the state after about this many events, or never if it is `false`. Default: 20. */
  readonly snapshotEvery?: number | false;
  /** The aggregates, views and queries that `consult` reads, each under the name that it has here. Default: none. */
  readonly reads?: R;
  /**
   * Looks up what `decide` must know beside the state, such as a price. Its result is passed to `decide` as `facts`.
   * Default: nothing is looked up.
   */
  consult?(command: Received<On>, readers: Readers<R>): Facts | Promise<Facts>;
  /**
   * Returns the events, commands and reply or refusal for one command. It must be pure and synchronous, because it runs
   * again when another writer gets to the log first.
   */
  decide(state: State, command: Received<On>, facts: Facts): Result;
  /** Returns the state after one event. It must be pure, but it may change `state` and return it. */
  evolve(state: State, event: Received<Events>): State;
}

/** What a handler is given for an aggregate in its `reads`. */
export interface AggregateReader<State> {
  /** Reads the current state of one key, which includes every decision that has been acknowledged. */
  get(key: Key): Promise<State>;
}

/** A declared aggregate, as `aggregate` returns it. */
export interface Aggregate<
  State = unknown,
  On extends AnyCommand = AnyCommand,
  Events extends AnyEvent = AnyEvent,
  Sends extends MessageType = MessageType,
> extends SubscriberOptions,
    Readable<AggregateReader<State>> {
  readonly kind: 'aggregate';
  readonly stream: string;
  readonly on: readonly On[];
  readonly events: readonly Events[];
  readonly sends: readonly Sends[];
  readonly initial: State;
  readonly snapshotEvery: number | false;
  readonly reads: Reads;
  consult?(command: Envelope, readers: object): unknown;
  decide(state: State, command: Envelope, facts?: unknown): Outcome;
  evolve(state: State, event: Envelope): State;
}

/**
 * Declares an aggregate, which guards the business rules of each key. It decides a command from the state that the
 * key's events add up to.
 *
 * @example
 * ```ts
 * export default aggregate({
 *   stream: 'order',
 *   on: [PlaceOrder],
 *   events: [OrderPlaced],
 *   initial: { placed: false },
 *   decide: (order, { data }) =>
 *     order.placed
 *       ? PlaceOrder.refuse('already-placed', 'This order exists already')
 *       : [OrderPlaced(data), PlaceOrder.reply({ orderId: data.orderId })],
 *   evolve: () => ({ placed: true }),
 * });
 * ```
 */
export function aggregate<
  State,
  const On extends AnyCommand,
  const Events extends AnyEvent,
  const Sends extends MessageType = never,
  const R extends Reads = None,
  Facts = undefined,
  const Result = Outcome<On, Events | Sends>,
>(
  this: NoInfer<HandlerCheck<Result, On, Events | Sends, Outcome<On, Events | Sends>, 'events` or `sends'>>,
  options: AggregateOptions<State, On, Events, Sends, R, Facts, Result>,
): Aggregate<State, AsDeclared<On>, AsDeclared<Events>, AsDeclared<Sends>> {
  const defaults = { kind: 'aggregate', sends: [], reads: {}, snapshotEvery: 20 };
  return withDefaults(defaults, options) as Aggregate<State, On, Events, Sends>;
}
