export { unsentCommand } from './answered.ts';
export { addressCommand, awaitReply, handlerOfRequest, sendCommand, wasRequested } from './commands.ts';
export { checkedId, fingerprintOf, idConflict, publicationOf, type Receipt } from './publication.ts';
export { publish, withoutRaceLimit } from './publish.ts';
export { isBehindQueued, noteQueued, notingGrants, replyToQueued } from './queued.ts';
export { claimedInRuns } from './runs.ts';
export { storeRequest, unfinishedRequests } from './staged.ts';
export { stagedInLogsAt } from './staged-waits.ts';
export {
  type Claim,
  type Claimed,
  claimIndexes,
  claimKey,
  inboxKeyOfClaim,
  type Publication,
  REQUEST_SHARDS,
  requestIndex,
  STORE_REQUEST,
} from './stored.ts';
export { storeWhole } from './whole.ts';
