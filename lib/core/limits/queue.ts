import { isDeepStrictEqual } from 'node:util';
import type { Wake } from '../log/wake.ts';
import type { Item, Wakeup, Write } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { lock, lostRace } from '../runtime/turns.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { digest, JOBS_FUNCTION } from '../store/keys.ts';
import { putRecord, recordOf } from '../store/records.ts';
import { MAX_OFFERS, served, stateAt } from './state.ts';
import { type LimitState, type LimitTimer, STATE_KEY, waiterIdIn } from './stored.ts';

/**
 * How many items one read of a queue takes: the state, the waiters that have offers, as many more that may get one, and
 * one to show whether others wait.
 */
const FRONT_ITEMS = 2 * MAX_OFFERS + 2;

/** The state of a limit that nobody waits for is deleted this long after its last permit has come back. */
const IDLE_MS = 86_400_000;

/** A limit's state and its first waiters, as one read found them. */
export interface Queue {
  readonly partition: string;
  readonly revision: number;
  readonly readAt: number;
  /** Without what had ended by `readAt`. */
  readonly state: LimitState;
  /** The stored timer, even if it is overdue. */
  readonly timer?: number;
  /** By their sort keys, in order. */
  readonly waiters: ReadonlyMap<string, Item>;
}

export interface Change {
  readonly state?: LimitState;
  /** The sort keys of the waiters to remove. */
  readonly leaving?: readonly string[];
  readonly wakeups?: readonly Wakeup[];
  /** The stored timer has fired or may be lost, so it is replaced. A new one is not set before this time. */
  readonly newTimerFrom?: number;
}

/** The writes that store a change to one limit. */
export interface Update {
  readonly partition: string;
  readonly writes: readonly Write[];
  /**
   * It clears the timer. A cursor that has joined since the read relies on that timer and writes nothing itself, so
   * whoever stores this must `serve` the queue again.
   */
  readonly clearsTimer: boolean;
}

/** `permits` is left out by callers that do not know the limit's declaration. */
export async function readQueue(runtime: Runtime, partition: string, permits?: number): Promise<Queue> {
  const { items } = await runtime.store.query(partition, { limit: FRONT_ITEMS });
  const first = items[0]?.sk === STATE_KEY ? items[0] : undefined;
  const record = first && (await recordOf<LimitState>(runtime, first));
  const stored = record?.value ?? { permits: 1, starts: [], leases: [], offers: {} };
  const readAt = runtime.clock.now();
  return {
    partition,
    revision: record?.revision ?? 0,
    readAt,
    state: stateAt({ ...stored, permits: permits ?? stored.permits }, readAt, runtime.settings.soleProcess),
    timer: stored.timer,
    waiters: new Map(items.filter((item) => item !== first).map((item) => [item.sk, item])),
  };
}

export function placesOf({ waiters }: Queue, id: string): string[] {
  return [...waiters.keys()].filter((sk) => waiterIdIn(sk) === id);
}

export function wakeupOfWaiter({ waiters }: Queue, sk: string): Wakeup<Wake> {
  return JSON.parse(required(waiters.get(sk)?.payload, "a waiter's wake-up"));
}

export function wakeWaiter(runtime: Runtime, queue: Queue, sk: string): Wakeup<Wake> {
  const wakeup = wakeupOfWaiter(queue, sk);
  return { ...wakeup, message: { ...wakeup.message, nonce: newToken(runtime) } };
}

/** Applies a change and offers the free permits to waiters. The update has no writes if nothing changes. */
export async function updateFor(runtime: Runtime, queue: Queue, change: Change = {}): Promise<Update> {
  const { partition: pk, readAt } = queue;
  const { state: changed = queue.state, leaving = [], wakeups = [], newTimerFrom } = change;
  const staying = [...queue.waiters.keys()].filter((sk) => !leaving.includes(sk));
  const before = newTimerFrom === undefined ? changed : { ...changed, timer: undefined };
  const next = served(before, staying, readAt);
  const timer = next.state.timer && Math.max(next.state.timer, newTimerFrom ?? 0);
  const state = { ...next.state, timer };
  const replacesTimer = newTimerFrom !== undefined && queue.timer !== undefined;
  if (leaving.length === 0 && !replacesTimer && isDeepStrictEqual(state, queue.state))
    return { partition: pk, writes: [], clearsTimer: false };

  const put = await putRecord(runtime, { pk, sk: STATE_KEY }, state, {
    expect: queue.revision,
    expires: timer === undefined ? Math.ceil((lastTime(state, readAt) + IDLE_MS) / 1000) : undefined,
    wakeups: [
      ...wakeups,
      ...next.offered.map((sk) => wakeWaiter(runtime, queue, sk)),
      ...(timer !== undefined && timer !== before.timer ? [timerFor(runtime, pk, timer)] : []),
    ],
  });
  return {
    partition: pk,
    writes: [put, ...[...new Set(leaving)].map((sk) => ({ delete: { pk, sk } }))],
    clearsTimer: queue.timer !== undefined && timer === undefined,
  };
}

function lastTime({ starts, leases, heldUntil = 0 }: LimitState, now: number): number {
  return Math.max(now, heldUntil, starts.at(-1)?.[0] ?? 0, ...leases.map(({ until }) => until));
}

function timerFor(runtime: Runtime, partition: string, at: number): Wakeup<LimitTimer> {
  const nonce = newToken(runtime);
  // Each has a group to itself, so that it never waits for an invocation that also runs a job's long step.
  return {
    queue: JOBS_FUNCTION,
    group: digest(partition, nonce),
    message: { kind: 'limit', partition, at, nonce },
    at,
  };
}

/** Applies a change, if there is one, and offers a queue's free permits. */
export async function serve(
  runtime: Runtime,
  { partition, permits }: { readonly partition: string; readonly permits?: number },
  changeOf: (queue: Queue) => Change = () => ({}),
): Promise<void> {
  let isApplied = false;
  const unlock = await lock(runtime, [partition]);
  await retryOnConflict(async (tries) => {
    const queue = await readQueue(runtime, partition, permits);
    const { writes, clearsTimer } = await updateFor(runtime, queue, isApplied ? {} : changeOf(queue));
    if (writes.length > 0 && !(await tryWrite(runtime, writes))) return lostRace(runtime, tries);
    isApplied = true;
    return clearsTimer ? CONFLICT : undefined;
  }).finally(unlock);
}
