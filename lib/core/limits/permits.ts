import { BatonError, brand } from '../../model/errors.ts';
import { askedWaitSeconds } from '../delivery/failures/failure.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { lock, lostRace } from '../runtime/turns.ts';
import { retryOnConflict, tryWrite } from '../store/conflicts.ts';
import type { Limit } from './declared.ts';
import { type Queue, readQueue, serve, type Update, updateFor } from './queue.ts';
import { freePermits, withoutStart, withStart } from './state.ts';
import type { LimitState } from './stored.ts';

/**
 * A start is stored before it happens. So it is counted as if it were this much later, and a handler that has not
 * started by then needs its permit renewed.
 */
const START_MS = { least: 50, most: 1000, shareOfWindow: 0.02 };

const MAX_RENEWALS = 8;

/** However long a `RetryLater` asks to wait, the other users of a service try again after this time. */
const MAX_HOLD_SECONDS = 86_400;

/** The right to start one handler under all of its limits. */
export interface Permit {
  readonly id: string;
  readonly limits: readonly Limit[];
  readonly handlerMs: number;
  readonly startBy: number;
}

/** A limit with its queue. */
export interface Found {
  readonly limit: Limit;
  readonly queue: Queue;
}

export function readQueues(runtime: Runtime, limits: readonly Limit[]): Promise<Found[]> {
  return Promise.all(
    limits.map(async (limit) => ({ limit, queue: await readQueue(runtime, limit.partition, limit.permits) })),
  );
}

export function lockAll(runtime: Runtime, limits: readonly Limit[]): Promise<() => void> {
  return lock(
    runtime,
    limits.map(({ partition }) => partition),
  );
}

export function startDeadline({ clock }: Runtime, limits: readonly Limit[], renewals = 0): number {
  const shares = limits.map(({ seconds = Infinity }) => seconds * 1000 * START_MS.shareOfWindow);
  const ms = Math.max(Math.min(...shares, START_MS.most), START_MS.least);
  return Math.ceil(clock.now() + ms * 2 ** renewals);
}

export function withoutLease(state: LimitState, id: string): LimitState {
  return { ...state, leases: state.leases.filter((lease) => lease.id !== id) };
}

export function withPermit(
  { settings }: Runtime,
  state: LimitState,
  { seconds }: Limit,
  { id, startBy, handlerMs }: Permit,
): LimitState {
  if (seconds !== undefined) return withStart(state, startBy + seconds * 1000);
  return {
    ...state,
    leases: [...state.leases, { id, until: startBy + handlerMs, by: settings.soleProcess }],
  };
}

export function storeUpdates(runtime: Runtime, updates: readonly Update[]): Promise<boolean> {
  return tryWrite(
    runtime,
    updates.flatMap(({ writes }) => writes),
  );
}

/** Call this after the updates are stored and their lock is released. */
export async function afterUpdates(runtime: Runtime, updates: readonly Update[]): Promise<void> {
  for (const update of updates) if (update.clearsTimer) await serve(runtime, update);
}

/**
 * Calls `start` within the permit's time, which is renewed if a slow write or a cold service has used it up. It calls
 * `lapsed` instead if the permit has gone to another handler by then.
 */
export async function startWith<T>(
  runtime: Runtime,
  given: Permit,
  { start, lapsed }: { start(): T | Promise<T>; lapsed(): never },
): Promise<T> {
  let permit: Permit | undefined = given;
  for (let renewals = 1; runtime.clock.now() >= permit.startBy; renewals++) {
    permit = renewals > MAX_RENEWALS ? undefined : await renew(runtime, permit, renewals);
    if (!permit) return lapsed();
  }
  return start();
}

/** Starts a subscriber's handler. If its permit has lapsed, the message waits and uses no attempt. */
export function startHandler<T>(
  runtime: Runtime,
  permit: Permit,
  signal: AbortSignal,
  work: () => T | Promise<T>,
): Promise<T> {
  return startWith(runtime, permit, {
    start() {
      signal.throwIfAborted();
      return work();
    },
    lapsed() {
      const message = 'The handler could not start while it had its permit';
      throw brand(new BatonError('throttled', message, { status: 429 }), 'not-ready');
    },
  });
}

async function renew(runtime: Runtime, old: Permit, renewals: number): Promise<Permit | undefined> {
  const unlock = await lockAll(runtime, old.limits);
  const renewed = await retryOnConflict(async (tries) => {
    const found = (await readQueues(runtime, old.limits)).map(({ limit, queue }) => {
      const until = old.startBy + (limit.seconds ?? 0) * 1000;
      const isCounted = limit.seconds !== undefined && until > queue.readAt;
      const state = isCounted ? withoutStart(queue.state, until) : withoutLease(queue.state, old.id);
      return { limit, queue, state };
    });
    if (found.some(({ state }) => state.heldUntil !== undefined || freePermits(state) < 1)) return undefined;
    const permit = { ...old, startBy: startDeadline(runtime, old.limits, renewals) };
    const updates = await Promise.all(
      found.map(({ limit, queue, state }) =>
        updateFor(runtime, queue, { state: withPermit(runtime, state, limit, permit) }),
      ),
    );
    return (await storeUpdates(runtime, updates)) ? { permit, updates } : lostRace(runtime, tries);
  }).finally(unlock);
  await afterUpdates(runtime, renewed?.updates ?? []);
  return renewed?.permit;
}

/** If a handler's error is a `RetryLater`, the time until which its throttled services are held back. */
export function holdAfter({ clock }: Runtime, error: unknown): number | undefined {
  const seconds = askedWaitSeconds(error);
  return seconds && Math.ceil(clock.now() + Math.min(seconds, MAX_HOLD_SECONDS) * 1000);
}

/** Gives back a permit's leases. A throttle's permit comes back by itself. */
export async function release(runtime: Runtime, { id, limits }: Permit, heldUntil?: number): Promise<void> {
  // The hold comes first, or the waiter that gets the lease would start before it.
  if (heldUntil !== undefined)
    for (const limit of limits.filter(({ service }) => service))
      await serve(runtime, limit, ({ state }) => ({
        state: { ...state, heldUntil: Math.max(state.heldUntil ?? 0, heldUntil) },
      }));
  for (const limit of limits.filter(({ seconds }) => seconds === undefined))
    await serve(runtime, limit, ({ state }) => ({ state: withoutLease(state, id) }));
}
