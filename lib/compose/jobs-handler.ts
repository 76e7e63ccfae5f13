import { reconcileWith } from '../core/delivery/reconcile.ts';
import { resolveCause } from '../core/incidents/bulk.ts';
import type { JobKinds } from '../core/jobs/job.ts';
import { jobRunner } from '../core/jobs/runner.ts';
import { STORE_REQUEST, storeRequest } from '../core/publish/staged.ts';
import type { Role } from '../core/runtime/runtime.ts';
import { jobKinds, partsIn, sweeps } from './features.ts';
import { planApp } from './plan.ts';

export const create: Role = (context) => {
  const kinds: JobKinds = Object.assign(
    {
      reconcile: reconcileWith(partsIn(sweeps)),
      'resolve-cause': resolveCause,
      [STORE_REQUEST]: storeRequest,
    },
    ...partsIn(jobKinds),
  );
  return jobRunner(context, kinds, (app) => planApp(app, context.runtime.wiring));
};
