import { thisMoment } from '../ports/moment.ts';
import type { Ports, Wakeup, Write } from '../ports/ports.ts';
import type { Deployment } from '../runtime/runtime.ts';
import { tryWrite } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { JOBS_FUNCTION } from '../store/keys.ts';
import { putRecord, readValue } from '../store/records.ts';
import { type Job, type JobMessage, jobIndexEntry, jobKey } from './stored.ts';

const KEEP_FINISHED_SECONDS = 90 * 86_400;

export interface JobStep<State = unknown>
  extends Partial<Pick<Job<unknown, State>, 'state' | 'done' | 'total' | 'result'>> {
  readonly finished?: boolean;
  /** How long to wait before the next step. */
  readonly waitSeconds?: number;
}

/** Takes a job one step further, in a few seconds. It may run twice from the same state. */
export type JobKind<Params = never, State = never> = (
  deployment: Deployment,
  job: Job<Params, State>,
) => Promise<JobStep>;

export type JobKinds = Readonly<Record<string, JobKind>>;

/** What the jobs function does, in one step and with no record of a job, for each kind of a feature's message. */
export type Chores = Readonly<Record<string, (deployment: Deployment, message: never) => Promise<void>>>;

/** What a reconciliation is for. Default: everything. */
export interface SweepScope {
  readonly subscriber?: string;
  /** Among the subscribers of logs, only wake-ups for commits since this time can have been lost. */
  readonly since?: number;
  /** The name of the subscriber's pause that has ended. It has noted each log whose wake-up it dropped. */
  readonly pause?: string;
}

/**
 * One step of a reconciliation. It wakes whatever lags, and returns the cursor for the next step, or null at the
 * end. With `waitSeconds`, the next step waits that long.
 */
export type Sweep = (
  deployment: Deployment,
  from: SweepScope & { readonly cursor: string | undefined },
) => Promise<{ readonly woken: number; readonly cursor: string | null; readonly waitSeconds?: number }>;

export function wakeJob(id: string, revision: number, nonce?: string): Wakeup<JobMessage> {
  return { queue: JOBS_FUNCTION, group: id, message: { kind: 'job', id, revision, nonce } };
}

export function putJob(ports: Ports, job: Job, expect: number, waitSeconds = 0): Promise<Write> {
  const now = ports.clock.now();
  const running = job.status === 'running';
  const at = waitSeconds > 0 ? Math.ceil(now + waitSeconds * 1000) : undefined;
  return putRecord(
    ports,
    jobKey(job.id),
    { ...job, dueAt: running ? at : undefined },
    {
      expect,
      wakeups: running ? [{ ...wakeJob(job.id, expect + 1), at }] : [],
      indexes: [jobIndexEntry(job)],
      expires: running ? undefined : Math.floor(now / 1000) + KEEP_FINISHED_SECONDS,
    },
  );
}

export function newJob(
  ports: Ports,
  kind: string,
  params: unknown,
  by: string,
  id = `${kind}-${newToken(ports)}`,
): Job {
  const { time, order } = thisMoment(ports);
  return { id, kind, params, by, status: 'running', done: 0, createdAt: time, order, updatedAt: time };
}

/** Starting a job with an id that exists returns that job. An id is up to 100 letters, digits and punctuation. */
export async function startJob(
  ports: Ports,
  kind: string,
  params: unknown,
  by: string,
  id?: string,
): Promise<Job> {
  const job = newJob(ports, kind, params, by, id);
  const isNew = await tryWrite(ports, [await putJob(ports, job, 0)]);
  return isNew ? job : ((await readJob(ports, job.id)) ?? job);
}

export async function readJob(ports: Ports, id: string): Promise<Job | undefined> {
  return readValue<Job>(ports, jobKey(id));
}
