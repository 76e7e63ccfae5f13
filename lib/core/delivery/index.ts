export { attempt, isPromise, REPLAY_BRANCH } from './attempt.ts';
export { deliveriesOf, isDiscarded, listensTo, nextDelivery, readMore } from './backlog.ts';
export { firstPositionOf } from './burst.ts';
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
} from './catch-up.ts';
export type { Consumer, Draft, PerKeyConsumer, Result } from './consumer.ts';
export { checkedReplacement, correct, putCorrection, readCorrections } from './corrections.ts';
export { attemptOwner, MAX_CRASHES, mayHaveCrashed, mayStillRun, recoveryAction } from './crashes.ts';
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
} from './cursor.ts';
export { type Hold, retryTime } from './failure.ts';
export { gatheringWorker } from './gathering-worker.ts';
export { openIncident, putIncident, subscriberName } from './incident.ts';
export { type Ignored, ignoredAtEnd, lastHeard, progressOf } from './lag.ts';
export { logDraft } from './log-draft.ts';
export { behindMarks, checkMarks, resetMarks } from './marks.ts';
export { searchPage } from './open-logs.ts';
export { type Contract, contract } from './outcome.ts';
export { assertSubscriber, pause, resume, resumeJob } from './pause.ts';
export { leaveForResume } from './paused-wakeups.ts';
export { reconcileWith, startReconcile } from './reconcile.ts';
export { listenersOf, type RelayHook, relayWith } from './relay.ts';
export { DISCARDED } from './replies.ts';
export { deleteProgress, type Move, putAnswered, putProgress, save } from './save.ts';
export { changeSharedNotes, forgetSharedProgress, readSharedNotes } from './shared-progress.ts';
export { type Member, sharedWorker } from './shared-worker.ts';
export {
  type Correction,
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
export { wakeupsOnLog, workOnLog } from './sweep-logs.ts';
export { holdOnSideCursor } from './unordered.ts';
export { groupedByTarget, wakeCursor } from './wake.ts';
export { worker } from './worker.ts';
