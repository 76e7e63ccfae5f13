export { processorWorker } from './handler.ts';
export { planProcessor, processorPlanner } from './plan.ts';
export { type ReplayParams, replay } from './replay.ts';
export { replayRoutes } from './routes.ts';
