// A local server signs tokens to develop with. Its secret is random and stays in its data folder, so no other server
// accepts them.
import { randomBytes } from 'node:crypto';
import { type JWTPayload, SignJWT } from 'jose';
import { required } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { updateRecord } from '../../core/store/index.ts';
import { LOCAL_TOKEN_SECRET } from './stored.ts';

export const LOCAL_ISSUER = 'urn:baton:local';
export const LOCAL_ALGORITHM = 'HS256';

/** A local token with this claim stands for exactly that caller, so tests need not know the issuer's claims. */
export const CALLER_CLAIM = 'urn:baton:caller';

export async function localSecret(runtime: Runtime): Promise<Uint8Array> {
  const secret = await updateRecord<string>(runtime, LOCAL_TOKEN_SECRET, (stored) =>
    stored ? undefined : randomBytes(32).toString('hex'),
  );
  return Buffer.from(required(secret, 'the secret of local tokens'), 'hex');
}

export async function localToken(runtime: Runtime, claims: JWTPayload, seconds: number): Promise<string> {
  return new SignJWT(claims)
    .setProtectedHeader({ alg: LOCAL_ALGORITHM })
    .setIssuer(LOCAL_ISSUER)
    .setExpirationTime(Math.ceil(runtime.clock.now() / 1000) + seconds)
    .sign(await localSecret(runtime));
}

/** A token that this local server takes for `caller`, for an hour. */
export function localTokenFor(runtime: Runtime, caller: { readonly id: string }): Promise<string> {
  return localToken(runtime, { sub: caller.id, [CALLER_CLAIM]: caller }, 3600);
}
