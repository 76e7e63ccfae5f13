import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT, UnsecuredJWT } from 'jose';

export type Issuer = Awaited<ReturnType<typeof startIssuer>>;

const AUDIENCE = 'test-app';

async function newKey(kid: string) {
  const { privateKey, publicKey } = await generateKeyPair('ES256');
  return { kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg: 'ES256' } };
}

/**
 * An OpenID Connect issuer on loopback. Give it the `now` of a virtual clock, if the app has one. With `name` it calls
 * itself that instead of its URL, for the harness, whose functions accept no issuer on loopback: set
 * `aws.host.origins[name]` to its `url` before the first request.
 */
export async function startIssuer({ now = Date.now, name }: { now?: () => number; name?: string } = {}) {
  let current = await newKey('key-1');
  const state = { keys: [current], requests: 0, isDown: false };
  const server = createServer((request, response) => {
    state.requests++;
    const body =
      request.url === '/keys'
        ? { keys: state.keys.map(({ jwk }) => jwk) }
        : { issuer, jwks_uri: `${issuer}/keys` };
    response
      .writeHead(state.isDown ? 500 : 200, { 'content-type': 'application/json' })
      .end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const issuer = name ?? url;
  const seconds = () => Math.floor(now() / 1000);
  const complete = (claims: JWTPayload) => ({ iss: issuer, aud: AUDIENCE, exp: seconds() + 3600, ...claims });
  const token = (claims: JWTPayload, { kid, privateKey } = current) =>
    new SignJWT(complete(claims)).setProtectedHeader({ alg: 'ES256', kid }).sign(privateKey);

  return {
    url,
    issuer,
    audience: AUDIENCE,
    state,
    /** A token that is good for an hour. `claims` may replace `iss`, `aud` and `exp`. */
    token: (claims: JWTPayload) => token(claims),
    /** Tokens with these claims that must each be refused. */
    badTokens: async (claims: JWTPayload) => ({
      expired: await token({ ...claims, exp: seconds() - 1 }),
      'wrong audience': await token({ ...claims, aud: 'another-app' }),
      'wrong issuer': await token({ ...claims, iss: `${issuer}/another` }),
      'wrong key': await token(claims, await newKey(current.kid)),
      'unknown key': await token(claims, await newKey('unknown')),
      'alg none': new UnsecuredJWT(complete(claims)).encode(),
    }),
    /** Signs with a new key from now on, and withdraws the old one. */
    async rotate() {
      current = await newKey(`${current.kid}+`);
      state.keys = [current];
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
