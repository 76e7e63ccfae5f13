export {
  endImport,
  eraseImportedQuotes,
  IMPORTED_QUOTES_JOB,
  noteImportedValues,
  withoutImportedQuotes,
} from './imported-quotes.ts';
export { erasureJob } from './job.ts';
export {
  partsOf,
  peopleIn,
  personalTypes,
  type Redactor,
  redactor,
} from './messages.ts';
export { onErasedInOwner } from './owners.ts';
export { applyAgain, deployErasure, keepRecord, readErasures } from './records.ts';
export { checkIndex, indexAgain } from './reindex.ts';
export { erasureRoutes } from './routes.ts';
export { ERASURE_JOB, type ErasureRecord } from './stored.ts';
