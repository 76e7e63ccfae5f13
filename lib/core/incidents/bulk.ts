import pMap from 'p-map';
import { isBatonError } from '../../model/errors.ts';
import { type JobKind, newJob, putJob } from '../jobs/job.ts';
import type { Job } from '../jobs/stored.ts';
import type { Ports } from '../ports/ports.ts';
import type { Deployment } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { putRecord, readValue } from '../store/records.ts';
import { findIncident, openIncidentIds, readIncident } from './list.ts';
import { resolveIncident } from './resolve.ts';
import {
  type BulkJob,
  type BulkParams,
  type BulkState,
  IDS_PER_RECORD,
  listKey,
  type Skipped,
} from './stored.ts';

/** `IDS_PER_RECORD` is a multiple of this, so a step reads one record. */
const IDS_PER_STEP = 100;
const KEEP_LIST_SECONDS = 90 * 86_400;

/** Starts the job that resolves these incidents of a cause. Without `ids`, it takes those that are open now. */
export async function startBulkJob(
  ports: Ports,
  params: BulkParams,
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

async function storeList(ports: Ports, job: string, ids: readonly string[]): Promise<void> {
  const expires = Math.floor(ports.clock.now() / 1000) + KEEP_LIST_SECONDS;
  for (let place = 0; place < ids.length; place += IDS_PER_RECORD) {
    const part = ids.slice(place, place + IDS_PER_RECORD);
    await write(ports, [await putRecord(ports, listKey(job, place), part, { expires })]);
  }
}

/** Resolves the incidents in the job's list. Those that open later, or open again, are left for a person. */
export const resolveCause: JobKind<BulkParams, BulkState> = async (deployment, job) => {
  const { runtime } = deployment;
  const { id, params, state: { next } = {}, done, total = 0, createdAt } = job;
  const skipped = (job as BulkJob).result ?? { alreadyResolved: 0, unknown: 0 };
  if (next === undefined) {
    const ids = await openIncidentIds(runtime, params.cause, { openedBy: createdAt });
    await storeList(runtime, id, ids);
    return { state: { next: 0 }, total: done + ids.length };
  }
  const from = next % IDS_PER_RECORD;
  const list = (await readValue<string[]>(runtime, listKey(id, next))) ?? [];
  const ids = list.slice(from, from + IDS_PER_STEP);
  const outcomes = await pMap(ids, (incident) => resolveListed(deployment, job, incident), {
    concurrency: 16,
  });
  const count = (outcome: Outcome): number => outcomes.filter((found) => found === outcome).length;
  const resolved = done + count('resolved');
  const result: Skipped = {
    alreadyResolved: skipped.alreadyResolved + count('alreadyResolved'),
    unknown: skipped.unknown + count('unknown'),
  };
  const finished = ids.length < IDS_PER_STEP || resolved + result.alreadyResolved + result.unknown >= total;
  return { state: { next: next + ids.length }, done: resolved, result, finished };
};

type Outcome = 'resolved' | keyof Skipped;

async function resolveListed(
  deployment: Deployment,
  { id: job, params: { cause, ...decision }, by }: Job<BulkParams, BulkState>,
  id: string,
): Promise<Outcome> {
  const { runtime } = deployment;
  if ((await findIncident(runtime, id))?.value.cause !== cause) return 'unknown';
  try {
    await resolveIncident(deployment, id, { ...decision, by, job });
    return 'resolved';
  } catch (error) {
    if (!isBatonError(error, 'already-resolved')) throw error;
    // A step may run twice, and then finds incidents that its first run resolved.
    return (await readIncident(runtime, id)).value.resolution?.job === job ? 'resolved' : 'alreadyResolved';
  }
}
