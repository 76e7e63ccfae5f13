import type { App } from '../../model/app.ts';
import { MAX_SKEW_MS, type Moment, thisMoment } from '../moment.ts';
import type { Plan, SubscriberPlan } from '../plan/types.ts';
import { type Registration, registrationKey } from '../registry.ts';
import type { Runtime } from '../runtime.ts';
import { deploySchedules } from '../schedules/deploy.ts';
import { updateRecord } from '../storage/records.ts';
import { deployTopics } from '../topics/deploy.ts';
import { deployViews } from '../views/deploy.ts';
import { checkWorkflows } from '../workflows/deploy.ts';
import { checkDeploy, recordDeploy, wasDeployed } from './check.ts';
import { isRebuildable } from './losses.ts';
import { recordSchemas, schemaProblems } from './schemas.ts';

/** What a deploy's steps work with. They may read and write the whole store, and do not send. */
export interface Deployment {
  readonly runtime: Runtime;
  readonly app: App;
  readonly plan: Plan;
  /** The event types whose present shape `baton check --update --force` has recorded. */
  readonly neverStored?: readonly string[];
  /** Throws if the target cannot take events now. For a target that can run out of space. */
  checkHealth?(): Promise<void>;
}

/** Runs before any function is changed, and throws if the new app would lose or repeat something. */
export async function beforeDeploy(deployment: Deployment): Promise<void> {
  await checkDeploy(deployment, await schemaProblems(deployment));
  await checkWorkflows(deployment);
}

/** Runs once every function, queue and rule is live. Running it again changes nothing. */
export async function afterDeploy(deployment: Deployment): Promise<void> {
  const { runtime } = deployment;
  // Nothing is older than the first deploy, so its subscribers take every event, whatever its time.
  const start = (await wasDeployed(runtime)) ? thisMoment(runtime) : 0;
  const started = await Promise.all(
    Object.values(runtime.wiring.subscribers).map((subscriber) => register(runtime, subscriber, start)),
  );
  for (const step of [recordSchemas, deployViews, deployTopics, deploySchedules, recordDeploy])
    await step(deployment);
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
    const homes = { ...stored?.homes, ...subscriber.homes, ...(isRebuildable(subscriber) && stored?.homes) };
    const next = { ...stored, homes, since };
    return JSON.stringify(next) === JSON.stringify(stored) ? undefined : next;
  });
  return isNew && subscriber.start === 'deploy';
}
