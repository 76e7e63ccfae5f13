import { MAX_SKEW_MS, type Moment, thisMoment } from '../ports/moment.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { isRebuildable, type Registration, registrationKey, withRecordedHomes } from '../runtime/registry.ts';
import type { Deployment, Runtime } from '../runtime/runtime.ts';
import { updateRecord } from '../store/records.ts';
import { recordDeploy, wasDeployed } from './check.ts';

/** Running a step again must change nothing. */
export type DeployStep = (deployment: Deployment) => Promise<void>;

/** Registers the subscribers, runs the steps in order, and records the deploy. */
export async function finishDeploy(deployment: Deployment, steps: readonly DeployStep[]): Promise<void> {
  const { runtime } = deployment;
  // Nothing is older than the first deploy, so its subscribers take every event, whatever its time.
  const start = (await wasDeployed(runtime)) ? thisMoment(runtime) : 0;
  const started = await Promise.all(
    Object.values(runtime.wiring.subscribers).map((subscriber) => register(runtime, subscriber, start)),
  );
  for (const step of [...steps, recordDeploy]) await step(deployment);
  // Where times decide, the deploy ends only once every process's clock has passed the start of the new subscribers.
  if (start !== 0 && start.order === undefined && started.includes(true))
    await runtime.clock.sleep(MAX_SKEW_MS);
}

/** Says whether the subscriber takes a type only from `start` on. */
async function register(runtime: Runtime, subscriber: SubscriberPlan, start: Moment | 0): Promise<boolean> {
  const { id, on } = subscriber;
  // A bare time is what earlier releases read, whose functions come back if the deploy is rolled back.
  const now = start !== 0 && start.order === undefined ? start.time : start;
  let isNew = false;
  await updateRecord<Registration>(runtime, registrationKey(id), (stored) => {
    isNew = on.some((type) => stored?.since[type] === undefined);
    const since = Object.fromEntries(on.map((type) => [type, stored?.since[type] ?? now]));
    // A view's earlier generations keep their progress where it was. Any other home only moves while it is empty.
    const current = withRecordedHomes(subscriber, stored?.homes ?? {}).homes;
    const homes = { ...stored?.homes, ...current, ...(isRebuildable(subscriber) && stored?.homes) };
    const next = { ...stored, homes, since };
    return JSON.stringify(next) === JSON.stringify(stored) ? undefined : next;
  });
  return isNew && subscriber.start === 'deploy';
}
