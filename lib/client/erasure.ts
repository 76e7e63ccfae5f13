import { BatonError } from '../model/errors.ts';
import type { Key } from '../model/messages.ts';
import { listed, path, pause, type Transport } from './transport.ts';

/** The options of `erase`. */
export interface EraseOptions {
  /** Erases nothing, and only reports what would be erased and where. Default: false. */
  readonly dryRun?: boolean;
  /** Indexes the whole store again first, after a change to a function that `subject` calls. Default: false. */
  readonly reindex?: boolean;
  /** Says that the subject is an id of this other app, whose `remote` has `sameSubjects: false`. Default: it is this app's own id. */
  readonly remote?: string;
}

/** What an erasure has erased, or what a dry run would erase. */
export interface ErasureReport {
  /** The id of its job. */
  readonly id: string;
  /** The count for each kind of place, such as `events` or `rows`. */
  readonly found: Readonly<Record<string, number>>;
  /** The first 100 of those places, and each of the `readers not reached`. */
  readonly places: readonly { readonly place: string; readonly where: string }[];
}

/** One thing that is stored about a subject. */
export interface SubjectData {
  /** The kind of place, such as `events` or `rows`. */
  readonly place: string;
  /** Which one it is. */
  readonly where: string;
  /** What is stored there. */
  readonly data: unknown;
}

interface ErasureJob {
  readonly id: string;
  readonly status: string;
  readonly error?: string;
  readonly dueAt?: number;
  readonly result?: unknown;
}

type Api = Pick<Transport, 'call'>;

/** Resolves when it is time to ask about a running job again. */
type Wait = (job: ErasureJob, polls: number) => Promise<unknown>;

export function backingOff(signal?: AbortSignal): Wait {
  return (_job, polls) => pause(Math.min(0.025 * 2 ** polls, 2), signal);
}

/** The subject is sent only in this body, because URLs are logged. Later calls name the job. */
export function startErasure<Job = ErasureJob>(
  api: Api,
  subject: Key,
  { dryRun, reindex, remote, signal }: EraseOptions & { signal?: AbortSignal } = {},
): Promise<Job> {
  // Each erasure leaves a record and announces itself, so only a dry run is repeated.
  const call = { body: { subject, dryRun, reindex, remote }, repeatable: dryRun === true, signal };
  return api.call('POST', '/erasures', call);
}

export function reportOf({ id, result }: Pick<ErasureJob, 'id' | 'result'>): ErasureReport {
  return { id, found: {}, places: [], ...(result as Partial<ErasureReport> | undefined) };
}

export async function erase(
  api: Api,
  subject: Key,
  options: EraseOptions & { signal?: AbortSignal },
  wait: Wait,
): Promise<ErasureReport> {
  let job = await startErasure(api, subject, options);
  for (let polls = 0; job.status === 'running'; polls++) {
    await wait(job, polls);
    job = await api.call('GET', path`/erasures/${job.id}`, { signal: options.signal });
  }
  if (job.status === 'succeeded') return reportOf(job);
  throw new BatonError('job-failed', `Job ${job.id} failed: ${job.error}`);
}

/** Yields the data of the subject of a dry run that has succeeded. */
export function dataFoundBy(api: Api, id: string, signal?: AbortSignal): AsyncGenerator<SubjectData, void> {
  return listed(api, path`/erasures/${id}/data`, 'data', { signal });
}
