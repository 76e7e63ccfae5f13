import {
  type Goal,
  idleSeconds,
  isHeld,
  type Lagging,
  LOGS_PER_STEP,
  lastHeard,
  nextLogs,
  progressOf,
  type Walk,
  wakeCursor,
  walkOn,
  watchGoals,
} from '../../core/delivery/index.ts';
import type { Job, JobKind, JobStep } from '../../core/jobs/index.ts';
import { limits, required } from '../../core/ports/index.ts';
import {
  type Deployment,
  invocationSeconds,
  type Runtime,
  type SubscriberPlan,
  subscriberOf,
} from '../../core/runtime/index.ts';
import { newToken } from '../../core/store/index.ts';
import { viewChanged } from './changes.ts';
import { updateGenerations } from './deploy.ts';
import { readGenerations } from './generations.ts';
import { callHook } from './hooks.ts';
import { projectionsOf } from './plan.ts';
import { deleteSome } from './retire.ts';
import type { Generation, RebuildParams, RebuildState } from './stored.ts';

type NextStep = JobStep<RebuildState>;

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
  filling: fill,
  activating: activate,
  retiring: retire,
  deleting: remove,
};

/** Fills a view's new generation, switches to it and deletes the old. The view's own function does the folding. */
export const rebuild: JobKind<RebuildParams, RebuildState> = async (deployment, job) => {
  const { runtime } = deployment;
  const { generation } = job.params;
  const subscriber = subscriberOf(runtime.wiring, job.params.subscriber);
  const generations = await readGenerations(runtime, job.params.subscriber);
  const status = generations.find(({ id }) => id === generation)?.status;
  if (!subscriber || (status !== 'building' && status !== 'live'))
    return { finished: true, result: { generation: Number(generation), superseded: true } };
  const { state = { phase: 'counting', walk: allLogs(subscriber) } } = job;
  return phases[state.phase]({ deployment, runtime, subscriber, generation, generations, job, state });
};

function allLogs({ homes }: SubscriberPlan): Walk {
  return { streams: Object.keys(homes) };
}

/** The time after which every process's cache of the generations has expired. */
function settleSeconds({ settings }: Runtime): number {
  return (2 * settings.registrationCacheMs) / 1000;
}

async function count({ runtime, subscriber, job, state }: Rebuild): Promise<NextStep> {
  const { walk, logs } = await nextLogs(runtime, required(state.walk, 'the logs to count'), limits.pageSize);
  const total = (job.total ?? 0) + logs.length;
  if (walk.streams.length > 0) return { total, state: { phase: 'counting', walk } };
  // After the wait, every new event reaches the new generation by itself. Filling brings the older events.
  const waitSeconds = settleSeconds(runtime) + (runtime.settings.indexLagMs ?? 0) / 1000;
  return { total, state: { phase: 'filling', walk: allLogs(subscriber) }, waitSeconds };
}

async function fill(rebuild: Rebuild): Promise<NextStep> {
  const { runtime, subscriber, generation, job, state } = rebuild;
  const { behind: earlier = [], walk: from = { streams: [] } } = state;
  const { walk, results: added } =
    earlier.length >= LOGS_PER_STEP
      ? { walk: from, results: [] }
      : await walkOn(runtime, from, async (log): Promise<Goal> => {
          const target = await lastHeard(runtime, subscriber, log);
          return { ...log, subscriber: subscriber.id, branch: generation, target };
        });
  const goals = [...earlier, ...added.filter(({ target }) => target > 0)];
  const nonce = newToken(runtime);
  if (goals.length > 0) await runtime.queues.send(goals.map((goal) => wakeCursor(goal, { nonce })));
  const watched = await watchGoals(runtime, subscriber, goals);
  const behind = await blocking(rebuild, watched.behind);

  const passed = earlier.length + added.length - behind.length;
  const done = job.done + passed;
  if (behind.length === 0 && walk.streams.length === 0) {
    await updateGenerations(runtime, subscriber.id, (all) => switched(all, generation));
    return { done, total: done, state: { phase: 'activating' } };
  }
  const idle = watched.moving || passed > 0 || walk !== from ? 0 : (state.idle ?? 0) + 1;
  const held = behind.filter(({ progress }) => isHeld(progress)).length;
  const eventsLeft = behind.reduce((sum, { goal, progress }) => sum + goal.target - progress.position, 0);
  const partlyDone = behind.reduce((sum, { goal, progress }) => sum + progress.position / goal.target, 0);
  const unmet = behind.map(({ goal }) => goal);
  return {
    done,
    total: Math.max(job.total ?? 0, done + behind.length),
    state: { phase: 'filling', walk, behind: unmet, held, eventsLeft, partlyDone, idle },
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

async function activate({ deployment, runtime, subscriber, generation, state }: Rebuild): Promise<NextStep> {
  const outcome = await callHook(deployment, subscriber.id, { hook: 'activate', generation });
  if (!outcome.done) return waitForHook(state, outcome.problem);
  return { state: { phase: 'retiring' }, waitSeconds: settleSeconds(runtime) };
}

function waitForHook(state: RebuildState, problem: string | undefined): NextStep {
  const idle = (state.idle ?? 0) + 1;
  return { state: { ...state, idle, problem }, waitSeconds: idleSeconds(idle) };
}

async function retire({ deployment, runtime, subscriber, generation }: Rebuild): Promise<NextStep> {
  // Every reader has switched by now, so a watcher that reads again gets the new rows.
  const view = projectionsOf(deployment.app).find(({ id }) => id === subscriber.id)?.definition;
  if (view?.kind === 'projection' && view.live) await runtime.queues.send([viewChanged(runtime, view.name)]);
  await updateGenerations(runtime, subscriber.id, (all) =>
    all.map((found) => (Number(found.id) < Number(generation) ? { ...found, status: 'retired' } : found)),
  );
  // An invocation elsewhere may have just started on an old generation, and would write to it after the deletion.
  const own = deployment.plan.functions.find(({ id }) => id === subscriber.id);
  const running =
    runtime.settings.retireWaitSeconds ?? invocationSeconds(required(own, "the view's function"));
  return { state: { phase: 'deleting' }, waitSeconds: settleSeconds(runtime) + running };
}

async function remove(rebuild: Rebuild): Promise<NextStep> {
  const { deployment, runtime, subscriber, generation, generations, job, state } = rebuild;
  const old = generations.findLast(({ id }) => Number(id) < Number(generation))?.id;
  if (old === undefined)
    return { finished: true, result: { generation: Number(generation), logs: job.done } };
  if (!state.walk) {
    const outcome = await callHook(deployment, subscriber.id, { hook: 'drop', generation: old });
    if (!outcome.done) return waitForHook(state, outcome.problem);
  }
  const walk = await deleteSome(deployment, subscriber, old, state.walk);
  if (!walk) await updateGenerations(runtime, subscriber.id, (all) => all.filter(({ id }) => id !== old));
  return { state: { phase: 'deleting', walk } };
}
