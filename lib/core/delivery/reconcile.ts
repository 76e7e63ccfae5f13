import { type JobKind, type Sweep, wakeJob } from '../jobs/job.ts';
import { JOB_INDEX, type Job } from '../jobs/stored.ts';
import { required } from '../ports/required.ts';
import { newToken } from '../store/items.ts';
import { listRecords } from '../store/listing.ts';
import { sweepLogs } from './sweep-logs.ts';

const sweepJobs: Sweep = async ({ runtime }, { cursor, subscriber }) => {
  if (subscriber) return { woken: 0, cursor: null };
  const page = await listRecords<Job>(runtime, JOB_INDEX, { cursor, limit: 500 });
  // Another reconciliation would only repeat this one.
  const running = page.records.filter(
    ({ value }) => value.status === 'running' && value.kind !== 'reconcile',
  );
  if (running.length > 0)
    await runtime.queues.send(
      running.map(({ value, revision }) => wakeJob(value.id, revision, newToken(runtime))),
    );
  return { woken: running.length, cursor: page.cursor };
};

/** A step ends after this long, or this many pages. */
const STEP = { ms: 5000, pages: 50 };

/** Wakes whatever lags, so that a purged queue or a relay that was down loses nothing. `done` counts the wake-ups. */
export function reconcileWith(
  featureSweeps: readonly Sweep[],
): JobKind<{ subscriber?: string } | undefined, { sweep: number; cursor?: string }> {
  // A running job has stored its place in this list, so the order must not change.
  const sweeps = [sweepLogs, ...featureSweeps, sweepJobs];
  return async (deployment, { params, state = { sweep: 0 }, done }) => {
    const { clock } = deployment.runtime;
    const end = clock.now() + STEP.ms;
    let { sweep, cursor } = state;
    let woken = done;
    for (let pages = 0; sweep < sweeps.length && pages < STEP.pages && clock.now() < end; pages++) {
      const page = await required(sweeps[sweep], 'a sweep')(deployment, {
        cursor,
        subscriber: params?.subscriber,
      });
      woken += page.woken;
      cursor = page.cursor ?? undefined;
      if (page.cursor === null) sweep++;
    }
    return { state: { sweep, cursor }, done: woken, result: { woken }, finished: sweep === sweeps.length };
  };
}
