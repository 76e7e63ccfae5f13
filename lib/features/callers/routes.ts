import type { Route } from '../../http/route.ts';
import { commandRoutes } from './commands.ts';
import { taskRoutes } from './tasks.ts';
import { viewRoutes } from './views.ts';

export const callerRoutes: readonly Route[] = [...commandRoutes, ...viewRoutes, ...taskRoutes];
