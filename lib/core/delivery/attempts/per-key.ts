import { itemsOfDelayed } from '../../log/delay-queue.ts';
import { bytesOf, type OutboxMessage } from '../../log/entries.ts';
import type { DeliveryState } from '../../log/progress.ts';
import { limits } from '../../ports/limits.ts';
import { required } from '../../ports/required.ts';
import { isUnavailable } from '../../ports/unavailable.ts';
import { lock, lostRace } from '../../runtime/turns.ts';
import type { CursorRef, Invocation, PerKeyConsumer, Result } from '../consumer.ts';
import { isDiscarded } from '../cursors/burst.ts';
import type { Cursor, Delivery } from '../cursors/cursor.ts';
import { holdFor } from '../failures/failure.ts';
import { answering, discardedReply, withLogs } from '../saving/replies.ts';
import type { Move } from '../saving/save.ts';
import { attempt, isPromise, timed, withinHops } from './attempt.ts';
import { commit, prepareNext } from './prepare.ts';
import { isUnordered, setAside } from './unordered.ts';

/** How many events of one key an unordered subscriber runs at once. */
const UNORDERED_WINDOW = 10;

/** Handles a cursor's messages until it is done, held or out of time. */
export async function consumePerKey(invocation: Invocation<PerKeyConsumer>, ref: CursorRef): Promise<void> {
  const { limiter, contends } = invocation.consumer;
  let losses = 0;
  try {
    while (await prepareNext(invocation, ref)) {
      const isStored = await (contends && losses > 0
        ? handleInTurn(invocation, ref, losses)
        : handleNext(invocation, ref));
      losses = isStored ? 0 : losses + 1;
      if (limiter) await limiter.release(ref);
    }
  } finally {
    if (limiter) await limiter.release(ref);
  }
}

/** Handles the messages that share the cursor's next commit, and returns whether that was stored. */
async function handleNext(invocation: Invocation<PerKeyConsumer>, ref: CursorRef): Promise<boolean> {
  const { cursor } = ref;
  // Each command's events can go to different logs, so commands do not share a commit.
  const { deliveryState, position, singlyUntil = 0 } = cursor.progress;
  const alone =
    invocation.consumer.limiter?.singly === true ||
    deliveryState.state === 'running' ||
    position < singlyUntil ||
    cursor.subscriber.debounce !== undefined ||
    cursor.subscriber.input === 'sends';
  const move = isUnordered(invocation, cursor)
    ? concurrently(invocation, cursor, alone)
    : inOrder(invocation, cursor, alone);
  return commit(invocation, ref, await move);
}

/** If all the cursors that lost a race tried again at once, all but one would lose again, and the work would be quadratic. */
async function handleInTurn(
  invocation: Invocation<PerKeyConsumer>,
  ref: CursorRef,
  losses: number,
): Promise<boolean> {
  const { runtime } = invocation;
  await lostRace(runtime, losses);
  const unlock = await lock(runtime, [ref.cursor.id.subscriber]);
  return handleNext(invocation, ref).finally(unlock);
}

/** A pending message with its delivery state. Only the first can have been tried before. */
function messageAt(cursor: Cursor, index: number): { delivery: Delivery; deliveryState: DeliveryState } {
  const delivery = required(cursor.pending[index], 'a pending message');
  return { delivery, deliveryState: index === 0 ? cursor.progress.deliveryState : {} };
}

/** Building a service can hang like a handler, so it has the same deadline. */
function prepare(invocation: Invocation<PerKeyConsumer>, cursor: Cursor): void | Promise<void> {
  return timed(invocation, cursor.progress.deliveryState, () => invocation.consumer.prepare?.());
}

function handle(
  invocation: Invocation<PerKeyConsumer>,
  cursor: Cursor,
  index: number,
  value: unknown,
): Result | Promise<Result> {
  const { delivery: pending, deliveryState } = messageAt(cursor, index);
  if (isDiscarded(pending)) return answering(pending, discardedReply(pending));
  const delivery = withinHops(pending, deliveryState);
  const suspected = Boolean(deliveryState.crashes);
  return attempt(invocation, { cursor: cursor.id, delivery, deliveryState }, (context) =>
    invocation.consumer.handle(delivery, context, { id: cursor.id, value, suspected }),
  );
}

