import {
  descriptionOption,
  func,
  limitGrants,
  loggerOption,
  mergeGrants,
  messageList,
  nodeFor,
  oneOf,
  optional,
  options,
  type Planner,
  type PlanPart,
  readsOption,
  serviceGrants,
  text,
  usesOption,
} from '../../core/planning/index.ts';
import { isForCallers } from '../../http/callers.ts';
import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import { authOf } from '../../model/auth.ts';
import type { AppRoute } from '../../model/route.ts';
import { sendingGrants } from './grants.ts';

/** The function that serves all of the app's own routes on AWS. */
export const ROUTES_FUNCTION = 'platform.routes';

// The first part is literal, so that a route cannot stand in front of Baton's own. Under `/me` the second is too.
const PATH = /^\/[\w-]+(\/([\w.-]+|\{\w+\}))*$/;
const CALLERS_PATH = /^\/me\/[\w-]+(\/|$)/;

function planRoute(app: App, declared: Declared<AppRoute>): PlanPart {
  const { id, domain, file, definition } = declared;
  const { method, path, emits, uses, reads, allow } = definition;
  return {
    httpFunctions: [
      {
        id: ROUTES_FUNCTION,
        description: "Serves the app's own routes",
        grants: mergeGrants(serviceGrants(uses), limitGrants(id, { uses })),
        checksTokens: allow !== undefined,
      },
    ],
    reader: { declared, reads },
    senders: [{ id, domain, file, streams: [], emits }],
    nodes: [nodeFor(declared, [], emits, `${method} ${path}`)],
    problems: problemsOf(app, definition).map((problem) => `${file}: ${problem}`),
  };
}

function problemsOf(
  app: App,
  { method, path, emits, uses, reads, allow, verify, respond }: AppRoute,
): string[] {
  const problems = Object.keys(reads)
    .filter((name) => Object.hasOwn(uses, name))
    .map((name) => `the handler's context has \`${name}\` twice`);
  if (!PATH.test(path)) problems.push(`the path ${path} must be like /imports or /imports/{source}`);
  if (respond && !emits.some(({ kind }) => kind === 'command'))
    problems.push('`respond` would never run, because `emits` has no command');
  if (!allow) {
    if (authOf(app) && isForCallers(path))
      problems.push('paths under /me are for signed-in callers, so it needs `allow`');
    return problems;
  }
  if (!authOf(app)) problems.push('`allow` needs a file of the app that declares `auth`');
  if (verify)
    problems.push('a route has `allow` for signed-in callers, or `verify` for a provider, not both');
  if (!CALLERS_PATH.test(path))
    problems.push(`with \`allow\`, the path ${path} must be like /me/orders or /me/orders/{orderId}`);
  if (method === 'OPTIONS') problems.push("OPTIONS under /me is for the browser's preflight");
  return problems;
}

/** Adds the grants to store what the routes emit, which depend on who handles their commands. */
const amend: Planner['amend'] = (app, plan) => {
  const sending = declaredOfKind<AppRoute>(app, 'route').map((one) => sendingGrants(plan.wiring, one));
  const httpFunctions = plan.httpFunctions.map((fn) =>
    fn.id === ROUTES_FUNCTION ? { ...fn, grants: mergeGrants(fn.grants, ...sending) } : fn,
  );
  return { plan: { ...plan, httpFunctions } };
};

export const routePlanner: Planner = {
  options: {
    route: options<AppRoute, 'kind'>(
      {
        method: oneOf('GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'),
        path: text,
        description: descriptionOption,
        formerly: optional(text),
        emits: messageList,
        uses: usesOption,
        reads: readsOption,
        onIdConflict: oneOf('refuse', 'keep-first'),
        logger: loggerOption,
        allow: optional(func),
        verify: optional(func),
        handle: func,
        respond: optional(func),
      },
      'kind',
    ),
  },
  parts: (app) => declaredOfKind<AppRoute>(app, 'route').map((declared) => planRoute(app, declared)),
  amend,
};
