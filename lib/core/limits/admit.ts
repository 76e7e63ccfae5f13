import { isDeepStrictEqual } from 'node:util';
import { commit } from '../delivery/attempts/prepare.ts';
import type { CursorRef, Invocation } from '../delivery/consumer.ts';
import { type Cursor, delayPlaceOf } from '../delivery/cursors/cursor.ts';
import { groupedByTarget, wakeCursor } from '../delivery/waking/wake.ts';
import { isQueued } from '../log/progress.ts';
import type { Wake } from '../log/wake.ts';
import type { Wakeup, Write } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { lostRace } from '../runtime/turns.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { putRecord } from '../store/records.ts';
import type { Limit } from './declared.ts';
import {
  afterUpdates,
  type Found,
  lockAll,
  type Permit,
  readQueues,
  startDeadline,
  storeUpdates,
  withoutLease,
  withPermit,
} from './permits.ts';
import { placesOf, type Queue, serve, type Update, updateFor } from './queue.ts';
import { hasPermitFor, withOffer } from './state.ts';
import { waiterId, waiterKey } from './stored.ts';

/** A cursor keeps its turn at one limit for this long while it waits at a later one. */
const KEPT_TURN_MS = 3_600_000;

export interface Request {
  readonly limits: readonly Limit[];
  /** The id for the permit. */
  readonly id: string;
  /** The message may have killed a process, so it must still run in crash recovery after its wait. */
  readonly suspected: boolean;
}

/** A cursor's place in the queues. It keeps its time when it moves between limits, except as `placeAtLimit` says. */
export interface Place {
  readonly id: string;
  readonly sk: string;
  readonly queuedAt: number;
  /** The partition in which its progress says that it waits. */
  readonly partition?: string;
}

/** What came of a request. After `CONFLICT`, the cursor has been loaded again. */
export interface Admission {
  readonly outcome: Permit | 'queued' | typeof CONFLICT;
  /** Must be awaited next, once the caller has noted the permit. */
  finish(): Promise<void>;
}

/** The limit that has no permit for a waiter. `updates` must be stored in the write with which it joins that queue. */
export interface Joining {
  readonly place: Place;
  readonly full: Found;
  readonly updates: readonly Update[];
}

/** Takes a permit of every limit in one write, or puts the cursor in the queue of the first limit that has none. */
export function admit(invocation: Invocation, ref: CursorRef, request: Request): Promise<Admission> {
  const place = placeOf(invocation.runtime, ref.cursor);
  return admitAt(invocation, place, request, (joining) => join(invocation, ref, request, joining));
}

/** Like `admit`, for any kind of waiter. `joinQueue` stores the waiter if a limit has no permit. */
export function admitAt(
  { runtime, handlerMs }: Invocation,
  place: Place,
  request: Pick<Request, 'id' | 'limits'>,
  joinQueue: (joining: Joining) => Promise<Admission>,
): Promise<Admission> {
  return retryOnConflict(async (tries) => {
    const unlock = await lockAll(runtime, request.limits);
    try {
      // A write whose answer was lost may have stored this permit's lease already.
      const found = (await readQueues(runtime, request.limits)).map((one) => ({
        ...one,
        state: withoutLease(one.queue.state, request.id),
      }));
      const placeAt = (limit: Limit): Place => placeAtLimit(runtime, place, limit, request.limits);
      const full = found.find(
        ({ limit, queue, state }) => !hasPermitFor(state, [...queue.waiters.keys()], placeAt(limit).sk),
      );
      const permit = { ...request, handlerMs, startBy: startDeadline(runtime, request.limits) };
      const changes = found.map((one, index) => {
        const { limit, queue, state } = one;
        const isPassed = full !== undefined && index < found.indexOf(full);
        const leaving = one === full ? [] : ownPlaces(queue, place);
        // Only a cursor that moves on to a later queue starts to keep its turn, so a second look writes nothing.
        const keptUntil = (leaving.length === 0 && state.offers[place.id]) || queue.readAt + KEPT_TURN_MS;
        const next = withOffer(state, place.id, isPassed ? keptUntil : undefined);
        return { queue, leaving, state: full ? next : withPermit(runtime, next, limit, permit) };
      });
      // A limit that the cursor has nothing to do with yet is left alone, so that a backlog does not race for its item.
      const updates = await Promise.all(
        changes
          .filter(
            ({ queue, leaving, state }) =>
              !full || leaving.length > 0 || !isDeepStrictEqual(queue.state, state),
          )
          .map(({ queue, ...change }) => updateFor(runtime, queue, change)),
      );
      if (!full) {
        if (await storeUpdates(runtime, updates))
          return { outcome: permit, finish: () => afterUpdates(runtime, updates) };
      } else {
        if (updates.length === 0) unlock();
        return await joinQueue({ place: placeAt(full.limit), full, updates });
      }
    } finally {
      unlock();
    }
    return lostRace(runtime, tries);
  });
}

