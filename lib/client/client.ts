import { checkedOptions } from '../model/known-options.ts';
import type { AnyCommand, AnyEvent, Key } from '../model/messages.ts';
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
import {
  backingOff,
  dataFoundBy,
  type EraseOptions,
  type ErasureReport,
  erase,
  type SubjectData,
} from './erasure.ts';
import { type EventInput, type Published, type PublishOptions, publishAll } from './publish.ts';
import { openReplyQueue, type ReplyQueue } from './reply-queue.ts';
import { path, type Transport } from './transport.ts';

/**
 * An app's HTTP API, typed by the app's own declarations. A call that fails for a temporary reason is retried, and takes
 * effect once.
 */
export interface Client {
  /**
   * Publishes an event, and resolves once it is stored. For a type that the app does not declare, give its name and
   * `topics`.
   */
  publish<E extends AnyEvent | string>(
    type: E,
    data: E extends AnyEvent ? InputOf<E['schema']> : unknown,
    options?: PublishOptions,
  ): Promise<Published>;
  /** Publishes up to 1,000 events, in order. If one is invalid, all are refused. */
  publishAll(
    events: readonly EventInput[],
    options?: {
      /** Cancels the call when it is aborted. Default: none. */
      readonly signal?: AbortSignal;
    },
  ): Promise<Published[]>;
  /** Sends a command, and resolves once it is stored, without waiting for the reply. */
  send<C extends AnyCommand>(
    command: C,
    data: InputOf<C['schema']>,
    options?: SendOptions,
  ): Promise<{ correlationId: string }>;
  /** Sends a command, and resolves to its result. A refusal is thrown as an `ApiError` with the refusal's code. */
  request<C extends AnyCommand>(
    command: C,
    data: InputOf<C['schema']>,
    options?: RequestOptions,
  ): Promise<ResultOf<C>>;
  /** Waits for the result of a command that any process sent earlier. */
  reply<C extends AnyCommand>(
    command: C,
    correlationId: string,
    options?: ReplyOptions,
  ): Promise<ResultOf<C>>;
  /** Opens a temporary queue through which many requests get their replies with one poll. */
  replyQueue(options?: {
    /** How long the queue lasts. Default: 300. */
    readonly seconds?: number;
  }): Promise<ReplyQueue>;
  /** Asks a query, and resolves to its result. */
  query<Q extends Pick<Query, 'name' | 'data' | 'result'>>(
    query: Q,
    data: InputOf<Q['data']>,
    options?: {
      /**
       * A log, such as `order/1042`. The query waits until its views include every event of that log. Default: it does
       * not wait.
       */
      readonly includes?: string;
      /** Cancels the call when it is aborted. Default: none. */
      readonly signal?: AbortSignal;
    },
  ): Promise<OutputOf<Q['result']>>;
  /** Pulls the events of a subscription. An event is acknowledged when the loop asks for the next one. */
  subscribe<E extends AnyEvent = never>(
    name: string,
    options?: SubscribeOptions<E>,
  ): AsyncGenerator<Delivery<EventOf<E>>, void>;
  /** Follows a topic without a subscription, so the server does not remember the position. */
  tail<E extends AnyEvent = never>(topic: string, options?: TailOptions<E>): AsyncGenerator<EventOf<E>, void>;
  /**
   * Deletes a topic with its events, and the subscriptions that follow no other topic. The name can be used again when
   * the job has succeeded.
   */
  deleteTopic(topic: string): Promise<{ job: string }>;
  /** Erases one person's data everywhere, and resolves when the job has succeeded, which takes minutes on AWS. */
  erase(
    subject: Key,
    options?: EraseOptions & {
      /** Stops the wait when it is aborted. The job goes on. Default: none. */
      readonly signal?: AbortSignal;
    },
  ): Promise<ErasureReport>;
  /** Yields what is stored about one person, for an access request. */
  exportSubject(
    subject: Key,
    options?: {
      /** Stops the wait when it is aborted. The job goes on. Default: none. */
      readonly signal?: AbortSignal;
    },
  ): AsyncGenerator<SubjectData, void>;
  /** Calls any other route, and resolves to the JSON of its response. */
  readonly call: Transport['call'];
}

const PUBLISH_OPTIONS = ['id', 'key', 'topics', 'deliverAt', 'delaySeconds', 'signal'];

export function clientOn(api: Transport): Client {
  return {
    async publish(type, data, { signal, ...rest } = {}) {
      const event = { ...rest, type: typeof type === 'string' ? type : type.type, data };
      checkedOptions(event.type, PUBLISH_OPTIONS, rest);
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
    deleteTopic: (topic) => api.call('DELETE', path`/topics/${topic}`),
    erase: (subject, options = {}) => erase(api, subject, options, backingOff(options.signal)),
    async *exportSubject(subject, { signal } = {}) {
      const { id } = await erase(api, subject, { dryRun: true, signal }, backingOff(signal));
      yield* dataFoundBy(api, id, signal);
    },
    call: api.call,
  };
}
