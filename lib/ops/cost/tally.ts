import type { Plan } from '../../core/runtime/index.ts';
import { type BurstsOf, bursts } from './bursts.ts';
import { commitUsage } from './per-message.ts';
import { scaled, total, type Usage } from './prices.ts';
import { type RunTraffic, runTraffic } from './runs.ts';
import type { Traffic } from './traffic.ts';

/** What AWS or Baton limits, but nobody bills. The first two are rates, and the others are counts at any time. */
export interface Unbilled {
  starts: number;
  taskAnswers: number;
  openExecutions: number;
  slots: number;
}

/** The running totals of an estimate, with the units of cost that its parts share. */
export interface Tally {
  readonly plan: Plan;
  readonly traffic: Traffic;
  readonly runs: RunTraffic;
  readonly burstsOf: BurstsOf;
  readonly byFunction: ReadonlyMap<string, Usage>;
  readonly unbilled: Unbilled;
  /** Counts `each` under the function `id`, `rate` times a second. */
  add(id: string, rate: number, ...each: Partial<Usage>[]): void;
  /** What it takes to store one message. */
  readonly commit: Partial<Usage>;
  /** What it takes each reader to fetch one message. */
  readonly fetch: Partial<Usage>;
  /** One request to the API. */
  readonly request: Usage;
  /** One write's share of an invocation of the relay. */
  readonly relayed: Usage;
  /** One wake-up's share of a call to a queue. */
  readonly woken: Partial<Usage>;
  /** The relay repeats each message that a writer has sent, or has carried out itself. */
  readonly repeated: Usage;
  /** One wake-up's share of an invocation of the function `id`. */
  invoked(id: string): Usage;
  /** The same, and the fetch of the message that the wake-up is for. */
  received(id: string): Usage;
}

const ACCESS_LOG_KILOBYTES = 0.15;

/** The time for two calls to DynamoDB and the work between them. A handler's own outside calls are not included. */
const INVOCATION_SECONDS = 0.025;
/** The relay makes its calls side by side. */
const RELAY_SECONDS = 0.01;
/** A flow's writes are moments apart, so about one in four shares a poll of its shard with another. */
const RECORDS_ALONE = 0.75;

export const API = 'platform.api';
export const RELAY = 'platform.relay';
export const TIMERS = 'platform.timers';
/** The bus's rules are counted as if they were a function with this id. */
export const RULES = 'platform.rules';

export function memoryGbOf({ functions }: Plan, id: string): number {
  if (id === API || id === RELAY) return 1;
  return (functions.find((fn) => fn.id === id)?.settings.memoryMb ?? 512) / 1024;
}

/** The first function that emits this type, or else the API. */
export function senderOf({ functions, nodes }: Plan, type: string): string {
  const emits = (id: string): boolean => nodes.some((node) => node.id === id && node.emits.includes(type));
  return functions.find(({ id }) => emits(id))?.id ?? API;
}

export function newTally(plan: Plan, traffic: Traffic): Tally {
  const { batchSize, perSecond, starts = {}, dataBytes } = traffic;
  const byFunction = new Map<string, Usage>();
  const runs = runTraffic(plan, perSecond, starts);
  const { commit, fetch } = commitUsage(dataBytes);
  const invocation = (id: string): Partial<Usage> => ({
    invocations: 1,
    gbSeconds: (id === RELAY ? RELAY_SECONDS : INVOCATION_SECONDS) * memoryGbOf(plan, id),
  });
  // Lambda receives and deletes a batch with a request each.
  const invoked = (id: string): Usage => scaled(total(invocation(id), { queueRequests: 2 }), 1 / batchSize);
  const relayed = scaled(invocation(RELAY), RECORDS_ALONE / batchSize);
  const woken = { queueRequests: 1 / batchSize };
  return {
    plan,
    traffic,
    runs,
    burstsOf: bursts(plan, perSecond, runs.eventsOf),
    byFunction,
    unbilled: { starts: 0, taskAnswers: 0, openExecutions: 0, slots: 0 },
    add(id, rate, ...each) {
      byFunction.set(id, total(byFunction.get(id) ?? {}, scaled(total(...each), rate)));
    },
    commit,
    fetch,
    request: total(invocation(API), { apiRequests: 1, logKilobytes: ACCESS_LOG_KILOBYTES }),
    relayed,
    woken,
    repeated: total(relayed, woken),
    invoked,
    received: (id) => total(invoked(id), fetch),
  };
}
