import { Unavailable } from '../../core/ports/unavailable.ts';
import { brand } from '../../model/errors.ts';

/** For every SDK client. Without timeouts, one stalled connection would take a whole invocation. */
export const clientOptions = {
  maxAttempts: 3,
  cacheMiddleware: true,
  requestHandler: {
    connectionTimeout: 2000,
    requestTimeout: 5000,
    socketTimeout: 5000,
    throwOnRequestTimeout: true,
  },
} as const;

const PASSING_NAME =
  /Throttl|TooManyRequests|ThroughputExceeded|RequestLimitExceeded|SlowDown|Timeout|Transaction(Conflict|InProgress)|ReplicatedWriteConflict/;
const NETWORK_CODE = /^(ECONN|ENET|EHOST|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EADDRNOTAVAIL|EMFILE)/;

interface SdkError extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

export function isNamed(error: unknown, ...names: readonly string[]): boolean {
  return names.includes((error as Error).name);
}

/** Throws the error, as `Unavailable` if it may pass: throttling, a conflict, a 5xx or the network. */
export function rethrow(error: unknown): never {
  const { name, message, code = '', $metadata } = error as SdkError;
  const status = $metadata?.httpStatusCode ?? 0;
  const passes = status >= 500 || status === 429 || PASSING_NAME.test(name) || NETWORK_CODE.test(code);
  if (passes) throw new Unavailable(`AWS did not complete a call (${name}: ${message})`, { cause: error });
  // A denial names the missing grant, and quotes no data.
  throw /^AccessDenied/.test(name) ? brand(error as SdkError, 'loggable') : error;
}

/** For `catch`: the errors with these names mean that there is nothing to do. */
export function ignoring(...names: readonly string[]): (error: unknown) => undefined {
  return (error) => (isNamed(error, ...names) ? undefined : rethrow(error));
}
