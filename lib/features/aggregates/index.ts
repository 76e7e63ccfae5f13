export { decideOrSend } from './at-once.ts';
export { type Answered, decideAgain, type Redoing } from './decide-again.ts';
export { snapshotEraser } from './erase.ts';
export { aggregatePlanner } from './plan.ts';
export { aggregateRoutes } from './routes.ts';
export { aggregateReader } from './state.ts';