function placeOf({ clock }: Runtime, { id: cursor, progress: { deliveryState } }: Cursor): Place {
  const { queuedAt = clock.now(), queue: partition } = deliveryState;
  const id = waiterId(cursor);
  return { id, sk: waiterKey(id, queuedAt), queuedAt, partition };
}

/**
 * The time spent in a tenant's own queue does not count at a limit that all tenants share. Otherwise a tenant's whole
 * backlog would go before the later events of other tenants.
 */
function placeAtLimit({ clock }: Runtime, place: Place, { by }: Limit, all: readonly Limit[]): Place {
  const former = all.find(({ partition }) => partition === place.partition);
  if (by !== undefined || former?.by === undefined) return place;
  const queuedAt = clock.now();
  return { ...place, queuedAt, sk: waiterKey(place.id, queuedAt) };
}

function ownPlaces(queue: Queue, { id, sk, partition }: Place): string[] {
  return [...placesOf(queue, id), ...(partition === queue.partition ? [sk] : [])];
}

async function join(
  invocation: Invocation,
  ref: CursorRef,
  request: Request,
  { place, full, updates }: Joining,
): Promise<Admission> {
  const { runtime } = invocation;
  const { cursor } = ref;
  const { due, by, ...before } = cursor.progress.deliveryState;
  const key = { pk: full.limit.partition, sk: place.sk };
  const waitsThere = isQueued(cursor.progress) && place.partition === key.pk;
  const isListed = waitsThere && (full.queue.waiters.has(key.sk) || (await runtime.store.get(key)));
  const writes: Write[] = updates.flatMap((update) => update.writes);
  if (!isListed || request.suspected) writes.push(await putRecord(runtime, key, wakeupOf(cursor, request)));
  const reason = full.limit.seconds === undefined ? 'concurrency' : 'throttle';
  const isStored = waitsThere
    ? writes.length === 0 || (await tryWrite(runtime, writes))
    : await commit(invocation, ref, {
        passed: 0,
        deliveryState: { ...before, state: 'waiting', reason, queue: key.pk, queuedAt: place.queuedAt },
        writes,
      });
  if (!isStored) return { outcome: CONFLICT, finish: async () => {} };
  // Only a reconciliation repeats the wake-up of the stored wait. It follows a loss, which may include the timer.
  const isReconciled = cursor.wakes.some(({ nonce, revision }) => nonce && revision !== undefined);
  return queued(runtime, { full, updates }, waitsThere && isReconciled);
}

/** The admission of a waiter whose place in the queue has been stored. */
export function queued(
  runtime: Runtime,
  { full, updates }: Omit<Joining, 'place'>,
  replacesTimer: boolean,
): Admission {
  return {
    outcome: 'queued',
    async finish() {
      await afterUpdates(runtime, updates);
      // The permit that it waits for may have come back before its item was there to be seen.
      await serve(runtime, full.limit, () => (replacesTimer ? { newTimerFrom: 0 } : {}));
    },
  };
}

function wakeupOf(cursor: Cursor, { limits, suspected }: Omit<Request, 'id'>): Wakeup<Wake> {
  const fields = { limits: limits.map(({ partition }) => partition), careful: suspected || undefined };
  const wakeup = groupedByTarget(wakeCursor(cursor.id, fields), cursor.pending[0]);
  // The messages of one delay queue share a group, so that two workers never run that queue at once.
  return { ...wakeup, group: delayPlaceOf(cursor)?.group ?? wakeup.group };
}

/**
 * Gives up a cursor's place and its offer at a limit, so that the next waiter need not wait for them to lapse. Another
 * worker may have queued the cursor since this one read it, so the cursor is woken to join again if it needs to.
 */
export function withdraw(runtime: Runtime, cursor: Cursor, partition: string): Promise<void> {
  const place = placeOf(runtime, cursor);
  // It names no limits, so it leads to no further withdrawal.
  const wakeup = wakeupOf(cursor, { limits: [], suspected: false });
  return serve(runtime, { partition }, (queue) => {
    const leaving = ownPlaces(queue, place);
    const again = { ...wakeup, message: { ...wakeup.message, nonce: newToken(runtime) } };
    return {
      state: withOffer(queue.state, place.id, undefined),
      leaving,
      wakeups: leaving.length > 0 ? [again] : [],
    };
  });
}
