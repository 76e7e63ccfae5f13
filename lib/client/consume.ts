import { BatonError } from '../model/errors.ts';
import type { AnyEvent, Envelope, Stored } from '../model/messages.ts';
import { LONG_POLL_SECONDS, path, type Transport } from './transport.ts';

/** The envelopes of these events as they are stored, or any envelope if no types are given. */
export type EventOf<E extends AnyEvent> = [E] extends [never] ? Envelope : Stored<E>;

/** The options that `subscribe` and `tail` have in common. */
export interface ConsumeOptions<E extends AnyEvent> {
  /**
   * The types of events to yield, which also gives the events their TypeScript types. Others are skipped. Default: all
   * events.
   */
  readonly types?: readonly E[];
  /** How many events to fetch at once, up to 1,000. Default: 10 for `subscribe`, and 100 for `tail`. */
  readonly limit?: number;
  /** Ends the loop without an error when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

/** The options of the client's `subscribe`. */
export type SubscribeOptions<E extends AnyEvent> = ConsumeOptions<E>;

/** The options of the client's `tail`. Give at most one of `after`, `since` and `last`. */
export interface TailOptions<E extends AnyEvent> extends ConsumeOptions<E> {
  /** Starts after the event with this id. Default: from the beginning. */
  readonly after?: string;
  /** Starts at this time. Default: from the beginning. */
  readonly since?: Date | string;
  /**
   * Starts this many events before the end of each partition, so 0 gives only new events. Default: from the beginning.
   */
  readonly last?: number;
  /** Reads only this partition. Default: all partitions. */
  readonly partition?: number;
}

/** One event of a subscription, with the means to acknowledge or reject it. */
export interface Delivery<Event = Envelope> {
  readonly event: Event;
  /** The number of this attempt, counted from 1. */
  readonly attempt: number;
  /**
   * Acknowledges the event. You need this only before you leave the loop, because leaving otherwise counts as a failure
   * of this event.
   */
  ack(): void;
  /**
   * Rejects the event. It comes again as the subscription's retry policy says, and in the end becomes an incident with
   * this reason.
   */
  nack(reason?: string): void;
}

interface Pulled {
  readonly receipt: string;
  readonly event: Envelope;
  readonly attempt: number;
  readonly ackSeconds: number;
}

/** What the consumer made of one event. An event without a failure is acknowledged. */
interface Outcome {
  failure?: string;
}

/** A generator cannot tell a `break` from an error, so leaving the loop has to count as a failure. */
const LEFT = 'The consumer stopped at this event';

/**
 * An event of `app`, as another app that reads it names it. List it in the `types` of `subscribe` and `tail`.
 *
 * @example
 * ```ts
 * const loyalty = connect({ url: 'http://127.0.0.1:4700' });
 * const types = [fromApp('shop', OrderPlaced)];
 * for await (const event of loyalty.tail('orders', { types })) console.log(event.data);
 * ```
 */
export function fromApp<const App extends string, E extends AnyEvent>(
  app: App,
  event: E,
): AnyEvent<`${App}.${E['type']}`, E['schema']> {
  return { ...event, type: `${app}.${event.type}`, stream: `${app}.${event.stream}` };
}

/**
 * Throws for `shop.OrderShipped` if only `OrderShipped` is listed. The caller may have meant it, and skipping it
 * would lose it.
 */
function isWanted({ types }: ConsumeOptions<AnyEvent>, event: Envelope): boolean {
  if (!types || types.some(({ type }) => type === event.type)) return true;
  const [app] = event.stream.split('.');
  const namesake = types.find(
    ({ type, stream }) => event.type === `${app}.${type}` && event.stream === `${app}.${stream}`,
  );
  if (!namesake) return false;
  const message = `types: the topic has ${event.type}. List it as fromApp('${app}', ${namesake.type}), and skip it in the loop if you do not want it.`;
  throw new BatonError('unknown-type', message);
}

/** Resolves to undefined, instead of rejecting, once the signal has aborted. */
function unlessAborted<T>(signal: AbortSignal | undefined, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => (signal?.aborted ? undefined : Promise.reject(error)));
}

export async function* tail<E extends AnyEvent>(
  api: Transport,
  topic: string,
  options: TailOptions<E> = {},
): AsyncGenerator<EventOf<E>, void> {
  const { after, since, last, partition, limit, signal } = options;
  // The first read does not wait, because `last` would mean a later position if that read had to be repeated.
  let from: object = { after, last, since: since instanceof Date ? since.toISOString() : since };
  for (;;) {
    const call = { query: { ...from, partition, limit }, signal };
    const page = await unlessAborted(
      signal,
      api.call<{ events: (Envelope & { upcastError?: string })[]; cursor: string }>(
        'GET',
        path`/topics/${topic}/events`,
        call,
      ),
    );
    if (!page) return;
    for (const event of page.events) {
      if (!isWanted(options, event) || signal?.aborted) continue;
      // The event's data is in an older version than the caller's types promise.
      if (options.types && event.upcastError)
        throw new BatonError('upcast-failed', `Event ${event.id}: ${event.upcastError}`, { status: 500 });
      yield event as EventOf<E>;
    }
    from = { cursor: page.cursor, wait: LONG_POLL_SECONDS };
  }
}

export async function* subscribe<E extends AnyEvent>(
  api: Transport,
  name: string,
  options: SubscribeOptions<E> = {},
): AsyncGenerator<Delivery<EventOf<E>>, void> {
  const { limit, signal } = options;
  const post = <T>(verb: string, body: object, signal?: AbortSignal): Promise<T> =>
    api.call<T>('POST', path`/subscriptions/${name}/${verb}`, { body, signal, repeatable: true });
  const answer = (verb: string, batch: readonly Pulled[], reason?: string): unknown =>
    batch.length > 0 && post(verb, { receipts: batch.map(({ receipt }) => receipt), reason });

  for (;;) {
    const pulled = await unlessAborted(
      signal,
      post<{ deliveries: Pulled[] }>('pull', { limit, wait: LONG_POLL_SECONDS }, signal),
    );
    if (!pulled) return;
    const batch = pulled.deliveries;
    // After half of the lease, the rest of the batch is released, so that no other consumer gets it while this one has
    // it.
    const cutOff = Date.now() + (batch[0]?.ackSeconds ?? 0) * 500;
    const outcomes: Outcome[] = [];
    try {
      for (const { event, attempt } of batch) {
        if (signal?.aborted || (outcomes.length > 0 && Date.now() > cutOff)) break;
        // If this throws, the event is released, and keeps its attempts.
        const isYielded = isWanted(options, event);
        const outcome: Outcome = { failure: LEFT };
        outcomes.push(outcome);
        const ack = (): void => {
          outcome.failure = undefined;
        };
        const nack = (reason = ''): void => {
          outcome.failure = reason;
        };
        if (isYielded) yield { event: event as EventOf<E>, attempt, ack, nack };
        if (outcome.failure === LEFT) ack();
        if (outcome.failure !== undefined) break;
      }
    } finally {
      const { failure } = outcomes.at(-1) ?? {};
      const done = outcomes.length - (failure === undefined ? 0 : 1);
      await answer('ack', batch.slice(0, done));
      await answer('nack', batch.slice(done, outcomes.length), failure);
      await answer('release', batch.slice(outcomes.length));
    }
  }
}
