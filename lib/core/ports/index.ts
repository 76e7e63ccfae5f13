export { chunks, chunksWithin } from './chunks.ts';
export { distinct } from './distinct.ts';
export { type Failure, failureOf, loggable, messageOf } from './error-text.ts';
export { getOrCreate } from './get-or-create.ts';
export { groupBy } from './group-by.ts';
export { limits } from './limits.ts';
export { isBefore, MAX_SKEW_MS } from './moment.ts';
export {
  type Execution,
  INDEX_COUNT,
  type IndexEntry,
  type IndexHit,
  type Item,
  type ItemKey,
  type Monitor,
  type Page,
  type Pointers,
  type Ports,
  type QueueRecord,
  type Range,
  type Secrets,
  type Store,
  type Wakeup,
  type Write,
} from './ports.ts';
export {
  FEED_PROTOCOL,
  type FeedAnswer,
  type FeedEvent,
  type FeedItem,
  type PullMessage,
  pullerOf,
  pullWakeup,
} from './remotes.ts';
export { required } from './required.ts';
export { LOCAL_SOCKET_PATH, SOCKET_LIFETIME_MS, type SocketServer, type Sockets } from './sockets.ts';
export { type AslFlow, type AslState, type EndedMessage, TIMED_OUT } from './state-machine.ts';
export { sum } from './sum.ts';
export { isUnavailable, Unavailable } from './unavailable.ts';
