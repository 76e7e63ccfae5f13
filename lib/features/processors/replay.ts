import {
  behindMarks,
  type Cursor,
  firstPositionOf,
  type Goal,
  idleSeconds,
  isDiscarded,
  LOGS_PER_STEP,
  loadCursor,
  nextDelivery,
  putProgress,
  REPLAY_BRANCH,
  type Walk,
  walkOn,
  watchGoals,
} from '../../core/delivery/index.ts';
import type { Job, JobKind } from '../../core/jobs/index.ts';
import { commitOf, type Progress, sequenceBefore } from '../../core/log/index.ts';
import { isBefore, MAX_SKEW_MS } from '../../core/ports/index.ts';
import {
  type Registration,
  type Runtime,
  readRegistration,
  type SubscriberPlan,
  subscriberOf,
} from '../../core/runtime/index.ts';
import { itemsIn, type LogId, partitions, write } from '../../core/store/index.ts';
import { PermanentError } from '../../model/errors.ts';
import { isRemoteStream } from '../../model/share.ts';
import type { ReplayParams, ReplayState, Tally } from './stored.ts';

/** The part of one log that is replayed. */
type ReplayRange = Goal & { readonly events: number };

/** Runs a processor over old events again, with a side cursor on each log. The main cursors are not affected. */
export const replay: JobKind<ReplayParams, ReplayState> = async ({ runtime }, job) => {
  const { key, dryRun } = job.params;
  const subscriber = subscriberOf(runtime.wiring, job.params.subscriber);
  if (!subscriber)
    throw new PermanentError('unknown-subscriber', `${job.params.subscriber} has left the app`);
  const start = { walk: { streams: Object.keys(subscriber.homes) }, behind: [], idle: 0 };
  const { state = { ...start, logs: 0, events: 0, parked: 0 } } = job;
  const { since } = await readRegistration(runtime, subscriber);
  const visit = (log: LogId): Promise<ReplayRange[]> => replayLog({ runtime, subscriber, job, since }, log);

  async function nextPage(): Promise<{ walk: Walk; results: ReplayRange[][] }> {
    if (state.behind.length >= LOGS_PER_STEP) return { walk: state.walk, results: [] };
    if (key === undefined) return walkOn(runtime, state.walk, visit);
    const results = await Promise.all(state.walk.streams.map((stream) => visit({ stream, key })));
    return { walk: results.length > 0 ? { streams: [] } : state.walk, results };
  }

  const addsCursors = !dryRun && state.walk.streams.length > 0;
  const { walk, results } = await (addsCursors ? behindMarks(runtime, nextPage, subscriber.id) : nextPage());
  const added = results.flat();
  const watched = await watchGoals(runtime, subscriber, dryRun ? [] : [...state.behind, ...added]);
  const behind = watched.behind.filter(({ progress }) => progress.deliveryState.state !== 'parked');
  const tally: Tally = {
    logs: state.logs + added.length,
    events: added.reduce((sum, { events }) => sum + events, state.events),
    parked: state.parked + watched.behind.length - behind.length,
  };
  const done = tally.logs - behind.length;
  if (behind.length === 0 && walk.streams.length === 0)
    return { finished: true, done, total: done, result: { ...tally, dryRun } };
  const idle = watched.moving || done > job.done || walk !== state.walk ? 0 : state.idle + 1;
  return {
    done,
    state: { ...tally, walk, behind: behind.map(({ goal }) => goal), idle },
    waitSeconds: idleSeconds(idle),
  };
};

interface Replay {
  readonly runtime: Runtime;
  readonly subscriber: SubscriberPlan;
  readonly job: Job<ReplayParams>;
  readonly since: Registration['since'];
}

async function replayLog({ runtime, subscriber, job, since }: Replay, log: LogId): Promise<ReplayRange[]> {
  const main = { ...log, subscriber: subscriber.id };
  const side = await loadCursor(runtime, subscriber, { ...main, branch: `${REPLAY_BRANCH}${job.id}` });
  const start = await startOfReplay(runtime, log, job.params.since);
  // Events that the processor has yet to handle are left to its main cursor, or they would run twice and out of order.
  const unhandled = await nextDelivery(runtime, await loadCursor(runtime, subscriber, main), { since });
  // A step that runs again keeps the end that it chose the first time.
  const end =
    side.progress.until ??
    Math.min(await endWhenAsked(runtime, log, job), unhandled ? firstPositionOf(unhandled) - 1 : Infinity);

  const progress: Progress = { ...start, revision: 1, until: end, deliveryState: { state: 'more' } };
  const { events, target } = await countEvents(runtime, {
    ...side,
    progress,
    scanned: { position: start.position },
  });
  if (events === 0) return [];
  if (!job.params.dryRun)
    await write(runtime, [await putProgress(runtime, side, { ...progress, until: target }, { passed: 0 })]);
  return [{ ...side.id, target, events }];
}

/**
 * A replay selects another app's events by their time in the owner. They arrive later than that, and not always in order,
 * and the two clocks may differ. So the replay's cursor starts a little early, and checks the time of each event.
 */
async function startOfReplay(
  runtime: Runtime,
  log: LogId,
  since: number,
): Promise<Pick<Progress, 'position' | 'since'>> {
  if (!isRemoteStream(log.stream)) return { position: await sequenceBefore(runtime, log, since) };
  return { position: await sequenceBefore(runtime, log, since - MAX_SKEW_MS), since };
}

/** The end of the log when the job was requested. Where clocks decide, an event that may have existed is included. */
async function endWhenAsked(runtime: Runtime, log: LogId, { createdAt, order }: Job): Promise<number> {
  const asked = { time: createdAt + MAX_SKEW_MS, order };
  for await (const item of itemsIn(runtime, partitions.log(log), { reverse: true, limit: 10 })) {
    const commit = commitOf(log, item);
    if (isBefore(commit, asked)) return commit.sequence;
  }
  return 0;
}

/** How many events a cursor would hand to the handler, and the position of the last. */
async function countEvents(runtime: Runtime, cursor: Cursor): Promise<{ events: number; target: number }> {
  let events = 0;
  let target = 0;
  while (await nextDelivery(runtime, cursor, { since: {} })) {
    const wanted = cursor.pending.splice(0).filter((delivery) => !isDiscarded(delivery));
    events += wanted.length;
    target = Math.max(target, ...wanted.map(({ position }) => position));
  }
  return { events, target };
}
