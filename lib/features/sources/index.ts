export { recordSources, sourceProblems } from './deploy.ts';
export { sourceEraser } from './erase.ts';
export { TYPE as OUTSIDE_EVENT } from './outside.ts';
export { sourcePlanner } from './plan.ts';
export { sourceRoutes } from './routes.ts';
