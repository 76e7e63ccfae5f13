export { backOff, newToken, write } from './items.ts';
export { digest, type LogId, logOfPartition, partitions, sameLog, sortable, streams } from './keys.ts';
export { type Listing, listRecords } from './listing.ts';
export { poll } from './poll.ts';
export { deletionOf } from './record-blobs.ts';
export {
  INLINE_BYTES,
  itemsIn,
  putRecord,
  readRecord,
  readRecords,
  recordOf,
  recordsIn,
  rereading,
  type Stored,
  updateRecord,
} from './records.ts';
