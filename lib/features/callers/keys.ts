import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import { failureOf, getOrCreate } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { isLoopback } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';

// jose's own remote key set is not used, because it asks a failing issuer again for every token.

/** A process asks the issuer at most this often, however many tokens name a key that it does not know. */
const FETCH_INTERVAL_MS = 10_000;
/** Keys of this age are fetched again, so a key that the issuer has withdrawn stops working. */
const REFRESH_MS = 600_000;
/** While the issuer is down, its last keys are used until they have this age. */
const MAX_AGE_MS = 3_600_000;
const FETCH_TIMEOUT_MS = 3000;

interface KeyCache {
  known?: { readonly find: JWTVerifyGetKey; readonly fetchedAt: number };
  /** The last attempt to fetch the keys. It resolves to whether it succeeded. */
  attempt?: { readonly startedAt: number; readonly outcome: Promise<boolean> };
}

const caches = new WeakMap<Runtime, Map<string, KeyCache>>();

/** Finds the issuer's key for a token. It throws a 503 if that needs the issuer, and the issuer does not answer. */
export function issuerKeys(runtime: Runtime, issuer: string): JWTVerifyGetKey {
  const byIssuer = getOrCreate(caches, runtime, () => new Map());
  const cache = getOrCreate(byIssuer, issuer, () => ({}));
  // The clock may have been set back.
  const ageOf = (time = -Infinity): number => Math.abs(runtime.clock.now() - time);

  async function load(): Promise<boolean> {
    try {
      cache.known = { find: await fetchKeys(runtime, issuer), fetchedAt: runtime.clock.now() };
      return true;
    } catch (error) {
      runtime.monitor.report('issuer-failed', { issuer, message: failureOf(error).message });
      return false;
    }
  }

  function refresh(): Promise<boolean> {
    if (!cache.attempt || ageOf(cache.attempt.startedAt) >= FETCH_INTERVAL_MS)
      cache.attempt = { startedAt: runtime.clock.now(), outcome: load() };
    return cache.attempt.outcome;
  }

  return async (header, token) => {
    if (ageOf(cache.known?.fetchedAt) >= REFRESH_MS) await refresh();
    if (!cache.known || ageOf(cache.known.fetchedAt) >= MAX_AGE_MS) throw issuerUnavailable();
    try {
      return await cache.known.find(header, token);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      if (!(await refresh())) throw issuerUnavailable();
      return cache.known.find(header, token);
    }
  };
}

function issuerUnavailable(): BatonError {
  const message = "The token cannot be checked, because its issuer's keys cannot be fetched";
  return new BatonError('issuer-unavailable', message, { status: 503 });
}

/** Follows OpenID Connect Discovery from the issuer to its keys. */
async function fetchKeys(runtime: Runtime, issuer: string): Promise<JWTVerifyGetKey> {
  const found = await fetchJson<{ issuer?: string; jwks_uri?: string }>(
    runtime,
    `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`,
  );
  if (found.issuer !== issuer)
    throw new Error(`The issuer calls itself ${JSON.stringify(found.issuer)}. Give exactly that in auth.`);
  return createLocalJWKSet(await fetchJson<JSONWebKeySet>(runtime, String(found.jwks_uri)));
}

async function fetchJson<T>({ settings }: Runtime, url: string): Promise<T> {
  if (isLoopback(url) ? !settings.allowLoopback : !url.startsWith('https://'))
    throw new Error(`${url} must use HTTPS. Only a local server may use an issuer on its own machine.`);
  const response = await fetch(url, { redirect: 'error', signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return (await response.json()) as T;
}
