import pMap from 'p-map';
import { isBatonError } from '../../model/errors.ts';
import { type Job, type JobKind, newJob, putJob } from '../jobs/job.ts';
import type { ItemKey, Ports } from '../ports/ports.ts';
import type { Deployment } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { sortable } from '../store/keys.ts';
import { putRecord, readRecord } from '../store/records.ts';
import { findIncident, openIncidentIds, readIncident } from './list.ts';
import { type Decision, resolveIncident } from './resolve.ts';

type Params = Pick<Decision, 'action' | 'reason'> & { readonly cause: string };

interface State {
  /** The place in the job's list of the next incident. Undefined until the list is stored. */
  readonly next?: number;
}

/** The incidents that a job left alone. Its `done` counts only those that it resolved itself. */
export interface Skipped {
  readonly alreadyResolved: number;
  /** Ids that name no incident of the cause. */
  readonly unknown: number;
}

export type BulkJob = Job<Params, State> & { readonly result?: Skipped };

const IDS_PER_RECORD = 1000;
/** It divides `IDS_PER_RECORD`, so a step reads one record. */
const IDS_PER_STEP = 100;
const KEEP_LIST_SECONDS = 90 * 86_400;

/** Starts the job that resolves these incidents of a cause. Without `ids`, it takes those that are open now. */
export async function startBulkJob(
  ports: Ports,
  params: Params,
  by: string,
  ids?: readonly string[],
): Promise<Job> {
  let job = newJob(ports, 'resolve-cause', params, by);
  if (ids) {
    const distinct = [...new Set(ids)];
    await storeList(ports, job.id, distinct);
    job = { ...job, state: { next: 0 }, total: distinct.length };
  }
  await write(ports, [await putJob(ports, job, 0)]);
  return job;
}

/** The list is kept beside the job, whose own record is written at every step. */
function listKey(job: string, place: number): ItemKey {
  return { pk: `job-list#${job}`, sk: sortable(Math.floor(place / IDS_PER_RECORD)) };
}

async function storeList(ports: Ports, job: string, ids: readonly string[]): Promise<void> {
  const expires = Math.floor(ports.clock.now() / 1000) + KEEP_LIST_SECONDS;
  for (let place = 0; place < ids.length; place += IDS_PER_RECORD) {
    const part = ids.slice(place, place + IDS_PER_RECORD);
    await write(ports, [await putRecord(ports, listKey(job, place), part, { expires })]);
  }
}

/** Resolves the incidents in the job's list. Those that open later, or open again, are left for a person. */
export const resolveCause: JobKind<Params, State> = async (deployment, job) => {
  const { runtime } = deployment;
  const { id, params, state: { next } = {}, done, total = 0, createdAt } = job;
  const skipped = (job as BulkJob).result ?? { alreadyResolved: 0, unknown: 0 };
  if (next === undefined) {
    const ids = await openIncidentIds(runtime, params.cause, { openedBy: createdAt });
    await storeList(runtime, id, ids);
    return { state: { next: 0 }, total: done + ids.length };
  }
  const from = next % IDS_PER_RECORD;
  const list = (await readRecord<string[]>(runtime, listKey(id, next)))?.value ?? [];
  const ids = list.slice(from, from + IDS_PER_STEP);
  const fates = await pMap(ids, (incident) => resolveListed(deployment, job, incident), { concurrency: 16 });
  const count = (fate: Fate): number => fates.filter((found) => found === fate).length;
  const resolved = done + count('resolved');
  const result: Skipped = {
    alreadyResolved: skipped.alreadyResolved + count('alreadyResolved'),
    unknown: skipped.unknown + count('unknown'),
  };
  const finished = ids.length < IDS_PER_STEP || resolved + result.alreadyResolved + result.unknown >= total;
  return { state: { next: next + ids.length }, done: resolved, result, finished };
};

type Fate = 'resolved' | keyof Skipped;

async function resolveListed(
  deployment: Deployment,
  { id: job, params: { cause, ...decision }, by }: Job<Params, State>,
  id: string,
): Promise<Fate> {
  const { runtime } = deployment;
  if ((await findIncident(runtime, id))?.value.cause !== cause) return 'unknown';
  try {
    await resolveIncident(deployment, id, { ...decision, by, job });
    return 'resolved';
  } catch (error) {
    if (!isBatonError(error, 'already-resolved')) throw error;
    // A step may run twice, and then meets its own work.
    return (await readIncident(runtime, id)).value.resolution?.job === job ? 'resolved' : 'alreadyResolved';
  }
}
