import { startReconcile } from '../delivery/reconciling/reconcile.ts';
import { startJob } from '../jobs/job.ts';
import type { SubscriberPlan, Wiring } from '../runtime/plan.ts';
import { subscriberOf } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Deployed } from './stored.ts';

/** The table's stream keeps a record this long, so the relay announces no older commit. */
const STREAM_MS = 86_400_000;

/** Makes up for the wake-ups that may have gone to a rule or a queue that this deploy took down. */
export async function reconcileRewired(runtime: Runtime, before: Deployed): Promise<void> {
  const { wiring, clock, settings } = runtime;
  const moved = Object.values(before.wiring.subscribers).filter((old) => hasMoved(old, wiring));
  const hasNewRules = haveRulesChanged(before.wiring, wiring);
  const began = settings.stopsBeforeDeploy ? clock.now() : before.changingSince;
  if (began === undefined || !before.listsActivity) {
    if (hasNewRules || moved.length > 0) await startReconcile(runtime, {}, 'deploy');
    return;
  }
  // A queue may have held timers for logs of any age. A rule carries only the wake-ups of new commits.
  for (const { id } of moved) await startReconcile(runtime, { subscriber: id }, 'deploy');
  if (hasNewRules) await startJob(runtime, 'reconcile', { since: began - STREAM_MS }, 'deploy');
}

/** Whether the subscriber has left a queue behind, or its work may wait for a limit or a `debounce` that has changed. */
function hasMoved(old: SubscriberPlan, after: Wiring): boolean {
  const { domain, repairer, servedBy, batch, limits, debounce } = subscriberOf(after, old.id) ?? old;
  // Nothing reads the wake-ups that were gathered for a batch any longer.
  if (old.batch && !batch) return true;
  if (old.limits && JSON.stringify(old.limits) !== JSON.stringify(limits)) return true;
  if (old.debounce && JSON.stringify(old.debounce) !== JSON.stringify(debounce)) return true;
  return domain !== old.domain || servedBy !== old.servedBy || (old.repairer ?? repairer) !== repairer;
}

function haveRulesChanged(before: Wiring, after: Wiring): boolean {
  const changedBus = Object.entries(before.events).some(
    ([type, { domain }]) => (after.events[type]?.domain ?? domain) !== domain,
  );
  return changedBus || before.fanOut !== after.fanOut;
}
