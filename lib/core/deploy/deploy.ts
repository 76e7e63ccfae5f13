import { isDeepStrictEqual } from 'node:util';
import { startMarks } from '../delivery/reconciling/marks.ts';
import { resume } from '../delivery/reconciling/pause.ts';
import { LISTED_AFTER_MS } from '../log/stored.ts';
import { MAX_SKEW_MS, type Moment, thisMoment } from '../ports/moment.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import {
  isRebuildable,
  losesDroppedTypes,
  type Registration,
  registrationKey,
  startsWithHistory,
  subscriberOf,
  WHOLE_HISTORY,
  withRecordedHomes,
} from '../runtime/registry.ts';
import { type Deployment, type Runtime, settleMs } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { putRecord, updateRecord } from '../store/records.ts';
import { isRetired } from './losses.ts';
import { reconcileRewired } from './rewired.ts';
import { type Deployed, deployedKey, noteKey, readDeployed } from './stored.ts';
import { watchForStranded } from './stranded.ts';

/** Work waits this long for a deploy to end. Then the deploy is taken to have failed, and the work gets incidents. */
export const DEPLOY_MS = 3_600_000;

/** Running a step again must change nothing. */
export type DeployStep = (deployment: Deployment) => Promise<void>;

/**
 * Records the time, and the types that the check has allowed subscribers to drop. It also stops the API from deciding the
 * commands of the deployed aggregates itself, until `finishDeploy`.
 */
export async function startDeploy({ runtime }: Deployment): Promise<void> {
  if (runtime.settings.stopsBeforeDeploy) return;
  const deployed = await updateRecord<Deployed>(runtime, deployedKey, (stored) =>
    stored && stored.changingSince === undefined
      ? { ...stored, changingSince: runtime.clock.now() }
      : undefined,
  );
  const commands = Object.values(deployed?.wiring.commands ?? {});
  for (const id of new Set(commands.flatMap(({ stream, handler }) => (stream ? handler : []))))
    await updateRecord<Registration>(
      runtime,
      registrationKey(id),
      (stored) => stored && { ...stored, deploying: true },
    );
  const subscribers = Object.values(runtime.wiring.subscribers).filter(losesDroppedTypes);
  await Promise.all(subscribers.map((subscriber) => allowDropping(runtime, subscriber)));
}

async function allowDropping(runtime: Runtime, { id, on }: SubscriberPlan): Promise<void> {
  await updateRecord<Registration>(runtime, registrationKey(id), (stored) => {
    const dropping = Object.keys(stored?.since ?? {}).filter((type) => !on.includes(type));
    const droppingUntil = runtime.clock.now() + DEPLOY_MS;
    return stored && (dropping.length > 0 || stored.dropping)
      ? { ...stored, dropping, droppingUntil }
      : undefined;
  });
}

/** Registers the subscribers, runs the steps in order, and records the deploy. */
export async function finishDeploy(deployment: Deployment, steps: readonly DeployStep[]): Promise<void> {
  const { runtime } = deployment;
  const before = await readDeployed(runtime);
  // Nothing is older than the first deploy, so its subscribers take every event, whatever its time.
  const start = before ? thisMoment(runtime) : 0;
  const started = await Promise.all(
    Object.values(runtime.wiring.subscribers).map((subscriber) => register(runtime, subscriber, start)),
  );
  // The last invocations of the old version may still be running.
  const lingerMs = runtime.settings.stopsBeforeDeploy ? 0 : LISTED_AFTER_MS;
  if (!before?.listsActivity) await startMarks(runtime, before ? runtime.clock.now() + lingerMs : 0);
  for (const step of steps) await step(deployment);
  if (before) await watchForStranded(deployment, before.wiring);
  await recordDeploy(deployment, before);
  // If the store does not number its commits, new subscribers start by time, so wait until every clock has passed it.
  if (start !== 0 && start.order === undefined && started.includes(true))
    await runtime.clock.sleep(MAX_SKEW_MS);
}

