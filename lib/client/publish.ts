import type { Key, SendOptions } from '../model/messages.ts';
import type { Transport } from './transport.ts';

export interface PublishOptions extends SendOptions {
  readonly key?: Key;
  /** Default: a random one. With your own, publishing again after a crash is safe too. */
  readonly id?: Key;
  readonly topics?: readonly string[];
  readonly signal?: AbortSignal;
}

/** What calling an event's declaration gives will do. */
export interface EventInput extends Omit<PublishOptions, 'signal'> {
  readonly type: string;
  readonly data: unknown;
}

export interface Published {
  readonly id: string;
  /** The id was stored already, perhaps by a try of this call whose answer was lost. */
  readonly duplicate: boolean;
}

export async function publishAll(
  api: Transport,
  events: readonly EventInput[],
  signal?: AbortSignal,
): Promise<Published[]> {
  // Events that were read from JSON may have null for what is left out. Without an id, a second try would repeat one.
  const body = events.map(({ type, data, id, key, topics, deliverAt, delaySeconds }) => {
    const due = deliverAt ?? timeAfter(delaySeconds ?? undefined);
    // An invalid date would go as null.
    const time = due instanceof Date ? due.toISOString() : due;
    return { type, data, id: id ?? crypto.randomUUID(), key, topics, deliverAt: time };
  });
  return (await api.call<{ events: Published[] }>('POST', '/events', { body, signal, repeatable: true }))
    .events;
}

function timeAfter(seconds: number | undefined): Date | undefined {
  return seconds === undefined ? undefined : new Date(Date.now() + seconds * 1000);
}
