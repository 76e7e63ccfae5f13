export { allowedData, replyForCaller } from './commands.ts';
export { ME_FUNCTION } from './declared.ts';
export { localTokenRoute } from './local-route.ts';
export { localTokenFor } from './local-tokens.ts';
export { callerPlanner } from './plan.ts';
export { assertAllowed, callerRoute } from './route.ts';
export { callerRoutes } from './routes.ts';
export { authenticate } from './tokens.ts';
export { canSee, visibleTo } from './visibility.ts';
