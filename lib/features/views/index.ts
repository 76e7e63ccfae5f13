export { deployViews } from './deploy.ts';
export type { ViewRegistration } from './generations.ts';
export { projectionsOf, viewPlanner } from './plan.ts';
export { viewReader } from './read.ts';
export { projectionReader, queryReader } from './readers.ts';
export { rebuild } from './rebuild.ts';
export { viewRoutes } from './routes.ts';
