export { attempt, isPromise, REPLAY_BRANCH } from './attempts/attempt.ts';
export { holdOnSideCursor } from './attempts/unordered.ts';
export type { Consumer, Draft, PerKeyConsumer, Result } from './consumer.ts';
export { deliveriesOf, listensTo, nextDelivery, readMore } from './cursors/backlog.ts';
export { firstPositionOf, isDiscarded } from './cursors/burst.ts';
export { checkedReplacement, correct, putCorrection, readCorrections } from './cursors/corrections.ts';
export {
  type Cursor,
  checkpointLocationOf,
  type Delivery,
  loadCursor,
  newCursor,
  outboxMessageOf,
  progressKeyOf,
  progressLogOf,
  timerFired,
} from './cursors/cursor.ts';
export { type Ignored, ignoredAtEnd, lastHeard, progressOf } from './cursors/lag.ts';
export { changeSharedNotes, forgetSharedProgress, readSharedNotes } from './cursors/shared-progress.ts';
export {
  attemptOwner,
  MAX_CRASHES,
  mayHaveCrashed,
  mayStillRun,
  recoveryAction,
} from './failures/crashes.ts';
export { type Hold, retryTime } from './failures/failure.ts';
export { openIncident, putIncident, subscriberName } from './failures/incident.ts';
export {
  CALLS_AT_ONCE,
  type Goal,
  idleSeconds,
  isHeld,
  type Lagging,
  LOGS_PER_STEP,
  nextLogs,
  type Walk,
  walkOn,
  watchGoals,
} from './reconciling/catch-up.ts';
export { behindMarks, checkMarks, resetMarks } from './reconciling/marks.ts';
export { searchPage } from './reconciling/open-logs.ts';
export { assertSubscriber, pause, resume, resumeJob } from './reconciling/pause.ts';
export { leaveForResume } from './reconciling/paused-wakeups.ts';
export { reconcileWith, startReconcile } from './reconciling/reconcile.ts';
export { wakeupsOnLog, workOnLog } from './reconciling/sweep-logs.ts';
export { logDraft } from './saving/log-draft.ts';
export { type Contract, contract, uncheckedReply } from './saving/outcome.ts';
export { DISCARDED } from './saving/replies.ts';
export { addedBy, forSender, type ReadTracker, trackReads } from './saving/reply-reads.ts';
export { deleteProgress, type Move, putAnswered, putProgress, save } from './saving/save.ts';
export {
  type Correction,
  cursorOfPartition,
  type IncidentRecord,
  type IncidentStatus,
  incidentId,
  incidentIndex,
  incidentKey,
  incidentSortKey,
  outboxOf,
  progressItemKey,
  type Reply,
  sharedEntryName,
  sharedProgressKey,
} from './stored.ts';
export { batchList } from './stored-batches.ts';
export type { Pass } from './stored-marks.ts';
export { listenersOf, type RelayHook, relayWith } from './waking/relay.ts';
export { groupedByTarget, wakeCursor } from './waking/wake.ts';
export { gatheringWorker } from './workers/gathering-worker.ts';
export { type Member, sharedWorker } from './workers/shared-worker.ts';
export { worker } from './workers/worker.ts';
