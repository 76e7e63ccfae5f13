import type { AnyCommand, AnyEvent, Envelope, Key, MessageType, Outcome, Received } from './messages.ts';
import type { None } from './services.ts';
import type { Readable, Readers, Reads, SubscriberOptions } from './subscriber.ts';

export interface AggregateOptions<
  State,
  On extends AnyCommand,
  Events extends AnyEvent,
  Sends extends MessageType,
  R extends Reads = None,
  Facts = undefined,
> extends SubscriberOptions<Received<On>> {
  /** Each key of this stream is one instance. */
  readonly stream: string;
  readonly on: readonly On[];
  /** The events of the stream that make up its state. */
  readonly events: readonly Events[];
  /** Commands, and events of other streams, that its decisions also return. */
  readonly sends?: readonly Sends[];
  /** Like every later state, it is JSON. */
  readonly initial: State;
  /** About how many events lie between snapshots, or `false` for none. Default: 20. */
  readonly snapshotEvery?: number | false;
  readonly reads?: R;
  /** Looks up what `decide` must know beside the state, such as a price. Its result is `facts`. */
  consult?(command: Received<On>, readers: Readers<R>): Facts | Promise<Facts>;
  /** Pure. Runs again when another writer got to the log first. */
  decide(state: State, command: Received<On>, facts: Facts): Outcome<On, NoInfer<Events | Sends>>;
  /** Pure. It may change `state` and return it. */
  evolve(state: State, event: Received<Events>): State;
}

export interface AggregateReader<State> {
  /** The current state of one key, with every acknowledged decision in it. */
  get(key: Key): Promise<State>;
}

export interface Aggregate<State = unknown> extends SubscriberOptions, Readable<AggregateReader<State>> {
  readonly kind: 'aggregate';
  readonly stream: string;
  readonly on: readonly AnyCommand[];
  readonly events: readonly AnyEvent[];
  readonly sends: readonly MessageType[];
  readonly initial: State;
  readonly snapshotEvery: number | false;
  readonly reads: Reads;
  consult?(command: Envelope, readers: object): unknown;
  decide(state: State, command: Envelope, facts?: unknown): Outcome;
  evolve(state: State, event: Envelope): State;
}

/** Guards the rules of one key: it decides commands from the state that its events add up to. */
export function aggregate<
  State,
  const On extends AnyCommand,
  const Events extends AnyEvent,
  const Sends extends MessageType = never,
  const R extends Reads = None,
  Facts = undefined,
>(options: AggregateOptions<State, On, Events, Sends, R, Facts>): Aggregate<State> {
  const { snapshotEvery = 20 } = options;
  return { kind: 'aggregate', sends: [], reads: {}, ...options, snapshotEvery } as Aggregate<State>;
}
