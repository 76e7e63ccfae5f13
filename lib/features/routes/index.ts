export { routePlanner } from './plan.ts';
export { appRoutes } from './serve.ts';
