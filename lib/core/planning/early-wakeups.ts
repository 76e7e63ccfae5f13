import { distinct } from '../ports/distinct.ts';
import { getOrCreate } from '../ports/get-or-create.ts';
import type { EarlyWakeups, Grants, Plan, SubscriberPlan } from '../runtime/plan.ts';
import { isRebuildable } from '../runtime/registry.ts';
import { JOBS_FUNCTION, partitions, streams } from '../store/keys.ts';

/** Each queue costs the writer a call, so a wider fan-out is left to the bus. */
const LISTENERS_PER_EVENT = 8;

/** This many queues fit in one statement of a role's policy. The relay alone wakes any others. */
const QUEUES_PER_FUNCTION = 25;

/** Grants each function the queues that a flow waits for after that function's writes. */
export function withEarlyWakeups(plan: Plan): Plan {
  const earlyListeners = withCopiers(plan, listenersToWake(plan));
  const granted = <F extends { readonly id: string; readonly grants: Grants }>(fn: F): F => {
    // No flow waits for a job.
    if (fn.id === JOBS_FUNCTION) return fn;
    const wakeEarly = queuesAfter({ ...plan, earlyListeners }, fn).slice(0, QUEUES_PER_FUNCTION);
    return { ...fn, grants: { ...fn.grants, wakeEarly } };
  };
  return {
    ...plan,
    earlyListeners,
    functions: plan.functions.map(granted),
    httpFunctions: plan.httpFunctions.map(granted),
  };
}

/** What a function with these grants needs to know to send its early wake-ups. Undefined if it sends none. */
export function earlyWakeupsFor(
  { wiring, earlyListeners, feeds = [] }: Plan,
  { wakeEarly = [] }: Grants,
): EarlyWakeups | undefined {
  const subscribers = Object.values(wiring.subscribers);
  const queues = wakeEarly.includes('*')
    ? [
        ...subscribers.filter((subscriber) => !isRebuildable(subscriber)).map(({ id }) => id),
        ...feeds.flatMap(({ subscriber }) => subscriber ?? []),
      ]
    : wakeEarly;
  const granted = subscribers.filter(({ id }) => queues.includes(id));
  const listeners = Object.entries(earlyListeners).flatMap(([type, ids]) => {
    const own = granted.filter(({ id }) => ids.includes(id));
    return own.length > 0 ? [[type, own.map(({ id, hearsQuiet }) => ({ id, hearsQuiet }))]] : [];
  });
  return queues.length > 0 ? { queues, listeners: Object.fromEntries(listeners) } : undefined;
}

/**
 * For each event, the subscribers of its domain that a flow waits for. Views are left to the relay, and so is a
 * subscriber that ends a side branch: its results lead to no further work, while those of another subscriber of the same
 * event do. If it were woken at once, it would race with that other subscriber for the log. When the relay wakes it
 * later, it takes several events in one go.
 */
function listenersToWake({ wiring, nodes, functions }: Plan): Plan['earlyListeners'] {
  const listeners = new Map<string, SubscriberPlan[]>();
  for (const subscriber of Object.values(wiring.subscribers)) {
    if (subscriber.input !== 'events' || isRebuildable(subscriber)) continue;
    for (const type of subscriber.on.filter((one) => wiring.events[one]?.domain === subscriber.domain))
      getOrCreate(listeners, type, () => []).push(subscriber);
  }
  const leadsOn = new Set([
    ...functions.filter(({ grants }) => grants.wakeEarly?.length).map(({ id }) => id),
    ...nodes
      .filter(({ emits }) =>
        emits.some((type) => listeners.has(type) || Object.hasOwn(wiring.commands, type)),
      )
      .map(({ id }) => id),
  ]);
  const rivals = [...listeners.values()].filter((all) => all.some(({ id }) => leadsOn.has(id)));
  const sideBranches = new Set(rivals.flat().filter(({ id }) => !leadsOn.has(id)));
  return Object.fromEntries(
    [...listeners].map(([type, all]) => {
      const awaited = all.filter((subscriber) => !sideBranches.has(subscriber));
      return [type, awaited.slice(0, LISTENERS_PER_EVENT).map(({ id }) => id)];
    }),
  );
}

/** A flow that goes on in another app waits for the copy to that app's feed, which races with nobody for the log. */
function withCopiers({ feeds = [] }: Plan, own: Plan['earlyListeners']): Plan['earlyListeners'] {
  const all = { ...own };
  for (const { types, subscriber } of feeds)
    if (subscriber)
      for (const type of types) all[type] = [...(all[type] ?? []), subscriber].slice(0, LISTENERS_PER_EVENT);
  return all;
}

/** The queues that a feature has named, the receivers of the function's messages, and the listeners of its events. */
function queuesAfter(
  { wiring, nodes, earlyListeners }: Plan,
  { id, grants: { write = [], wakeEarly = [] } }: { readonly id: string; readonly grants: Grants },
): string[] {
  const writes = (stream: string): boolean => write.includes(partitions.stream(stream));
  const emits = nodes.find((node) => node.id === id)?.emits;
  const receivers = Object.keys(wiring.subscribers).filter((receiver) => writes(streams.inbox(receiver)));
  const listeners = Object.entries(earlyListeners).flatMap(([type, ids]) => {
    const stream = wiring.events[type]?.stream;
    return stream && writes(stream) && (emits?.includes(type) ?? true) ? ids : [];
  });
  return distinct([...wakeEarly, ...receivers, ...listeners]);
}
