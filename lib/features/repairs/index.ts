export { repairPlanner } from './plan.ts';
