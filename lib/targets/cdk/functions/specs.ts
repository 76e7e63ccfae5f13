import { linkKey } from '../../../compose/feeds.ts';
import { reconcilingKey } from '../../../core/delivery/stored.ts';
import { jobKey } from '../../../core/jobs/stored.ts';
import { earlyWakeupsFor } from '../../../core/planning/early-wakeups.ts';
import { mergeGrants } from '../../../core/planning/parts.ts';
import { distinct } from '../../../core/ports/distinct.ts';
import type { FunctionPlan, Grants, Plan, Wiring } from '../../../core/runtime/plan.ts';
import { invocationSeconds } from '../../../core/runtime/runtime.ts';
import { JOBS_FUNCTION } from '../../../core/store/keys.ts';
import { type App, declaredOfKind } from '../../../model/app.ts';
import type { Entry } from '../../../toolchain/bundling/entries.ts';
import { HEARTBEAT, platform } from '../../aws/naming.ts';
import type { AdapterName } from '../../aws/runtime.ts';
import { SLOTS } from '../../aws/waiting.ts';

/** One Lambda function: what it is made of, and what it may do. */
export interface FunctionSpec
  extends Entry,
    Pick<FunctionPlan, 'description' | 'settings' | 'grants' | 'batchSize'> {
  /** Lambda's timeout. */
  readonly seconds: number;
}

export type PlatformSpecs = Record<
  Exclude<keyof typeof platform, 'undelivered' | 'viewsApi'>,
  FunctionSpec
> & {
  /** Only an app with views or queries has it. */
  readonly viewsApi?: FunctionSpec;
};

const EVERYTHING = ['*'];

/** The timeout of the platform's small functions. */
export const SMALL_SECONDS = 60;

function adaptersFor({
  read = [],
  write = [],
  wake = [],
  wakeEarly = [],
  machines = [],
  starts = [],
  secrets = [],
  sealingKey,
  pulls = [],
  wakesReaders = [],
}: Grants): AdapterName[] {
  const uses = {
    blobs: [...read, ...write],
    queues: [...wake, ...wakeEarly],
    workflows: [...machines, ...starts],
    secrets: sealingKey ? [sealingKey] : secrets,
    remotes: [...pulls, ...wakesReaders],
  };
  return (Object.keys(uses) as (keyof typeof uses)[]).filter((name) => uses[name].length > 0);
}

/**
 * A function that sends early wake-ups calls SQS, and a workflow's function calls Step Functions, in its first invocation.
 * In the main file those clients share the SDK's core with DynamoDB's, whereas a file of their own has a second copy to load.
 */
function adaptersOf(grants: Grants, wakesEarly: boolean): Pick<Entry, 'eager' | 'lazy'> {
  const all = adaptersFor(grants);
  const eager = all.filter(
    (name) => name === 'remotes' || (wakesEarly && (name === 'queues' || name === 'workflows')),
  );
  return { eager, lazy: all.filter((name) => !eager.includes(name)) };
}

