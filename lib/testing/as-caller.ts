import { idempotencyHeader } from '../client/commands.ts';
import type { Reply } from '../core/delivery/stored.ts';
import type { Caller } from '../model/auth.ts';
import { BatonError } from '../model/errors.ts';
import type { AnyCommand } from '../model/messages.ts';
import type { InputOf, OutputOf, Schema } from '../model/schema.ts';
import type { Query, ViewRow } from '../model/views/index.ts';
import type { RequestOptions } from './driver.ts';
import { bodyOf, everyPage, type Http, rowAt } from './http.ts';

/** An open task that a caller may answer. */
export interface CallerTask {
  readonly id: string;
  readonly title: string;
  readonly data: unknown;
}

/**
 * What one signed-in caller can do. Every method goes through the `/me` routes, so `allow` and `visible` apply. The HTTP
 * methods send the caller's token.
 */
export interface CallerDriver extends Http {
  /**
   * Sends a command, and resolves to its result. It throws a `BatonError` with status 403 if `allow` says no, and with
   * status 409 for a refusal.
   */
  send<S extends Schema, R extends Schema>(
    command: AnyCommand<string, S, R>,
    data: InputOf<S>,
    options?: Pick<RequestOptions, 'idempotencyKey'>,
  ): Promise<InputOf<R>>;
  /** Asks a query. It throws a `BatonError` with status 403 if `allow` says no. */
  query<S extends Schema, R extends Schema>(
    query: Query<string, S, R>,
    data: InputOf<S>,
  ): Promise<OutputOf<R>>;
  /** Reads a view's value for a key, or `undefined` if it has none that the caller may see. */
  view<Value>(name: string, key: string): Promise<Value | undefined>;
  /** Lists every row of a view that the caller may see. */
  rows<Value>(name: string): Promise<ViewRow<Value>[]>;
  /** Lists the open tasks that the caller may answer, the most urgent first. */
  tasks(): Promise<CallerTask[]>;
  /** Answers the task with this id. It throws a `BatonError` if the caller may not, or if the answer does not fit. */
  answer(task: string, answer: unknown): Promise<void>;
}

export interface CallerBackend {
  /** Sends each request with the caller's token. */
  readonly http: Http;
  replyTo(type: string, id: string): Promise<Reply>;
  /** Lets the app act on an answer. */
  settle?(): Promise<void>;
}

export function checkCaller(caller: Caller): void {
  if (typeof caller?.id !== 'string' || caller.id === '')
    throw new BatonError('invalid-option', "`as` takes a caller with an id, such as { id: 'ada' }");
}

export function resultOf(reply: Reply): unknown {
  if ('result' in reply) return reply.result;
  throw new BatonError(reply.refusal.code, reply.refusal.detail, { status: 409 });
}

export function callerDriver({ http, replyTo, settle }: CallerBackend): CallerDriver {
  const post = <Body>(path: string, body: unknown, headers = {}): Promise<Body> =>
    bodyOf(http.post(path, JSON.stringify(body), headers));

  return {
    ...http,
    async send({ type }, data, { idempotencyKey } = {}) {
      const headers = idempotencyKey === undefined ? {} : idempotencyHeader(idempotencyKey);
      const sent = await post<{ correlationId: string }>(`/me/commands/${type}?wait=0`, data, headers);
      return resultOf(await replyTo(type, sent.correlationId));
    },
    query: async ({ name }, data) => (await post<{ result: unknown }>(`/me/queries/${name}`, data)).result,
    view: (name, key) => rowAt(http, `/me/views/${name}`, key),
    rows: (name) => everyPage(http, `/me/views/${name}`, 'items'),
    tasks: () => everyPage(http, '/me/tasks', 'tasks'),
    async answer(task, answer) {
      await post(`/me/tasks/${encodeURIComponent(task)}`, answer);
      await settle?.();
    },
  };
}
