// A function that serves several subscribers reads a log to its end, so one wake-up can stand for all the commits that
// one batch of the relay has for that log. A batch fails or succeeds as a whole, so none of them loses its wake-up.

import type { Wake } from '../../log/wake.ts';
import { distinct } from '../../ports/distinct.ts';
import { groupBy } from '../../ports/group-by.ts';
import type { BusEvent, Message, Wakeup } from '../../ports/ports.ts';
import type { Wiring } from '../../runtime/plan.ts';

/** The function that a domain's subscribers share, if it listens to this type of that domain's events. */
export function sharedListener({ subscribers }: Wiring, domain: string, type?: string): string | undefined {
  return Object.values(subscribers).find(
    (one) => one.servedBy && one.domain === domain && (type === undefined || one.on.includes(type)),
  )?.servedBy;
}

function isForCommit(message: Message): message is Wake {
  return message.kind === 'wake' && 'types' in message;
}

function merge(messages: readonly Message[]): Wake {
  const wakes = messages.filter(isForCommit);
  const latest = wakes.reduce((a, b) => ((b.last ?? 0) > (a.last ?? 0) ? b : a));
  return { ...latest, types: distinct(wakes.flatMap(({ types = [] }) => types)) };
}

/** Leaves each shared function one wake-up for the commits of each log. */
export function mergeWakeups({ subscribers }: Wiring, wakeups: readonly Wakeup[]): Wakeup[] {
  const shared = new Set(Object.values(subscribers).map(({ servedBy }) => servedBy));
  return groupBy(wakeups, (one, index) =>
    shared.has(one.queue) && isForCommit(one.message) ? `${one.queue} ${one.group}` : index,
  ).map((same) =>
    same.length > 1 ? { ...same[0], message: merge(same.map(({ message }) => message)) } : same[0],
  );
}

/** Marks the events of one log that would each wake their domain's shared function, and lets the first carry one wake-up. */
export function mergeOnBus(wiring: Wiring, events: readonly BusEvent[]): readonly BusEvent[] {
  if (wiring.fanOut === 'direct') return events;
  const heard = events.filter(({ domain, event }) => sharedListener(wiring, domain, event.type));
  const marks = new Map<BusEvent, BusEvent['merged']>();
  for (const same of groupBy(heard, ({ domain, group }) => `${domain} ${group}`)) {
    if (same.length === 1) continue;
    for (const event of same) marks.set(event, {});
    marks.set(same[0], { wake: merge(same.map(({ wake }) => wake)) });
  }
  return events.map((event) => (marks.has(event) ? { ...event, merged: marks.get(event) } : event));
}
