import type { App } from '../../model/app.ts';
import { distinct } from '../ports/distinct.ts';
import type { CommandRoute, EventRoute, HttpFunctionPlan, Plan, Wiring } from '../runtime/plan.ts';
import {
  commandProblems,
  declarationProblems,
  emitProblems,
  exportProblems,
  messageProblems,
  wiringError,
} from './checks.ts';
import { defaultProblems } from './defaults.ts';
import { withEarlyWakeups } from './early-wakeups.ts';
import { optionProblems } from './options.ts';
import { mergeGrants, type Planner, type PlanPart, readableOf, workerGrants } from './parts.ts';
import { withPointerGrants } from './pointers.ts';
import { inboxGrants, withSources, withTurn } from './routing.ts';

export interface PlanOptions {
  /** Default: `bus`. */
  readonly fanOut?: Wiring['fanOut'];
}

/** Checks an app, and joins what the features plan for it. */
export function planWith(planners: readonly Planner[], app: App, { fanOut = 'bus' }: PlanOptions = {}): Plan {
  const shapes = new Map(planners.flatMap(({ options }) => Object.entries(options)));
  const malformed = [...exportProblems(app, shapes), ...optionProblems(app, shapes)];
  if (malformed.length > 0) throw wiringError(malformed);

  const parts = planners.flatMap((planner) => planner.parts(app));
  let plan = joined(app, parts, fanOut);
  const subscribers = all(parts, (part) => part.subscribers);
  const problems = [
    ...declarationProblems(app, plan.functions),
    ...messageProblems(app),
    ...defaultProblems(app),
    ...all(parts, (part) => part.problems),
    ...planners.flatMap((planner) => planner.check?.(parts) ?? []),
    ...commandProblems(app, subscribers),
    ...all(parts, (part) => part.senders).flatMap(emitProblems),
  ];
  for (const { amend } of planners) {
    const amended = amend?.(app, plan) ?? { plan };
    plan = amended.plan;
    problems.push(...(amended.problems ?? []));
  }
  if (problems.length > 0) throw wiringError(problems);
  return withEarlyWakeups(withPointerGrants(plan));
}

function all<T>(parts: readonly PlanPart[], pick: (part: PlanPart) => T | readonly T[] | undefined): T[] {
  return parts.flatMap((part) => pick(part) ?? []);
}

function joined(app: App, parts: readonly PlanPart[], fanOut: Wiring['fanOut']): Plan {
  const senders = all(parts, (part) => part.senders);
  const routes = routesOf(app, parts);
  const subscribers = all(parts, (part) => part.subscribers)
    .map(withTurn)
    .map((one) => withSources(routes, senders, one));
  const functions = all(parts, ({ functions, reader }) =>
    functions?.map((fn) => ({
      ...fn,
      reads: Object.keys(reader?.reads ?? {}).length > 0 || undefined,
      grants: mergeGrants(
        fn.grants,
        ...Object.values(reader?.reads ?? {}).map((read) => readableOf(parts, read)?.grants ?? {}),
        ...subscribers.filter(({ id, servedBy = id }) => servedBy === fn.id).map(workerGrants),
        inboxGrants(routes, senders, fn.id),
      ),
    })),
  );
  const domains = distinct(
    [...app.declared, ...app.messages.map(({ type }) => type)].map(({ domain }) => domain),
  );
  return {
    wiring: {
      fanOut,
      domains: domains.sort(),
      ...routes,
      subscribers: Object.fromEntries(subscribers.map((found) => [found.id, found])),
      ...(app.messages.some(({ type }) => type.personal) && { personal: true }),
    },
    functions,
    httpFunctions: httpFunctionsOf(parts),
    viewGrants: mergeGrants(...all(parts, (part) => part.viewGrants)),
    relayGrants: mergeGrants(...all(parts, (part) => part.relayGrants)),
    earlyListeners: {},
    machines: all(parts, (part) => part.machines),
    nodes: all(parts, (part) => part.nodes),
    feeds: all(parts, (part) => part.feeds),
    remotes: all(parts, (part) => part.remotes),
  };
}

function httpFunctionsOf(parts: readonly PlanPart[]): HttpFunctionPlan[] {
  const byId = new Map<string, HttpFunctionPlan>();
  for (const { httpFunctions = [], reader } of parts) {
    const reads = Object.values(reader?.reads ?? {}).map((read) => readableOf(parts, read)?.grants ?? {});
    for (const fn of httpFunctions) {
      const earlier = byId.get(fn.id) ?? fn;
      byId.set(fn.id, {
        ...earlier,
        settings: { ...fn.settings, ...earlier.settings },
        grants: mergeGrants(earlier.grants, fn.grants, ...reads),
        reads: earlier.reads || fn.reads || reads.length > 0,
        checksTokens: earlier.checksTokens || fn.checksTokens,
      });
    }
  }
  return [...byId.values()];
}

function routesOf(app: App, parts: readonly PlanPart[]): Pick<Wiring, 'events' | 'commands'> {
  const handlers = all(parts, ({ subscribers, commandStream: stream }) =>
    subscribers?.map(({ id, on }) => ({ id, on, stream })),
  );
  const events: Record<string, EventRoute> = {};
  const commands: Record<string, CommandRoute> = {};
  for (const { type: message } of app.messages) {
    const { type, domain, shared, open } = message;
    const handler = handlers.find(({ on }) => on.includes(type));
    if (message.kind === 'event') events[type] = { domain, stream: message.stream, shared, open };
    else if (handler) commands[type] = { domain, handler: handler.id, open, stream: handler.stream };
  }
  return { events, commands };
}
