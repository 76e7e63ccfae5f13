import type { AdapterName } from '../aws/runtime.ts';
import { HEARTBEAT, platform } from '../aws/site.ts';
import { JOBS_FUNCTION, jobKey } from '../engine/jobs/job.ts';
import { distinct, mergeGrants } from '../engine/plan/parts.ts';
import { outsideRuleOf } from '../engine/plan/sources.ts';
import type { FunctionPlan, Grants, Plan, Wiring } from '../engine/plan/types.ts';
import { invocationSeconds } from '../engine/runtime.ts';
import { partitions } from '../engine/storage/keys.ts';
import { pushersOf } from '../engine/topics/subscription.ts';
import type { App } from '../model/app.ts';
import type { Entry } from './entries.ts';

/** One Lambda function: what it is made of, and what it may do. */
export interface FunctionSpec extends Entry, Pick<FunctionPlan, 'description' | 'settings' | 'grants'> {
  /** Lambda's timeout. */
  readonly seconds: number;
}

export type PlatformSpecs = Record<Exclude<keyof typeof platform, 'undelivered'>, FunctionSpec>;

const EVERYTHING = ['*'];

/** The timeout of the platform's small functions. */
export const SMALL_SECONDS = 60;

/** Roles that look up nothing in the wiring but what their grants name. */
const NARROW_ROLES = /^(processor|aggregate|courier|source|repair|.*projection)$/;

function adaptersFor({
  read = [],
  write = [],
  wake = [],
  machines = [],
  secrets = [],
}: Grants): AdapterName[] {
  const uses = { blobs: [...read, ...write], queues: wake, workflows: machines, secrets };
  return (Object.keys(uses) as (keyof typeof uses)[]).filter((name) => uses[name].length > 0);
}

/** The part of the wiring that a function uses, so that a change elsewhere in the app leaves its bundle alone. */
export function wiringFor(
  wiring: Wiring,
  { id, role, grants: { read = [], write = [] } }: FunctionPlan,
): Wiring {
  if (!NARROW_ROLES.test(role)) return wiring;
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
function everyVariable({ functions, apiGrants }: Plan): Grants {
  const all = [apiGrants, ...functions.map(({ grants }) => grants)];
  return { environment: all.flatMap(({ environment = [] }) => environment) };
}

/** A read can wait until a view includes a log, so beside the views it takes their logs and their progress. */
function viewGrants({ wiring, functions }: Plan): Grants {
  const views = functions
    .filter(({ role }) => role === 'projection' || role === 'cross-key-projection')
    .flatMap(({ id }) => wiring.subscribers[id] ?? []);
  const waitedFor = views.flatMap(({ id, homes }) =>
    Object.entries(homes).flatMap(([stream, home]) => [
      partitions.stream(stream),
      ...(home === 'view' ? [] : [partitions.progress(id, '*')]),
    ]),
  );
  return { read: [partitions.registry, 'view#*', ...waitedFor], lookup: true };
}

export function workerSpec(plan: Plan, fn: FunctionPlan): FunctionSpec {
  const { id, role, files, description, settings, config } = fn;
  const grants = id === JOBS_FUNCTION ? mergeGrants(fn.grants, everyVariable(plan)) : fn.grants;
  const data = { wiring: wiringFor(plan.wiring, fn), self: { id, files, settings, config } };
  const seconds = invocationSeconds(fn);
  return {
    id,
    handler: 'worker',
    role,
    files,
    lazy: adaptersFor(grants),
    data,
    description,
    settings,
    grants,
    seconds,
  };
}

/** The functions that the AWS target has beside those of the plan. */
export function platformSpecs(
  { declared, messages, fingerprints }: App,
  plan: Plan,
  neverStored: readonly string[] = [],
): PlatformSpecs {
  const files = distinct([...declared, ...messages].map(({ file }) => file)).sort();
  const wholeApp = (...all: Grants[]) => {
    const grants = mergeGrants(everyVariable(plan), ...all);
    return {
      files,
      data: { plan, fingerprints },
      grants,
      lazy: adaptersFor(grants),
      settings: { memoryMb: 1024 },
    };
  };
  const wholeStore = { read: EVERYTHING, write: EVERYTHING, delete: EVERYTHING, lookup: true };
  const small = { settings: { memoryMb: 256 }, seconds: SMALL_SECONDS };
  return {
    relay: {
      id: platform.relay,
      handler: 'relay',
      description: "Turns the table's writes into bus events, wake-ups and timers",
      grants: { read: ['log#*', pushersOf('*')], wake: EVERYTHING },
      eager: ['queues', 'bus'],
      lazy: ['blobs'],
      data: { wiring: plan.wiring },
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
      data: { sources: plan.functions.filter(outsideRuleOf).map(({ id }) => id) },
      description: 'Sends dead letters again, and reconciles after a delivery was given up',
      grants: { read: [jobKey('').pk], write: [jobKey('').pk], wake: EVERYTHING },
      ...small,
    },
    metrics: {
      id: platform.metrics,
      handler: 'metrics',
      description: 'Counts the open incidents, and gives the relay a heartbeat',
      grants: { lookup: true, write: [HEARTBEAT.pk] },
      ...small,
    },
    deploy: {
      id: platform.deploy,
      handler: 'deploy',
      description: 'Checks a deploy before it starts, and records it when it is live',
      ...wholeApp(wholeStore),
      data: { plan, fingerprints, neverStored },
      seconds: 900,
    },
    api: {
      id: platform.api,
      handler: 'api',
      description: 'Serves the HTTP interface',
      // It wakes a command's handler itself, which saves the caller the stream's delay.
      ...wholeApp(wholeStore, { wake: EVERYTHING, queueDepths: true }, plan.apiGrants),
      seconds: 29,
    },
    viewsApi: {
      id: platform.viewsApi,
      handler: 'api',
      description: 'Serves the routes that only read views',
      ...wholeApp(viewGrants(plan)),
      seconds: 29,
    },
  };
}
