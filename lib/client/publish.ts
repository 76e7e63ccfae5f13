import type { Key, SendOptions } from '../model/messages.ts';
import type { Transport } from './transport.ts';

/** The options of the client's `publish`. */
export interface PublishOptions extends SendOptions {
  /** The key of the log, for an event whose type declares none. Default: the type's `key` gives it. */
  readonly key?: Key;
  /**
   * An event that is published again with the same id is stored once. Give your own to be safe across a crash of your
   * process. Default: a random one.
   */
  readonly id?: Key;
  /** The topics to publish the event to. Default: none. */
  readonly topics?: readonly string[];
  /** Cancels the call when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

/** One event for `publishAll`. Calling a declared type of event with its data makes one. */
export interface EventInput extends Omit<PublishOptions, 'signal'> {
  readonly type: string;
  readonly data: unknown;
}

/** The acknowledgement of a published event. */
export interface Published {
  readonly id: string;
  /** True if the id had been stored already, perhaps by an earlier try of this call whose response was lost. */
  readonly duplicate: boolean;
}

export async function publishAll(
  api: Transport,
  events: readonly EventInput[],
  signal?: AbortSignal,
): Promise<Published[]> {
  // Events that were read from JSON may have null for a missing field. Each event gets an id, so that a retry cannot
  // store it twice.
  const body = events.map(({ type, data, id, key, topics, deliverAt, delaySeconds }) => {
    const due = deliverAt ?? timeAfter(delaySeconds ?? undefined);
    // `toISOString` throws for an invalid date, which JSON would turn into null.
    const time = due instanceof Date ? due.toISOString() : due;
    return { type, data, id: id ?? crypto.randomUUID(), key, topics, deliverAt: time };
  });
  return (await api.call<{ events: Published[] }>('POST', '/events', { body, signal, repeatable: true }))
    .events;
}

function timeAfter(seconds: number | undefined): Date | undefined {
  return seconds === undefined ? undefined : new Date(Date.now() + seconds * 1000);
}
