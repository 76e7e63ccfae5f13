import pMap from 'p-map';
import { CALLS_AT_ONCE, idleSeconds, listensTo } from '../../../core/delivery/index.ts';
import {
  type Eraser,
  type EraserStep,
  type Erasure,
  type Finding,
  isFirstVisit,
  type SubjectLog,
} from '../../../core/erasure/index.ts';
import { readJob } from '../../../core/jobs/index.ts';
import { limits } from '../../../core/ports/index.ts';
import {
  type Deployment,
  type Runtime,
  type SubscriberPlan,
  subscriberOf,
} from '../../../core/runtime/index.ts';
import { deletionOf, partitions, putRecord, readValue, recordsIn, write } from '../../../core/store/index.ts';
import { type Declared, declaredOfKind } from '../../../model/app.ts';
import { PermanentError } from '../../../model/errors.ts';
import type { Projection } from '../../../model/views/index.ts';
import { startRebuild } from '../deploy.ts';
import { madeBy, readGenerations } from '../generations.ts';
import {
  type Generation,
  generationsIn,
  tableOf,
  tracesOf,
  unerasedKey,
  type ViewRegistration,
} from '../stored.ts';
import { eraseCrossKeyRows, TOO_WIDE } from './erase-cross-key.ts';
import { erasePerKeyRow } from './erase-per-key.ts';
import { forgetUnusedKeys } from './personal-keys.ts';

/** How long the note that an erasure needs a rebuild is kept. No job waits as long. */
const NOTE_SECONDS = 366 * 86_400;

/** How many steps in a row have waited. */
interface Waiting {
  readonly idle: number;
}

/**
 * Folds the subject's rows again, in every generation of today's code. Other generations cannot be folded, so it waits
 * until a rebuild has deleted them.
 */
export const viewEraser: Eraser<Waiting> = { inLog: eraseRows, step: outlastGenerations };

function storedViews({ runtime, app }: Deployment): { view: Declared<Projection>; plan: SubscriberPlan }[] {
  return declaredOfKind<Projection>(app, 'projection').flatMap((view) => {
    const plan = subscriberOf(runtime.wiring, view.id);
    return plan ? [{ view, plan }] : [];
  });
}

async function eraseRows(deployment: Deployment, erasure: Erasure, log: SubjectLog): Promise<Finding[]> {
  const concerned = storedViews(deployment).filter(({ plan }) =>
    log.messages.some(({ entry }) => !entry.to && !entry.origin && listensTo(plan, entry)),
  );
  const found = await pMap(
    concerned,
    ({ view, plan }) => eraseInView(deployment.runtime, erasure, view.definition, plan, log),
    { concurrency: CALLS_AT_ONCE },
  );
  if (!erasure.dryRun) await forgetUnusedKeys(deployment.runtime, erasure, log.log);
  return found.flat();
}

async function eraseInView(
  runtime: Runtime,
  erasure: Erasure,
  projection: Projection,
  plan: SubscriberPlan,
  log: SubjectLog,
): Promise<Finding[]> {
  const generations = await readGenerations(runtime, plan.id);
  const unerased = projection.key ? await lastUnerased(runtime, erasure, plan) : 0;
  const found: Finding[] = [];
  let needsRebuild = unerased > 0 && log.changed;
  // The rows across logs of such a type cannot be found, so they are replaced as those with too many sources are.
  if (projection.key && !unerased && plan.on.some((type) => erasure.untraced.includes(type)))
    needsRebuild = true;
  for (const generation of generations.filter(madeBy(plan))) {
    if (needsRebuild || Number(generation.id) <= unerased) continue;
    const refold = { runtime, erasure, projection, plan, generation, table: tableOf(plan.id, generation) };
    const outcome = projection.key
      ? await eraseCrossKeyRows(refold, log)
      : await erasePerKeyRow(refold, log.log);
    // A generation that this erasure has started was filled from erased logs.
    if (outcome === TOO_WIDE) needsRebuild = !unerased;
    else found.push(...outcome);
  }
  if (!needsRebuild) return found;
  const expires = Math.floor(runtime.clock.now() / 1000) + NOTE_SECONDS;
  const note = await putRecord(runtime, unerasedKey(plan.id, erasure.id), Number(generations[0]?.id), {
    expires,
  });
  if (!erasure.dryRun) await write(runtime, [note]);
  return unerased || !isFirstVisit(erasure, `rebuild ${plan.id}`)
    ? found
    : [...found, { place: 'rebuilds', where: projection.name }];
}

