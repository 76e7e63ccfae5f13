// The owner's side of a link between apps. A copier fills a feed for each reader, and `serveFeed` answers from it.

export { deployShares } from './deploy.ts';
export { feedEraser } from './erase.ts';
export { feedFor, localFeedRoutes } from './local-routes.ts';
export { sharePlanner } from './plan.ts';
export { importReader, readReaders } from './readers.ts';
export { DELETE_FEED, deleteFeed, feedRoutes } from './removal.ts';
export { serveFeed } from './serve.ts';
export { type WakeProbe, wakeProbe, wakeProbeKey } from './stored.ts';
