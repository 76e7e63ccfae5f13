// A route's id is a part of its requests' ids, so a route under a new id would carry out a repeated request again.

import { isDeepStrictEqual } from 'node:util';
import { isRetired, oldVersionRuns } from '../../core/deploy/index.ts';
import { REQUEST_SHARDS, requestIndex } from '../../core/publish/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { readValue, updateRecord } from '../../core/store/index.ts';
import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import type { AppRoute } from '../../model/route.ts';
import { type RouteIds, routeIdsKey } from './stored.ts';

const sendingRoutes = (app: App): Declared<AppRoute>[] =>
  declaredOfKind<AppRoute>(app, 'route').filter(({ definition }) => definition.emits.length > 0);

const addressOf = ({ method, path }: AppRoute): string => `${method} ${path.replace(/\{\w+\}/g, '{}')}`;

export async function routeProblems({ runtime, app }: Deployment): Promise<string[]> {
  const routes = sendingRoutes(app);
  const before = (routes.length > 0 && (await readValue<RouteIds>(runtime, routeIdsKey))) || {};
  const problems = routes.flatMap(({ id, file, definition }) => {
    const former = before[addressOf(definition)] ?? id;
    if (former === id || isRetired(app, former)) return [];
    const isMoved = !app.declared.some((other) => other.id === former);
    const keep = isMoved ? `Add \`formerly: '${former}'\` or, once` : 'Once';
    return `${file}: takes over ${definition.method} ${definition.path} from ${former}, which remembers the Idempotency-Keys of earlier requests, so a repeated one would be carried out again. ${keep} no caller will repeat one, add a file with \`export default retired({ subscriber: '${former}' })\`.`;
  });
  return problems.length > 0 && (oldVersionRuns(runtime) || (await hasKeyedRequests(runtime)))
    ? problems
    : [];
}

/** A request's claim does not name its route, so this looks for any. */
async function hasKeyedRequests({ store }: Runtime): Promise<boolean> {
  const pages = await Promise.all(
    REQUEST_SHARDS.map((shard) => store.lookup(...requestIndex(shard), { limit: 1 })),
  );
  return pages.some(({ items }) => items.length > 0);
}

export async function recordRoutes({ runtime, app }: Deployment): Promise<void> {
  const ids = Object.fromEntries(sendingRoutes(app).map(({ id, definition }) => [addressOf(definition), id]));
  await updateRecord<RouteIds>(runtime, routeIdsKey, (stored = {}) => {
    const kept = Object.entries(stored).filter(([, id]) => !isRetired(app, id));
    const next = { ...Object.fromEntries(kept), ...ids };
    return isDeepStrictEqual(stored, next) ? undefined : next;
  });
}
