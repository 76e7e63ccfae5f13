import type { AnyCommand, Key } from '../../model/messages.ts';
import type { InputOf, OutputOf } from '../../model/schema.ts';
import type { Query } from '../../model/views/query.ts';
import type { ViewPage, ViewSearch } from '../../model/views/reader.ts';
import type { ReplyOptions, RequestOptions, ResultOf, SendOptions } from '../commands.ts';
import type { Transport, TransportOptions } from '../transport.ts';
import type { LiveSocket } from './connection.ts';
import type { TokenSource } from './session.ts';
import type { WatchOptions } from './watch.ts';

/** The options of `connectAsCaller`. */
export interface CallerOptions extends Omit<TransportOptions, 'token' | 'sigv4'> {
  /** The caller's token, or a function that is asked for it before each request. */
  readonly token: string | TokenSource;
  /** Opens the socket for `watch`. Default: the global `WebSocket`, which Node has from version 22. */
  readonly socket?: (url: string) => LiveSocket;
}

/** The commands among an app's declarations, by their names. */
export type CommandsIn<App> = { [C in Extract<App[keyof App], AnyCommand> as C['type']]: C };

/** The queries among an app's declarations, by their names. */
export type QueriesIn<App> = {
  [Q in Extract<App[keyof App], Pick<Query, 'kind' | 'name' | 'data' | 'result'>> as Q['name']]: Q;
};

/** The type of a row of each view among an app's declarations. */
export type RowsIn<App> = {
  [Name in keyof App as App[Name] extends { readonly kind: 'projection' } ? Name : never]: App[Name] extends {
    readonly initial: infer Value;
  }
    ? Value
    : never;
};

/** The options of a caller's reads. */
export interface ReadOptions {
  /** Cancels the call when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

/** A workflow's question that the caller may answer. */
export interface CallerTask {
  readonly id: string;
  readonly title: string;
  /** What the step gave to help with the answer. */
  readonly data?: unknown;
  /** When the task times out, in ISO 8601. */
  readonly deadline: string;
  /** The JSON Schema of the answer. */
  readonly schema: object;
}

/**
 * An app's `/me` routes, as one signed-in caller. Commands, queries and views are given by name, and `App` gives their
 * types. Reads include each command whose result this client has received.
 */
export interface CallerClient<App> {
  /** Sends a command, and resolves once it is stored, without waiting for the reply. */
  send<Name extends keyof CommandsIn<App> & string>(
    command: Name,
    data: InputOf<Extract<CommandsIn<App>[Name], AnyCommand>['schema']>,
    options?: Omit<SendOptions, 'key' | 'expectedVersion'>,
  ): Promise<{ correlationId: string }>;
  /** Sends a command, and resolves to its result. A refusal is thrown as an `ApiError` with the refusal's code. */
  request<Name extends keyof CommandsIn<App> & string>(
    command: Name,
    data: InputOf<Extract<CommandsIn<App>[Name], AnyCommand>['schema']>,
    options?: Omit<RequestOptions, 'key' | 'expectedVersion'>,
  ): Promise<ResultOf<Extract<CommandsIn<App>[Name], AnyCommand>>>;
  /** Waits for the result of a command that this caller sent earlier. */
  reply<Name extends keyof CommandsIn<App> & string>(
    command: Name,
    correlationId: string,
    options?: ReplyOptions,
  ): Promise<ResultOf<Extract<CommandsIn<App>[Name], AnyCommand>>>;
  /** Asks a query, and resolves to its result. */
  query<Name extends keyof QueriesIn<App> & string>(
    query: Name,
    data: InputOf<Extract<QueriesIn<App>[Name], Pick<Query, 'data'>>['data']>,
    options?: ReadOptions,
  ): Promise<OutputOf<Extract<QueriesIn<App>[Name], Pick<Query, 'result'>>['result']>>;
  /** Reads one row. It is `undefined` if there is no such row, or if the caller may not see it. */
  get<Name extends keyof RowsIn<App> & string>(
    view: Name,
    key: Key,
    options?: ReadOptions,
  ): Promise<RowsIn<App>[Name] | undefined>;
  /** Reads one page of the rows that the caller may see. */
  find<Name extends keyof RowsIn<App> & string>(
    view: Name,
    search?: ViewSearch<RowsIn<App>[Name]>,
    options?: ReadOptions,
  ): Promise<ViewPage<RowsIn<App>[Name]>>;
  /** Calls `show` with a row, and again whenever it changes. Returns the function that ends the watch. */
  watch<Name extends keyof RowsIn<App> & string>(
    view: Name,
    key: Key,
    show: (row: RowsIn<App>[Name] | undefined) => void,
    options?: WatchOptions,
  ): () => void;
  /** Calls `show` with a page of rows, and again whenever it changes. Returns the function that ends the watch. */
  watch<Name extends keyof RowsIn<App> & string>(
    view: Name,
    search: ViewSearch<RowsIn<App>[Name]>,
    show: (page: ViewPage<RowsIn<App>[Name]>) => void,
    options?: WatchOptions,
  ): () => void;
  /** Reads one page of the open tasks that the caller may answer. */
  tasks(
    options?: ReadOptions & Pick<ViewSearch, 'limit' | 'cursor'>,
  ): Promise<{ tasks: CallerTask[]; cursor: string | null }>;
  /** Answers a task. It is not retried, because a task takes only one answer. */
  answer(taskId: string, answer: unknown, options?: ReadOptions): Promise<CallerTask>;
  /** Calls a route of the app's own, by its path after `/me`, and resolves to the JSON of its response. */
  readonly call: Transport['call'];
  /** Ends every watch and closes the socket. Later calls throw `signed-out`. */
  signOut(): void;
}