/** Runs as many messages as can share a commit, and stops at the first that fails. */
async function inOrder(
  invocation: Invocation<PerKeyConsumer>,
  cursor: Cursor,
  alone: boolean,
): Promise<Move> {
  const sends: OutboxMessage[] = [];
  let move: Move = { passed: 0, sends, value: cursor.value };
  let bytes = 0;
  try {
    await prepare(invocation, cursor);
    for (const delivery of cursor.pending) {
      const returned = handle(invocation, cursor, move.passed, move.value);
      const result = isPromise(returned) ? await returned : returned;
      const { sends: sent = [], writes = [], value = move.value } = result;
      for (const send of sent) sends.push(send);
      move = {
        passed: move.passed + 1,
        sends,
        writes,
        value,
        ...answering(delivery, withLogs(delivery, value, sends)),
      };
      if (move.passed === cursor.pending.length || move.passed === invocation.consumer.flushSize) break;
      bytes += bytesOf(sent);
      const needsTransaction = writes.length > 0 || sent.some((send) => send.notBefore !== undefined);
      if (
        alone ||
        isPromise(returned) ||
        needsTransaction ||
        bytes >= limits.commitBytes * 0.9 ||
        !invocation.hasTime()
      )
        break;
    }
  } catch (error) {
    // With a flush, the earlier messages must be flushed first. The failed one then runs again as the first in line.
    if (move.passed === 0 || !invocation.consumer.flush)
      return { ...move, ...(await failedAt(invocation, cursor, move.passed, error)) };
  }
  return invocation.consumer.flush ? flushed(invocation, cursor, move) : move;
}

async function flushed(invocation: Invocation<PerKeyConsumer>, cursor: Cursor, move: Move): Promise<Move> {
  const deliveries = cursor.pending.slice(0, move.passed).filter((delivery) => !isDiscarded(delivery));
  const [delivery] = deliveries;
  if (!delivery) return move;
  try {
    const subject = { cursor: cursor.id, delivery, deliveryState: cursor.progress.deliveryState };
    await attempt(invocation, subject, (context) =>
      invocation.consumer.flush?.(deliveries, context, cursor.id),
    );
    return move;
  } catch (error) {
    if (move.passed === 1) return { passed: 0, ...(await failedAt(invocation, cursor, 0, error)) };
    // Any of them may be the cause, so they run again one at a time.
    return {
      passed: 0,
      deliveryState: { ...cursor.progress.deliveryState, state: 'more' },
      singlyUntil: (deliveries.at(-1) ?? delivery).position,
    };
  }
}

async function failedAt(
  invocation: Invocation,
  cursor: Cursor,
  index: number,
  error: unknown,
): Promise<Pick<Move, 'deliveryState' | 'writes'>> {
  if (isUnavailable(error)) throw error;
  return holdFor(invocation, cursor, { ...messageAt(cursor, index), error });
}

async function concurrently(
  invocation: Invocation<PerKeyConsumer>,
  cursor: Cursor,
  alone: boolean,
): Promise<Move> {
  const window = cursor.pending.slice(0, alone ? 1 : UNORDERED_WINDOW);
  const results = await Promise.all(
    window.map(async (_, index): Promise<Result> => {
      try {
        await prepare(invocation, cursor);
        return await handle(invocation, cursor, index, undefined);
      } catch (error) {
        if (isUnavailable(error)) throw error;
        return { writes: await setAside(invocation, cursor, { ...messageAt(cursor, index), error }) };
      }
    }),
  );
  // Delayed messages are items of the transaction. What does not fit runs again, with the same idempotency key.
  let items = 0;
  const fitting = results.filter(({ sends = [], writes = [] }, index) => {
    items += writes.length + itemsOfDelayed(sends.filter((send) => send.notBefore !== undefined).length);
    return index === 0 || items <= limits.transactionItems - 2;
  });
  return {
    passed: fitting.length,
    sends: fitting.flatMap((result) => result.sends ?? []),
    writes: fitting.flatMap((result) => result.writes ?? []),
  };
}
