export { changedFields } from './changed-fields.ts';
export type {
  Eraser,
  EraserList,
  EraserStep,
  Erasure,
  Finding,
  QuotingReply,
  SubjectLog,
  SubjectMessage,
} from './eraser.ts';
export { NO_NOTES, notesOf } from './notes.ts';
export { folded, wordsLeftIn } from './own-words.ts';
export { hasPlaceholder, isChoice, isPlaceholder, looksErased, withPlaceholders } from './placeholders.ts';
export { fieldNamesOf, leavesOf, lostValues, valuesOf, withoutDifference } from './quoted-text.ts';
export { newQuotes, type Quotes } from './quotes.ts';
export { replaceRecord } from './replace.ts';
export { ERASED_TEXT, erasedFailure, rewriteCommit, rewriteRecord } from './rewrite.ts';
export {
  ERROR_COMMITS,
  ERROR_ITEMS,
  IMPORTED_REASONS,
  listedIn,
  type Note,
  notesPartition,
  READ_NOTES,
  REPLACEMENTS,
  REPLY_NOTES,
  type ReadNote,
  type ReplyNote,
  readHash,
  readNotesOf,
} from './stored.ts';
export { isFirstVisit, packVisited, unpackVisited } from './visited.ts';
