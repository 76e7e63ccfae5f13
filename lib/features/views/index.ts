export { deployViews } from './deploy.ts';
export { projectionsOf, viewPlanner } from './plan.ts';
export { queryReader } from './queries.ts';
export { viewReader } from './read.ts';
export { projectionReader } from './readers.ts';
export { rebuild } from './rebuild.ts';
export { viewRoutes } from './routes.ts';
export type { ViewRegistration } from './stored.ts';
