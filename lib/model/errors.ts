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

interface BatonErrorOptions extends ErrorOptions {
  readonly status?: number;
}

/** An error with a stable `code` and a message that names the cause. */
export class BatonError extends Error {
  readonly code: string;
  /** The HTTP status that the error has when it answers a request. */
  readonly status: number;

  constructor(code: string, message: string, options: BatonErrorOptions = {}) {
    super(message, options);
    this.name = 'BatonError';
    this.code = code;
    this.status = options.status ?? 400;
    brand(this, 'error');
  }
}

export function isBatonError(error: unknown, code?: string): error is BatonError {
  return hasBrand(error, 'error') && (code === undefined || (error as BatonError).code === code);
}

/** Says that a message or a handler's result is wrong. Waiting does not change that, so a worker does not retry it. */
export class PermanentError extends BatonError {
  constructor(code: string, message: string, options?: BatonErrorOptions) {
    super(code, message, options);
    brand(this, 'permanent');
  }
}

export function isPermanent(error: unknown): error is PermanentError {
  return hasBrand(error, 'permanent');
}

/** Thrown by a handler when trying again cannot help. The event goes to repair, or to a person, at once. */
export class BadEvent extends PermanentError {
  constructor(message: string, options?: ErrorOptions) {
    super('bad-event', message, options);
    this.name = 'BadEvent';
  }
}

/** Thrown by a handler that knows how long to wait. It uses an attempt like any other error. */
export class RetryLater extends BatonError {
  readonly seconds: number;

  constructor(message: string, options: ErrorOptions & { seconds: number }) {
    super('retry-later', message, { ...options, status: 503 });
    this.name = 'RetryLater';
    this.seconds = options.seconds;
    brand(this, 'retry-later');
  }
}

export function isRetryLater(error: unknown): error is RetryLater {
  return hasBrand(error, 'retry-later');
}
