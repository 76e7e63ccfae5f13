import { BatonError } from '../model/errors.ts';
import type { AnyEvent, Envelope, Stored } from '../model/messages.ts';
import { LONG_POLL_SECONDS, path, type Transport } from './transport.ts';

/** The envelopes of these events as they are stored, or any envelope if there are none. */
export type EventOf<E extends AnyEvent> = [E] extends [never] ? Envelope : Stored<E>;

export interface ConsumeOptions<E extends AnyEvent> {
  /** Gives the events their types. Those of other types are passed over. */
  readonly types?: readonly E[];
  /** How many to fetch at once. */
  readonly limit?: number;
  /** Ends the loop, without an error. */
  readonly signal?: AbortSignal;
}

export type SubscribeOptions<E extends AnyEvent> = ConsumeOptions<E>;

/** With none of `after`, `since` and `last`, it starts at the beginning. */
export interface TailOptions<E extends AnyEvent> extends ConsumeOptions<E> {
  /** An event id. */
  readonly after?: string;
  readonly since?: Date | string;
  /** This many events before the end of each partition. 0 is the end. */
  readonly last?: number;
  readonly partition?: number;
}

export interface Delivery<Event = Envelope> {
  readonly event: Event;
  /** From 1. */
  readonly attempt: number;
  /** Only needed before leaving the loop, which otherwise counts as this event's failure. */
  ack(): void;
  /** The event comes again as the subscription's retry policy says, and in the end becomes an incident with this reason. */
  nack(reason?: string): void;
}

interface Pulled {
  readonly receipt: string;
  readonly event: Envelope;
  readonly attempt: number;
  readonly ackSeconds: number;
}

interface Verdict {
  readonly failure?: string;
}

/** A generator cannot tell a `break` from an error, so leaving the loop has to count as a failure. */
const LEFT = 'The consumer stopped at this event';

function isWanted({ types }: ConsumeOptions<AnyEvent>, event: Envelope): boolean {
  return types?.some(({ type }) => type === event.type) ?? true;
}

/** Undefined once the signal has aborted. */
function unlessAborted<T>(signal: AbortSignal | undefined, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => (signal?.aborted ? undefined : Promise.reject(error)));
}

export async function* tail<E extends AnyEvent>(
  api: Transport,
  topic: string,
  options: TailOptions<E> = {},
): AsyncGenerator<EventOf<E>, void> {
  const { after, since, last, partition, limit, signal } = options;
  // The first read does not wait: if it had to be repeated, `last` would mean a later place.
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
      // Its data is in an older version than the caller's types promise.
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
    // Past half of the lease the rest is given back, before another consumer can be given it too.
    const cutOff = Date.now() + (batch[0]?.ackSeconds ?? 0) * 500;
    const verdicts: Verdict[] = [];
    try {
      for (const { event, attempt } of batch) {
        if (signal?.aborted || (verdicts.length > 0 && Date.now() > cutOff)) break;
        const verdict: Verdict = { failure: LEFT };
        verdicts.push(verdict);
        const ack = (): void => void Object.assign(verdict, { failure: undefined });
        const nack = (reason = ''): void => void Object.assign(verdict, { failure: reason });
        if (isWanted(options, event)) yield { event: event as EventOf<E>, attempt, ack, nack };
        if (verdict.failure === LEFT) ack();
        if (verdict.failure !== undefined) break;
      }
    } finally {
      const { failure } = verdicts.at(-1) ?? {};
      const done = verdicts.length - (failure === undefined ? 0 : 1);
      await answer('ack', batch.slice(0, done));
      await answer('nack', batch.slice(done, verdicts.length), failure);
      await answer('release', batch.slice(verdicts.length));
    }
  }
}
