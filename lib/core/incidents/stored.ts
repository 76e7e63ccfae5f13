// What resolving incidents stores. The incidents themselves are in ../delivery/stored.ts.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { Cursor } from '../delivery/cursors/cursor.ts';
import type { IncidentRecord } from '../delivery/stored.ts';
import { incidentKey } from '../delivery/stored.ts';
import type { Job } from '../jobs/stored.ts';
import type { ItemKey } from '../ports/ports.ts';
import { digest, partitions, sortable } from '../store/keys.ts';

/** Holds the ids of one message's resolved incidents, in order. */
export function historyKey({
  lane: { subscriber, stream, key, branch = '' },
  position,
}: IncidentRecord): ItemKey {
  return { pk: partitions.incidents(subscriber), sk: `${digest(stream, key, branch, position)}~history` };
}

/** How many messages wait behind an incident, as far as its log has been read. */
export interface HeldCount {
  readonly held: number;
  readonly scanned: Cursor['scanned'];
}

export function heldCountKey(incident: string): ItemKey {
  const { pk, sk } = incidentKey(incident);
  return { pk, sk: `${sk}~held` };
}

export interface BulkParams {
  readonly cause: string;
  readonly action: 'retry' | 'discard';
  readonly reason?: string;
}

export interface BulkState {
  /** The place in the job's list of the next incident. Undefined until the list is stored. */
  readonly next?: number;
}

/** The incidents that a job left alone. The job's `done` counts only those that it resolved. */
export interface Skipped {
  readonly alreadyResolved: number;
  /** Ids that name no incident of the cause. */
  readonly unknown: number;
}

export type BulkJob = Job<BulkParams, BulkState> & { readonly result?: Skipped };

export const IDS_PER_RECORD = 1000;

/** A job's list of incidents has records of its own, because the job's record is rewritten at every step. */
export function listKey(job: string, place: number): ItemKey {
  return { pk: `job-list#${job}`, sk: sortable(Math.floor(place / IDS_PER_RECORD)) };
}

/** It exists once every incident is listed under its log. */
export const INCIDENTS_INDEXED: ItemKey = { pk: 'registry#incidents', sk: 'indexed' };
