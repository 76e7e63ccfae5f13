import { createHash } from 'node:crypto';
import { checkedKey } from '../../core/contracts/index.ts';
import type { Reply } from '../../core/delivery/index.ts';
import { withinThrottles } from '../../core/limits/index.ts';
import { isUnavailable, limits, loggable } from '../../core/ports/index.ts';
import { awaitReply, type Claim, replyToQueued } from '../../core/publish/index.ts';
import { doubtSecrets, handlerLog, provide, type Runtime, readersOf } from '../../core/runtime/index.ts';
import { digest, newLongToken } from '../../core/store/index.ts';
import { isForCallers } from '../../http/callers.ts';
import { decodeText, parseJson } from '../../http/json.ts';
import { type Route, type RouteRequest, route } from '../../http/route.ts';
import { verdictOf } from '../../http/rules.ts';
import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import { BatonError, isBatonError } from '../../model/errors.ts';
import type { Log } from '../../model/log.ts';
import type { AppRoute, RawRequest, RequestFrom } from '../../model/route.ts';
import { assertAllowed, replyForCaller } from '../callers/index.ts';
import { replyResponse } from '../messages/index.ts';
import { type Command, storeAccepted } from './accepted.ts';
import { ROUTES_FUNCTION } from './plan.ts';
import { acceptedOf, buffered, outcomeOf, responseOf, routeMistake } from './responses.ts';

type Services = Record<string, unknown> & { readonly log: Log };

const ANSWERED = { 200: "The route's answer" };

/** The app's own routes. They may not share a first path part, or the first after `/me`, with Baton's, whose grants go by path. */
export function appRoutes(app: App, builtIn: readonly Route[]): Route[] {
  const rootOf = (path: string): string => path.split('/', isForCallers(path) ? 3 : 2).join('/');
  const shapeOf = ({ method, path }: AppRoute): string => `${method} ${path.replace(/\{\w+\}/g, '{}')}`;
  const taken = new Set(['/console', ...builtIn.map(({ path }) => rootOf(path))]);
  return declaredOfKind<AppRoute>(app, 'route').map((declared, _, all) => {
    const { file, definition } = declared;
    if (taken.has(rootOf(definition.path)))
      throw new BatonError('wiring', `${file}: paths under ${rootOf(definition.path)} are Baton's own`);
    const first = all.find((other) => shapeOf(other.definition) === shapeOf(definition));
    if (first !== declared) throw new BatonError('wiring', `${file}: ${first?.file} has the same route`);
    return routeFor(declared);
  });
}

function routeFor(declared: Declared<AppRoute>): Route {
  const {
    method,
    path,
    description = `The route in ${declared.file}`,
    emits,
    allow,
    verify,
  } = declared.definition;
  return route({
    method,
    path,
    paramsAreKeys: true,
    takesAnyQuery: true,
    access: allow ? 'caller' : verify ? 'signed' : 'publish',
    servedBy: ROUTES_FUNCTION,
    summary: description,
    body: method === 'GET' || method === 'HEAD' ? undefined : 'raw',
    responses: emits.length > 0 ? { ...ANSWERED, 202: 'Stored' } : ANSWERED,
    handle: (call, { runtime }) => serve(runtime, declared, call),
  });
}

async function serve(
  runtime: Runtime,
  { id: source, definition }: Declared<AppRoute>,
  { params, url, headers, body, caller }: RouteRequest,
): Promise<Response> {
  const startedAt = runtime.clock.now();
  const key = headers.get('idempotency-key');
  const unique = key === null ? newLongToken(runtime) : checkedKey(key, 'Idempotency-Key');
  // Each caller has idempotency keys of their own.
  const id = digest(source, unique, ...(caller ? [caller.id] : []));
  const bytes = body instanceof Uint8Array ? body : new Uint8Array();
  const text = (): string => decodeText(bytes);
  const request: RequestFrom = {
    id,
    params: params as RawRequest['params'],
    query: url.searchParams,
    headers,
    bytes,
    text,
    json: () => parseJson(text()),
    // The route gets a copy, so that it cannot change who is stored with its commands.
    caller: structuredClone(caller),
  };
  if (definition.allow) {
    const returned = request.caller && definition.allow(request.caller, request);
    const declaration = `route ${definition.method} ${definition.path}`;
    assertAllowed(verdictOf(runtime.monitor, declaration, 'allow', returned), url.pathname);
  }
  const log = handlerLog(runtime, definition.logger, { subscriber: source, request: id });
  const services = await verifiedServices(runtime, definition, request, log);
  const readers = readersOf(runtime, definition.reads, { caller, inRequest: true });
  const returned = await withinThrottles(runtime, definition.uses, () =>
    definition.handle(request, { ...services, ...readers }),
  );
  const accepted = acceptedOf(source, returned);
  // The response is made first, so that nothing is stored if it cannot be sent.
  const response = await responseOf(source, accepted);
  const claim = key === null ? undefined : claimOf(id, url, bytes);
  const command = await storeAccepted(runtime, { source, definition, caller, claim }, accepted);
  if (!command) return response;

  const stored = await replyTo(runtime, command, startedAt);
  const type = definition.emits.find((one) => one.type === command.type);
  const reply = definition.allow || definition.verify ? replyForCaller(stored, type) : stored;
  const own = await definition.respond?.(outcomeOf(command.type, command.id, reply), request);
  if (own === undefined) return replyResponse(command.id, reply);
  if (own instanceof Response) return buffered(source, own);
  throw routeMistake(source, 'must return a Response or undefined from `respond`');
}

/** Waits for as long as the request has left. A command that is due later than that is not waited for. */
async function replyTo(runtime: Runtime, command: Command, startedAt: number): Promise<Reply | undefined> {
  const now = runtime.clock.now();
  const deadline = Math.min(startedAt, now) + limits.waitSeconds * 1000;
  const seconds = (command.notBefore ?? 0) > deadline ? 0 : (deadline - now) / 1000;
  try {
    // A repeated request may find the reply to its delayed command.
    return await (seconds > 0
      ? replyToQueued(runtime, command, seconds)
      : awaitReply(runtime, command.to, command.id, 0));
  } catch (error) {
    // The command is stored, and a 503 would tell the caller to send it again.
    if (isUnavailable(error)) return undefined;
    throw error;
  }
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
