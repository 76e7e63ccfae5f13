import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { TrieRouter } from 'hono/router/trie-router';
import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { byType, parse } from '../core/contracts/values.ts';
import { loggable } from '../core/ports/error-text.ts';
import { limits } from '../core/ports/limits.ts';
import { required } from '../core/ports/required.ts';
import { isUnavailable } from '../core/ports/unavailable.ts';
import type { Deployment } from '../core/runtime/runtime.ts';
import { doubtSecrets } from '../core/runtime/services.ts';
import { authOf } from '../model/auth.ts';
import { BatonError } from '../model/errors.ts';
import { type Authenticate, bearerToken, callerHeaders } from './callers.ts';
import { decodeText, parseJson } from './json.ts';
import { JsonResponse } from './json-response.ts';
import { paramsOf } from './path.ts';
import { isAnswer, problemResponse } from './problem.ts';
import type { Access, ApiContext, Caller, Route, RouteRequest } from './route.ts';

// Without a locale, zod's small build says no more than "Invalid input". A bundle keeps this call only in a module
// whose exports it uses, so the call cannot go beside `route`, which the bundler inlines.
z.config(en());

/** The HTTP interface. The target authorises the caller first. */
export type Api = (request: Request, caller: Caller) => Response | Promise<Response>;

type Identity = Pick<RouteRequest, 'actor' | 'caller'>;

export function createApi(
  deployment: Deployment,
  routes: readonly Route[],
  authenticate?: Authenticate,
): Api {
  const context: ApiContext = {
    ...deployment,
    types: byType(deployment.app.messages.map(({ type }) => type)),
  };
  // The path stays encoded until its parts are split, since a key may be any text.
  const hono = new Hono<{ Bindings: Caller }>({
    router: new TrieRouter(),
    getPath: ({ url }) => new URL(url).pathname,
  });
  const limitBody = bodyLimit({
    maxSize: limits.requestBytes,
    onError() {
      const message = `The body is past the limit of 5 MB (${limits.requestBytes} bytes)`;
      throw new BatonError('body-too-large', message, { status: 413 });
    },
  });
  const auth = authOf(deployment.app);
  if (auth) hono.use('/me/*', ...callerHeaders(auth));
  async function identify({ access }: Route, { req, env }: Context<{ Bindings: Caller }>): Promise<Identity> {
    if (access !== 'caller') return { actor: env.actor };
    const verify = required(authenticate, 'the means to check tokens');
    const token = bearerToken(req.raw.headers);
    const { caller } = await verify(deployment.runtime, required(auth, "the app's auth"), token);
    return { actor: `caller:${caller.id}`, caller };
  }
  hono.on(['POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'], '*', (call, next) =>
    isKnownToFit(call.req.raw.headers) ? next() : limitBody(call, next),
  );
  // Hono gives a HEAD request to the routes for GET, so a route for HEAD stands among those, in front.
  const heads = routes.filter(({ method }) => method === 'HEAD');
  for (const route of new Set([...heads, ...routes])) {
    const path = route.path.replace(
      /\{(\w+)(\+?)\}/g,
      (_, name, greedy) => `:${name}${greedy ? '{.+}' : ''}`,
    );
    const serve = (call: Context<{ Bindings: Caller }>): Promise<Response> =>
      identify(route, call)
        .then((identity) => answer(route, call, identity, context))
        .catch((error) =>
          failed(deployment, call.env, error, { method: route.method, route: route.path }, route.access),
        );
    if (route.method !== 'HEAD') hono.on(route.method, path, serve);
    else hono.get(path, (call, next) => (call.req.method === 'HEAD' ? serve(call) : next()));
  }
  hono.notFound(({ req: { method, path } }) =>
    problemResponse({ status: 404, code: 'not-found', message: `There is no route ${method} ${path}` }),
  );
  hono.onError((error, { req, env }) => failed(deployment, env, error, { method: req.method }));
  return (request, caller) => hono.fetch(request, caller);
}

/** Hono's check opens the body as a stream even if its length is given, which takes longer than reading it. */
function isKnownToFit(headers: Headers): boolean {
  const length = Number(headers.get('content-length') ?? Number.NaN);
  return length <= limits.requestBytes && !headers.has('transfer-encoding');
}

function failed(
  { runtime }: Deployment,
  { onHiddenError }: Caller,
  error: unknown,
  where: { method: string; route?: string },
  access?: Access,
): Response {
  const isFault = !isAnswer(error) || error.status === 500 || isUnavailable(error);
  if (isFault) runtime.monitor.report('request-failed', { ...where, ...loggable(error) });
  // Operators and services are told the cause of a 500, but it may quote rows that a signed-in caller must not see.
  if (isAnswer(error) && !(access === 'caller' && error.status === 500)) return problemResponse(error);
  doubtSecrets(runtime);
  onHiddenError?.(error);
  return problemResponse({
    status: 500,
    code: 'internal',
    message: 'The request failed. The log says where.',
  });
}

async function answer(
  route: Route,
  { req, env }: Context<{ Bindings: Caller }>,
  identity: Identity,
  context: ApiContext,
): Promise<Response> {
  const url = new URL(req.url);
  const params = paramsOf(route, req.param(), url, req.raw.headers, env.pathMayBeAltered);
  const query =
    route.query && parse(route.query, Object.fromEntries(url.searchParams), 'query', 'invalid-query');
  if (route.method !== 'GET' && !route.takesAnyQuery) refuseUnread(url, query);
  const body = route.body && bodyOf(route.body, new Uint8Array(await req.arrayBuffer()));
  const result = await route.handle(
    {
      actor: identity.actor,
      caller: identity.caller,
      params,
      query,
      body,
      url,
      headers: req.raw.headers,
      get signal() {
        return req.raw.signal;
      },
    },
    context,
  );
  return result instanceof Response ? result : new JsonResponse(result);
}

/** A write must not go ahead without a condition that its caller gave, such as `dryRun` or a misspelt `expectedVersion`. */
function refuseUnread({ searchParams }: URL, query: unknown): void {
  for (const name of searchParams.keys()) {
    // A presigned URL has its signature in these parameters.
    if (Object.hasOwn(Object(query), name) || name.startsWith('X-Amz-')) continue;
    const problem = query ? 'is no parameter of this route' : 'this route takes no parameters in its URL';
    throw new BatonError('invalid-query', `query.${name.slice(0, 200)}: ${problem}`);
  }
}

function bodyOf(schema: NonNullable<Route['body']>, bytes: Uint8Array): unknown {
  if (schema === 'raw') return bytes;
  const json = bytes.length === 0 ? undefined : parseJson(decodeText(bytes));
  return parse(schema, json, 'body', 'invalid-request');
}
