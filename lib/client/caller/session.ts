import { BatonError, isBatonError } from '../../model/errors.ts';
import {
  type CallOptions,
  openTransport,
  type Transport,
  type TransportOptions,
  transportOver,
} from '../transport.ts';

/**
 * Gives the caller's token, or nothing once they have signed out. `refresh` is true when the last token was refused or
 * is about to expire.
 */
export type TokenSource = (request: {
  readonly refresh: boolean;
}) => string | null | undefined | Promise<string | null | undefined>;

/** One caller's tokens, and calls to the `/me` routes with them. */
export interface Session extends Transport {
  token(): Promise<string>;
  /** Gives a token to use instead of `stale`. */
  renew(stale: string): Promise<string>;
  /** The same calls, but tried only once, for those who have a back-off of their own. */
  readonly once: Transport;
  end(): void;
}

export function signedOut(): BatonError {
  return new BatonError('signed-out', 'Nobody is signed in', { status: 401 });
}

/** Tells whether the same call would fail again. An error of the token function may be temporary. */
export function isFinal(error: unknown): error is BatonError {
  return isBatonError(error) && error.status < 500 && error.status !== 429;
}

export function openSession(
  options: Omit<TransportOptions, 'token' | 'sigv4'>,
  source: string | TokenSource,
  onSignedOut: () => void,
): Session {
  let hasEnded = false;
  let subject: string | undefined;
  let renewal: Promise<string> | undefined;

  async function ask(refresh: boolean): Promise<string> {
    const token = !hasEnded && (typeof source === 'function' ? await source({ refresh }) : source);
    if (token && !hasEnded) {
      // What one person began must not go on under the token of the next who signs in.
      const { sub } = claimsIn(token);
      subject ??= sub;
      if (sub === subject) return token;
    }
    onSignedOut();
    throw signedOut();
  }

  // Calls that are refused together share one refresh, because an issuer may accept a refresh token only once.
  function renew(stale: string): Promise<string> {
    renewal ??= ask(false)
      .then((current) => (current === stale ? ask(true) : current))
      .finally(() => {
        renewal = undefined;
      });
    return renewal;
  }

  function calls(attempts: number | undefined): Transport {
    const api = openTransport({ ...options, attempts }, () => async (request) => request.headers);
    async function exchange<T>(method: string, route: string, call: CallOptions = {}) {
      const callWith = (token: string): Promise<{ status: number; body: T }> =>
        api.exchange<T>(method, `/me${route}`, {
          ...call,
          headers: { ...call.headers, authorization: `Bearer ${token}` },
        });
      const token = await ask(false);
      return callWith(token).catch(async (error) => {
        const next = isBatonError(error) && error.status === 401 ? await renew(token) : token;
        if (next === token) throw error;
        return callWith(next);
      });
    }
    return transportOver(exchange);
  }

  return {
    ...calls(options.attempts),
    once: calls(1),
    token: () => ask(false),
    renew,
    end() {
      hasEnded = true;
      onSignedOut();
    },
  };
}

const RENEW_EARLY_SECONDS = 60;
const MIN_RENEWAL_SECONDS = 5;
const MAX_RENEWAL_SECONDS = 3600;

/** How long a socket may use this token before it should send another. */
export function secondsUntilRenewal(token: string): number {
  const { exp = Number.POSITIVE_INFINITY, iat = 0 } = claimsIn(token);
  const byOwnClock = exp - Date.now() / 1000;
  // The device's clock may be wrong. If the server accepts a token that looks expired, only its lifetime is known.
  const left = byOwnClock > 0 ? Math.min(byOwnClock, exp - iat) : exp - iat;
  return Math.min(Math.max(left - RENEW_EARLY_SECONDS, left / 2, MIN_RENEWAL_SECONDS), MAX_RENEWAL_SECONDS);
}

function claimsIn(token: string): { sub?: string; exp?: number; iat?: number } {
  try {
    const [, claims = ''] = token.split('.');
    return { ...JSON.parse(atob(claims.replaceAll('-', '+').replaceAll('_', '/'))) };
  } catch {
    // The server says what is wrong with the token.
    return {};
  }
}
