import { type App, declaredOfKind } from './app.ts';
import { withDefaults } from './defaults.ts';
import type { FunctionSettings } from './subscriber.ts';

/** A person who is signed in. The example of `auth` shows how to add the types of your own fields. */
export interface Caller {
  /** The caller's unique id. Each id has its own replies and idempotency keys. */
  readonly id: string;
}

/** The claims of a token whose signature, issuer, audience and expiry have been checked. */
export interface Claims {
  /** The issuer's id for the person. */
  readonly sub: string;
  readonly [claim: string]: unknown;
}

/** The options of `auth`. */
export interface AuthOptions {
  /** The URL of the OpenID Connect issuer, exactly as its tokens have it in `iss`. */
  readonly issuer: string;
  /** The audience that a token must be for. If it is a list, the token must be for one of them. */
  readonly audience: string | readonly string[];
  /** The origins whose pages may call the `/me` routes, such as `https://shop.example`. Default: none. */
  readonly origins?: readonly string[];
  /**
   * Makes the caller from a token's claims. The result must be JSON, and is stored with each of the caller's commands.
   * Nothing else of the token is stored. Default: `{ id: claims.sub }`.
   */
  caller?(claims: Claims): Caller;
  /** The settings of the Lambda function that serves the `/me` routes. Default: the default of each setting. */
  readonly lambda?: FunctionSettings;
}

/** The declared way to sign in, as `auth` returns it. */
export interface Auth extends AuthOptions {
  readonly kind: 'auth';
  readonly origins: readonly string[];
  caller(claims: Claims): Caller;
}

/**
 * Lets people sign in and use the routes under `/me`. They reach only the commands, queries and tasks that have
 * `allow`, and the views that have `visible`. An app declares it at most once.
 *
 * @example
 * ```ts
 * // This types the app's own fields of a caller, wherever a caller appears.
 * declare module 'baton-events' {
 *   interface Caller {
 *     readonly clerk?: boolean;
 *   }
 * }
 *
 * export default auth({
 *   issuer: 'https://login.shop.example',
 *   audience: 'shop',
 *   origins: ['https://shop.example'],
 *   caller: (claims) => ({ id: claims.sub, clerk: claims.role === 'clerk' }),
 * });
 * ```
 */
export function auth(options: AuthOptions): Auth {
  const defaults = { kind: 'auth', origins: [], caller: ({ sub }: Claims): Caller => ({ id: sub }) };
  return withDefaults(defaults, options) as Auth;
}

export function authOf(app: App): Auth | undefined {
  return declaredOfKind<Auth>(app, 'auth')[0]?.definition;
}

/** Whether a URL is on this machine, as only a local server's issuer may be. */
export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}
