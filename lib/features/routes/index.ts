export { recordRoutes, routeProblems } from './deploy.ts';
export { routePlanner } from './plan.ts';
export { appRoutes } from './serve.ts';
