import { sum } from '../../core/ports/index.ts';
import type { Plan } from '../../core/runtime/index.ts';
import { DEFAULT_THROTTLE, slotsFor } from '../../http/limits.ts';
import type { Estimate } from './estimate.ts';
import { memoryGbOf, RULES } from './tally.ts';
import type { Traffic } from './traffic.ts';

export interface Strain {
  readonly quota: string;
  readonly limit: number;
  readonly used: number;
  readonly remedy: string;
}

const CONCURRENCY = 1000;
const RAISE = 'ask AWS to raise it';

/** What the traffic needs of each default quota in us-east-1, the most strained first. */
export function strains(
  plan: Plan,
  { usage, byFunction, unbilled }: Estimate,
  { indexes = {} }: Traffic,
): Strain[] {
  const { wiring } = plan;
  const most = (ids: readonly string[], pick: (id: string) => number | undefined): number =>
    Math.max(0, ...ids.map((id) => pick(id) ?? 0));
  const views = Object.values(wiring.subscribers).flatMap(({ id, view }) => (view ? id : []));
  const concurrency = sum([...byFunction].map(([id, use]) => use.gbSeconds / memoryGbOf(plan, id)));
  // Every view with indexes has its first in the same index of the table, so that one is the busiest.
  const firstIndexUnits = sum(
    Object.entries(indexes).map(([id, count]) => (byFunction.get(id)?.indexUnits ?? 0) / Math.max(count, 1)),
  );
  const ruleTargets = byFunction.get(RULES)?.queueRequests ?? 0;
  const all: [quota: string, limit: number, used: number, remedy: string][] = [
    ['DynamoDB write units for one table', 40_000, usage.writeUnits, RAISE],
    ['DynamoDB write units for one index', 40_000, firstIndexUnits, RAISE],
    ['DynamoDB read units for one table', 40_000, usage.readUnits, RAISE],
    [
      "DynamoDB write units for one view's partition",
      1000,
      most(views, (id) => byFunction.get(id)?.writeUnits),
      'ramp up so that DynamoDB splits it, or project into your own database',
    ],
    ['EventBridge rule invocations', 18_750, ruleTargets, "fanOut: 'direct'"],
    ['EventBridge events, ten to a call', 100_000, usage.busEvents, "fanOut: 'direct'"],
    [
      'SQS FIFO requests for one queue',
      70_000,
      most(
        plan.functions.map(({ id }) => id),
        (id) => byFunction.get(id)?.invocations,
      ),
      'split the subscriber',
    ],
    ['Lambda concurrency', CONCURRENCY, concurrency, RAISE],
    [
      'Requests that wait at once',
      slotsFor(CONCURRENCY),
      unbilled.slots,
      "ask AWS to raise Lambda's concurrency",
    ],
    [
      "Baton's throttle, if one route takes every request",
      DEFAULT_THROTTLE.rateLimit,
      usage.apiRequests,
      'set `throttle`',
    ],
    ['API Gateway requests', 10_000, usage.apiRequests, 'publish in batches'],
    ['Step Functions transitions', 5000, usage.transitions, RAISE],
    ['Step Functions starts', 300, unbilled.starts, RAISE],
    ['Step Functions task answers', 500, unbilled.taskAnswers, RAISE],
    ['Step Functions open executions', 1_000_000, unbilled.openExecutions, RAISE],
  ];
  return all
    .map(([quota, limit, used, remedy]) => ({ quota, limit, used, remedy }))
    .sort((a, b) => b.used / b.limit - a.used / a.limit);
}
