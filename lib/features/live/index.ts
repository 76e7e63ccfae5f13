export { deployLive, sweepLive } from './deploy.ts';
export { livePlanner, planSocket } from './plan.ts';
export { liveRoutes } from './routes.ts';
export { liveServer } from './server.ts';
