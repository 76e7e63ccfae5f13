export { hasLogs, listLogs, logsAfter } from './catalogue.ts';
export { type Commit, commitOf, contentOf, nextCommit, progressIn, seal } from './commit.ts';
export { postInQueue, readDelayQueue } from './delay-queue.ts';
export {
  aboutAll,
  byOwnersOrder,
  bytesOf,
  type Content,
  decodeContent,
  type Entry,
  encodeContent,
  entryOf,
  hears,
  type OutboxMessage,
  type OwnersPlace,
} from './entries.ts';
export { eventEnvelope, placeOfId, sendEnvelope } from './envelope.ts';
export { inboxLog, postToInbox } from './inbox.ts';
export { awaitLastCommit, hasCommitAfter, readLatestPage } from './latest.ts';
export { pointerTo } from './pointers.ts';
export {
  type DeliveryState,
  decodeProgress,
  encodeProgress,
  hasPassed,
  isFinished,
  type Progress,
  progressInItem,
  type WaitReason,
} from './progress.ts';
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
export { type SortedPart, sortedParts } from './sorted-parts.ts';
export {
  CORRELATION_INDEX,
  catalogueEntry,
  correlationEntry,
  correlationPartition,
  delayPlace,
  type Header,
  personalBlob,
  SUBJECT_INDEX,
  SUBJECT_SHARDS,
  slotOf,
  subjectPartition,
  WAIT_INDEX,
  WAIT_SHARDS,
  waitPartition,
  waitSort,
} from './stored.ts';
export { pointerPartition, unsortedList } from './stored-pointers.ts';
export type { CursorId, Wake } from './wake.ts';
