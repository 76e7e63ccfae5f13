import { createHash } from 'node:crypto';
import { checkedKey } from '../../core/contracts/index.ts';
import { loggable } from '../../core/ports/index.ts';
import type { Claim } from '../../core/publish/index.ts';
import { doubtSecrets, handlerLog, provide, type Runtime } from '../../core/runtime/index.ts';
import { digest, newToken } from '../../core/store/index.ts';
import { decodeText, parseJson } from '../../http/json.ts';
import { type Route, route } from '../../http/route.ts';
import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import { BatonError, isBatonError } from '../../model/errors.ts';
import type { Log } from '../../model/log.ts';
import type { AppRoute, RawRequest } from '../../model/route.ts';
import { storeAccepted } from './accepted.ts';

type Services = Record<string, unknown> & { readonly log: Log };

/** The app's own routes. They may not share a first path part with Baton's, whose grants go by path. */
export function appRoutes(app: App, builtIn: readonly Route[]): Route[] {
  const rootOf = (path: string): string | undefined => path.split('/')[1];
  const shapeOf = ({ method, path }: AppRoute): string => `${method} ${path.replace(/\{\w+\}/g, '{}')}`;
  const taken = new Set(['console', ...builtIn.map(({ path }) => rootOf(path))]);
  return declaredOfKind<AppRoute>(app, 'route').map((declared, _, all) => {
    const { file, definition } = declared;
    if (taken.has(rootOf(definition.path)))
      throw new BatonError('wiring', `${file}: paths under /${rootOf(definition.path)} are Baton's own`);
    const first = all.find((other) => shapeOf(other.definition) === shapeOf(definition));
    if (first !== declared) throw new BatonError('wiring', `${file}: ${first?.file} has the same route`);
    return routeFor(declared);
  });
}

function routeFor({ id: source, file, definition }: Declared<AppRoute>): Route {
  const { method, path, description = `The route in ${file}`, emits } = definition;
  return route({
    method,
    path,
    access: definition.verify ? 'signed' : 'publish',
    summary: description,
    body: 'raw',
    responses: { 202: 'Stored' },
    async handle({ params, url, headers, body: bytes }, { runtime }) {
      const key = headers.get('idempotency-key');
      const id = digest(
        source,
        key === null ? newToken(runtime) + newToken(runtime) : checkedKey(key, 'Idempotency-Key'),
      );
      const text = (): string => decodeText(bytes);
      const request: RawRequest = {
        id,
        params: params as RawRequest['params'],
        query: url.searchParams,
        headers,
        bytes,
        text,
        json: () => parseJson(text()),
      };
      const log = handlerLog(runtime, definition.logger, { subscriber: source, request: id });
      const services = await verifiedServices(runtime, definition, request, log);
      const accepted = await definition.handle(request, services);
      const claim = key === null ? undefined : claimOf(id, url, bytes);
      await storeAccepted(runtime, { source, emits, claim }, accepted);
      return Response.json(accepted.reply ?? {}, { status: 202 });
    },
  });
}

function claimOf(id: string, { pathname, search }: URL, body: Uint8Array): Claim {
  const hash = createHash('sha256').update(`${pathname}${search}`).update(body);
  return { scope: 'request', id, fingerprint: hash.digest('base64url') };
}

/** Checks the request's signature, if the route has one, and returns the route's services. */
async function verifiedServices(
  runtime: Runtime,
  definition: AppRoute,
  request: RawRequest,
  log: Log,
): Promise<Services> {
  const services: Services = { log, ...(await provide(runtime, definition.uses)) };
  if (await isSigned(runtime, definition, request, services)) return services;
  // The sender may have a newer secret than this process.
  doubtSecrets(runtime);
  const renewed: Services = { log, ...(await provide(runtime, definition.uses)) };
  const differs = Object.keys(renewed).some((name) => renewed[name] !== services[name]);
  if (differs && (await isSigned(runtime, definition, request, renewed))) return renewed;
  throw new BatonError('bad-signature', "The request's signature is missing or wrong", { status: 401 });
}

/**
 * Signature libraries throw for a wrong signature, and so does a bug in `verify`. The error is logged to tell them
 * apart.
 */
async function isSigned(
  { monitor }: Runtime,
  definition: AppRoute,
  request: RawRequest,
  services: Services,
): Promise<boolean> {
  try {
    return !definition.verify || (await definition.verify(request, services)) === true;
  } catch (error) {
    if (isBatonError(error)) throw error;
    monitor.report('verify-failed', { route: definition.path, ...loggable(error) });
    return false;
  }
}
