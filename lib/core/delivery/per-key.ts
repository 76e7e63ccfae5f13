import { itemsOfDelayed } from '../log/delay-queue.ts';
import { bytesOf, type Send } from '../log/entries.ts';
import type { Standing } from '../log/progress.ts';
import { limits } from '../ports/limits.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { attempt, isPromise, withinHops } from './attempt.ts';
import { isDiscarded } from './backlog.ts';
import type { Follower, Result, Run, Seat } from './consumer.ts';
import type { Delivery, Lane } from './cursor.ts';
import { holdFor } from './failure.ts';
import { approach, commit } from './prepare.ts';
import { answering, discardedReply } from './replies.ts';
import type { Step } from './save.ts';
import { isUnordered, setAside } from './unordered.ts';

/** How many events of one key an unordered subscriber runs at once. */
const UNORDERED_WINDOW = 10;

/** Handles a lane's messages until it is done, held or out of time. */
export async function follow(run: Run<Follower>, seat: Seat): Promise<void> {
  while (await approach(run, seat)) {
    const { lane } = seat;
    // A command's events go to a log of their own choosing, so commands do not share commits.
    const { standing, position, singlyUntil = 0 } = lane.progress;
    const alone = standing.state === 'running' || position < singlyUntil || lane.subscriber.input === 'sends';
    const step = isUnordered(run, lane) ? sideBySide(run, lane, alone) : inOrder(run, lane, alone);
    await commit(run, seat, await step);
  }
}

function standingAt(lane: Lane, index: number): Standing {
  return index === 0 ? lane.progress.standing : {};
}

/** Building a service can hang like a handler, so it has the same deadline. */
function prepare(run: Run<Follower>, { id, pending, progress }: Lane): void | Promise<void> {
  const subject = { lane: id, delivery: pending[0] as Delivery, standing: progress.standing };
  return attempt(run, subject, () => run.consumer.prepare?.());
}

function handle(run: Run<Follower>, lane: Lane, index: number, value: unknown): Result | Promise<Result> {
  const standing = standingAt(lane, index);
  const pending = lane.pending[index] as Delivery;
  if (isDiscarded(pending)) return answering(pending, discardedReply(pending));
  const delivery = withinHops(pending, standing);
  return attempt(run, { lane: lane.id, delivery, standing }, (context) =>
    run.consumer.handle(delivery, context, { id: lane.id, value }),
  );
}

/** Runs as many messages as can share a commit, and stops at the first that fails. */
async function inOrder(run: Run<Follower>, lane: Lane, alone: boolean): Promise<Step> {
  const sends: Send[] = [];
  let step: Step = { passed: 0, sends, value: lane.value };
  let bytes = 0;
  try {
    await prepare(run, lane);
    for (const delivery of lane.pending) {
      const returned = handle(run, lane, step.passed, step.value);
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
      return { ...step, ...(await failedAt(run, lane, step.passed, error)) };
  }
  return run.consumer.flush ? flushed(run, lane, step) : step;
}

async function flushed(run: Run<Follower>, lane: Lane, step: Step): Promise<Step> {
  const deliveries = lane.pending.slice(0, step.passed).filter((delivery) => !isDiscarded(delivery));
  const [delivery] = deliveries;
  if (!delivery) return step;
  try {
    const subject = { lane: lane.id, delivery, standing: lane.progress.standing };
    await attempt(run, subject, (context) => run.consumer.flush?.(deliveries, context, lane.id));
    return step;
  } catch (error) {
    if (step.passed === 1) return { passed: 0, ...(await failedAt(run, lane, 0, error)) };
    // Any of them may be the cause, so they run again one at a time.
    return {
      passed: 0,
      standing: { ...lane.progress.standing, state: 'more' },
      singlyUntil: (deliveries.at(-1) as Delivery).position,
    };
  }
}

async function failedAt(
  run: Run,
  lane: Lane,
  index: number,
  error: unknown,
): Promise<Pick<Step, 'standing' | 'writes'>> {
  if (isUnavailable(error)) throw error;
  return holdFor(run, lane, {
    delivery: lane.pending[index] as Delivery,
    standing: standingAt(lane, index),
    error,
  });
}

async function sideBySide(run: Run<Follower>, lane: Lane, alone: boolean): Promise<Step> {
  const window = lane.pending.slice(0, alone ? 1 : UNORDERED_WINDOW);
  const results = await Promise.all(
    window.map(async (delivery, index): Promise<Result> => {
      try {
        await prepare(run, lane);
        return await handle(run, lane, index, undefined);
      } catch (error) {
        if (isUnavailable(error)) throw error;
        return { writes: await setAside(run, lane, { delivery, standing: standingAt(lane, index), error }) };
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
