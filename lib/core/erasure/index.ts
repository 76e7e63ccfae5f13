export type {
  Eraser,
  EraserList,
  EraserStep,
  Erasure,
  Finding,
  SubjectLog,
  SubjectMessage,
} from './eraser.ts';
export { replaceRecord } from './replace.ts';
export { ERASED_TEXT, erasedFailure, rewriteCommit, rewriteRecord } from './rewrite.ts';
export { isFirstVisit, packVisited, unpackVisited } from './visited.ts';
