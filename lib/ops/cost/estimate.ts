import { listenersOf } from '../../core/delivery/index.ts';
import { limits } from '../../core/ports/index.ts';
import type { CheckpointLocation, MachinePlan, Plan, SubscriberPlan } from '../../core/runtime/index.ts';
import { scaled, total, type Usage } from './prices.ts';

export interface Traffic {
  /** How many events and commands of each type are stored. */
  readonly perSecond: Readonly<Record<string, number>>;
  readonly newKeysPerSecond: number;
  readonly dataBytes: number;
  /** How many messages an invocation gets, from 1 on a quiet queue to 10 on a busy one. */
  readonly batchSize: number;
}

/** What is used in a second, in all and by each function. */
export interface Estimate {
  readonly usage: Usage;
  readonly byFunction: ReadonlyMap<string, Usage>;
}

/** A commit's keys, ids and progress. */
const COMMIT_OVERHEAD_BYTES = 400;
/** Two calls to DynamoDB and the work between them. A handler's own outside calls come on top. */
const INVOCATION_SECONDS = 0.025;

export const API = 'platform.api';
export const RELAY = 'platform.relay';
/** Stands for the bus's rules among the functions. */
export const RULES = 'platform.rules';

/** Counts what the engine does for each message. It assumes that a batch's messages have different keys, and that every handler emits. */
export function estimate(plan: Plan, traffic: Traffic): Estimate {
  const byFunction = new Map<string, Usage>();
  const add = (id: string, rate: number, ...each: Partial<Usage>[]): void =>
    void byFunction.set(id, total(byFunction.get(id) ?? {}, scaled(total(...each), rate)));
  const { events, commands, fanOut } = plan.wiring;
  const { batchSize } = traffic;
  const { commit, fetch } = commitUsage(traffic.dataBytes);
  const memoryOf = (id: string): number =>
    plan.functions.find((fn) => fn.id === id)?.settings.memoryMb ?? 512;
  const invocation = (memoryMb: number): Partial<Usage> => ({
    invocations: 1,
    gbSeconds: (INVOCATION_SECONDS * memoryMb) / 1024,
  });
  const request = total(invocation(1024), { apiRequests: 1 });
  const relayed = scaled(invocation(1024), 1 / batchSize);
  // Lambda receives and deletes a batch with a request each.
  const received = (id: string): Usage =>
    total(scaled(total(invocation(memoryOf(id)), { queueRequests: 2 }), 1 / batchSize), fetch);
  const woken = { queueRequests: 1 / batchSize };

  add(API, traffic.newKeysPerSecond, { writeUnits: 1 });
  for (const [type, rate] of Object.entries(traffic.perSecond)) {
    const command = commands[type];
    const event = events[type];
    if (command) {
      // A letter is a new log, so it has an entry in the catalogue.
      if (command.open) add(API, rate, request, commit, { writeUnits: 1, queueRequests: 1 });
      if (command.open) add(RELAY, rate, relayed);
      add(RELAY, rate, woken);
      add(
        command.handler,
        rate,
        received(command.handler),
        commandUsage(commit, command.stream !== undefined),
      );
    }
    if (!event) continue;
    const isFromOutside =
      event.open || plan.nodes.some(({ kind, emits }) => kind === 'route' && emits.includes(type));
    if (isFromOutside) add(API, rate, request, commit, { readUnits: 1 });
    const onBus = fanOut === 'bus' || event.shared;
    add(RELAY, rate, relayed, { blobReads: fetch.blobReads, busEvents: onBus ? 1 : 0 });
    const listeners = listenersOf(plan.wiring, type, false);
    const rivals = listeners.filter(({ homes }) => homes[event.stream] === 'log').length;
    for (const listener of listeners) {
      const home = listener.homes[event.stream] ?? 'item';
      add(fanOut === 'bus' ? RULES : RELAY, rate, fanOut === 'bus' ? { queueRequests: 1 } : woken);
      add(listener.id, rate, received(listener.id), eventUsage(listener, home, commit, rivals));
      if (home === 'outbox') add(RELAY, rate, relayed);
      const machine = plan.machines.find(({ watcher }) => watcher === listener.id);
      if (machine) add(listener.id, rate, { transitions: transitionsOf(machine.definition) });
    }
  }
  return { usage: total(...byFunction.values()), byFunction };
}

/** To store one message, and for each reader to get it. */
function commitUsage(dataBytes: number): { commit: Partial<Usage>; fetch: Partial<Usage> } {
  const bytes = dataBytes + COMMIT_OVERHEAD_BYTES;
  if (bytes > limits.commitBytes)
    return { commit: { writeUnits: 1, blobWrites: 1 }, fetch: { blobReads: 1 } };
  return {
    commit: { writeUnits: Math.ceil(bytes / 1024) },
    fetch: { readUnits: Math.ceil(bytes / 4096) - 1 },
  };
}

/** Progress and the commit are one transaction, which costs double. Reads: progress, command, head, and state. */
function commandUsage(commit: Partial<Usage>, isAggregate: boolean): Usage {
  const transaction = { ...commit, writeUnits: 2 * (1 + (commit.writeUnits ?? 0)) };
  return total(transaction, { readUnits: 4, writeUnits: isAggregate ? 0 : 1 });
}

function eventUsage(
  { view }: SubscriberPlan,
  home: CheckpointLocation,
  commit: Partial<Usage>,
  rivals: number,
): Usage {
  if (home === 'log') {
    // All but one of the rivals lose the first race, and the more there are, the more lose another.
    const lost = ((rivals - 1) / rivals) * (1 + Math.max(rivals - 3, 0) / 12);
    return total(commit, {
      readUnits: 1 + (rivals > 2 ? lost : 0),
      writeUnits: lost * (commit.writeUnits ?? 0),
    });
  }
  if (home === 'outbox') return total(commit, { readUnits: 2, writeUnits: 1 });
  const isAcrossKeys = home === 'item' && view !== undefined;
  return total(isAcrossKeys ? { readUnits: 3, writeUnits: 4 } : { readUnits: 2, writeUnits: 1 });
}

/** As if a run passed each of the machine's states once, beside its start and its end. */
function transitionsOf(definition: MachinePlan['definition']): number {
  return (JSON.stringify(definition).match(/"Type":"\w+"/g)?.length ?? 0) + 2;
}
