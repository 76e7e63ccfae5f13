import { pMapIterable } from 'p-map';
import { BatonError } from '../../model/errors.ts';
import type { Deployment } from '../deploy/deploy.ts';
import { limits } from '../limits.ts';
import type { IndexHit, Ports } from '../ports.ts';
import type { Runtime } from '../runtime.ts';
import { type Listing, listRecords } from '../storage/listing.ts';
import { readRecord, readRecords, type Stored } from '../storage/records.ts';
import type { Failure } from '../worker/progress.ts';
import { describeIncident, type Incident } from './describe.ts';
import {
  type IncidentRecord,
  type IncidentStatus,
  incidentId,
  incidentIndex,
  incidentKey,
  incidentSortKey,
  subscriberName,
} from './record.ts';

/** Causes are counted among this many of the oldest open incidents. */
const COUNTED_INCIDENTS = 50_000;
const LISTED_CAUSES = 200;
/** Counting what is held can take long, and a request must not. */
const PAGE_MS = 15_000;

export async function findIncident(ports: Ports, id: string): Promise<Stored<IncidentRecord> | undefined> {
  const stored = id.length < 400 ? await readRecord<IncidentRecord>(ports, incidentKey(id)) : undefined;
  return stored?.value.id === id ? stored : undefined;
}

export async function readIncident(ports: Ports, id: string): Promise<Stored<IncidentRecord>> {
  const stored = await findIncident(ports, id);
  if (stored) return stored;
  throw new BatonError('unknown-incident', 'There is no incident with this id', { status: 404 });
}

export interface IncidentFilter {
  readonly status: IncidentStatus;
  readonly subscriber?: string;
  readonly cause?: string;
}

/** Open incidents oldest first, resolved ones newest first. */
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
  const incidents: Incident[] = [];
  const { clock } = deployment.runtime;
  const end = clock.now() + PAGE_MS;
  let bytes = 0;
  for await (const incident of pMapIterable(records, (record) => describeIncident(deployment, record), {
    concurrency: 16,
  })) {
    bytes += Buffer.byteLength(JSON.stringify(incident));
    const last = records[incidents.length - 1];
    if (last && (bytes > limits.pageBytes || clock.now() > end))
      return { incidents, cursor: incidentSortKey(last) };
    incidents.push(incident);
  }
  return { incidents, cursor: page.cursor };
}

export interface Cause {
  readonly cause: string;
  readonly subscriber: string;
  readonly type: string;
  readonly error: Failure;
  readonly count: number;
  /** When the oldest of them was opened. */
  readonly openedAt: string;
}

/** The index entries of open incidents, oldest first. */
export async function* openIncidentKeys(
  { store }: Ports,
  cause?: string,
  most = COUNTED_INCIDENTS,
): AsyncGenerator<IndexHit> {
  const [index, partition] = incidentIndex('open', { cause });
  for (let from: string | undefined, seen = 0; seen < most; ) {
    const { items, more } = await store.lookup(index, partition, { from, limit: 5000 });
    yield* items.filter(({ sort }) => sort !== from);
    if (!more) return;
    from = items.at(-1)?.sort;
    seen += items.length;
  }
}

/** The ids of a cause's open incidents, oldest first, without those that opened since the time `openedBy`. */
export async function openIncidentIds(
  ports: Ports,
  cause: string,
  { limit = Infinity, openedBy = Infinity }: { limit?: number; openedBy?: number },
): Promise<string[]> {
  const ids: string[] = [];
  for await (const hit of openIncidentKeys(ports, cause, Infinity)) {
    if (ids.length === limit) break;
    const openedAt = Number.parseInt(hit.sort, 10);
    // A time that has yet to come is from a clock that was ahead, and does not show that the incident is new.
    if (openedAt <= openedBy || openedAt > ports.clock.now()) ids.push(incidentId(hit));
  }
  return ids;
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
  return records.map(({ value: { cause, lane, type, error, openedAt } }) => ({
    cause,
    subscriber: subscriberName(lane.subscriber),
    type,
    error: { ...error, stack: undefined },
    count: groups.get(cause)?.count ?? 0,
    openedAt: new Date(openedAt).toISOString(),
  }));
}
