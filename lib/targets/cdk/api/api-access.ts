import { distinct } from '../../../core/ports/distinct.ts';
import type { Access, Route } from '../../../http/route.ts';
import { BatonError } from '../../../model/errors.ts';
import { shapeOf } from '../../aws/gateway.ts';
import { PERMISSIONS, type Permission } from '../props.ts';

/** IAM allows 6,144 characters in a managed policy. The routes may use this many of them. */
const POLICY_CHARACTERS = 5600;

/** What an `execute-api` ARN adds to a route's pattern, with a long Region's name. */
const ARN_CHARACTERS = 74;

type Guarded = Pick<Route, 'method' | 'path' | 'access'>;

/** Whether API Gateway authorises a route. The function checks the signature or the token of any other. */
export function needsPermission(access: Access): access is Permission {
  return access !== 'signed' && access !== 'caller';
}

/** A route as IAM names it. Its `*` also matches slashes, and nothing at all. */
function patternOf({ method, path }: Guarded): string {
  return method + path.replace(/\{\w+\+?\}/g, '*');
}

/** The ends of the `execute-api` ARNs that a class may call. */
export function patternsFor(routes: readonly Guarded[], permission: Permission): string[] {
  return distinct(routes.filter(({ access }) => access === permission).map(patternOf)).sort();
}

/**
 * Refuses routes that API Gateway cannot tell apart, and a class whose IAM grant is too long or also matches a route
 * of another class.
 */
export function checkRoutes(routes: readonly Guarded[], iam: boolean, cutsPaths = false): void {
  const problems = routes.flatMap((route, index) => {
    const name = `${route.method} ${route.path}`;
    if (routes.slice(0, index).some((other) => shapeOf(other) === shapeOf(route)))
      return `${name} is declared twice`;
    if (!iam || !needsPermission(route.access)) return [];
    return routes
      .filter(
        (other) => other.access !== route.access && needsPermission(other.access) && opens(route, other),
      )
      .map(
        (other) =>
          `IAM's grant for ${name} (${route.access}) would also open ${other.method} ${other.path} (${other.access}). Change one of the paths.`,
      );
  });
  if (problems.length > 0) throw new BatonError('wiring', `The routes clash:\n  ${problems.join('\n  ')}`);
  if (iam) for (const permission of PERMISSIONS) checkPolicySize(routes, permission, cutsPaths);
}

function checkPolicySize(routes: readonly Guarded[], permission: Permission, cutsPaths: boolean): void {
  const patterns = patternsFor(routes, permission);
  const all = [...patterns, ...(cutsPaths ? cutPatternsFor(routes, permission) : [])];
  if (all.join('').length + all.length * ARN_CHARACTERS <= POLICY_CHARACTERS) return;
  const message = `The ${patterns.length} routes of the class ${permission} are past IAM's limit of 6,144 characters in a policy. Join some with a path parameter, or use \`serviceJwt\` with \`api: 'http'\`.`;
  throw new BatonError('wiring', message);
}

/**
 * The routes that go through the HTTP API's catch-all route when IAM authorises callers. The routes that publish are the
 * busiest, so they stay apart for the access log and the metrics. If one of the app's own routes would match a request
 * before the catch-all route does, no route goes through it.
 */
export function caughtRoutes<T extends Guarded>(
  routes: readonly T[],
  isInApiFunction: (route: T) => boolean,
): T[] {
  const caught = routes.filter(
    (route) => isInApiFunction(route) && ['consume', 'operate'].includes(route.access),
  );
  const comesFirst = (own: T): boolean =>
    own.path.startsWith('/{') || caught.some((route) => opens(own, route));
  return routes.some((route) => !caught.includes(route) && comesFirst(route)) ? [] : caught;
}

/** The first parts of the busiest paths. They keep their own resources, and with them their own throttles. */
const BUSIEST = ['events', 'commands'];

/**
 * The routes that go through the REST API's catch-all route. All routes with the same first part go the same way, so
 * that no request depends on API Gateway turning back from a resource that lacks the rest of its path.
 */
export function caughtRestRoutes<T extends Guarded>(
  routes: readonly T[],
  isInApiFunction: (route: T) => boolean,
): T[] {
  const rootOf = ({ path }: Guarded): string | undefined => path.split('/')[1];
  const apart = routes.filter((route) => !isInApiFunction(route) || !needsPermission(route.access));
  const roots = new Set([...BUSIEST, ...apart.map(rootOf)]);
  return routes.filter((route) => !roots.has(rootOf(route)));
}

/**
 * The ends of the ARNs that a class must be denied on the HTTP API, which cuts a path at an encoded `?` before it routes.
 * `/subscriptions/a/seek%3F/pull` would otherwise match the grant to pull, and be served as a seek.
 */
export function cutPatternsFor(routes: readonly Guarded[], permission: Permission): string[] {
  const others = routes.filter(({ access }) => access !== permission && needsPermission(access));
  const starts = routes
    .filter(({ access, path }) => access === permission && path.includes('{'))
    .map((route) => ({ ...route, path: route.path.replace(/\{.*/, '{rest+}') }))
    .filter((start) => others.some((other) => opens(start, other)));
  // IAM may see the path encoded or decoded. A bare `?` would match any character.
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is how IAM escapes a question mark
  const marks = ['%3F', '%3f', '${?}'];
  return distinct(starts.map(patternOf)).flatMap((start) => marks.map((mark) => `${start}${mark}*`));
}

/** Whether some request for `other` matches the pattern of `granted`. */
function opens(granted: Guarded, other: Guarded): boolean {
  const partsOf = ({ path }: Guarded): string[] => path.split('/').slice(1);
  return granted.method === other.method && overlaps(partsOf(granted), partsOf(other));
}

/**
 * Whether some path matches both. Every parameter matches one segment or more: IAM's wildcard matches slashes, and a
 * route's parameter may hold encoded ones.
 */
function overlaps([granted, ...pattern]: string[], [other, ...route]: string[]): boolean {
  if (granted === undefined || other === undefined) return granted === other;
  const isParameter = granted.startsWith('{');
  if (!isParameter && !other.startsWith('{') && granted !== other) return false;
  return (
    overlaps(pattern, route) ||
    (isParameter && overlaps([granted, ...pattern], route)) ||
    (other.startsWith('{') && overlaps(pattern, [other, ...route]))
  );
}
