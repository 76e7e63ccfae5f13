import type { LoggerOption, WithLog } from './log.ts';
import type { MessageType, Outgoing } from './messages.ts';
import type { None, Provided, Uses } from './services.ts';

export interface RawRequest {
  /** Unique to the request, and the same when it is sent again with its `Idempotency-Key`. */
  readonly id: string;
  readonly params: Readonly<Record<string, string>>;
  readonly query: URLSearchParams;
  readonly headers: Headers;
  readonly bytes: Uint8Array;
  /** These two answer 400 for a body that is not UTF-8, or not JSON. */
  text(): string;
  json(): unknown;
}

export interface Accepted<Type extends string = string> {
  /** All are validated before any is stored. One with an `id` counts once, however often it comes. */
  readonly send: readonly (Outgoing<Type> & { readonly id?: string })[];
  /** The JSON of the 202. Default: `{}`. */
  readonly reply?: unknown;
}

export interface RouteOptions<Emits extends MessageType, U extends Uses> extends LoggerOption {
  /** Default: POST. */
  readonly method?: 'POST' | 'PUT';
  /** Such as `/imports/{source}`. */
  readonly path: `/${string}`;
  readonly description?: string;
  readonly emits: readonly Emits[];
  readonly uses?: U;
  /** Checks the caller's signature, in place of the API's own authorisation. Anything but `true` answers 401. */
  verify?(request: RawRequest, services: WithLog<Provided<U>>): boolean | Promise<boolean>;
  /** Must give the same for the same request. Throw a `BatonError` to refuse it. */
  handle(
    request: RawRequest,
    services: WithLog<Provided<U>>,
  ): Accepted<NoInfer<Emits>['type']> | Promise<Accepted<NoInfer<Emits>['type']>>;
}

export interface AppRoute extends RouteOptions<MessageType, None> {
  readonly kind: 'route';
  readonly method: 'POST' | 'PUT';
  readonly uses: Uses;
}

/** An HTTP route of the app's own, which turns a raw request into events and commands. */
export function route<const Emits extends MessageType, const U extends Uses = None>(
  options: RouteOptions<Emits, U>,
): AppRoute {
  return { kind: 'route', method: 'POST', uses: {}, ...options } as AppRoute;
}
