import { pMapIterable } from 'p-map';
import {
  type IncidentRecord,
  type IncidentStatus,
  incidentIndex,
  incidentSortKey,
  subscriberName,
} from '../../core/delivery/index.ts';
import { openIncidentKeys } from '../../core/incidents/index.ts';
import type { IndexHit } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { type Listing, listRecords, newPage, readRecords } from '../../core/store/index.ts';
import { describeIncident, type Incident } from './describe.ts';

/** Counting the held messages can take long, so a page ends after this time. */
const PAGE_MS = 15_000;

const LISTED_CAUSES = 200;

export interface IncidentFilter {
  readonly status: IncidentStatus;
  readonly subscriber?: string;
  readonly cause?: string;
}

/** Lists open incidents with the oldest first, or resolved incidents with the newest first. */
export async function listIncidents(
  deployment: Deployment,
  { status, subscriber, cause, ...listing }: IncidentFilter & Listing,
): Promise<{ incidents: Incident[]; cursor: string | null }> {
  const index = incidentIndex(status, { subscriber, cause });
  const page = await listRecords<IncidentRecord>(deployment.runtime, index, {
    ...listing,
    reverse: status === 'resolved',
  });
  const records = page.records
    .map(({ value }) => value)
    .filter(({ resolution }) => (resolution ? 'resolved' : 'open') === status)
    .filter(({ lane }) => subscriber === undefined || subscriberName(lane.subscriber) === subscriber);
  const described = newPage<Incident>();
  const { clock } = deployment.runtime;
  const end = clock.now() + PAGE_MS;
  for await (const incident of pMapIterable(records, (record) => describeIncident(deployment, record), {
    concurrency: 16,
  })) {
    const last = records[described.items.length - 1];
    described.add(incident);
    // One incident can be several megabytes, so the one that fills the page is left for the next.
    if (last && (described.isFull() || clock.now() > end))
      return { incidents: described.items.slice(0, -1), cursor: incidentSortKey(last) };
  }
  return { incidents: described.items, cursor: page.cursor };
}

/** A group of open incidents. The type and the error are those of the oldest. */
export interface Cause extends Pick<IncidentRecord, 'cause' | 'type' | 'error'> {
  readonly subscriber: string;
  readonly count: number;
  /** When the oldest incident of the group was opened. */
  readonly openedAt: string;
}

/** Open incidents grouped by cause, the largest group first. */
export async function listCauses(runtime: Runtime): Promise<Cause[]> {
  const groups = new Map<string, { oldest: IndexHit; count: number }>();
  for await (const hit of openIncidentKeys(runtime)) {
    const cause = hit.sort.slice(hit.sort.lastIndexOf('.') + 1);
    const { oldest = hit, count = 0 } = groups.get(cause) ?? {};
    groups.set(cause, { oldest, count: count + 1 });
  }
  const largest = [...groups.values()].sort((a, b) => b.count - a.count).slice(0, LISTED_CAUSES);
  const records = await readRecords<IncidentRecord>(
    runtime,
    largest.map(({ oldest }) => oldest),
  );
  return records.map(({ value: { cause, lane: cursor, type, error, openedAt } }) => ({
    cause,
    subscriber: subscriberName(cursor.subscriber),
    type,
    error: { ...error, stack: undefined },
    count: groups.get(cause)?.count ?? 0,
    openedAt: new Date(openedAt).toISOString(),
  }));
}
