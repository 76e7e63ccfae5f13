export { processorWorker } from './handler.ts';
export { inboxCommand, inboxProcessor } from './inbox.ts';
export { planInboxProcessor, processorPlanner } from './plan.ts';
export { replay } from './replay.ts';
export { replayRoutes } from './routes.ts';
export type { ReplayParams } from './stored.ts';
