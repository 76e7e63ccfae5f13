import { BatonError } from '../../model/errors.ts';
import { newJob, putJob } from '../jobs/job.ts';
import type { Job } from '../jobs/stored.ts';
import { type Registration, registrationKey } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../store/conflicts.ts';
import { putRecord, readRecord, updateRecord } from '../store/records.ts';

/** Logs are found through an index. If the index can lag, a second sweep this much later finds the newest logs. */
const INDEX_LAG_SECONDS = 120;

export function assertSubscriber({ wiring }: Runtime, id: string): void {
  if (Object.hasOwn(wiring.subscribers, id)) return;
  throw new BatonError('unknown-subscriber', `There is no subscriber ${JSON.stringify(id)}`, { status: 404 });
}

/** A paused subscriber drops its wake-ups. Its events wait in their logs, for as long as it takes. */
export async function pause(runtime: Runtime, id: string): Promise<void> {
  assertSubscriber(runtime, id);
  await updateRecord<Registration>(
    runtime,
    registrationKey(id),
    (stored) => stored && { ...stored, paused: true },
  );
}

/** A paused subscriber has dropped its wake-ups. This job makes up for them, so store it with the end of the pause. */
export function resumeJob(runtime: Runtime, subscriber: string, by: string): Job {
  return newJob(runtime, 'reconcile', { subscriber }, by);
}

/** Lifts the pause and, in the same write, starts the job that wakes what has waited. */
export async function resume(runtime: Runtime, id: string, by: string): Promise<Job> {
  assertSubscriber(runtime, id);
  return retryOnConflict(async () => {
    const job = resumeJob(runtime, id, by);
    const stored = await readRecord<Registration>(runtime, registrationKey(id));
    const writes = [await putJob(runtime, job, 0)];
    if (runtime.settings.indexLagMs) {
      const second = { ...job, id: `${job.id}-again`, params: { subscriber: id, secondPass: true } };
      writes.push(await putJob(runtime, second, 0, INDEX_LAG_SECONDS));
    }
    const lifted = { ...stored?.value, paused: undefined };
    if (stored) writes.push(await putRecord(runtime, stored.key, lifted, { expect: stored.revision }));
    return (await tryWrite(runtime, writes)) ? job : CONFLICT;
  });
}
