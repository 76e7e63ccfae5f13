export { type Aftermath, aftermathOf } from './aftermath.ts';
export { resolveCause, startBulkJob } from './bulk.ts';
export { eraseQuotesInJobs } from './bulk-reasons.ts';
export {
  eraseCursorErrors,
  eraseIncidentsIn,
  type IncidentsPosition,
  incidentEraser,
  readIncidents,
} from './erase.ts';
export { countHeld, heldBehind } from './held.ts';
export { deliveryOfIncident, openIncidentIds, openIncidentKeys, readIncident } from './list.ts';
export { eraseQuotes } from './quotes.ts';
export { resolveIncident } from './resolve.ts';
export type { BulkJob } from './stored.ts';