/** Returns whether the subscriber has a new type, whose events it gets only from `start` on. */
async function register(runtime: Runtime, subscriber: SubscriberPlan, start: Moment | 0): Promise<boolean> {
  const { id, on } = subscriber;
  // Earlier releases can read only a plain time, and a rollback brings their functions back.
  const now = start !== 0 && start.order === undefined ? start.time : start;
  let isNew = false;
  await updateRecord<Registration>(runtime, registrationKey(id), (stored) => {
    // History that is imported into a new stage was handled in the stage that it came from.
    const takesHistory = start !== 0 && startsWithHistory(subscriber, stored);
    isNew = !takesHistory && on.some((type) => stored?.since[type] === undefined);
    const since = Object.fromEntries(
      on.map((type) => [type, stored?.since[type] ?? (takesHistory ? WHOLE_HISTORY : now)]),
    );
    // A rebuildable subscriber keeps its recorded locations, which its side cursors use. Others move only while empty.
    const current = withRecordedHomes(subscriber, stored?.homes ?? {}).homes;
    const homes = { ...stored?.homes, ...current, ...(isRebuildable(subscriber) && stored?.homes) };
    const next = {
      ...stored,
      homes,
      since,
      deploying: undefined,
      dropping: undefined,
      droppingUntil: undefined,
    };
    return JSON.stringify(next) === JSON.stringify(stored) ? undefined : next;
  });
  return isNew && subscriber.start === 'deploy';
}

async function recordDeploy(deployment: Deployment, before: Deployed | undefined): Promise<void> {
  const { runtime, app } = deployment;
  const { wiring } = runtime;
  const isGone = ({ id }: SubscriberPlan): boolean => !subscriberOf(wiring, id);
  for (const { id } of Object.values(before?.wiring.subscribers ?? {}).filter(isGone)) {
    // A subscriber that comes back starts from then, like a new one, and skips what it missed.
    await updateRecord<Registration>(
      runtime,
      registrationKey(id),
      (stored) => stored && { ...stored, since: {}, paused: undefined, pause: undefined },
    );
  }
  for (const { id, repairer } of Object.values(before?.wiring.subscribers ?? {}))
    if (repairer && !subscriberOf(wiring, id)?.repairer)
      await write(runtime, [await putRecord(runtime, noteKey('corrections', id), undefined)]);
  if (before) await reconcileRewired(runtime, before);
  // Like a subscriber that was paused, a new one that takes history has events waiting and no wake-ups for them.
  for (const { id, takesHistory } of Object.values(wiring.subscribers))
    if (takesHistory && before && !subscriberOf(before.wiring, id)) await resume(runtime, id, 'deploy');
  const gone = Object.values({ ...before?.removed, ...before?.wiring.subscribers }).filter(isGone);
  const removed = Object.fromEntries(gone.map((old) => [old.id, old]));
  const declared = [before?.wiring, wiring].flatMap((one) => Object.values(one?.events ?? {}));
  const streams = [...new Set([...(before?.streams ?? []), ...declared.map(({ stream }) => stream)])];
  const longest = Math.max(before?.settleMs ?? 0, settleMs(deployment));
  const handlers = Object.entries(before?.wiring.commands ?? {}).map(
    ([type, { handler }]) => [type, handler] as const,
  );
  const left = [...Object.entries(before?.lastHandlers ?? {}), ...handlers].filter(
    ([type, handler]) => !Object.hasOwn(wiring.commands, type) && !isRetired(app, handler, type),
  );
  const lastHandlers = left.length > 0 ? Object.fromEntries(left) : undefined;
  const next: Deployed = JSON.parse(
    JSON.stringify({ wiring, removed, lastHandlers, streams, listsActivity: true, settleMs: longest }),
  );
  await updateRecord<Deployed>(runtime, deployedKey, (stored) =>
    isDeepStrictEqual(stored, next) ? undefined : next,
  );
}
