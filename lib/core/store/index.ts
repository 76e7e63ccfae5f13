export { CONFLICT, retryOnConflict, tryWrite } from './conflicts.ts';
export { backOff, FORMAT, newLongToken, newToken, putEach, write } from './items.ts';
export {
  blobPrefix,
  digest,
  ERASURE_BLOBS,
  groupOf,
  JOBS_FUNCTION,
  type LogId,
  logOfPartition,
  partitions,
  sameLog,
  sortable,
  streams,
} from './keys.ts';
export { type Listing, listRecords } from './listing.ts';
export { fillPage, jsonBytes, newPage, type OpenPage } from './page.ts';
export { poll } from './poll.ts';
export { hitPagesIn, hitsIn, itemsIn, lookupAfter } from './ranges.ts';
export {
  blobRemoval,
  deleteBlob,
  deletionOf,
  discardBlobs,
  isRecordBlob,
  noteBlob,
  parseRecordBlob,
  putRecordBlob,
  recordBlobOf,
  removalOf,
  textInBlob,
} from './record-blobs.ts';
export {
  encodeWakeups,
  INLINE_BYTES,
  putRecord,
  readRecord,
  readRecords,
  readValue,
  recordOf,
  recordsIn,
  rereading,
  type Stored,
  updateRecord,
  valuesIn,
} from './records.ts';
export { type IndexPartition, lookupIn, mergedPages, shardedEntry, TIME_SHARDS } from './shards.ts';
