// What a deploy stores of the app's own routes.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { ItemKey } from '../../core/ports/index.ts';

/** The ids of the routes that send messages, by method and path. One that has left the app stays until it is given up. */
export type RouteIds = Readonly<Record<string, string>>;

export const routeIdsKey: ItemKey = { pk: 'registry#deploy', sk: 'routes' };
