import { sum } from '../../core/ports/index.ts';
import type { Plan } from '../../core/runtime/index.ts';
import { notifierIn } from '../../features/live/index.ts';
import { isTraced } from '../../features/views/index.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import type { Projection } from '../../model/views/projection.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { estimate } from './estimate.ts';
import { idleDollars, MONTH_SECONDS } from './idle.ts';
import { dollars, type Usage } from './prices.ts';
import { type Strain, strains } from './quotas.ts';
import type { Traffic } from './traffic.ts';
import { watcherDollars } from './watchers.ts';
import { workflowUsage } from './workflows.ts';

export interface Bill {
  /** Dollars a month. */
  readonly services: Readonly<Record<string, number>>;
  readonly idle: number;
  readonly total: number;
  readonly quotas: readonly Strain[];
}

const SERVICES: Readonly<Record<string, readonly (keyof Usage)[]>> = {
  DynamoDB: ['writeUnits', 'indexUnits', 'readUnits'],
  Lambda: ['invocations', 'gbSeconds'],
  EventBridge: ['busEvents'],
  SQS: ['queueRequests'],
  S3: ['blobWrites', 'blobReads'],
  'Step Functions': ['transitions'],
  'API Gateway': ['apiRequests', 'logKilobytes'],
};

export function monthlyBill(plan: Plan, traffic: Traffic): Bill {
  const estimated = estimate(plan, traffic);
  const { polling, monitoring } = idleDollars(plan);
  const used = Object.entries(SERVICES).map(([service, meters]): [string, number] => [
    service,
    dollars(Object.fromEntries(meters.map((meter) => [meter, estimated.usage[meter]]))) * MONTH_SECONDS,
  ]);
  const { watchers = 0 } = traffic;
  if (watchers > 0 && !notifierIn(plan))
    throw new BatonError('usage', '--watchers: the app has no view with `live: true`');
  const { connected, reconnecting } = watcherDollars(watchers);
  const services = {
    ...Object.fromEntries(used),
    ...(watchers > 0 && { 'Watchers: minutes and pings': connected, 'Watchers: reconnecting': reconnecting }),
    'Idle: SQS polling': polling,
    'Idle: CloudWatch': monitoring,
  };
  const total = sum(Object.values(services));
  return { services, idle: polling + monitoring, total, quotas: strains(plan, estimated, traffic) };
}

/** What the estimate needs to know of an app that its plan does not say. */
export function declaredIn(app: App): Required<Pick<Traffic, 'indexes' | 'traced' | 'starts' | 'workflows'>> {
  const views = declaredOfKind<Projection>(app, 'projection');
  const workflows = declaredOfKind<Workflow>(app, 'workflow');
  return {
    indexes: Object.fromEntries(views.map(({ id, definition }) => [id, definition.indexes.length])),
    traced: views.filter(({ definition }) => isTraced(definition)).map(({ id }) => id),
    starts: Object.fromEntries(workflows.map(({ id, definition }) => [id, definition.start?.type])),
    workflows: Object.fromEntries(workflows.map(({ id, definition }) => [id, workflowUsage(definition)])),
  };
}

/** Reads rates such as `Paid=2.5`. A bare number is spread evenly over the app's events and commands. */
export function ratesOf(
  { wiring: { events, commands } }: Plan,
  rates: readonly string[],
): Traffic['perSecond'] {
  const perSecond: Record<string, number> = {};
  for (const rate of rates) {
    const [, type, number] = /^(?:(.+)=)?(\d+(?:\.\d+)?)$/.exec(rate) ?? [];
    if (!number)
      throw new BatonError(
        'usage',
        `--rate ${rate} must be a number, or a type and a number such as Paid=2.5`,
      );
    if (type && !Object.hasOwn(events, type) && !Object.hasOwn(commands, type)) {
      throw new BatonError('usage', `--rate ${rate}: the app has no event or command ${type}`);
    }
    const types = type ? [type] : Object.keys({ ...events, ...commands });
    for (const one of types) perSecond[one] = (perSecond[one] ?? 0) + Number(number) / types.length;
  }
  return perSecond;
}
