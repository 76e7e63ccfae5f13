export { localTokenFor } from './local-tokens.ts';
export { callerPlanner } from './plan.ts';
export { authenticate, type Session } from './tokens.ts';
export { canSee, type Match, visibleTo } from './visibility.ts';
