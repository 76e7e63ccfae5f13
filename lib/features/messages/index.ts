export { checkedStream } from './log-routes.ts';
export { messageRoutes } from './routes.ts';
