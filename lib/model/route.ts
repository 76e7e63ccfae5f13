import { withDefaults } from './defaults.ts';
import type { HandlerCheck } from './handler-check.ts';
import type { LoggerOption, WithLog } from './log.ts';
import type { MessageType, Outgoing } from './messages.ts';
import type { None, Provided, Uses } from './services.ts';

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

/** What a route's handler returns for a request that it accepts. */
export interface Accepted<Type extends string = string> {
  /**
   * The events and commands to store. All are validated before any is stored. One that has an `id` is stored once,
   * however often it is sent.
   */
  readonly send: readonly (Outgoing<Type> & { readonly id?: string })[];
  /** The JSON body of the 202 response. Default: `{}`. */
  readonly reply?: unknown;
}

/** What a route's handler returns, which may be a promise. */
export type RouteResult<Emits extends MessageType> =
  Accepted<Emits['type']> | Promise<Accepted<Emits['type']>>;

/** The options of `route`. */
export interface RouteOptions<Emits extends MessageType, U extends Uses, Result = RouteResult<Emits>>
  extends LoggerOption {
  /** The HTTP method. Default: `POST`. */
  readonly method?: 'POST' | 'PUT';
  /** The path, with parameters in braces, such as `/imports/{source}`. */
  readonly path: `/${string}`;
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
  /** The events and commands that `handle` may send. */
  readonly emits: readonly Emits[];
  /** The services and secrets that it needs. Each is passed in under the name that it has here. Default: none. */
  readonly uses?: U;
  /**
   * Checks the caller's signature, in place of the API's own authorisation. Any result but `true` is answered with 401.
   * Default: the API's own authorisation applies.
   */
  verify?(request: RawRequest, services: WithLog<Provided<U>>): boolean | Promise<boolean>;
  /**
   * Turns the request into `{ send, reply }`, and must return the same for the same request. Throw a `BatonError` to
   * refuse the request.
   */
  handle(request: RawRequest, services: WithLog<Provided<U>>): Result;
}

/** A declared route, as `route` returns it. */
export interface AppRoute extends RouteOptions<MessageType, None> {
  readonly kind: 'route';
  readonly method: 'POST' | 'PUT';
  readonly uses: Uses;
}

/**
 * Declares an HTTP route of the app's own, which turns a raw request into events and commands.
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
  const Emits extends MessageType,
  const U extends Uses = None,
  const Result = RouteResult<Emits>,
>(
  this: NoInfer<HandlerCheck<Result, never, Emits, RouteResult<Emits>>>,
  options: RouteOptions<Emits, U, Result>,
): AppRoute {
  return withDefaults({ kind: 'route', method: 'POST', uses: {} }, options) as AppRoute;
}
