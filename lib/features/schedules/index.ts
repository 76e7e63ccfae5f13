export { deploySchedules, sweepSchedules } from './deploy.ts';
export { schedulePlanner } from './plan.ts';
export { TICK } from './stored.ts';
