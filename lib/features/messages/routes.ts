import type { Route } from '../../http/route.ts';
import { commandRoutes } from './command-routes.ts';
import { eventRoutes } from './event-routes.ts';
import { logRoutes } from './log-routes.ts';

export const messageRoutes: readonly Route[] = [...eventRoutes, ...logRoutes, ...commandRoutes];
