import { type JobKind, newJob, putJob, type Sweep, type SweepScope, wakeJob } from '../../jobs/job.ts';
import { JOB_INDEX, type Job, jobKey } from '../../jobs/stored.ts';
import type { Ports } from '../../ports/ports.ts';
import { required } from '../../ports/required.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../../store/conflicts.ts';
import { newToken } from '../../store/items.ts';
import { listRecords } from '../../store/listing.ts';
import { putRecord, readRecord } from '../../store/records.ts';
import { type Reconciling, reconcilingKey } from '../stored.ts';
import { sweepLogs } from './sweep-logs.ts';

interface State {
  readonly sweep: number;
  readonly cursor?: string;
  /** Someone asked for a reconciliation after this pass had begun, so another pass follows. */
  readonly again?: boolean;
}

/**
 * Starts a reconciliation. If one of the same scope is running, that one is woken and makes one more pass instead.
 * @param lostBefore The time by which whatever was lost could be found. A pass that starts after it is enough.
 */
export function startReconcile(
  ports: Ports,
  params: Pick<SweepScope, 'subscriber'>,
  by: string,
  lostBefore = Infinity,
): Promise<Job> {
  const key = reconcilingKey(params.subscriber);
  return retryOnConflict(async () => {
    const latest = await readRecord<Reconciling>(ports, key);
    const stored = latest && (await readRecord<Job<SweepScope, State>>(ports, jobKey(latest.value.job)));
    if (stored && stored.value.status !== 'failed' && latest.value.askedAt >= lostBefore) return stored.value;
    const running = stored?.value.status === 'running' ? stored : undefined;
    const state = running?.value.state && { ...running.value.state, again: true };
    const job = running ? { ...running.value, state } : newJob(ports, 'reconcile', params, by);
    const next: Reconciling = { job: job.id, askedAt: ports.clock.now() };
    const writes = [
      await putJob(ports, job, running?.revision ?? 0),
      await putRecord(ports, key, next, { expect: latest?.revision ?? 0 }),
    ];
    return (await tryWrite(ports, writes)) ? job : CONFLICT;
  });
}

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
export function reconcileWith(featureSweeps: readonly Sweep[]): JobKind<SweepScope | undefined, State> {
  // A running job has stored its place in this list, so the order must not change.
  const sweeps = [sweepLogs, ...featureSweeps, sweepJobs];
  return async (deployment, { params, state = { sweep: 0 }, done }) => {
    const { clock } = deployment.runtime;
    const end = clock.now() + STEP.ms;
    let { sweep, cursor, again } = state;
    let waitSeconds: number | undefined;
    let woken = done;
    for (let pages = 0; sweep < sweeps.length && pages < STEP.pages && clock.now() < end; pages++) {
      const page = await required(sweeps[sweep], 'a sweep')(deployment, {
        ...params,
        cursor,
      });
      woken += page.woken;
      cursor = page.cursor ?? undefined;
      if (page.cursor === null) sweep++;
      waitSeconds = page.waitSeconds;
      if (waitSeconds) break;
    }
    if (sweep === sweeps.length && again) [sweep, again] = [0, undefined];
    const finished = sweep === sweeps.length;
    return { state: { sweep, cursor, again }, done: woken, result: { woken }, finished, waitSeconds };
  };
}
