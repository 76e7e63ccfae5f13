export { sourceEraser } from './erase.ts';
export { sourcePlanner } from './plan.ts';
export { sourceRoutes } from './routes.ts';
