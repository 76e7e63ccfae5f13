import pMap from 'p-map';
import {
  CALLS_AT_ONCE,
  type Goal,
  idleSeconds,
  isHeld,
  type Lagging,
  LOGS_PER_STEP,
  lastHeard,
  nextLogs,
  progressOf,
  reconcileWith,
  type Walk,
  wakeCursor,
  watchGoals,
} from '../../../core/delivery/index.ts';
import { type Job, type JobKind, type JobStep, newJob, putJob } from '../../../core/jobs/index.ts';
import { limits, required, sum } from '../../../core/ports/index.ts';
import {
  type Deployment,
  invocationSeconds,
  queueOf,
  type Runtime,
  routed,
  type SubscriberPlan,
  subscriberOf,
} from '../../../core/runtime/index.ts';
import { type LogId, newToken, write } from '../../../core/store/index.ts';
import { updateGenerations } from '../deploy.ts';
import { readGenerations } from '../generations.ts';
import { projectionsOf } from '../planning/plan.ts';
import type { Generation, RebuildParams, RebuildState } from '../stored.ts';
import { viewChanged } from '../writing/changes.ts';
import { callHook } from './hooks.ts';
import { listsItsLogs, nextKnownLogs } from './known-logs.ts';
import { deleteSome } from './retire.ts';

type NextStep = JobStep<RebuildState>;

/** Going through more logs than this a second time costs more than the wait for the index that it saves. */
const MOST_LOGS_TO_RECHECK = 10_000;

interface Rebuild {
  readonly deployment: Deployment;
  readonly runtime: Runtime;
  readonly subscriber: SubscriberPlan;
  readonly generation: string;
  readonly generations: readonly Generation[];
  readonly job: Job;
  readonly state: RebuildState;
}

const phases: Record<RebuildState['phase'], (rebuild: Rebuild) => Promise<NextStep>> = {
  counting: count,
  waiting: wait,
  filling: fill,
  activating: activate,
  retiring: retire,
  deleting: remove,
};

/** Fills a view's new generation, switches to it and has the old deleted. The view's function does the folding. */
export const rebuild: JobKind<RebuildParams, RebuildState> = async (deployment, job) => {
  const { runtime } = deployment;
  const { generation } = job.params;
  const subscriber = subscriberOf(runtime.wiring, job.params.subscriber);
  const generations = await readGenerations(runtime, job.params.subscriber);
  const status = generations.find(({ id }) => id === generation)?.status;
  if (!subscriber || (status !== 'building' && status !== 'live'))
    return { finished: true, result: { generation: Number(generation), superseded: true } };
  const first: RebuildState =
    job.kind === 'cleanup' ? { phase: 'deleting' } : { phase: 'counting', walk: allLogs(subscriber) };
  const { state = first } = job;
  return phases[state.phase]({ deployment, runtime, subscriber, generation, generations, job, state });
};

/** Wakes a view for the logs in which it lags. Unlike a whole reconciliation, it tells no watcher to read again. */
export const recheck: JobKind = (deployment, job) => reconcileWith([])(deployment, job);

function allLogs({ homes }: SubscriberPlan): Walk {
  return { streams: Object.keys(homes) };
}

/**
 * Waits until every process has dropped what it had cached of the generations. A timer could end early, because it
 * compares the clocks of two machines.
 */
async function outlastCaches({ clock, settings }: Runtime): Promise<void> {
  if (settings.registrationCacheMs > 0) await clock.sleep(settings.registrationCacheMs);
}

/** Starts a job that follows this one. A step that runs twice starts it once. */
async function followWith(
  { runtime, job }: Rebuild,
  kind: string,
  params: unknown,
  waitSeconds: number,
): Promise<void> {
  const next = newJob(runtime, kind, params, job.by, `${job.id}-${kind}`);
  await write(runtime, [await putJob(runtime, next, 0, waitSeconds)]);
}

function liveOf({ generations }: Rebuild): Generation | undefined {
  return generations.find(({ status }) => status === 'live');
}

/**
 * The index may lack the newest logs, and the switch must not hide an event that readers have seen. So a rebuild either
 * waits for the index, or also goes through the logs that the live generation has handled.
 */
