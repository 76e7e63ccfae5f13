import pMap from 'p-map';
import { type IncidentRecord, incidentIndex } from '../../core/delivery/index.ts';
import { listLogs } from '../../core/log/index.ts';
import type { IndexHit } from '../../core/ports/index.ts';
import {
  type Runtime,
  readRegistration,
  registrationKey,
  type SubscriberPlan,
} from '../../core/runtime/index.ts';
import { type LogId, partitions, readRecords } from '../../core/store/index.ts';
import { type Backlog, backlogOn, sumOf, TAIL_COMMITS } from './backlog.ts';
import { readingOnce } from './reading.ts';
import type { LagReport, SubscriberLag } from './types.ts';

// Nothing is counted as events are written, so lag is measured on a sample whose size does not depend on the store's.
// A paused subscriber drops its wake-ups, so its queue says nothing, and its sample is larger.
const SAMPLE = { logs: 5, pausedLogs: 200, commits: TAIL_COMMITS };
const INCIDENT_LIMIT = 100;

/** Logs that are not reached in this time are left out, so that the API answers in time. */
const MEASURE_MS = 10_000;

export async function measureLag(runtime: Runtime): Promise<LagReport> {
  const cached = readingOnce(runtime);
  const deadline = runtime.clock.now() + MEASURE_MS;
  const planned = Object.values(runtime.wiring.subscribers);
  await cached.store.getMany(planned.map(({ id }) => registrationKey(id)));
  const subscribers = await pMap(planned, (subscriber) => lagOf(runtime, cached, subscriber, deadline), {
    concurrency: 8,
  });
  return { sample: SAMPLE, incidentLimit: INCIDENT_LIMIT, subscribers };
}

/** While the whole app has few, one read lists them for every subscriber. */
async function openIncidents({ store }: Runtime, subscriber: string): Promise<readonly IndexHit[]> {
  const range = { limit: INCIDENT_LIMIT };
  const all = await store.lookup(...incidentIndex('open'), range);
  if (all.more) return (await store.lookup(...incidentIndex('open', { subscriber }), range)).items;
  return all.items.filter(({ pk }) => pk === partitions.incidents(subscriber));
}

async function lagOf(
  runtime: Runtime,
  cached: Runtime,
  subscriber: SubscriberPlan,
  deadline: number,
): Promise<SubscriberLag> {
  const { id, homes } = subscriber;
  const registration = await readRegistration(cached, subscriber);
  const { paused = false } = registration;
  const limit = paused ? SAMPLE.pausedLogs : SAMPLE.logs;
  const [queued, hits, ...pages] = await Promise.all([
    runtime.queues.depth(id),
    openIncidents(cached, id),
    ...Object.keys(homes).map((stream) => listLogs(cached, stream, { limit, reverse: true })),
  ]);
  // The index may still list an incident that has been resolved.
  const incidents = (hits.length > 0 ? await readRecords<IncidentRecord>(runtime, hits) : [])
    .map(({ value }) => value)
    .filter(({ resolution }) => !resolution);

  const logs = new Map<string, { log: LogId; held: boolean }>();
  const add = ({ stream, key }: LogId, held: boolean): unknown =>
    logs.set(partitions.log({ stream, key }), { log: { stream, key }, held });
  for (const log of pages.flatMap((page) => page.logs)) add(log, paused);
  for (const { lane: cursor } of incidents) add(cursor, true);

  const measuring = { runtime, cached, subscriber, registration };
  const backlogs = await pMap(
    logs.values(),
    ({ log, held }): Backlog | Promise<Backlog> =>
      runtime.clock.now() < deadline ? backlogOn(measuring, log, held) : { pending: 0, exact: false },
    { concurrency: 20 },
  );
  const { pending, oldestAt, exact } = sumOf(backlogs);
  return {
    id,
    paused,
    incidents: hits.length < INCIDENT_LIMIT ? incidents.length : INCIDENT_LIMIT,
    pending,
    oldestAt,
    exact: exact && pages.every(({ cursor }) => cursor === null),
    queued,
    sampledLogs: logs.size,
  };
}
