import type { Caller } from './auth.ts';
import { withDefaults } from './defaults.ts';
import type { HandlerCheck } from './handler-check.ts';
import type { LoggerOption, WithLog } from './log.ts';
import type { AnyCommand, MessageType, Outgoing, Refusal } from './messages.ts';
import type { InputOf } from './schema.ts';
import type { None, Provided, Uses } from './services.ts';
import type { Readers, Reads } from './subscriber.ts';

/** The HTTP methods that a route can have. */
export type RouteMethod = 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE' | 'OPTIONS';

/** An HTTP request to one of the app's own routes. */
export interface RawRequest {
  /**
   * An id that is unique to the request. It stays the same when the request is sent again with its `Idempotency-Key`.
   */
  readonly id: string;
  /** The values of the parameters in the route's `path`. */
  readonly params: Readonly<Record<string, string>>;
  readonly query: URLSearchParams;
  readonly headers: Headers;
  /** The body, exactly as it was sent. */
  readonly bytes: Uint8Array;
  /** Returns the body as text. If it is not UTF-8, the request is answered with 400. */
  text(): string;
  /** Returns the body parsed as JSON. If it is not JSON, the request is answered with 400. */
  json(): unknown;
}

/**
 * A request with its caller. If you write `allow` above the function that gets the request, the compiler knows that
 * `caller` is defined.
 */
export interface RequestFrom<Allowed = never> extends RawRequest {
  /** Who is signed in. It is `undefined` on a route without `allow`. */
  readonly caller: [Allowed] extends [never] ? Caller | undefined : Caller;
}

/** An event or a command from a route. One that has an `id` is stored once, however often it is sent. */
export type RouteMessage<Type extends string = string> = Outgoing<Type> & { readonly id?: string };

/** What a route's handler returns for a request that it accepts. It has `command` or `reply`, and not both. */
export interface Accepted<Type extends string = string> {
  /** The events and commands to store. All are validated before any is stored. Default: none. */
  readonly send?: readonly RouteMessage<Type>[];
  /**
   * A command to store after those in `send`, and to wait for. The request is answered with its reply (200) or its
   * refusal (409), and a refusal opens no incident. Default: the route waits for nothing.
   */
  readonly command?: RouteMessage<Type>;
  /**
   * A `Response` to answer with, or a value to send as JSON. The status of such a value is 202, or 200 if there is no
   * `send`. Default: `{}`.
   */
  readonly reply?: unknown;
}

/** What a route's handler returns, which may be a promise. A `Response` alone stores nothing. */
export type RouteResult<Emits extends MessageType> =
  Accepted<Emits['type']> | Response | Promise<Accepted<Emits['type']> | Response>;

/** The outcome of the command that a route waited for. It is `pending` if the time ran out first. */
export type CommandOutcome<Emits extends MessageType = MessageType> = Emits extends AnyCommand
  ? { readonly type: Emits['type']; readonly correlationId: string } & (
      | { readonly status: 'replied'; readonly result: InputOf<NonNullable<Emits['result']>> }
      | { readonly status: 'refused'; readonly refusal: Refusal }
      | { readonly status: 'pending' }
    )
  : never;

/** The options of `route`. */
export interface RouteOptions<
  Emits extends MessageType,
  U extends Uses,
  Result = RouteResult<Emits>,
  R extends Reads = None,
  Allowed extends boolean = never,
> extends LoggerOption {
  /** The HTTP method. Default: `POST`. */
  readonly method?: RouteMethod;
  /** The path, with parameters in braces, such as `/imports/{source}`. With `allow`, it starts with `/me/`. */
  readonly path: `/${string}`;
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
  /**
   * The route's id before its file was moved, such as `orders.checkout`. It keeps the `Idempotency-Key`s of earlier
   * requests. Default: the id comes from the file's path.
   */
  readonly formerly?: string;
  /** The events and commands that `handle` may send. Default: none. */
  readonly emits?: readonly Emits[];
  /** The services and secrets that it needs. Each is passed in under the name that it has here. Default: none. */
  readonly uses?: U;
  /**
   * The aggregates, views and queries that `handle` reads, each under the name that it has here. It reads every row,
   * whatever `visible` says. Default: none.
   */
  readonly reads?: R;
  /**
   * What happens to a message whose `id` is already stored with other data. `refuse` answers 409 and stores nothing.
   * `keep-first` treats the message as a duplicate, provided that it has the same type and key as the stored one.
   * Default: `refuse`.
   */
  readonly onIdConflict?: 'refuse' | 'keep-first';
  /**
   * Makes this a route for signed-in callers, and says whether one of them may make the request. Any result but `true`
   * is answered with 403. Default: no signed-in caller may.
   */
  allow?(caller: Caller, request: RawRequest): Allowed | boolean;
  /**
   * Checks the caller's signature, in place of the API's own authorisation. Any result but `true` is answered with 401.
   * Default: the API's own authorisation applies.
   */
  verify?(request: RawRequest, services: WithLog<Provided<U>>): boolean | Promise<boolean>;
  /**
   * Turns the request into `{ send, reply }`, `{ command }` or a `Response`. Apart from what it reads, it must return
   * the same for the same request. Throw a `BatonError` to refuse the request.
   */
  handle(request: RequestFrom<NoInfer<Allowed>>, services: WithLog<Provided<U>> & Readers<R>): Result;
  /**
   * Makes the response from the outcome of the `command` that `handle` returned, or returns `undefined` for the usual
   * one. Default: the response of `POST /commands/{name}`.
   */
  respond?(
    outcome: CommandOutcome<Emits>,
    request: RequestFrom<NoInfer<Allowed>>,
  ): Response | undefined | Promise<Response | undefined>;
}

/** A declared route, as `route` returns it. */
export interface AppRoute extends RouteOptions<MessageType, None> {
  readonly kind: 'route';
  readonly method: RouteMethod;
  readonly emits: readonly MessageType[];
  readonly uses: Uses;
  readonly reads: Reads;
  readonly onIdConflict: 'refuse' | 'keep-first';
}

/**
 * Declares an HTTP route of the app's own, which turns a raw request into events and commands, and into a response.
 *
 * @example
 * ```ts
 * export default route({
 *   path: '/payments/{orderId}',
 *   emits: [OrderPaid],
 *   handle: ({ params }) => ({ send: [OrderPaid({ orderId: String(params.orderId) })] }),
 * });
 * ```
 */
export function route<
  const Emits extends MessageType = never,
  const U extends Uses = None,
  const Result = RouteResult<Emits>,
  const R extends Reads = None,
  Allowed extends boolean = never,
>(
  this: NoInfer<HandlerCheck<Result, never, Emits, RouteResult<Emits>>>,
  options: RouteOptions<Emits, U, Result, R, Allowed>,
): AppRoute {
  const defaults = { kind: 'route', method: 'POST', emits: [], uses: {}, reads: {}, onIdConflict: 'refuse' };
  return withDefaults(defaults, options) as unknown as AppRoute;
}
