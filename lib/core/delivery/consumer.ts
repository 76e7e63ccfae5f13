import type { RetryPolicy } from '../../model/retry.ts';
import type { HandlerContext } from '../../model/subscriber.ts';
import type { OutboxMessage } from '../log/entries.ts';
import type { CursorId } from '../log/wake.ts';
import type { Item, Wakeup, Write } from '../ports/ports.ts';
import type { Registration } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Lock } from '../runtime/turns.ts';
import type { CONFLICT } from '../store/conflicts.ts';
import type { Cursor, Delivery } from './cursors/cursor.ts';

/** What a kind of subscriber tells the worker. The worker does the rest: order, retries, holds and commits. */
export type Consumer = PerKeyConsumer | BatchConsumer;

interface ConsumerBase {
  /** Default: `exponential()`. */
  retryOf?(delivery: Delivery, cursor: CursorId): RetryPolicy | undefined;
  /** `RetryLater` only sets the next wait, and uses an attempt like any other error. Default: false. */
  readonly countsRetryLater?: boolean;
  readonly limiter?: Limiter;
  /** Whether a message fits its schema. Default: true. */
  isValid?(delivery: Delivery): boolean;
  /** The cursors that a wake-up stands for, such as one for each generation of a view. Default: the one it names. */
  cursorsOf?(cursor: CursorId): Promise<readonly CursorId[]>;
  /** Whether the cursor must stay as it is for now, as when a subscriber made at run time is paused or gone. */
  halts?(cursor: Cursor): Promise<boolean>;
  /** Whether the cursor reads events that another cursor of this subscriber has read, so they may have corrections. */
  revisits?(cursor: CursorId): boolean;
  /** The index entries for the cursor's item when that item holds `value`. */
  indexesOf?(value: unknown, cursor: CursorId): Item['indexes'];
  /** The wake-ups to store with a write that takes the cursor's value from `before` to `after`. */
  wakeupsOf?(before: unknown, after: unknown, cursor: CursorId): readonly Wakeup[];
}

/** Keeps a per-key consumer to its throttles and its concurrency limit. */
export interface Limiter {
  /** Whether each message needs a permit of its own. Otherwise those of one flush share a permit. */
  readonly singly: boolean;
  /**
   * Whether the cursor's next message may start. If not, the cursor has been stored as waiting. `CONFLICT` says that
   * the cursor has changed.
   */
  admit(invocation: Invocation, ref: CursorRef): Promise<boolean | typeof CONFLICT>;
  /** Gives back what the cursor holds and no longer needs. */
  release(ref: CursorRef): Promise<void>;
}

/** Keeps one invocation of a subscriber with `batch` to the throttles of its services. */
export interface BatchPermits {
  /** The subscriber's consumer, with a limiter that calls `take`. Each `flush` uses up one permit. */
  readonly consumer: PerKeyConsumer;
  /**
   * Whether the next `flush` may start. If not, the subscriber has joined a throttle's queue, as if it had come at
   * `queuedAt`.
   */
  take(queuedAt?: number): Promise<boolean>;
  /** The time from which the subscriber has been in that queue. It is undefined until a permit has been refused. */
  queuedAt(): number | undefined;
}

/** What a handler produced for one message. */
export interface Result {
  readonly sends?: readonly OutboxMessage[];
  /** Replaces the cursor's value. For an awaited inbox message, this is the reply. */
  readonly value?: unknown;
  readonly writes?: readonly Write[];
}

/** Handles each cursor separately. Losing a race to commit does not rerun the handler, so it may call other systems. */
export interface PerKeyConsumer extends ConsumerBase {
  readonly kind: 'per-key';
  /** Default: true. */
  readonly ordered?: boolean;
  /** The writes of many cursors can race for one item, and `handle` is quick. Default: false. */
  readonly contends?: boolean;
  /** Awaited before handling starts. A failure counts as the handler's. */
  prepare?(): Promise<void> | undefined;
  /**
   * Results that come back synchronously share a commit. A promise's result commits before the next message runs. With
   * `suspected`, a death of the process counts against this message.
   */
  handle(
    delivery: Delivery,
    context: HandlerContext,
    cursor: { id: CursorId; value: unknown; suspected: boolean },
  ): Result | Promise<Result>;
  /** Gets what was handled, before it commits. If it fails, the messages are tried again one at a time. */
  flush?(deliveries: readonly Delivery[], context: HandlerContext, cursor: CursorId): Promise<void>;
  /** The most messages that one `flush` may get. Default: no limit. */
  readonly flushSize?: number;
}

/** Handles the messages of many cursors for one target in one transaction. It reruns after a conflict, so it must be pure. */
export interface BatchConsumer extends ConsumerBase {
  readonly kind: 'batch';
  /** Set if the invocations of one process often have the same target. They then take turns at it. */
  readonly lock?: Lock;
  targetOf(delivery: Delivery, cursor: CursorId): string;
  open(first: Delivery, cursor: CursorId): Promise<Draft>;
}

/** Tells work that it has been given up on. A signal is slow to make, so it is made only for work that asks for it. */
export interface Deadline {
  signal(): AbortSignal;
  throwIfPassed(): void;
}

/** A target's changes that are not stored yet. After a conflict it is dropped, and a new one is opened. */
export interface Draft {
  /** Leaves the draft as it was if it throws. Returns the reply, for an awaited inbox message. */
  apply(delivery: Delivery, cursor: CursorId, deadline: Deadline): unknown;
  /** Reads in one call what `apply` is likely to need for these cursors' next messages. It never fails. */
  readAhead?(cursors: readonly Cursor[]): Promise<void>;
  /** Called after a cursor's messages, if its position is in a shared item. Returns the note to keep there in place of `stored`. */
  noteOn?(cursor: CursorId, stored: unknown): unknown;
  /**
   * Whether it should be stored before it takes more. It must stay within `room` writes, which is at least `DRAFT_ITEMS`
   * unless cursors share their progress.
   */
  isFull(room: number): boolean;
  /** Conditional on what `open` read. */
  writes(): Promise<readonly Write[]>;
  stored?(): void;
}

/** A transaction takes 100 items. The rest is for progress and incidents. */
export const DRAFT_ITEMS = 60;

/** One invocation of a worker. */
export interface Invocation<C extends Consumer = Consumer> {
  readonly runtime: Runtime;
  readonly consumer: C;
  readonly registration: Promise<Registration>;
  /** Crash recovery: a record may have killed an earlier invocation, so attempts are recorded and run one at a time. */
  readonly recovering: boolean;
  readonly handlerMs: number;
  /** Whether a handler that starts now still has its full time. */
  hasTime(): boolean;
}

/** A worker's hold on a cursor. `cursor` is replaced with a fresh copy when another writer has moved it. */
export interface CursorRef {
  cursor: Cursor;
  /** The revision of the progress in which this worker recorded its attempt. */
  recordedRevision?: number;
  /** Other workers may have dropped wake-ups because this one held the cursor, so it must read the log once more. */
  mustReread?: boolean;
  /** The cursor's delayed message is the earliest in its delay queue, so it may run. */
  isEarliest?: boolean;
  /** The cursor's delayed message is due, and was left for its delay queue to run in order. */
  deferred?: boolean;
}
