import type { RelayHook } from '../core/delivery/index.ts';
import type { DeployStep } from '../core/deploy/index.ts';
import type { Eraser } from '../core/erasure/index.ts';
import { incidentEraser } from '../core/incidents/index.ts';
import type { Chores, JobKinds, Sweep } from '../core/jobs/index.ts';
import { onLimitTimer } from '../core/limits/index.ts';
import type { Planner } from '../core/planning/index.ts';
import type { Expirer } from '../core/retention/index.ts';
import type { Deployment, ReaderFactories } from '../core/runtime/index.ts';
import {
  aggregatePlanner,
  aggregateReader,
  aggregateRoutes,
  snapshotEraser,
} from '../features/aggregates/index.ts';
import { callerPlanner, callerRoutes } from '../features/callers/index.ts';
import { deployLive, livePlanner, sweepLive, withoutUnwatched } from '../features/live/index.ts';
import { deployCommandExpiry, expireCommands, messageRoutes } from '../features/messages/index.ts';
import { processorPlanner, replay, replayRoutes } from '../features/processors/index.ts';
import {
  deployRemotes,
  onHistoryArrived,
  remotePlanner,
  remoteProblems,
  retryUpgraded,
  sweepRemotes,
} from '../features/remotes/index.ts';
import { repairPlanner } from '../features/repairs/index.ts';
import { recordRoutes, routePlanner, routeProblems } from '../features/routes/index.ts';
import { deploySchedules, schedulePlanner, sweepSchedules } from '../features/schedules/index.ts';
import {
  DELETE_FEED,
  deleteFeed,
  deployShares,
  feedEraser,
  feedRoutes,
  sharePlanner,
} from '../features/shares/index.ts';
import {
  recordSources,
  sourceEraser,
  sourcePlanner,
  sourceProblems,
  sourceRoutes,
} from '../features/sources/index.ts';
import {
  DELETE_TOPIC,
  deployTopics,
  expireTopics,
  removeTopic,
  sweepTopics,
  topicEraser,
  topicPlanner,
  topicProblems,
  topicRoutes,
  topicWakeups,
} from '../features/topics/index.ts';
import {
  deployViews,
  projectionReader,
  queryReader,
  rebuild,
  rebuildInOrder,
  rebuildOutdated,
  recheck,
  viewEraser,
  viewPlanner,
  viewRoutes,
} from '../features/views/index.ts';
import {
  announceBackfill,
  BACKFILL,
  backfill,
  deployRunExpiry,
  expireRuns,
  startBackfill,
  sweepWorkflows,
  workflowDeployProblems,
  workflowEraser,
  workflowPlanner,
  workflowRoutes,
} from '../features/workflows/index.ts';
import type { Route } from '../http/route.ts';

// The only file that lists the features. To add one, add its name here: the compiler then asks for its entry in each
// table. They are separate tables so that a function's bundle has only the parts of a feature that it runs.
export type FeatureName =
  | 'messages'
  | 'processors'
  | 'aggregates'
  | 'views'
  | 'workflows'
  | 'repairs'
  | 'schedules'
  | 'routes'
  | 'sources'
  | 'topics'
  | 'callers'
  | 'live'
  | 'shares'
  | 'remotes';

/** A feature that has no such part says so with null. Entries are used in the order in which they are written. */
type ForEachFeature<Part> = Readonly<Record<FeatureName, Part | null>>;

export function partsIn<Part>(table: ForEachFeature<Part>): Part[] {
  return Object.values(table).filter((part) => part !== null);
}

export const planners: ForEachFeature<Planner> = {
  messages: null,
  processors: processorPlanner,
  aggregates: aggregatePlanner,
  views: viewPlanner,
  workflows: workflowPlanner,
  repairs: repairPlanner,
  schedules: schedulePlanner,
  routes: routePlanner,
  sources: sourcePlanner,
  topics: topicPlanner,
  callers: callerPlanner,
  live: livePlanner,
  shares: sharePlanner,
  remotes: remotePlanner,
};

