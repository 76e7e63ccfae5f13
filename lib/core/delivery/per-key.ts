import { itemsOfDelayed } from '../log/delay-queue.ts';
import { bytesOf, type OutboxMessage } from '../log/entries.ts';
import type { DeliveryState } from '../log/progress.ts';
import { limits } from '../ports/limits.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { attempt, isPromise, withinHops } from './attempt.ts';
import { isDiscarded } from './backlog.ts';
import type { CursorRef, PerKeyConsumer, Result, Run } from './consumer.ts';
import type { Cursor, Delivery } from './cursor.ts';
import { holdFor } from './failure.ts';
import { commit, prepareNext } from './prepare.ts';
import { answering, discardedReply } from './replies.ts';
import type { Step } from './save.ts';
import { isUnordered, setAside } from './unordered.ts';

/** How many events of one key an unordered subscriber runs at once. */
const UNORDERED_WINDOW = 10;

/** Handles a cursor's messages until it is done, held or out of time. */
export async function consumePerKey(run: Run<PerKeyConsumer>, ref: CursorRef): Promise<void> {
  while (await prepareNext(run, ref)) {
    const { cursor } = ref;
    // A command's events go to a log of their own choosing, so commands do not share commits.
    const { deliveryState, position, singlyUntil = 0 } = cursor.progress;
    const alone =
      deliveryState.state === 'running' || position < singlyUntil || cursor.subscriber.input === 'sends';
    const step = isUnordered(run, cursor) ? sideBySide(run, cursor, alone) : inOrder(run, cursor, alone);
    await commit(run, ref, await step);
  }
}

function deliveryStateAt(cursor: Cursor, index: number): DeliveryState {
  return index === 0 ? cursor.progress.deliveryState : {};
}

/** Building a service can hang like a handler, so it has the same deadline. */
function prepare(run: Run<PerKeyConsumer>, { id, pending, progress }: Cursor): void | Promise<void> {
  const subject = { cursor: id, delivery: pending[0] as Delivery, deliveryState: progress.deliveryState };
  return attempt(run, subject, () => run.consumer.prepare?.());
}

function handle(
  run: Run<PerKeyConsumer>,
  cursor: Cursor,
  index: number,
  value: unknown,
): Result | Promise<Result> {
  const deliveryState = deliveryStateAt(cursor, index);
  const pending = cursor.pending[index] as Delivery;
  if (isDiscarded(pending)) return answering(pending, discardedReply(pending));
  const delivery = withinHops(pending, deliveryState);
  return attempt(run, { cursor: cursor.id, delivery, deliveryState }, (context) =>
    run.consumer.handle(delivery, context, { id: cursor.id, value }),
  );
}

/** Runs as many messages as can share a commit, and stops at the first that fails. */
async function inOrder(run: Run<PerKeyConsumer>, cursor: Cursor, alone: boolean): Promise<Step> {
  const sends: OutboxMessage[] = [];
  let step: Step = { passed: 0, sends, value: cursor.value };
  let bytes = 0;
  try {
    await prepare(run, cursor);
    for (const delivery of cursor.pending) {
      const returned = handle(run, cursor, step.passed, step.value);
      const result = isPromise(returned) ? await returned : returned;
      const { sends: sent = [], writes = [], value = step.value } = result;
      for (const send of sent) sends.push(send);
      step = { passed: step.passed + 1, sends, writes, value, ...answering(delivery, value) };
      bytes += bytesOf(sent);
      const needsTransaction = writes.length > 0 || sent.some((send) => send.notBefore !== undefined);
      if (
        alone ||
        isPromise(returned) ||
        needsTransaction ||
        bytes >= limits.commitBytes * 0.9 ||
        !run.hasTime()
      )
        break;
    }
  } catch (error) {
    // With a flush, what came before the failure has still to be flushed. The failure then comes again, first in line.
    if (step.passed === 0 || !run.consumer.flush)
      return { ...step, ...(await failedAt(run, cursor, step.passed, error)) };
  }
  return run.consumer.flush ? flushed(run, cursor, step) : step;
}

async function flushed(run: Run<PerKeyConsumer>, cursor: Cursor, step: Step): Promise<Step> {
  const deliveries = cursor.pending.slice(0, step.passed).filter((delivery) => !isDiscarded(delivery));
  const [delivery] = deliveries;
  if (!delivery) return step;
  try {
    const subject = { cursor: cursor.id, delivery, deliveryState: cursor.progress.deliveryState };
    await attempt(run, subject, (context) => run.consumer.flush?.(deliveries, context, cursor.id));
    return step;
  } catch (error) {
    if (step.passed === 1) return { passed: 0, ...(await failedAt(run, cursor, 0, error)) };
    // Any of them may be the cause, so they run again one at a time.
    return {
      passed: 0,
      deliveryState: { ...cursor.progress.deliveryState, state: 'more' },
      singlyUntil: (deliveries.at(-1) as Delivery).position,
    };
  }
}

async function failedAt(
  run: Run,
  cursor: Cursor,
  index: number,
  error: unknown,
): Promise<Pick<Step, 'deliveryState' | 'writes'>> {
  if (isUnavailable(error)) throw error;
  return holdFor(run, cursor, {
    delivery: cursor.pending[index] as Delivery,
    deliveryState: deliveryStateAt(cursor, index),
    error,
  });
}

async function sideBySide(run: Run<PerKeyConsumer>, cursor: Cursor, alone: boolean): Promise<Step> {
  const window = cursor.pending.slice(0, alone ? 1 : UNORDERED_WINDOW);
  const results = await Promise.all(
    window.map(async (delivery, index): Promise<Result> => {
      try {
        await prepare(run, cursor);
        return await handle(run, cursor, index, undefined);
      } catch (error) {
        if (isUnavailable(error)) throw error;
        return {
          writes: await setAside(run, cursor, {
            delivery,
            deliveryState: deliveryStateAt(cursor, index),
            error,
          }),
        };
      }
    }),
  );
  // Delayed sends are items of the transaction. What does not fit runs again, with the same idempotency key.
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
