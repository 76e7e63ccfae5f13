import { defineApp } from '../../model/app.ts';
import { isPermanent } from '../../model/errors.ts';
import type { Deployment } from '../deploy/deploy.ts';
import { resolveCause } from '../incidents/bulk.ts';
import { type Job, type JobKinds, type JobMessage, jobKey, putJob } from '../jobs/job.ts';
import { reconcile } from '../jobs/reconcile.ts';
import { removeUnusedBlob } from '../jobs/unused-blobs.ts';
import { planApp } from '../plan/plan.ts';
import { STORE_REQUEST, storeRequest } from '../publish/staged.ts';
import { eachRecord } from '../receive.ts';
import type { Role } from '../runtime.ts';
import { write } from '../storage/items.ts';
import type { UnusedBlob } from '../storage/record-blobs.ts';
import { readRecord } from '../storage/records.ts';
import { isUnavailable } from '../unavailable.ts';
import { viewJobs } from '../views/jobs.ts';
import { failureOf } from '../worker/failure.ts';

const kinds: JobKinds = {
  reconcile,
  'resolve-cause': resolveCause,
  [STORE_REQUEST]: storeRequest,
  ...viewJobs,
};

const MAX_FAILURES = 8;

export const create: Role = (context) => {
  const { runtime, modules } = context;
  let deployment: Deployment | undefined;

  return eachRecord<JobMessage | UnusedBlob>(context, async ({ message }) => {
    if (message.kind === 'unused-blob') return removeUnusedBlob(runtime, message);
    const stored = await readRecord<Job>(runtime, jobKey(message.id));
    if (stored?.revision !== message.revision || stored.value.status !== 'running') return;
    if (!deployment) {
      const app = defineApp(modules);
      deployment = { runtime, app, plan: planApp(app, runtime.wiring) };
    }
    const { job, waitSeconds } = await takeStep(deployment, stored.value);
    await write(runtime, [
      await putJob(runtime, { ...job, updatedAt: runtime.clock.now() }, stored.revision, waitSeconds),
    ]);
  });
};

async function takeStep(deployment: Deployment, job: Job): Promise<{ job: Job; waitSeconds?: number }> {
  try {
    const kind = kinds[job.kind];
    if (!kind) throw new Error(`There is no job of kind ${job.kind}`);
    const { finished, waitSeconds, ...changes } = await kind(deployment, job as Job<never, never>);
    const status = finished ? 'succeeded' : 'running';
    return { job: { ...job, ...changes, status, error: undefined, failures: undefined }, waitSeconds };
  } catch (error) {
    if (isUnavailable(error)) throw error;
    const { name, message } = failureOf(error);
    const failures = (job.failures ?? 0) + 1;
    const givenUp = failures === MAX_FAILURES || isPermanent(error);
    deployment.runtime.monitor.report(givenUp ? 'job-failed' : 'job-step-failed', {
      job: job.id,
      error: name,
    });
    return {
      job: { ...job, status: givenUp ? 'failed' : 'running', error: message, failures },
      waitSeconds: 2 ** failures,
    };
  }
}
