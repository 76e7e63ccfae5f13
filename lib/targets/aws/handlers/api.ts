import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { routesOf } from '../../../compose/routes.ts';
import { earlyWaker } from '../../../core/delivery/waking/early-wakeups.ts';
import { getOrCreate } from '../../../core/ports/get-or-create.ts';
import { type Api, createApi } from '../../../http/api.ts';
import { problemResponse } from '../../../http/problem.ts';
import type { readConcurrency } from '../concurrency.ts';
import {
  ACCESS_LOG_VARIABLE,
  callOf,
  damageIn,
  type GatewayCall,
  type GatewayEvent,
  requestOf,
  resultOf,
  shapeOf,
  TRUST_PATHS_VARIABLE,
} from '../gateway.ts';
import { logRequest } from '../monitor.ts';
import { limitWaiting } from '../waiting.ts';
import { deploymentOf, type Handler, lambda, type Setup } from './lambda.ts';

/** Lambda's client loads only when a wait needs it, like the other adapters. */
interface WithConcurrency {
  concurrency?(): Promise<{ readConcurrency: typeof readConcurrency }>;
}

/** Serves the route that API Gateway authorised, and no other, however the path reads. */
export function create(
  setup: Omit<Setup, 'wiring'> & { readonly adapters: WithConcurrency },
): Handler<GatewayEvent, APIGatewayProxyStructuredResultV2> {
  const plain = deploymentOf(setup);
  const waiting = limitWaiting(plain.runtime, async () =>
    (await setup.adapters.concurrency?.())?.readConcurrency(),
  );
  const { runtime, invoke } = earlyWaker({ ...plain.runtime, store: waiting.store }, setup.early);
  const deployment = { ...plain, runtime };
  const served = routesOf(deployment).filter(({ servedBy }) => servedBy === setup.serves);
  const routes = new Map(served.map((route) => [shapeOf(route), route]));
  const trustsPaths = process.env[TRUST_PATHS_VARIABLE] === 'true';
  const keepsAccessLog = process.env[ACCESS_LOG_VARIABLE] === 'true';
  const apis = new Map<string, Api>();

  function respond(event: GatewayEvent, call: GatewayCall): Response | Promise<Response> {
    const damage = damageIn(event);
    if (damage) return problemResponse(damage);
    const shape = shapeOf(call.route);
    const route = routes.get(shape);
    if (!route)
      return problemResponse({
        status: 404,
        code: 'not-found',
        message: `There is no route at ${call.path}`,
      });
    const api = getOrCreate(apis, shape, () => createApi(deployment, [route], setup.authenticate));
    return api(requestOf(event, call), {
      actor: call.actor,
      pathMayBeAltered: 'routeKey' in event && !trustsPaths,
    });
  }

  return lambda(async (event) => {
    const start = runtime.clock.now();
    const call = callOf(event, served);
    const response = await invoke(async () => respond(event, call));
    const wasCutShort = await waiting.finish();
    const result = await resultOf(response, event);
    if (keepsAccessLog)
      logRequest({
        id: event.requestContext.requestId,
        method: call.route.method,
        route: (routes.get(shapeOf(call.route)) ?? call.route).path,
        status: result.statusCode ?? response.status,
        ms: runtime.clock.now() - start,
      });
    return wasCutShort ? { ...result, headers: { 'retry-after': '1', ...result.headers } } : result;
  });
}
