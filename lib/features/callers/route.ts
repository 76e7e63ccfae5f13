import { required } from '../../core/ports/index.ts';
import { type ApiContext, type Route, type RouteSpec, route } from '../../http/route.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import type { Schema } from '../../model/schema.ts';
import { ME_FUNCTION } from './declared.ts';

type Spec<Path extends string, Query extends Schema, Body extends Schema> = RouteSpec<Path, Query, Body>;

interface CallerRouteSpec<Path extends string, Query extends Schema, Body extends Schema>
  extends Omit<Spec<Path, Query, Body>, 'access' | 'servedBy' | 'handle'> {
  handle(
    request: Parameters<Spec<Path, Query, Body>['handle']>[0] & { readonly caller: Caller },
    context: ApiContext,
  ): unknown;
}

/** A route for signed-in callers. Only an app with `auth` has it. */
export function callerRoute<Path extends `/me/${string}`, Query extends Schema, Body extends Schema>(
  spec: CallerRouteSpec<Path, Query, Body>,
): Route {
  return route<Path, Query, Body>({
    ...spec,
    access: 'caller',
    servedBy: ME_FUNCTION,
    handle: (request, context) =>
      spec.handle({ ...request, caller: required(request.caller, 'the caller') }, context),
  });
}

/** Only `true` allows, so that a rule which returns a promise by mistake does not. */
export function assertAllowed(verdict: unknown, name: string): void {
  if (verdict !== true)
    throw new BatonError('not-allowed', `You are not allowed this use of ${name}`, { status: 403 });
}
