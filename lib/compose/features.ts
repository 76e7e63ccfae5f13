import type { RelayHook } from '../core/delivery/relay.ts';
import type { DeployStep } from '../core/deploy/deploy.ts';
import type { JobKinds, Sweep } from '../core/jobs/job.ts';
import type { Planner } from '../core/planning/parts.ts';
import type { Deployment, ReaderFactories } from '../core/runtime/runtime.ts';
import { aggregatePlanner } from '../features/aggregates/plan.ts';
import { aggregateRoutes } from '../features/aggregates/routes.ts';
import { aggregateReader } from '../features/aggregates/state.ts';
import { messageRoutes } from '../features/messages/routes.ts';
import { processorPlanner } from '../features/processors/plan.ts';
import { replay } from '../features/processors/replay.ts';
import { replayRoutes } from '../features/processors/routes.ts';
import { repairPlanner } from '../features/repairs/plan.ts';
import { routePlanner } from '../features/routes/plan.ts';
import { deploySchedules, sweepSchedules } from '../features/schedules/deploy.ts';
import { schedulePlanner } from '../features/schedules/plan.ts';
import { sourcePlanner } from '../features/sources/plan.ts';
import { sourceRoutes } from '../features/sources/routes.ts';
import { deployTopics, topicProblems } from '../features/topics/deploy.ts';
import { topicPlanner } from '../features/topics/plan.ts';
import { topicRoutes } from '../features/topics/routes.ts';
import { sweepTopics } from '../features/topics/sweep.ts';
import { topicWakeups } from '../features/topics/wakeups.ts';
import { deployViews } from '../features/views/deploy.ts';
import { viewPlanner } from '../features/views/plan.ts';
import { projectionReader, queryReader } from '../features/views/readers.ts';
import { rebuild } from '../features/views/rebuild.ts';
import { viewRoutes } from '../features/views/routes.ts';
import { workflowDeployProblems } from '../features/workflows/deploy.ts';
import { workflowPlanner } from '../features/workflows/plan.ts';
import { workflowRoutes } from '../features/workflows/routes.ts';
import { sweepWorkflows } from '../features/workflows/sweep.ts';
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
  | 'topics';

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
  routes: null,
  sources: null,
};

export const deploySteps: ForEachFeature<DeployStep> = {
  views: deployViews,
  topics: deployTopics,
  schedules: deploySchedules,
  messages: null,
  processors: null,
  aggregates: null,
  workflows: null,
  repairs: null,
  routes: null,
  sources: null,
};

export const jobKinds: ForEachFeature<JobKinds> = {
  views: { rebuild },
  processors: { replay },
  messages: null,
  aggregates: null,
  workflows: null,
  repairs: null,
  schedules: null,
  routes: null,
  sources: null,
  topics: null,
};

/** What a reconciliation wakes beside the subscribers of logs. A running one has stored its place, so add at the end. */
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
};

export const relayHooks: readonly RelayHook[] = [topicWakeups];

/** What must run again when the machine's clock has been set back. */
export const clockSteps: readonly DeployStep[] = [deploySchedules];

export const readers: ReaderFactories = {
  aggregate: aggregateReader,
  projection: projectionReader,
  query: queryReader,
};
