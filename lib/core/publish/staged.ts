import { type JobKind, newJob, putJob } from '../jobs/job.ts';
import { type Job, jobKey, STAGED_JOB } from '../jobs/stored.ts';
import type { ItemKey, Ports, Write } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { backOff, newToken, write } from '../store/items.ts';
import { partitions } from '../store/keys.ts';
import { itemsIn } from '../store/ranges.ts';
import { deletionOf } from '../store/record-blobs.ts';
import { putRecord, readValue } from '../store/records.ts';
import { HotKey } from './append.ts';
import { inboxMessagesOf } from './publication.ts';
import { logsOf, publishRest } from './publish.ts';
import { type Outcome, repeatsIn } from './repeats.ts';
import { noticeFor, putNotice, sentAt } from './staged-waits.ts';
import { type Publication, requestKey, STORE_REQUEST, type StagedParams } from './stored.ts';

// A request that is too large for one transaction is staged: one write stores all of it, together with a job.
// The API then publishes it part by part. If the API runs out of time or dies, the job publishes the rest.

/** The job starts by itself this long after staging, by when the API has finished or stopped. */
const JOB_DELAY_SECONDS = 20;
const JOB_STEP_MS = 10_000;
const PARTS_AT_ONCE = 500;

export interface Staged {
  readonly job: Job<StagedParams>;
  readonly parts: readonly Publication[];
  readonly outcomes: Map<Publication, Outcome>;
  /** How many of the parts are stored. */
  done: number;
}

/** A sender's staged requests that are not wholly in their logs yet, the oldest first. */
export async function unfinishedRequests(ports: Ports, source: string): Promise<ItemKey[]> {
  const keys: ItemKey[] = [];
  for await (const { pk, sk } of itemsIn(ports, partitions.requests(source))) keys.push({ pk, sk });
  return keys;
}

/** Once this returns, every part will be stored, whatever happens to this process. Each part must be deduplicated. */
export async function stage(
  ports: Ports,
  source: string,
  parts: readonly Publication[],
  earlier: readonly ItemKey[],
): Promise<Staged> {
  const started = newJob(ports, STORE_REQUEST, undefined, source, STAGED_JOB + newToken(ports));
  const place = Number.parseInt(earlier.at(-1)?.sk ?? '0', 10) + 1;
  const request = requestKey(source, place, started.id);
  const now = ports.clock.now();
  const notice = noticeFor(parts, started.id, now);
  const job = { ...started, params: { request, earlier, notice }, total: parts.length };
  await write(ports, [
    await putRecord(ports, request, notice ? parts.map((part) => sentAt(now, part)) : parts, { expect: 0 }),
    ...(notice ? [await putNotice(ports, notice)] : []),
    await putJob(ports, job, 0, JOB_DELAY_SECONDS),
  ]);
  return { job, parts, outcomes: new Map(), done: 0 };
}

/** Publishes a staged request until `deadline`, and leaves the rest to its job. Returns whether every part is stored. */
export async function publishStaged(runtime: Runtime, staged: Staged, deadline: number): Promise<boolean> {
  const { job, parts } = staged;
  const { request, notice } = job.params;
  // The request is accepted, so no failure here may reach its caller as a refusal. The job tries again.
  const report = (error: unknown): void =>
    runtime.monitor.report('request-handed-over', {
      job: job.id,
      error: error instanceof Error ? error.name : undefined,
    });
  await publishParts(runtime, staged, deadline).catch(report);
  const isWhole = staged.done === parts.length;
  try {
    if (isWhole)
      await write(runtime, [
        ...(await removal(runtime, request)),
        ...(notice ? [{ delete: notice.key }] : []),
        { delete: jobKey(job.id) },
      ]);
    else await write(runtime, [await putJob(runtime, { ...job, done: staged.done }, 1)]);
  } catch (error) {
    report(error);
  }
  return isWhole;
}

export const storeRequest: JobKind<StagedParams> = async ({ runtime }, job) => {
  const { request, notice } = job.params;
  const parts = await partsOf(runtime, request);
  const staged: Staged = { job, parts, outcomes: new Map(), done: job.done };
  await publishParts(runtime, staged, runtime.clock.now() + JOB_STEP_MS);
  if (staged.done < parts.length) return { done: staged.done };
  const finished = notice ? [await putNotice(runtime, notice, runtime.clock.now())] : [];
  await write(runtime, [...(await removal(runtime, request)), ...finished]);
  return { done: job.total, finished: true };
};

async function removal(ports: Ports, request: ItemKey): Promise<Write[]> {
  return deletionOf(ports, (await ports.store.get(request)) ?? request);
}

async function publishParts(runtime: Runtime, staged: Staged, deadline: number): Promise<void> {
  const earlier = await readRequests(runtime, staged.job.params.earlier);
  for (let races = 0; staged.done < staged.parts.length && runtime.clock.now() < deadline; ) {
    const next = staged.parts.slice(staged.done, staged.done + PARTS_AT_ONCE);
    try {
      await publishAhead(runtime, earlier, next);
      await publishRest(runtime, next, staged.outcomes);
      staged.done += next.length;
    } catch (error) {
      if (!(error instanceof HotKey)) throw error;
      await backOff(runtime, ++races);
    }
  }
}

/** The parts of these requests, in order. A request that is finished has none. */
export async function readRequests(ports: Ports, requests: readonly ItemKey[]): Promise<Publication[][]> {
  return Promise.all(requests.map((request) => partsOf(ports, request)));
}

async function partsOf(ports: Ports, request: ItemKey): Promise<Publication[]> {
  return (await readValue<Publication[]>(ports, request)) ?? [];
}

/** Publishes what earlier requests have for the keys of `next`, so that `next` cannot overtake it. */
export async function publishAhead(
  runtime: Runtime,
  earlier: readonly (readonly Publication[])[],
  next: readonly Publication[],
): Promise<void> {
  for (const parts of earlier) {
    const targets = new Set(next.flatMap(targetsOf));
    const ahead = parts.filter((part) => targetsOf(part).some((target) => targets.has(target)));
    await publishRest(runtime, ahead, await repeatsIn(runtime, ahead));
  }
}

function targetsOf(publication: Publication): string[] {
  return [
    ...logsOf([publication]),
    ...inboxMessagesOf(publication).map(({ target }) => partitions.log(target)),
  ];
}
