import { reconcileWith } from '../core/delivery/index.ts';
import { FIND_STRANDED, findStranded } from '../core/deploy/index.ts';
import { resolveCause } from '../core/incidents/index.ts';
import { type JobKinds, jobRunner } from '../core/jobs/index.ts';
import { STORE_REQUEST, storeRequest } from '../core/publish/index.ts';
import { expireWith, sweepExpiry } from '../core/retention/index.ts';
import type { HandlerFactory } from '../core/runtime/index.ts';
import {
  ERASURE_JOB,
  eraseImportedQuotes,
  erasureJob,
  IMPORTED_QUOTES_JOB,
  onErasedInOwner,
} from '../ops/erasure/index.ts';
import { chores, erasers, expirers, jobKinds, partsIn, sweeps } from './features.ts';
import { planApp } from './plan.ts';

export const create: HandlerFactory = (context) => {
  const kinds: JobKinds = Object.assign(
    {
      reconcile: reconcileWith([...partsIn(sweeps), sweepExpiry]),
      'resolve-cause': resolveCause,
      [FIND_STRANDED]: findStranded,
      [STORE_REQUEST]: storeRequest,
      [ERASURE_JOB]: erasureJob(erasers),
      [IMPORTED_QUOTES_JOB]: eraseImportedQuotes,
    },
    ...partsIn(jobKinds),
  );
  return jobRunner(
    context,
    kinds,
    { ...chores, expire: expireWith(expirers), 'erased-in-owner': onErasedInOwner },
    (app) => planApp(app, context.runtime.wiring),
  );
};
