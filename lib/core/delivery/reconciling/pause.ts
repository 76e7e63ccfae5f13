import { notFound } from '../../../model/errors.ts';
import { newJob, putJob } from '../../jobs/job.ts';
import type { Job } from '../../jobs/stored.ts';
import { type Registration, registrationKey } from '../../runtime/registry.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../../store/conflicts.ts';
import { newToken } from '../../store/items.ts';
import { putRecord, readRecord, updateRecord } from '../../store/records.ts';
import { MARKS_START } from '../stored-marks.ts';

/** Logs are found through an index. If the index can lag, a second sweep this much later finds the newest logs. */
const INDEX_LAG_SECONDS = 120;

export function assertSubscriber({ wiring }: Runtime, id: string): void {
  if (Object.hasOwn(wiring.subscribers, id)) return;
  throw notFound('unknown-subscriber', `There is no subscriber ${JSON.stringify(id)}`);
}

/**
 * The prefix of a pause's name, which is the token of the item that started the marks. The workers of 0.1.0 note no
 * logs during a pause. So a pause that has no name, or the prefix of an earlier start, may lack notes.
 */
async function pausePrefix({ store }: Runtime): Promise<string | undefined> {
  const start = await store.get(MARKS_START);
  return start && `${start.token}.`;
}

/** A paused subscriber only notes the logs for which it is woken. Its events wait in them, for as long as it takes. */
export async function pause(runtime: Runtime, id: string): Promise<void> {
  assertSubscriber(runtime, id);
  const prefix = await pausePrefix(runtime);
  const name = prefix && prefix + newToken(runtime);
  await updateRecord<Registration>(runtime, registrationKey(id), (stored) =>
    stored && !stored.paused ? { ...stored, paused: true, pause: name } : undefined,
  );
}

/** A paused subscriber has dropped its wake-ups. This job makes up for them, so store it with the end of the pause. */
export function resumeJob(runtime: Runtime, subscriber: string, by: string, pause?: string): Job {
  return newJob(runtime, 'reconcile', { subscriber, pause }, by);
}

/** Lifts the pause and, in the same write, starts the job that wakes what has waited. */
export async function resume(runtime: Runtime, id: string, by: string): Promise<Job> {
  assertSubscriber(runtime, id);
  const prefix = await pausePrefix(runtime);
  return retryOnConflict(async () => {
    const stored = await readRecord<Registration>(runtime, registrationKey(id));
    const name = stored?.value.pause;
    const hasNotes = prefix !== undefined && name?.startsWith(prefix);
    const job = resumeJob(runtime, id, by, hasNotes ? name : undefined);
    const writes = [await putJob(runtime, job, 0)];
    if (runtime.settings.indexLagMs && !hasNotes) {
      const second = { ...job, id: `${job.id}-again`, params: { subscriber: id, secondPass: true } };
      writes.push(await putJob(runtime, second, 0, INDEX_LAG_SECONDS));
    }
    const lifted = { ...stored?.value, paused: undefined, pause: undefined };
    if (stored) writes.push(await putRecord(runtime, stored.key, lifted, { expect: stored.revision }));
    return (await tryWrite(runtime, writes)) ? job : CONFLICT;
  });
}
