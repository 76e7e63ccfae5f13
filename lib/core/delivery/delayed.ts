import { type DelayEntry, readDelayQueue } from '../log/delay-queue.ts';
import { letterLog } from '../log/inbox.ts';
import { isFinished } from '../log/progress.ts';
import { write } from '../store/items.ts';
import { nextDelivery } from './backlog.ts';
import { LANES_PER_TURN, takeTurn } from './batch.ts';
import type { Follower, Gatherer, Run, Seat } from './consumer.ts';
import { delayPlaceOf, loadLane, timerFired } from './cursor.ts';
import { follow } from './per-key.ts';
import { approach, commit, withSeats } from './prepare.ts';
import { keepsOrder } from './unordered.ts';

/**
 * The delay queue that a worker must run after it has seen this lane. A finished lane counts too, since
 * the worker that finished it may have died before it got to the next message.
 */
export function delayQueueOf({ consumer }: Run, { lane, deferred }: Seat): string | undefined {
  return deferred || (isFinished(lane.progress) && keepsOrder(consumer)) ? delayPlaceOf(lane)?.pk : undefined;
}

/** Handles a delay queue's messages from the earliest on, until one is not due or is held. */
export async function runDelayQueue(run: Run, queue: string, woken: readonly Seat[]): Promise<void> {
  await handleInOrder(run, queue, woken);
  const held = woken.filter(({ lane, isEarliest }) => !isEarliest && timerFired(lane));
  if (held.length === 0) return;
  // Their timers are used up. If they stayed `waiting`, a worker whose clock is behind would leave them to those timers.
  for (const seat of held) {
    const standing = { ...seat.lane.progress.standing, state: undefined, due: undefined, by: undefined };
    await commit(run, seat, { passed: 0, standing });
  }
  await handleInOrder(run, queue, woken);
}

async function handleInOrder(run: Run, queue: string, woken: readonly Seat[]): Promise<void> {
  const { runtime, consumer } = run;
  const { subscriber } = (woken[0] as Seat).lane;
  const seatOf = async ({ letter }: DelayEntry): Promise<Seat> =>
    woken.find(({ lane }) => lane.id.key === letter) ?? {
      lane: await loadLane(runtime, subscriber, {
        subscriber: subscriber.id,
        ...letterLog(subscriber.id, letter),
      }),
    };
  const atOnce = consumer.kind === 'gatherer' && !run.careful ? LANES_PER_TURN : 1;

  for (let goesOn = true; goesOn; ) {
    const [earliest, ...later] = await readDelayQueue(runtime, queue, atOnce);
    if (!earliest) return;
    const seat = await seatOf(earliest);
    seat.isEarliest = true;
    await withSeats(run, [seat], async () => {
      if (!(await approach(run, seat))) {
        goesOn = isFinished(seat.lane.progress);
        // Another worker has finished it meanwhile, or a release without delay queues has.
        if (goesOn) await write(runtime, [{ delete: earliest.key }]);
      } else if (consumer.kind === 'follower') {
        await follow(run as Run<Follower>, seat);
      } else {
        const due = seat.noted ? [] : later.filter((entry) => entry.due <= runtime.clock.now());
        const others = await untried(run, await Promise.all(due.map(seatOf)));
        await takeTurn(run as Run<Gatherer>, [seat, ...others], { inOrder: true });
      }
    });
  }
}

/** The first of these lanes that have never failed, with their messages read. They can share a transaction. */
async function untried({ runtime }: Run, seats: readonly Seat[]): Promise<Seat[]> {
  await Promise.all(seats.map(({ lane }) => nextDelivery(runtime, lane, { since: {} })));
  const end = seats.findIndex(({ lane: { pending, progress } }) => {
    const { attempts, crashes, corrected } = progress.standing;
    return pending.length === 0 || attempts || crashes || corrected;
  });
  return seats.slice(0, end < 0 ? undefined : end);
}
