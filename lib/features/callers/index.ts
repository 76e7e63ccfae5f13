export { callerPlanner } from './plan.ts';
