// The reader's side of a link between apps. A puller asks the owner for its feed, and keeps copies in this app's logs.

export { deployRemotes, remoteProblems, retryUpgraded, sweepRemotes } from './deploy.ts';
export { onHistoryArrived } from './late-history.ts';
export { findCopies } from './missing.ts';
export { remotePlanner } from './plan.ts';
export { IDLE_SECONDS } from './pull.ts';
export {
  type ErasedEvents,
  type ErasedInOwnerMessage,
  erasedEventsKey,
  type Link,
  linkKey,
  listedCommitKey,
  readLink,
} from './stored.ts';
