import pMap from 'p-map';
import { findMessageType } from '../../model/app.ts';
import { incidentIndexEntries } from '../delivery/failures/incident.ts';
import { CALLS_AT_ONCE } from '../delivery/reconciling/catch-up.ts';
import {
  type Correction,
  type IncidentRecord,
  type IncidentStatus,
  incidentIndex,
  incidentsOfLog,
} from '../delivery/stored.ts';
import type { Eraser, EraserStep, Erasure, Finding, SubjectLog } from '../erasure/eraser.ts';
import { lostValues } from '../erasure/quoted-text.ts';
import { replaceRecord } from '../erasure/replace.ts';
import { ERASED_TEXT, erasedFailure, rewriteRecord } from '../erasure/rewrite.ts';
import { isFirstVisit } from '../erasure/visited.ts';
import type { Entry } from '../log/entries.ts';
import { encodeProgress, progressInItem } from '../log/progress.ts';
import { distinct } from '../ports/distinct.ts';
import { getOrCreate } from '../ports/get-or-create.ts';
import type { Item, ItemKey } from '../ports/ports.ts';
import { type Registration, subscriberOf } from '../runtime/registry.ts';
import type { Deployment, Runtime } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { digest, type LogId, partitions, sortable } from '../store/keys.ts';
import { hitsIn, itemsIn, lookupAfter } from '../store/ranges.ts';
import { putRecord, recordOf, recordsIn } from '../store/records.ts';
import { eraseReasonOfJob } from './bulk-reasons.ts';
import { deliveryOfIncident } from './list.ts';
import { INCIDENTS_INDEXED } from './stored.ts';

export const INCIDENTS_PER_STEP = 250;

/** A place in a pass over all incidents. An incident only ever goes from open to resolved. */
export interface IncidentsPosition {
  readonly status: IncidentStatus;
  readonly after?: string;
}

interface Incident {
  readonly item: Item;
  readonly record: IncidentRecord;
}

/** Erases the error text of incidents and cursors, the data of corrections, and the reasons that people gave for both. */
export const incidentEraser: Eraser<IncidentsPosition> = { inLog: eraseIncidentsIn, step: indexOlder };

export async function eraseIncidentsIn(
  deployment: Deployment,
  erasure: Erasure,
  { log, messages }: Pick<SubjectLog, 'log' | 'messages'>,
): Promise<Finding[]> {
  const { runtime } = deployment;
  const keys: ItemKey[] = [];
  for await (const hit of hitsIn(runtime, incidentsOfLog(log), {})) keys.push(hit);
  const incidents = await readIncidents(runtime, keys);
  const subscribers = distinct([
    ...(await followersOf(runtime, erasure, log)),
    ...messages.flatMap(({ entry }) => entry.to ?? []),
    ...incidents.map(({ record }) => record.lane.subscriber),
  ]);
  const options = { concurrency: CALLS_AT_ONCE };
  const first = messages.find(({ entry }) => !entry.to)?.position;
  const found = [
    ...(await pMap(incidents, (incident) => eraseIncident(deployment, erasure, incident, first), options)),
    ...(await pMap(subscribers, (id) => eraseCursorErrors(runtime, erasure, id, { log, messages }), options)),
    ...(await pMap(subscribers, (id) => eraseCorrections(runtime, erasure, id, { log, messages }), options)),
  ];
  return found.flat();
}

export async function readIncidents(runtime: Runtime, keys: readonly ItemKey[]): Promise<Incident[]> {
  const items = await runtime.store.getMany(keys.map(({ pk, sk }) => ({ pk, sk })));
  return Promise.all(
    items
      .filter((item) => item !== undefined)
      .map(async (item) => ({ item, record: (await recordOf<IncidentRecord>(runtime, item)).value })),
  );
}

const registrations = new WeakMap<Erasure, ReturnType<typeof recordsIn<Registration>>>();

/** The registry also has the subscribers that have left the app, whose corrections stay. */
async function followersOf(runtime: Runtime, erasure: Erasure, { stream }: LogId): Promise<string[]> {
  const all = getOrCreate(registrations, erasure, () =>
    recordsIn<Registration>(runtime, partitions.registry),
  );
  return (await all).filter(({ value }) => Object.hasOwn(value.homes, stream)).map(({ key }) => key.sk);
}

/** `first` is the sequence of the subject's first event in the incident's log. */
async function eraseIncident(
  { runtime, app }: Deployment,
  erasure: Erasure,
  { item, record }: Incident,
  first = Infinity,
): Promise<Finding[]> {
  const { error, resolution } = record;
  if (!erasedFailure(error) && !hasText(resolution?.reason)) return [];
  if (!isFirstVisit(erasure, `incident ${record.id}`)) return [];
  const entry = await entryOfIncident(runtime, record);
  const isTheirs = entry !== undefined && erasure.concerns(entry);
  // A message that is about nobody can still fail with the state of its log in the error. A topic's log has no state.
  const isOfOthers = entry?.origin ?? findMessageType(app, record.type)?.personal;
  // A view's row and a debounced processor's burst hold the log's earlier events, so their errors can quote those.
  const { view, debounce } = subscriberOf(runtime.wiring, record.lane.subscriber) ?? {};
  const sawTheirs = (view ?? debounce) !== undefined && record.position > first;
  if (entry && !isTheirs && isOfOthers && !sawTheirs) return [];
  const erased: IncidentRecord = {
    ...record,
    error: erasedFailure(error) ?? error,
    resolution: resolution && { ...resolution, reason: resolution.reason && ERASED_TEXT },
  };
  // The job comes first, because only the incident's text leads here again after a crash.
  if (resolution?.job && resolution.reason) await eraseReasonOfJob(runtime, erasure, resolution.job);
  if (!erasure.dryRun) await replaceRecord(runtime, item, erased, { indexes: incidentIndexEntries(record) });
  // A dry run would otherwise count it again among the incidents that quote the subject.
  isFirstVisit(erasure, `quotes ${record.id}`);
  const data = isTheirs ? { error: error.message, reason: resolution?.reason } : undefined;
  return [{ place: 'incidents', where: record.id, data }];
}

