export { handlerLog, messageFields } from './log.ts';
export type {
  CheckpointLocation,
  FeedPlan,
  FunctionPlan,
  Grants,
  NodePlan,
  Plan,
  SubscriberPlan,
  Wiring,
} from './plan.ts';
export { queueOf, routed } from './queues.ts';
export { readersOf, readingOnce } from './readers.ts';
export { eachRecord, reportInterruption, splitByKind, wholeBatch } from './receive.ts';
export {
  functionOf,
  hadStarted,
  isFresh,
  isInTime,
  isRebuildable,
  type ReadAt,
  type Registration,
  readAtNow,
  readRegistration,
  registrationCache,
  registrationKey,
  streamsIn,
  subscriberOf,
} from './registry.ts';
export {
  type Deployment,
  definitionOf,
  type FunctionContext,
  type HandlerFactory,
  handlerSeconds,
  invocationSeconds,
  type OnRead,
  type ReaderFactories,
  type ReaderOptions,
  type Receiver,
  type Runtime,
  type Settings,
  settleMs,
} from './runtime.ts';
export { doubtSecrets, everythingUsed, isCurrent, provide } from './services.ts';
export { withinTime } from './time-limit.ts';
export { newLock } from './turns.ts';