async function count(rebuild: Rebuild): Promise<NextStep> {
  const { runtime, subscriber, job, state } = rebuild;
  const { walk, logs } = await nextLogs(runtime, required(state.walk, 'the logs to count'), limits.pageSize);
  const total = (job.total ?? 0) + logs.length;
  if (walk.streams.length > 0) return { total, state: { phase: 'counting', walk } };
  const live = liveOf(rebuild);
  const waitSeconds = (runtime.settings.indexLagMs ?? 0) / 1000;
  const canRecheck = total <= MOST_LOGS_TO_RECHECK && (!live || listsItsLogs(subscriber, live));
  return waitSeconds > 0 && canRecheck
    ? { total, state: { phase: 'waiting', known: allLogs(subscriber) } }
    : { total, state: { phase: 'waiting' }, waitSeconds };
}

/** After this wait, every new event reaches the new generation by itself. Filling brings the older events. */
async function wait(rebuild: Rebuild): Promise<NextStep> {
  const { runtime, subscriber, state } = rebuild;
  await outlastCaches(runtime);
  // This finds any log that is neither in the index yet nor known to the live generation.
  const params = { subscriber: subscriber.id };
  if (state.known)
    await followWith(rebuild, 'recheck', params, (2 * (runtime.settings.indexLagMs ?? 0)) / 1000);
  return { state: { phase: 'filling', walk: allLogs(subscriber), known: state.known } };
}

/** The next logs to fill: first those of the index, and once they are done, any others that the live generation has. */
async function nextToFill(rebuild: Rebuild): Promise<{ walk: Walk; known?: Walk; logs: LogId[] }> {
  const { runtime, subscriber, generation, state } = rebuild;
  const { behind = [], walk = { streams: [] }, known } = state;
  if (behind.length >= LOGS_PER_STEP) return { walk, known, logs: [] };
  const live = liveOf(rebuild);
  if (walk.streams.length > 0 || behind.length > 0 || !known || !live)
    return { ...(await nextLogs(runtime, walk, LOGS_PER_STEP)), known: live && known };
  const page = await nextKnownLogs(runtime, subscriber, live, known);
  const cursors = page.logs.map((log) => ({ ...log, subscriber: subscriber.id, branch: generation }));
  const begun = (await progressOf(runtime, subscriber, cursors)).map(
    ({ position, revision }) => position + revision > 0,
  );
  return {
    walk,
    known: page.walk.streams.length > 0 ? page.walk : undefined,
    logs: page.logs.filter((_, index) => !begun[index]),
  };
}

async function fill(rebuild: Rebuild): Promise<NextStep> {
  const { runtime, subscriber, generation, job, state } = rebuild;
  const { behind: earlier = [] } = state;
  const { walk, known, logs } = await nextToFill(rebuild);
  const goalOn = async (log: LogId): Promise<Goal> => {
    const target = await lastHeard(runtime, subscriber, log);
    return { ...log, subscriber: subscriber.id, branch: generation, target };
  };
  const found = await pMap(logs, goalOn, { concurrency: CALLS_AT_ONCE });
  const added = found.filter(({ target }) => target > 0);
  const goals = [...earlier, ...added];
  const nonce = newToken(runtime);
  if (goals.length > 0)
    await runtime.queues.send(
      routed(
        runtime.wiring,
        goals.map((goal) => wakeCursor(goal, { nonce })),
      ),
    );
  const watched = await watchGoals(runtime, subscriber, goals);
  const behind = await blocking(rebuild, watched.behind);

  // A log with nothing for this view counts when the index lists it, and not again among the known logs.
  const empty = state.walk?.streams.length ? found.length - added.length : 0;
  const passed = goals.length + empty - behind.length;
  const done = job.done + passed;
  if (behind.length === 0 && walk.streams.length === 0 && !known) {
    await updateGenerations(runtime, subscriber.id, (all) => switched(all, generation));
    return { done, total: done, state: { phase: 'activating' } };
  }
  const hasWalked = walk !== state.walk || known !== state.known;
  const idle = watched.moving || passed > 0 || hasWalked ? 0 : (state.idle ?? 0) + 1;
  const held = behind.filter(({ progress }) => isHeld(progress)).length;
  const eventsLeft = sum(behind.map(({ goal, progress }) => goal.target - progress.position));
  const partlyDone = sum(behind.map(({ goal, progress }) => progress.position / goal.target));
  const unmet = behind.map(({ goal }) => goal);
  return {
    done,
    total: Math.max(job.total ?? 0, done + behind.length),
    state: { phase: 'filling', walk, known, behind: unmet, held, eventsLeft, partlyDone, idle },
    waitSeconds: idleSeconds(idle),
  };
}