/** The app's own routes are not here, since they are checked against all of these. */
export const featureRoutes: ForEachFeature<readonly Route[]> = {
  messages: messageRoutes,
  sources: sourceRoutes,
  views: viewRoutes,
  aggregates: aggregateRoutes,
  processors: replayRoutes,
  topics: topicRoutes,
  workflows: workflowRoutes,
  repairs: null,
  schedules: null,
  routes: null,
  callers: callerRoutes,
  live: null,
  shares: feedRoutes,
  remotes: null,
};

/** Each gives the reasons to refuse a deploy. */
export const deployChecks: ForEachFeature<(deployment: Deployment) => Promise<readonly string[]>> = {
  topics: topicProblems,
  workflows: workflowDeployProblems,
  messages: null,
  processors: null,
  aggregates: null,
  views: null,
  repairs: null,
  schedules: null,
  routes: routeProblems,
  sources: sourceProblems,
  callers: null,
  live: null,
  shares: null,
  remotes: remoteProblems,
};

/** The kinds of subscriber that can be renamed without `formerly`, once the old one has stopped and caught up. */
export const replaceableKinds: readonly string[] = ['processor', 'aggregate'];

/** What must be stored after a deploy's checks, and before any function is changed. */
export const earlyDeploySteps: readonly DeployStep[] = [announceBackfill];

export const deploySteps: ForEachFeature<DeployStep> = {
  views: deployViews,
  topics: deployTopics,
  schedules: deploySchedules,
  messages: deployCommandExpiry,
  processors: null,
  aggregates: null,
  workflows: (deployment) => deployRunExpiry(deployment).then(() => startBackfill(deployment)),
  repairs: null,
  routes: recordRoutes,
  sources: recordSources,
  callers: null,
  live: deployLive,
  shares: deployShares,
  remotes: deployRemotes,
};

export const jobKinds: ForEachFeature<JobKinds> = {
  views: { rebuild, cleanup: rebuild, recheck },
  processors: { replay },
  messages: null,
  aggregates: null,
  workflows: { [BACKFILL]: backfill },
  repairs: null,
  schedules: null,
  routes: null,
  sources: null,
  topics: { [DELETE_TOPIC]: removeTopic },
  callers: null,
  live: null,
  shares: { [DELETE_FEED]: deleteFeed },
  remotes: null,
};

/** What a reconciliation wakes besides the subscribers of logs. Add at the end, because a running job stores its index here. */
export const sweeps: ForEachFeature<Sweep> = {
  topics: sweepTopics,
  workflows: sweepWorkflows,
  schedules: sweepSchedules,
  messages: null,
  processors: null,
  aggregates: null,
  views: null,
  repairs: null,
  routes: null,
  sources: null,
  callers: null,
  live: sweepLive,
  shares: null,
  remotes: sweepRemotes,
};

/** How each feature erases a subject from what it stores. They take their turns in this order. */
export const erasers: ForEachFeature<Eraser> = {
  messages: null,
  processors: null,
  aggregates: snapshotEraser,
  // Corrections come before the views that are folded from them.
  repairs: incidentEraser,
  topics: topicEraser,
  workflows: workflowEraser,
  views: viewEraser,
  schedules: null,
  routes: null,
  sources: sourceEraser,
  callers: null,
  live: null,
  shares: feedEraser,
  remotes: null,
};

/** How each feature removes what has outlived its `keep`. */
export const expirers: ForEachFeature<Expirer> = {
  topics: expireTopics,
  messages: expireCommands,
  workflows: expireRuns,
  processors: null,
  aggregates: null,
  views: null,
  repairs: null,
  schedules: null,
  routes: null,
  sources: null,
  callers: null,
  live: null,
  shares: null,
  remotes: null,
};

export const chores: Chores = {
  'view-outdated': rebuildOutdated,
  'secrets-sealed': async ({ runtime }) => runtime.scrub?.(),
  limit: onLimitTimer,
  'history-arrived': onHistoryArrived(rebuildInOrder),
  'remotes-upgraded': retryUpgraded,
};

export const relayHooks: readonly RelayHook[] = [topicWakeups];

/** Takes out of written items the wake-ups that nobody needs. */
export const relayFilter = withoutUnwatched;

/** What must run again when the machine's clock has been set back. */
export const clockSteps: readonly DeployStep[] = [deploySchedules];

export const readers: ReaderFactories = {
  aggregate: aggregateReader,
  projection: projectionReader,
  query: queryReader,
};
