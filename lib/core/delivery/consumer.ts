import type { RetryPolicy } from '../../model/retry.ts';
import type { HandlerContext } from '../../model/subscriber.ts';
import type { OutboxMessage } from '../log/entries.ts';
import type { CursorId } from '../log/wake.ts';
import type { Item, Write } from '../ports/ports.ts';
import type { Registration } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Cursor, Delivery } from './cursor.ts';

/** What a kind of subscriber tells the worker. The worker does the rest: order, retries, holds and commits. */
export type Consumer = PerKeyConsumer | BatchConsumer;

interface ConsumerBase {
  /** Default: `exponential()`. */
  retryOf?(delivery: Delivery, cursor: CursorId): RetryPolicy | undefined;
  /** The cursors that a wake-up stands for, such as one for each generation of a view. Default: the one it names. */
  cursorsOf?(cursor: CursorId): Promise<readonly CursorId[]>;
  /** Whether the cursor must stay as it is for now, as when a subscriber made at run time is paused or gone. */
  halts?(cursor: Cursor): Promise<boolean>;
  /** Whether the cursor goes over events that another cursor of this subscriber may have had corrected. */
  revisits?(cursor: CursorId): boolean;
  /** The places in the indexes of a cursor's item that holds this value. */
  indexesOf?(value: unknown, cursor: CursorId): Item['indexes'];
}

/** What handling one message brings about. */
export interface Result {
  readonly sends?: readonly OutboxMessage[];
  /** Replaces the cursor's value. For an awaited letter, this is the reply. */
  readonly value?: unknown;
  readonly writes?: readonly Write[];
}

/** Takes each cursor by itself, and never runs again for a lost race. For handlers that may call the outside. */
export interface PerKeyConsumer extends ConsumerBase {
  readonly kind: 'per-key';
  /** Default: true. */
  readonly ordered?: boolean;
  /** Awaited before handling starts. A failure counts as the handler's. */
  prepare?(): Promise<void> | undefined;
  /** Results that come back synchronously share a commit. A promise's result commits before the next message runs. */
  handle(
    delivery: Delivery,
    context: HandlerContext,
    cursor: { id: CursorId; value: unknown },
  ): Result | Promise<Result>;
  /** Gets what was handled, before it commits. If it fails, the messages are tried again one at a time. */
  flush?(deliveries: readonly Delivery[], context: HandlerContext, cursor: CursorId): Promise<void>;
}

/** Takes the messages of many cursors that are about one target together, in one transaction. It must be pure. */
export interface BatchConsumer extends ConsumerBase {
  readonly kind: 'batch';
  targetOf(delivery: Delivery, cursor: CursorId): string;
  open(first: Delivery, cursor: CursorId): Promise<Draft>;
}

/** A target's changes that are not stored yet. After a conflict it is dropped, and a new one is opened. */
export interface Draft {
  /** Leaves the draft as it was if it throws. Returns the reply, for an awaited letter. */
  apply(delivery: Delivery, cursor: CursorId, context: HandlerContext): unknown;
  /** Whether it should be stored before it takes more. It must stay within `DRAFT_ITEMS` writes. */
  isFull(): boolean;
  /** Conditional on what `open` read. */
  writes(): Promise<readonly Write[]>;
  stored?(): void;
}

/** A transaction takes 100 items. The rest is for progress and incidents. */
export const DRAFT_ITEMS = 60;

/** One invocation of a worker. */
export interface Run<C extends Consumer = Consumer> {
  readonly runtime: Runtime;
  readonly consumer: C;
  readonly registration: Promise<Registration>;
  /** Something may have killed an earlier invocation: note each run before it starts, and run one thing at a time. */
  readonly careful: boolean;
  readonly handlerMs: number;
  /** Whether a handler that starts now still has its full time. */
  hasTime(): boolean;
}

/** Where a worker keeps a cursor, which is loaded anew when another writer has moved it. */
export interface CursorRef {
  cursor: Cursor;
  /** The revision with which this worker noted that it starts a careful run. */
  noted?: number;
  /** Other workers may have dropped their wake-ups since this one read the log. */
  shutOthersOut?: boolean;
  /** The cursor's delayed message is the earliest in its delay queue, so it may run. */
  isEarliest?: boolean;
  /** The cursor's delayed message is due, and was left for its delay queue to run in order. */
  deferred?: boolean;
}