/** The cursors that hold up the switch. A parked one does so only if the live generation got further in its log. */
async function blocking(
  { runtime, subscriber, generations }: Rebuild,
  behind: Lagging[],
): Promise<Lagging[]> {
  const live = generations.find(({ status }) => status === 'live')?.id;
  const parked = behind.filter(({ progress }) => progress.deliveryState.state === 'parked');
  const cursors = parked.map(({ goal }) => ({ ...goal, branch: live }));
  const old = live && cursors.length > 0 ? await progressOf(runtime, subscriber, cursors) : [];
  const harmless = new Set(
    parked.filter(({ progress }, index) => (old[index]?.position ?? 0) <= progress.position),
  );
  return behind.filter((cursor) => !harmless.has(cursor));
}

function switched(generations: readonly Generation[], id: string): readonly Generation[] {
  if (!generations.some((found) => found.id === id && found.status === 'building')) return generations;
  return generations.map((found) => {
    if (found.id === id) return { ...found, status: 'live' };
    return found.status === 'live' ? { ...found, status: 'outgoing' } : found;
  });
}

async function activate({ deployment, subscriber, generation, state }: Rebuild): Promise<NextStep> {
  const outcome = await callHook(deployment, subscriber.id, { hook: 'activate', generation });
  if (!outcome.done) return waitForHook(state, outcome.problem);
  return { state: { phase: 'retiring' } };
}

function waitForHook(state: RebuildState, problem: string | undefined): NextStep {
  const idle = (state.idle ?? 0) + 1;
  return { state: { ...state, idle, problem }, waitSeconds: idleSeconds(idle) };
}

async function retire(rebuild: Rebuild): Promise<NextStep> {
  const { deployment, runtime, subscriber, generation, generations, job } = rebuild;
  await outlastCaches(runtime);
  // Every reader has switched by now, so a watcher that reads again gets the new rows.
  const view = projectionsOf(deployment.app).find(({ id }) => id === subscriber.id)?.definition;
  if (view?.kind === 'projection' && view.live) await runtime.queues.send([viewChanged(runtime, view.name)]);
  await updateGenerations(runtime, subscriber.id, (all) =>
    all.map((found) => (Number(found.id) < Number(generation) ? { ...found, status: 'retired' } : found)),
  );
  // An invocation elsewhere may have just started on an old generation, and would write to it after the deletion.
  const own = deployment.plan.functions.find(({ id }) => id === queueOf(runtime.wiring, subscriber.id));
  const running =
    runtime.settings.retireWaitSeconds ?? invocationSeconds(required(own, "the view's function"));
  // Twice the life of a cache leaves room for clocks that differ.
  const waitSeconds = (2 * runtime.settings.registrationCacheMs) / 1000 + running;
  if (generations.some(({ id }) => Number(id) < Number(generation)))
    await followWith(rebuild, 'cleanup', job.params, waitSeconds);
  return { finished: true, result: { generation: Number(generation), logs: job.done } };
}

async function remove(rebuild: Rebuild): Promise<NextStep> {
  const { deployment, runtime, subscriber, generation, generations, job, state } = rebuild;
  const old = generations.findLast(({ id }) => Number(id) < Number(generation));
  if (old === undefined)
    return { finished: true, result: { generation: Number(generation), logs: job.total } };
  if (!state.walk) {
    const outcome = await callHook(deployment, subscriber.id, { hook: 'drop', generation: old.id });
    if (!outcome.done) return waitForHook(state, outcome.problem);
  }
  const walk = await deleteSome(deployment, subscriber, old, state.walk);
  if (!walk) await updateGenerations(runtime, subscriber.id, (all) => all.filter(({ id }) => id !== old.id));
  return { state: { phase: 'deleting', walk } };
}
