import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose';
import { storable } from '../../core/contracts/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import type { Auth, Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import { issuerKeys } from './keys.ts';
import { CALLER_CLAIM, LOCAL_ALGORITHM, LOCAL_ISSUER, localSecret } from './local-tokens.ts';

/** API Gateway allows 10,240 bytes for all the headers of a request. */
const MAX_TOKEN_BYTES = 8192;

/** Only signatures by a private key count. With a shared secret, anyone who can check a token could make one. */
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
  'EdDSA',
  'Ed25519',
];

/** A new token may come from an issuer whose clock is this far ahead. An expired one gets no such grace. */
const SKEW_SECONDS = 5;

export interface Session {
  readonly caller: Caller;
  /** When the token ends, in epoch milliseconds. */
  readonly expiresAt: number;
}

/** Verifies a token. It throws a 401 that says what is wrong with it, or a 503 if its issuer is down. */
export async function authenticate(runtime: Runtime, auth: Auth, token: unknown): Promise<Session> {
  if (typeof token !== 'string' || token === '')
    throw new BatonError('no-token', 'Sign in, and send the token as `Authorization: Bearer TOKEN`', {
      status: 401,
    });
  if (Buffer.byteLength(token) > MAX_TOKEN_BYTES)
    throw invalid(`is past the limit of ${MAX_TOKEN_BYTES} bytes`);
  const claims = await verified(runtime, auth, token).catch((error) => {
    throw error instanceof errors.JOSEError ? refusalFor(error) : error;
  });
  const expiresAt = Number(claims.exp) * 1000;
  if (expiresAt <= runtime.clock.now()) throw expired();
  return { caller: callerOf(auth, claims), expiresAt };
}

async function verified(runtime: Runtime, auth: Auth, token: string): Promise<JWTPayload> {
  const checks = {
    requiredClaims: ['exp', 'sub'],
    currentDate: new Date(runtime.clock.now()),
    clockTolerance: SKEW_SECONDS,
  };
  const { iss } = decodeJwt(token);
  if (iss === LOCAL_ISSUER && runtime.settings.allowLoopback) {
    const options = { ...checks, algorithms: [LOCAL_ALGORITHM] };
    return (await jwtVerify(token, await localSecret(runtime), options)).payload;
  }
  if (iss !== auth.issuer) throw invalid('is from another issuer');
  const keys = issuerKeys(runtime, auth.issuer);
  const { payload } = await jwtVerify(token, keys, { ...checks, algorithms: ALGORITHMS });
  // Cognito's access tokens have no `aud`, and name their app in `client_id`.
  const audiences: unknown[] = [payload.aud ?? payload.client_id].flat();
  if (![auth.audience].flat().some((ours) => audiences.includes(ours)))
    throw invalid('is for another audience');
  return payload;
}

function callerOf(auth: Auth, claims: JWTPayload): Caller {
  const { sub, iss } = claims;
  if (typeof sub !== 'string' || sub === '') throw invalid('names nobody in its claim "sub"');
  const given = iss === LOCAL_ISSUER ? (claims[CALLER_CLAIM] as Caller | undefined) : undefined;
  const caller = given ?? auth.caller({ ...claims, sub });
  // Callers without an id would all share their replies and idempotency keys.
  if (typeof caller?.id !== 'string' || caller.id === '')
    throw invalid('gives its caller no `id` that is text');
  return storable(caller, 'caller') as Caller;
}

function refusalFor(error: errors.JOSEError): BatonError {
  if (error instanceof errors.JWTExpired) return expired();
  if (error instanceof errors.JWTClaimValidationFailed)
    return invalid(error.claim === 'nbf' ? 'is not valid yet' : `lacks a valid claim "${error.claim}"`);
  if (error instanceof errors.JOSEAlgNotAllowed) return invalid("is not signed with an issuer's private key");
  if (error instanceof errors.JWTInvalid || error instanceof errors.JWSInvalid)
    return invalid('is not a signed JWT');
  return invalid('is not signed by a key of its issuer');
}

function invalid(reason: string): BatonError {
  return new BatonError('invalid-token', `The token ${reason}`, { status: 401 });
}

function expired(): BatonError {
  return new BatonError('token-expired', 'The token has expired', { status: 401 });
}
