import type { AnyErrorCode } from './error-codes.ts';

/**
 * What Baton does about an error follows from its brands, and never from its name, code or status, which an app's own
 * errors and other systems' answers can have too. `instanceof` would not do, because a handler may load its own copy of
 * the package.
 *
 * - `error`: it is a `BatonError`.
 * - `permanent`: trying again cannot help.
 * - `retry-later`: it says how long to wait.
 * - `unavailable`: Baton's own store or queues failed for a moment.
 * - `not-ready`: something that the handler reads is being rebuilt, so it waits and uses no attempt.
 * - `remote`: it is an API's answer to the client.
 * - `loggable`: its message quotes no event data.
 */
type Brand = 'error' | 'permanent' | 'retry-later' | 'unavailable' | 'not-ready' | 'remote' | 'loggable';

export function brand<E extends object>(error: E, name: Brand): E {
  return Object.defineProperty(error, Symbol.for(`baton-events.${name}`), { value: true });
}

export function hasBrand(error: unknown, name: Brand): boolean {
  return typeof error === 'object' && error !== null && Symbol.for(`baton-events.${name}`) in error;
}

/** The options of a `BatonError`, beside the standard `cause`. */
export interface BatonErrorOptions extends ErrorOptions {
  /** The HTTP status with which the error answers a request. Default: 400. */
  readonly status?: number;
}

/** An error with a stable `code` and a message that names the cause. */
export class BatonError extends Error {
  /** Says what went wrong, for programs to test. It is one of Baton's codes, or a code or a refusal of the app. */
  readonly code: AnyErrorCode;
  /** The HTTP status with which the error answers a request. */
  readonly status: number;

  constructor(code: AnyErrorCode, message: string, options: BatonErrorOptions = {}) {
    super(message, options);
    this.name = 'BatonError';
    this.code = code;
    this.status = options.status ?? 400;
    brand(this, 'error');
  }
}

/** The error for a request that names something which does not exist. */
export function notFound(code: AnyErrorCode, message: string): BatonError {
  return new BatonError(code, message, { status: 404 });
}

const MAX_NAMES_LISTED = 20;

/**
 * The error for a name that the app does not declare. It lists the `known` names, so that a typing mistake is easy to
 * see.
 */
export function unknownName(
  code: AnyErrorCode,
  what: string,
  name: string,
  known: readonly string[],
): BatonError {
  const listed = known.toSorted().slice(0, MAX_NAMES_LISTED).join(', ') || 'none';
  const rest = known.length > MAX_NAMES_LISTED ? ` and ${known.length - MAX_NAMES_LISTED} more` : '';
  return notFound(
    code,
    `There is no ${what} ${JSON.stringify(name.slice(0, 200))}. The app has: ${listed}${rest}.`,
  );
}

/** The error for a message or a query that only the app itself may use. */
export function notOpen(name: string, prefix = ''): BatonError {
  const message = `${prefix}${name} is not open to outside callers. To allow them, declare it with \`open: true\`.`;
  return new BatonError('not-open', message, { status: 403 });
}

/**
 * Tells whether an error is a `BatonError`, and has this `code` if one is given. Unlike `instanceof`, it also works
 * when two copies of the package are loaded.
 */
export function isBatonError(error: unknown, code?: AnyErrorCode): error is BatonError {
  return hasBrand(error, 'error') && (code === undefined || (error as BatonError).code === code);
}

/**
 * An error that means that a message or a handler's result is wrong. Waiting cannot change that, so it is not retried.
 */
export class PermanentError extends BatonError {
  constructor(code: AnyErrorCode, message: string, options?: BatonErrorOptions) {
    super(code, message, options);
    brand(this, 'permanent');
  }
}

export function isPermanent(error: unknown): error is PermanentError {
  return hasBrand(error, 'permanent');
}

/**
 * A handler throws this when trying again cannot help. The event goes to its repair rules, or becomes an incident, at
 * once.
 */
export class BadEvent extends PermanentError {
  constructor(message: string, options?: ErrorOptions) {
    super('bad-event', message, options);
    this.name = 'BadEvent';
  }
}

/** The options of `RetryLater`, beside the standard `cause`. */
export interface RetryLaterOptions extends ErrorOptions {
  /** How long to wait before the handler runs again. A wait lasts at least a second. */
  readonly seconds: number;
  /** Once the waits for one message add up to this, the message has failed. Default: 86,400, which is a day. */
  readonly maxSeconds?: number;
}

/**
 * A handler throws this when another system has told it to wait. The wait does not count as an attempt. If the handler
 * uses a throttled service, every other handler that uses that service waits too.
 */
export class RetryLater extends BatonError {
  readonly seconds: number;
  readonly maxSeconds?: number;

  constructor(message: string, options: RetryLaterOptions) {
    super('retry-later', message, { ...options, status: 503 });
    this.name = 'RetryLater';
    // JavaScript may leave the options out, and a TypeError here would hide the message.
    this.seconds = options?.seconds;
    this.maxSeconds = options?.maxSeconds;
    brand(this, 'retry-later');
  }
}

export function isRetryLater(error: unknown): error is RetryLater {
  return hasBrand(error, 'retry-later');
}
