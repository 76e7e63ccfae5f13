export { inboxKeyOfClaim } from './append.ts';
export { addressCommand, awaitReply, handlerOfRequest, sendCommand, wasRequested } from './commands.ts';
export {
  type Claim,
  type Claimed,
  checkedId,
  claimIndexes,
  claimKey,
  fingerprintOf,
  idConflict,
  type Publication,
  publicationOf,
  type Receipt,
} from './publication.ts';
export { publish } from './publish.ts';
export { claimedInRuns } from './runs.ts';
export { STORE_REQUEST, storeRequest, unfinishedRequests } from './staged.ts';
export { stagedInLogsAt } from './staged-waits.ts';
export { storeWhole } from './whole.ts';
