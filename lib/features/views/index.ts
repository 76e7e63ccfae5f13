export { deployViews } from './deploy.ts';
export { listParameters, searchIn } from './parameters.ts';
export { projectionsOf, servingGrants, viewPlanner } from './plan.ts';
export { ask, queryReader } from './queries.ts';
export { type Freshness, viewReader } from './read.ts';
export { projectionReader } from './readers.ts';
export { rebuild } from './rebuild.ts';
export { viewRoutes } from './routes.ts';
export type { ViewRegistration } from './stored.ts';
