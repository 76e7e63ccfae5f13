import type { AnyCommand, AnyEvent } from '../model/messages.ts';
import type { InputOf, OutputOf } from '../model/schema.ts';
import type { Query } from '../model/views/query.ts';
import {
  awaitReply,
  type ReplyOptions,
  type RequestOptions,
  type ResultOf,
  request,
  type SendOptions,
  send,
} from './commands.ts';
import {
  type Delivery,
  type EventOf,
  type SubscribeOptions,
  subscribe,
  type TailOptions,
  tail,
} from './consume.ts';
import { type EventInput, type Published, type PublishOptions, publishAll } from './publish.ts';
import { openReplyQueue, type ReplyQueue } from './reply-queue.ts';
import { path, type Transport, type TransportOptions, transport } from './transport.ts';

/** An app's HTTP API, typed by the app's own declarations. Every call may be repeated, and is. */
export interface Client {
  /** Resolves once the event is stored. A type that the app does not declare is given by name, with `topics`. */
  publish<E extends AnyEvent | string>(
    type: E,
    data: E extends AnyEvent ? InputOf<E['schema']> : unknown,
    options?: PublishOptions,
  ): Promise<Published>;
  /** Up to 1,000, in order. One that is invalid refuses them all. */
  publishAll(
    events: readonly EventInput[],
    options?: {
      readonly signal?: AbortSignal;
    },
  ): Promise<Published[]>;
  /** Resolves once the command is stored. */
  send<C extends AnyCommand>(
    command: C,
    data: InputOf<C['schema']>,
    options?: SendOptions,
  ): Promise<{ correlationId: string }>;
  /** Sends a command and resolves to its result. A refusal is thrown as an `ApiError` with its code. */
  request<C extends AnyCommand>(
    command: C,
    data: InputOf<C['schema']>,
    options?: RequestOptions,
  ): Promise<ResultOf<C>>;
  /** The result of a command that was sent earlier, by any process. */
  reply<C extends AnyCommand>(
    command: C,
    correlationId: string,
    options?: ReplyOptions,
  ): Promise<ResultOf<C>>;
  /** A temporary queue through which many requests get their replies with one poll. It ends after `seconds`. Default: 300. */
  replyQueue(options?: { readonly seconds?: number }): Promise<ReplyQueue>;
  /** With `includes`, a log such as `stream/key`, it waits until the views have all that this log holds. */
  query<Q extends Pick<Query, 'name' | 'data' | 'result'>>(
    query: Q,
    data: InputOf<Q['data']>,
    options?: {
      readonly includes?: string;
      readonly signal?: AbortSignal;
    },
  ): Promise<OutputOf<Q['result']>>;
  /** Pulls a subscription. An event is acknowledged when the loop asks for the next. */
  subscribe<E extends AnyEvent = never>(
    name: string,
    options?: SubscribeOptions<E>,
  ): AsyncGenerator<Delivery<EventOf<E>>, void>;
  /** Follows a topic with no subscription: the server remembers nothing. */
  tail<E extends AnyEvent = never>(topic: string, options?: TailOptions<E>): AsyncGenerator<EventOf<E>, void>;
  /** Any other route. */
  readonly call: Transport['call'];
}

export function connect(options: TransportOptions): Client {
  const api = transport(options);
  return {
    async publish(type, data, { signal, ...rest } = {}) {
      const event = { ...rest, type: typeof type === 'string' ? type : type.type, data };
      return (await publishAll(api, [event], signal))[0] as Published;
    },
    publishAll: (events, { signal } = {}) => publishAll(api, events, signal),
    send: (command, data, options) => send(api, command, data, options),
    request: (command, data, options) => request(api, command, data, options),
    reply: (_command, correlationId, options) => awaitReply(api, correlationId, options),
    replyQueue: (options) => openReplyQueue(api, options),
    async query({ name }, body, { includes, signal } = {}) {
      const call = { body, query: { includes }, signal, repeatable: true };
      return (await api.call<{ result: never }>('POST', path`/queries/${name}`, call)).result;
    },
    subscribe: (name, options) => subscribe(api, name, options),
    tail: (topic, options) => tail(api, topic, options),
    call: api.call,
  };
}
