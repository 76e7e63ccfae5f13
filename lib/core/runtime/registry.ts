import { distinct } from '../ports/distinct.ts';
import { isBefore, type Moment, thisMoment } from '../ports/moment.ts';
import type { ItemKey, Ports } from '../ports/ports.ts';
import { partitions } from '../store/keys.ts';
import { readRecord } from '../store/records.ts';
import type { CheckpointLocation, SubscriberPlan, Wiring } from './plan.ts';
import type { Runtime } from './runtime.ts';

/** What the store remembers of a deployed subscriber. */
export interface Registration {
  /** The home of its progress on each stream that it has ever followed. */
  readonly homes: Readonly<Record<string, CheckpointLocation>>;
  /** For each type, the moment from which it gets events. A number is a time. */
  readonly since: Readonly<Record<string, Moment | number>>;
  readonly paused?: boolean;
  /** The branches in which it follows every log, such as a view's generations. Default: the main cursor alone. */
  readonly branches?: readonly string[];
}

export function registrationKey(subscriber: string): ItemKey {
  return { pk: partitions.registry, sk: subscriber };
}

/** A subscriber made at run time, `template:name`, shares the function and the plan of its template. */
export function functionOf(subscriber: string): string {
  return subscriber.split(':', 1)[0] as string;
}

export function subscriberOf({ subscribers }: Wiring, id: string): SubscriberPlan | undefined {
  const plan = Object.hasOwn(subscribers, functionOf(id)) ? subscribers[functionOf(id)] : undefined;
  return plan && plan.id !== id ? { ...plan, id } : plan;
}

/** Whether the subscriber took this type already when the commit was made. */
export function hadStarted({ since }: Pick<Registration, 'since'>, type: string, commit: Moment): boolean {
  const start = since[type] ?? 0;
  return !isBefore(commit, typeof start === 'number' ? { time: start } : start);
}

/** A type that is not registered yet belongs to a deploy under way, so its start is no earlier than now. */
export async function readRegistration(ports: Ports, subscriber: SubscriberPlan): Promise<Registration> {
  const now = thisMoment(ports);
  const stored = (await readRecord<Registration>(ports, registrationKey(subscriber.id)))?.value;
  const since = Object.fromEntries(subscriber.on.map((type) => [type, stored?.since[type] ?? now]));
  return { homes: subscriber.homes, ...stored, since };
}

/** The plan with the checkpoint locations that hold, given those that earlier deploys have recorded. */
export function withRecordedHomes(planned: SubscriberPlan, recorded: Registration['homes']): SubscriberPlan {
  const { unpinned, ...subscriber } = planned;
  if (!unpinned) return planned;
  // `log` is not kept, because it takes a grant to write events, which only `emits` or `progress` may give.
  const kept = Object.entries(recorded).filter(
    ([stream, home]) => unpinned.includes(stream) && (home === 'item' || home === 'outbox'),
  );
  return { ...subscriber, homes: { ...subscriber.homes, ...Object.fromEntries(kept) } };
}

const recordedPlans = new WeakMap<Ports['store'], Map<SubscriberPlan, Promise<SubscriberPlan>>>();

/**
 * `withRecordedHomes` with what the store has. A process reads that once, or takes it from a read that is under way.
 * It cannot go stale: a location that holds progress never moves, and a deploy records the planned one for a new stream.
 */
export function recordedPlan(
  ports: Ports,
  planned: SubscriberPlan,
  reading?: Promise<Registration>,
): Promise<SubscriberPlan> {
  const plans = recordedPlans.get(ports.store) ?? new Map<SubscriberPlan, Promise<SubscriberPlan>>();
  const known = plans.get(planned);
  if (known) return known;
  const plan = (reading ?? readRegistration(ports, planned)).then(({ homes }) =>
    withRecordedHomes(planned, homes),
  );
  recordedPlans.set(ports.store, plans.set(planned, plan));
  plan.catch(() => plans.delete(planned));
  return plan;
}

/** Whether what was read of a registration at that time may still be used. It may not once the clock is set back. */
export function isFresh({ clock, settings }: Runtime, readAt: number): boolean {
  const age = clock.now() - readAt;
  return age >= 0 && age < settings.registrationCacheMs;
}

/** Reads a registration now and then. A pause is never taken from the cache, so that resuming loses no wake-up. */
export function registrationCache(runtime: Runtime, subscriber: SubscriberPlan): () => Promise<Registration> {
  let cached: { registration: Registration; readAt: number } | undefined;
  return async () => {
    const now = runtime.clock.now();
    if (!cached || !isFresh(runtime, cached.readAt) || cached.registration.paused) {
      const reading = readRegistration(runtime, subscriber);
      if (subscriber.unpinned) void recordedPlan(runtime, subscriber, reading);
      cached = { registration: await reading, readAt: now };
    }
    return cached.registration;
  };
}

export function streamsIn({ events }: Wiring): string[] {
  return distinct(Object.values(events).map(({ stream }) => stream)).sort();
}

/** A projection can be made again from the logs, so no change to it loses anything. */
export function isRebuildable({ input, start }: SubscriberPlan): boolean {
  return input === 'events' && start === 'beginning';
}