/** The part of the wiring that a function uses, so that a change elsewhere in the app leaves its bundle alone. */
function wiringFor(
  wiring: Wiring,
  { id, needsWholeWiring, grants: { read = [], write = [] } }: FunctionPlan,
): Wiring {
  if (needsWholeWiring) return wiring;
  const owners = new Set([id, ...[...read, ...write].flatMap((pattern) => pattern.split(/[#:]/))]);
  // An aggregate that it reads is named by its stream.
  for (const { stream, handler } of Object.values(wiring.commands))
    if (stream && owners.has(stream)) owners.add(handler);
  const only = <T>(all: Readonly<Record<string, T>>, ownerOf: (value: T) => string): Record<string, T> =>
    Object.fromEntries(Object.entries(all).filter(([, value]) => owners.has(ownerOf(value))));
  return {
    ...wiring,
    domains: [],
    events: {},
    commands: only(wiring.commands, ({ handler }) => handler),
    subscribers: only(wiring.subscribers, (subscriber) => subscriber.id),
  };
}

/** A file may read its variables as it loads, so a function that loads every file gets them all. */
function everyVariable({ functions, httpFunctions }: Plan): Grants {
  const all = [...functions, ...httpFunctions].map(({ grants }) => grants);
  return { environment: all.flatMap(({ environment = [] }) => environment) };
}

export function workerSpec(plan: Plan, fn: FunctionPlan): FunctionSpec {
  const { id, handler: receiver, reads, limited, batchSize, files, description, settings, config } = fn;
  const grants = id === JOBS_FUNCTION ? mergeGrants(fn.grants, everyVariable(plan)) : fn.grants;
  const early = earlyWakeupsFor(plan, grants);
  const data = { wiring: wiringFor(plan.wiring, fn), early, self: { id, files, settings, config } };
  const seconds = invocationSeconds(fn);
  return {
    id,
    handler: 'worker',
    receiver,
    reads,
    limited,
    hasMiddleware: settings.hasMiddleware,
    batchSize,
    files,
    ...adaptersOf(grants, early !== undefined),
    data,
    description,
    settings,
    grants,
    seconds,
  };
}

type WholeApp = Pick<FunctionSpec, 'files' | 'data' | 'grants' | 'eager' | 'lazy' | 'settings'>;

/** What the functions that load every declaration have in common. */
function loadingAll({ declared, messages, fingerprints }: App, plan: Plan, ...all: Grants[]): WholeApp {
  const grants = mergeGrants(everyVariable(plan), ...all);
  const early = earlyWakeupsFor(plan, grants);
  return {
    files: distinct([...declared, ...messages].map(({ file }) => file)).sort(),
    data: { plan, fingerprints, early },
    grants,
    ...adaptersOf(grants, early !== undefined),
    settings: { memoryMb: 1024 },
  };
}

/** Adds what a function behind the API needs to limit the requests that wait. */
function limitingWaits(common: WholeApp): WholeApp {
  const extra = [{ actions: ['lambda:GetAccountSettings'], resources: ['*'] }];
  const grants = mergeGrants(common.grants, { read: [SLOTS], write: [SLOTS], extra });
  return { ...common, grants, lazy: [...(common.lazy ?? []), 'concurrency'] };
}

export function httpSpecs(app: App, plan: Plan): FunctionSpec[] {
  return plan.httpFunctions.map(({ grants, settings, ...fn }) => {
    const common = limitingWaits(loadingAll(app, plan, grants));
    return {
      ...fn,
      ...common,
      handler: 'api',
      data: { ...common.data, serves: fn.id },
      settings: { ...common.settings, ...settings },
      seconds: 29,
    };
  });
}

/** The functions that the AWS target has beside those of the plan. */
export function platformSpecs(app: App, plan: Plan, neverStored: readonly string[] = []): PlatformSpecs {
  const { fingerprints } = app;
  const wholeApp = (...all: Grants[]): WholeApp => loadingAll(app, plan, ...all);
  const wholeStore = { read: EVERYTHING, write: EVERYTHING, delete: EVERYTHING, lookup: true };
  const jobs = [jobKey('').pk, reconcilingKey().pk];
  const small = { settings: { memoryMb: 256 }, seconds: SMALL_SECONDS };
  const functions = plan.functions.map(({ id }) => id);
  const owners = plan.remotes?.map((remote) => remote.app) ?? [];
  const hasViews = ['projection', 'query'].some((kind) => declaredOfKind(app, kind).length > 0);
  return {
    relay: {
      id: platform.relay,
      handler: 'relay',
      description: "Turns the table's writes into bus events, wake-ups and timers",
      grants: mergeGrants({ read: ['log#*', 'progress#*'], wake: EVERYTHING }, plan.relayGrants),
      eager: ['queues', 'bus'],
      lazy: ['blobs'],
      data: { wiring: plan.wiring, earlyListeners: plan.earlyListeners },
      settings: { memoryMb: 1024 },
      seconds: 120,
    },
    timers: {
      id: platform.timers,
      handler: 'timers',
      description: 'Passes on the messages whose time has come',
      grants: { wake: EVERYTHING },
      ...small,
    },
    deadLetters: {
      id: platform.deadLetters,
      handler: 'dead-letters',
      data: {
        functions,
        sources: plan.functions.filter(({ outsideRule }) => outsideRule).map(({ id }) => id),
        machines: plan.machines.map(({ id }) => id),
      },
      description: 'Sends dead letters again, and reconciles after a delivery was given up',
      grants: { read: jobs, write: jobs, wake: EVERYTHING },
      ...small,
    },
    metrics: {
      id: platform.metrics,
      handler: 'metrics',
      description: 'Counts the open incidents, watches the queues, and gives the relay a heartbeat',
      data: { functions, owners },
      grants: {
        lookup: true,
        read: [HEARTBEAT.pk, ...owners.map((owner) => linkKey(owner).pk)],
        write: [HEARTBEAT.pk],
        queueDepths: true,
      },
      ...small,
    },
    deploy: {
      id: platform.deploy,
      handler: 'deploy',
      description: 'Checks a deploy before it starts, and records it when it is live',
      ...wholeApp(wholeStore, {
        queueDepths: true,
        scan: app.messages.some(({ type }) => type.personal),
        sealingKey: 'create',
      }),
      data: { plan, fingerprints, neverStored },
      seconds: 900,
    },
    api: {
      id: platform.api,
      handler: 'api',
      description: 'Serves the HTTP interface',
      reads: true,
      ...limitingWaits(
        wholeApp(wholeStore, {
          wake: EVERYTHING,
          wakeEarly: EVERYTHING,
          queueDepths: true,
          sealingKey: 'create',
        }),
      ),
      seconds: 29,
    },
    ...(hasViews && {
      viewsApi: {
        id: platform.viewsApi,
        handler: 'api',
        description: 'Serves the routes that only read views',
        ...limitingWaits(wholeApp(plan.viewGrants)),
        seconds: 29,
      },
    }),
  };
}