/** The newest generation that this erasure has given up on folding, or 0. */
async function lastUnerased(runtime: Runtime, erasure: Erasure, { id }: SubscriberPlan): Promise<number> {
  return (await readValue<number>(runtime, unerasedKey(id, erasure.id))) ?? 0;
}

async function outlastGenerations(
  deployment: Deployment,
  erasure: Erasure,
  state: Waiting | undefined,
): Promise<EraserStep<Waiting>> {
  const { runtime } = deployment;
  const registered = await recordsIn<ViewRegistration>(runtime, partitions.registry);
  const views = storedViews(deployment);
  const found: Finding[] = [];
  let [isDeleting, isWaiting] = [false, false];
  for (const { key, value } of registered) {
    const generations = generationsIn(value);
    const { view, plan } = views.find(({ view }) => view.id === key.sk) ?? {};
    if (view && plan) {
      const old = await replaceUnerased(runtime, erasure, view, plan, generations);
      isWaiting ||= old.length > 0;
      if (!state) found.push(...old.map(({ id }) => ({ place: 'generations', where: `${plan.view} ${id}` })));
      continue;
    }
    // A view that has left the app has no fingerprint. It is rebuilt if it comes back, so nobody needs its rows.
    for (const { id } of generations.filter(({ fingerprint }) => fingerprint === '')) {
      if (!(await deleteSomeRows(runtime, erasure, partitions.view(key.sk, id)))) continue;
      isDeleting = true;
      if (!state) found.push({ place: 'generations', where: `${key.sk} ${id}` });
    }
  }
  if (erasure.dryRun || !(isDeleting || isWaiting)) return { found };
  const idle = isDeleting ? 0 : (state?.idle ?? 0) + 1;
  return { found, state: { idle }, waitSeconds: idleSeconds(idle) };
}

/** Returns the generations that must go, and makes sure that a rebuild is on its way to delete them. */
async function replaceUnerased(
  runtime: Runtime,
  erasure: Erasure,
  view: Declared<Projection>,
  plan: SubscriberPlan,
  generations: readonly Generation[],
): Promise<Generation[]> {
  const unerased = view.definition.key ? await lastUnerased(runtime, erasure, plan) : 0;
  const old = generations.filter((one) => !madeBy(plan)(one) || Number(one.id) <= unerased);
  const [newest] = generations;
  if (erasure.dryRun || old.length === 0 || !newest || !madeBy(plan)(newest)) return old;
  if (old.includes(newest)) {
    await startRebuild(runtime, view, 'erasure', unerased);
    return old;
  }
  const job = await readJob(runtime, newest.job ?? '');
  const last = job?.status === 'succeeded' ? await readJob(runtime, `${job.id}-cleanup`) : job;
  if (last?.status !== 'failed') return old;
  const message = `The view ${plan.view} has old rows that only a rebuild deletes, and the job ${last.id} has failed. Rebuild the view, and erase again.`;
  throw new PermanentError('invalid-erasure', message);
}

/** Returns whether there were any. */
async function deleteSomeRows(runtime: Runtime, { dryRun }: Erasure, rows: string): Promise<boolean> {
  const pages = await Promise.all(
    [rows, tracesOf(rows)].map((pk) => runtime.store.query(pk, { limit: dryRun ? 1 : limits.pageSize })),
  );
  const items = pages.flatMap((page) => page.items);
  if (!dryRun)
    await pMap(items, (item) => write(runtime, deletionOf(runtime, item)), { concurrency: CALLS_AT_ONCE });
  return items.length > 0;
}