/** The message may have expired, and then nothing says whose it was. */
export async function entryOfIncident(runtime: Runtime, record: IncidentRecord): Promise<Entry | undefined> {
  const commit = await runtime.store.get({ pk: partitions.log(record.lane), sk: record.slot });
  return (commit?.payload ?? commit?.blob) ? (await deliveryOfIncident(runtime, record)).entry : undefined;
}

function hasText(text: string | undefined): boolean {
  return Boolean(text) && text !== ERASED_TEXT;
}

/** Erases the last error in the progress items of one subscriber's cursors on a log, side cursors included. */
export async function eraseCursorErrors(
  runtime: Runtime,
  erasure: Erasure,
  subscriber: string,
  { log, messages }: Pick<SubjectLog, 'log' | 'messages'>,
): Promise<Finding[]> {
  const isTopic = messages.some(({ entry }) => entry.origin);
  const found: Finding[] = [];
  for await (const item of itemsIn(runtime, partitions.progress(subscriber, log))) {
    const progress = progressInItem(item);
    const error = progress.deliveryState.error && erasedFailure(progress.deliveryState.error);
    if (!error || (isTopic && !messages.some(({ position }) => position === progress.position + 1))) continue;
    const body = JSON.stringify(
      encodeProgress({ ...progress, deliveryState: { ...progress.deliveryState, error } }),
    );
    if (!erasure.dryRun) await rewriteRecord(runtime, item, { body });
    found.push({ place: 'errors', where: `${log.stream}/${log.key}, for ${subscriber}` });
  }
  return found;
}

async function eraseCorrections(
  runtime: Runtime,
  erasure: Erasure,
  subscriber: string,
  { log, messages }: Pick<SubjectLog, 'log' | 'messages'>,
): Promise<Finding[]> {
  const positions = messages.map(({ position }) => position).sort((a, b) => a - b);
  const range = { from: sortable(positions[0] ?? 0), to: sortable((positions.at(-1) ?? 0) + 1) };
  const found: Finding[] = [];
  for await (const item of itemsIn(runtime, partitions.corrections(subscriber, log), range)) {
    const { value: correction } = await recordOf<Correction>(runtime, item);
    const { replacement, erasedFor, reason } = correction;
    const originals = messages.filter(
      ({ position, entry }) => position === correction.position && (entry.to ?? subscriber) === subscriber,
    );
    const original = originals.find(({ entry }) => entry.to) ?? originals[0];
    if (!original) continue;
    const erased = replacement && erasure.erase({ type: original.entry.type, ...replacement, erasedFor });
    if (!erased && !hasText(reason)) continue;
    const next: Correction = {
      ...correction,
      reason: reason && ERASED_TEXT,
      ...(erased && {
        replacement: { version: erased.version, data: erased.data },
        erasedFor: erased.erasedFor,
      }),
    };
    const lost = erased ? lostValues(replacement?.data, erased.data) : [];
    await erasure.notes.addValues(lost);
    await erasure.notes.addRead(log, lost);
    if (!erasure.dryRun) await replaceRecord(runtime, item, next);
    const where = `${log.stream}/${log.key} at ${correction.position}, for ${subscriber}`;
    found.push({ place: 'corrections', where, data: { data: erased && replacement?.data, reason } });
  }
  return found;
}

/** 0.1.0 did not list incidents by their log. The first erasure adds those entries, and a dry run before it reads them all. */
async function indexOlder(
  deployment: Deployment,
  erasure: Erasure,
  state: IncidentsPosition | undefined,
): Promise<EraserStep<IncidentsPosition>> {
  const { runtime } = deployment;
  if (!state && (await runtime.store.get(INCIDENTS_INDEXED))) return {};
  const { status, after }: IncidentsPosition = state ?? { status: 'open' };
  const page = await lookupAfter(runtime, incidentIndex(status), { after, limit: INCIDENTS_PER_STEP });
  const older = (await readIncidents(runtime, page.items)).filter(
    ({ item, record }) => (item.indexes?.length ?? 0) < incidentIndexEntries(record).length,
  );
  const theirs = new Set<string>();
  if (older.length > 0) for await (const { log } of erasure.logs()) theirs.add(digest(log.stream, log.key));
  async function visit(incident: Incident): Promise<Finding[]> {
    const { item, record } = incident;
    const isTheirs = theirs.has(digest(record.lane.stream, record.lane.key));
    const found = isTheirs ? await eraseIncident(deployment, erasure, incident) : [];
    // Whoever else writes the incident first adds the entry too.
    if (found.length === 0 && !erasure.dryRun)
      await replaceRecord(runtime, item, record, { indexes: incidentIndexEntries(record) });
    return found;
  }

  const found = (await pMap(older, visit, { concurrency: CALLS_AT_ONCE })).flat();
  if (page.more) return { found, state: { status, after: page.items.at(-1)?.sort ?? after } };
  if (status === 'open') return { found, state: { status: 'resolved' } };
  if (!erasure.dryRun) await write(runtime, [await putRecord(runtime, INCIDENTS_INDEXED, undefined)]);
  return { found };
}
