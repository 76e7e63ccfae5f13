export { catalogueEntry, hasLogs, listLogs, logsAfter } from './catalogue.ts';
export { type Commit, commitOf, contentOf, nextCommit, progressIn, seal, slotOf } from './commit.ts';
export { CORRELATION_INDEX, correlationPartition } from './correlation-index.ts';
export { delayPlace, postInQueue, readDelayQueue } from './delay-queue.ts';
export { bytesOf, type Entry, entryOf, hears, type OutboxMessage } from './entries.ts';
export { eventEnvelope, placeOfId, sendEnvelope } from './envelope.ts';
export { inboxLog, postToInbox, wakeForSend } from './inbox.ts';
export { type DeliveryState, decodeProgress, isFinished, type Progress, progressInItem } from './progress.ts';
export {
  commitAt,
  commitsFrom,
  eventsAfter,
  readBackwards,
  readEvent,
  readHead,
  readPage,
  type StoredEvent,
  sequenceBefore,
} from './read.ts';
export { WAIT_INDEX, WAIT_SHARDS, waitPartition, waitSort } from './wait-index.ts';
export type { CursorId, Wake } from './wake.ts';
