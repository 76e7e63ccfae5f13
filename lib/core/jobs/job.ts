import { thisMoment } from '../ports/moment.ts';
import type { ItemKey, Ports, Wakeup, Write } from '../ports/ports.ts';
import type { Deployment } from '../runtime/runtime.ts';
import { tryWrite } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { JOBS_FUNCTION, sortable } from '../store/keys.ts';
import { putRecord, readRecord } from '../store/records.ts';

export const JOB_INDEX = [0, 'jobs'] as const;

const KEEP_FINISHED_SECONDS = 90 * 86_400;

/** Long work in short steps. Each step ends in a write, so a job survives any interruption. */
export interface Job<Params = unknown, State = unknown> {
  readonly id: string;
  readonly kind: string;
  readonly params: Params;
  readonly status: 'running' | 'succeeded' | 'failed';
  /** Where the last step stopped. Undefined before the first. */
  readonly state?: State;
  /** For a progress bar. */
  readonly done: number;
  readonly total?: number;
  readonly result?: unknown;
  readonly error?: string;
  /** Steps in a row that threw. */
  readonly failures?: number;
  /** The next step waits until this time. */
  readonly dueAt?: number;
  readonly by: string;
  readonly createdAt: number;
  /** The value of `Ports.nextOrder` when the job was created. */
  readonly order?: number;
  readonly updatedAt: number;
}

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

/**
 * One step of a reconciliation. It wakes whatever lags, and returns the cursor for the next step, or null at the
 * end.
 */
export type Sweep = (
  deployment: Deployment,
  from: { readonly cursor: string | undefined; readonly subscriber?: string },
) => Promise<{ readonly woken: number; readonly cursor: string | null }>;

export interface JobMessage {
  readonly kind: 'job';
  readonly id: string;
  readonly revision: number;
  readonly nonce?: string;
}

export function jobKey(id: string): ItemKey {
  return { pk: 'job#all', sk: id };
}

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
      indexes: [{ partition: JOB_INDEX[1], sort: `${sortable(job.createdAt, 14)}.${job.id}` }],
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
  return (await readRecord<Job>(ports, jobKey(id)))?.value;
}
