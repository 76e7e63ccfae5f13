import type { App } from '../../model/app.ts';
import { planAggregates } from './aggregates.ts';
import { audienceProblems, withAudiences } from './audience.ts';
import {
  commandProblems,
  declarationProblems,
  emitProblems,
  exportProblems,
  messageProblems,
  wiringError,
} from './checks.ts';
import { planCouriers } from './couriers.ts';
import { planJobs } from './jobs.ts';
import { optionProblems } from './options.ts';
import { distinct, type Feature, mergeGrants, workerGrants } from './parts.ts';
import { planProcessors } from './processors.ts';
import { planRepairs, repairerGrants, withRepairers } from './repairs.ts';
import { planRoutes } from './routes.ts';
import { letterGrants, withSources, withTurn } from './routing.ts';
import { planSchedules } from './schedules.ts';
import { planSources } from './sources.ts';
import { planTopics } from './topics.ts';
import type { CommandRoute, EventRoute, NodePlan, Plan, PlanPart, SubscriberPlan, Wiring } from './types.ts';
import { planViews } from './views.ts';
import { deadlineGrants, waitsOf } from './waits.ts';
import { planWorkflows } from './workflows.ts';

const features: readonly Feature[] = [
  planProcessors,
  planAggregates,
  planCouriers,
  planViews,
  planWorkflows,
  planRepairs,
  planSchedules,
  planRoutes,
  planSources,
  planTopics,
  planJobs,
];

export interface PlanOptions {
  /** Default: `bus`. */
  readonly fanOut?: Wiring['fanOut'];
}

/** Turns an app into its wiring, or throws every mistake in it, each with its file. */
export function planApp(app: App, { fanOut = 'bus' }: PlanOptions = {}): Plan {
  const malformed = [...exportProblems(app), ...optionProblems(app)];
  if (malformed.length > 0) throw wiringError(malformed);
  const parts = features.flatMap((feature) => feature(app));
  const all = <T>(pick: (part: PlanPart) => readonly T[] | undefined): T[] =>
    parts.flatMap((part) => pick(part) ?? []);
  const senders = all((part) => part.senders);
  const nodes = all((part) => part.nodes);
  const declared = all((part) => part.subscribers);
  const planned = all((part) => part.functions);
  const problems = [
    ...declarationProblems(app, planned),
    ...messageProblems(app),
    ...all((part) => part.problems),
    ...commandProblems(app, declared),
    ...senders.flatMap(emitProblems),
    ...audienceProblems(app, nodes),
  ];
  if (problems.length > 0) throw wiringError(problems);

  const routes = routesOf(app, declared, nodes);
  const subscribers = withRepairers(app, declared)
    .map(withTurn)
    .map((subscriber) => withSources(routes, senders, subscriber));
  const functions = planned.map((fn) => {
    const own = subscribers.filter(({ id }) => id === fn.id).map(workerGrants);
    const repaired = subscribers.filter(({ repairer }) => repairer === fn.id).map(repairerGrants);
    return {
      ...fn,
      grants: mergeGrants(
        fn.grants,
        ...own,
        ...repaired,
        deadlineGrants(app, fn.id, subscribers),
        letterGrants(routes, senders, fn.id),
      ),
    };
  });
  const domains = distinct(
    [...app.declared, ...app.messages.map(({ type }) => type)].map(({ domain }) => domain),
  ).sort();
  const wiring = {
    fanOut,
    domains,
    ...routes,
    waits: waitsOf(app),
    subscribers: Object.fromEntries(subscribers.map((found) => [found.id, found])),
  };
  const apiGrants = mergeGrants(...parts.flatMap((part) => part.apiGrants ?? []));
  return {
    wiring,
    functions,
    apiGrants,
    machines: all((part) => part.machines),
    nodes: withAudiences(app, nodes),
  };
}

function routesOf(
  app: App,
  subscribers: readonly SubscriberPlan[],
  nodes: readonly NodePlan[],
): Pick<Wiring, 'events' | 'commands'> {
  const events: Record<string, EventRoute> = {};
  const commands: Record<string, CommandRoute> = {};
  for (const { type: message } of app.messages) {
    const { type, domain, shared, open } = message;
    if (message.kind === 'event') {
      events[type] = { domain, stream: message.stream, shared, open };
    } else {
      const handler = subscribers.find(({ on }) => on.includes(type))?.id as string;
      commands[type] = {
        domain,
        handler,
        open,
        stream: nodes.find(({ id, kind }) => id === handler && kind === 'aggregate')?.name,
      };
    }
  }
  return { events, commands };
}
