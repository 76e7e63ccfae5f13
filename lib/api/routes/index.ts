import type { Deployment } from '../../engine/deploy/deploy.ts';
import { openApiDocument } from '../openapi.ts';
import { type Route, route } from '../route.ts';
import { appRoutes } from './app-routes.ts';
import { commandRoutes } from './commands.ts';
import { eventRoutes } from './events.ts';
import { incidentRoutes } from './incidents.ts';
import { insightRoutes } from './insight.ts';
import { logRoutes } from './logs.ts';
import { operationRoutes } from './operations.ts';
import { sourceRoutes } from './sources.ts';
import { topicRoutes } from './topics.ts';
import { transferRoutes } from './transfer.ts';
import { viewRoutes } from './views.ts';
import { workflowRoutes } from './workflows.ts';

/** Every route of an app. API Gateway's routes, grants and scopes are made from the same list. */
export function routesOf({ app }: Pick<Deployment, 'app'>): Route[] {
  const routes: Route[] = [
    route({
      method: 'GET',
      path: '/health',
      access: 'consume',
      summary: 'Answers once the app is ready',
      responses: { 200: 'OK', 503: 'The store cannot write' },
      async handle(_, { checkHealth }) {
        await checkHealth?.();
        return { status: 'ok' };
      },
    }),
    route({
      method: 'GET',
      path: '/openapi.json',
      access: 'consume',
      summary: 'This document',
      handle: (_, context) => openApiDocument(routes, context.app),
    }),
    ...eventRoutes,
    ...sourceRoutes,
    ...logRoutes,
    ...commandRoutes,
    ...viewRoutes,
    ...topicRoutes,
    ...workflowRoutes,
    ...incidentRoutes,
    ...operationRoutes,
    ...insightRoutes,
    ...transferRoutes,
  ];
  routes.push(...appRoutes(app, routes));
  return routes;
}
