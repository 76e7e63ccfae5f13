import { distinct } from '../ports/distinct.ts';
import { isBefore, type Moment, thisMoment } from '../ports/moment.ts';
import type { ItemKey, Ports } from '../ports/ports.ts';
import { partitions } from '../store/keys.ts';
import { readRecord } from '../store/records.ts';
import type { CheckpointLocation, SubscriberPlan, Wiring } from './plan.ts';
import type { Runtime } from './runtime.ts';

/** What the store remembers of a deployed subscriber. */
export interface Registration {
  /** Its checkpoint location for each stream that it has ever followed. */
  readonly homes: Readonly<Record<string, CheckpointLocation>>;
  /** For each event type, the moment from which it gets events. A plain number is epoch milliseconds. */
  readonly since: Readonly<Record<string, Moment | number>>;
  readonly paused?: boolean;
  /** With `paused`: the name under which its workers note the logs that they are woken for. */
  readonly pause?: string;
  /** For an aggregate: a deploy has started and not finished, so the API may have other code for it than its worker. */
  readonly deploying?: boolean;
  /** The types that a deploy under way takes out of its `on`. That deploy's check found none of their events unfinished. */
  readonly dropping?: readonly string[];
  /** When that deploy is taken to have failed. Nothing tells the store of a failure. */
  readonly droppingUntil?: number;
  /** The side cursors that it has on every log, such as a view's generations. Default: only the main cursor. */
  readonly branches?: readonly string[];
}

export function registrationKey(subscriber: string): ItemKey {
  return { pk: partitions.registry, sk: subscriber };
}

/** A subscriber made at run time, `template:name`, shares the function and the plan of its template. */
export function functionOf(subscriber: string): string {
  return subscriber.split(':', 1)[0] ?? subscriber;
}

export function subscriberOf({ subscribers }: Wiring, id: string): SubscriberPlan | undefined {
  const plan = Object.hasOwn(subscribers, functionOf(id)) ? subscribers[functionOf(id)] : undefined;
  return plan && plan.id !== id ? { ...plan, id } : plan;
}

/** Whether the subscriber was already listening to this type when the commit was made. */
export function hadStarted({ since }: Pick<Registration, 'since'>, type: string, commit: Moment): boolean {
  const start = since[type] ?? 0;
  return !isBefore(commit, typeof start === 'number' ? { time: start } : start);
}

/** The `since` of a type whose whole history a subscriber takes, imported events included. */
export const WHOLE_HISTORY = -1;

/** Whether an event is for a subscriber that starts at its deploy. */
export function isInTime(
  { since }: Pick<Registration, 'since'>,
  {
    type,
    imported,
    occurredAt,
  }: { readonly type: string; readonly imported?: unknown; readonly occurredAt?: number },
  commit: Moment,
): boolean {
  const start = since[type] ?? 0;
  if (start === WHOLE_HISTORY) return true;
  // Another app's history may arrive after the deploy, and is no newer for that.
  if (occurredAt !== undefined && occurredAt < (typeof start === 'number' ? start : start.time)) return false;
  return !imported && hadStarted({ since }, type, commit);
}

/** A type that is added later cannot start from the beginning, because the subscriber has moved past its old events. */
export function startsWithHistory(
  { takesHistory }: SubscriberPlan,
  stored: Registration | undefined,
): boolean {
  return takesHistory === true && Object.keys(stored?.since ?? {}).length === 0;
}

/**
 * A type that is not registered yet is being added by a running deploy, so it is treated as starting now. A registered
 * type that has left `on` stays in `since` until a deploy has ended, so that its events are not skipped before that.
 */
export async function readRegistration(ports: Ports, subscriber: SubscriberPlan): Promise<Registration> {
  const now = thisMoment(ports);
  const stored = (await readRecord<Registration>(ports, registrationKey(subscriber.id)))?.value;
  const start = startsWithHistory(subscriber, stored) ? WHOLE_HISTORY : now;
  const registered = losesDroppedTypes(subscriber) ? Object.keys(stored?.since ?? {}) : [];
  const types = [...subscriber.on, ...registered];
  const since = Object.fromEntries(types.map((type) => [type, stored?.since[type] ?? start]));
  const hasFailed = stored?.dropping && now.time >= (stored.droppingUntil ?? 0);
  return { homes: subscriber.homes, ...stored, since, ...(hasFailed && { dropping: undefined }) };
}

/** Whether the subscriber would pass the events of a type that is not in its `on`, and never come back to them. */
export function losesDroppedTypes({ input, start }: SubscriberPlan): boolean {
  return input === 'events' && start === 'deploy';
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

type RecordedPlan = SubscriberPlan | Promise<SubscriberPlan>;

const recordedPlans = new WeakMap<Ports['store'], Map<SubscriberPlan, RecordedPlan>>();

/**
 * `withRecordedHomes` with what the store has. A process reads that once, or takes it from a read that is under way,
 * and the result is a promise only until that read ends.
 * It cannot go stale: a location that holds progress never moves, and a deploy records the planned one for a new stream.
 */
export function recordedPlan(
  ports: Ports,
  planned: SubscriberPlan,
  reading?: Promise<Registration>,
): RecordedPlan {
  const plans = recordedPlans.get(ports.store) ?? new Map<SubscriberPlan, RecordedPlan>();
  const known = plans.get(planned);
  if (known) return known;
  const plan = (reading ?? readRegistration(ports, planned)).then(({ homes }) =>
    withRecordedHomes(planned, homes),
  );
  recordedPlans.set(ports.store, plans.set(planned, plan));
  plan.then(
    (read) => plans.set(planned, read),
    () => plans.delete(planned),
  );
  return plan;
}

/** When a registration was read. */
export interface ReadAt {
  readonly time: number;
  readonly version?: number;
}

/** Call this before the read. */
export function readAtNow({ clock, store }: Ports): ReadAt {
  return { time: clock.now(), version: store.registryVersion?.() };
}

/** Whether a registration that was read at that point may still be used. Setting the clock back makes it stale. */
export function isFresh({ clock, settings, store }: Runtime, { time, version }: ReadAt): boolean {
  if (version !== undefined && version === store.registryVersion?.()) return true;
  const age = clock.now() - time;
  return age >= 0 && age < settings.registrationCacheMs;
}

/** Caches a registration. A paused one is always read again, so that no wake-up is dropped after a resume. */
export function registrationCache(runtime: Runtime, subscriber: SubscriberPlan): () => Promise<Registration> {
  let cached: { registration: Registration; readAt: ReadAt } | undefined;
  return async () => {
    if (!cached || !isFresh(runtime, cached.readAt) || cached.registration.paused) {
      const readAt = readAtNow(runtime);
      const reading = readRegistration(runtime, subscriber);
      if (subscriber.unpinned) void recordedPlan(runtime, subscriber, reading);
      const registration = await reading;
      // `dropping` expires without a write, so an unchanged version does not show that it still holds.
      cached = { registration, readAt: registration.dropping ? { time: readAt.time } : readAt };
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
