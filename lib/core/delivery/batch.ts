import type { Progress } from '../log/progress.ts';
import type { Write } from '../ports/ports.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { write } from '../store/items.ts';
import { discardBlobs } from '../store/record-blobs.ts';
import { attempt, withinHops } from './attempt.ts';
import { isDiscarded } from './backlog.ts';
import type { Draft, Gatherer, Run, Seat } from './consumer.ts';
import { type Delivery, type Lane, progressAfter } from './cursor.ts';
import { holdFor } from './failure.ts';
import { approach, commit, reload } from './prepare.ts';
import { answering, discardedReply } from './replies.ts';
import { accept, otherWrites, putProgress, type Step } from './save.ts';

/** Each lane adds its progress to the transaction, and may add an incident or leave a delay queue. */
export const LANES_PER_TURN = 20;

/** A transaction takes 4 MB, and each lane's reply may be large. */
const REPLY_BYTES_PER_TURN = 500_000;

/** Works through lanes in rounds. In each, those whose next message has the same target share one transaction. */
export async function gather(run: Run<Gatherer>, all: readonly Seat[]): Promise<void> {
  for (let seats = all; seats.length > 0; ) {
    const ready = await allSettled(seats.map((seat) => approach(run, seat)));
    seats = seats.filter((_, index) => ready[index]);
    const byTarget = new Map<string, Seat[]>();
    for (const seat of seats) {
      const target = targetOf(run, seat.lane, seat.lane.pending[0] as Delivery);
      byTarget.set(target, [...(byTarget.get(target) ?? []), seat]);
    }
    await allSettled([...byTarget.values()].map((group) => takeTurn(run, group.slice(0, LANES_PER_TURN))));
  }
}

/** Like `Promise.all`, but nothing is still running when it rejects. */
async function allSettled<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

function targetOf({ consumer }: Run<Gatherer>, lane: Lane, delivery: Delivery): string {
  return consumer.targetOf(delivery, lane.id);
}

/** One transaction for lanes whose next messages have one target. With `inOrder`, a lane that fails stops those behind it. */
export async function takeTurn(
  run: Run<Gatherer>,
  seats: readonly Seat[],
  { inOrder = false } = {},
): Promise<void> {
  const first = seats[0] as Seat;
  const target = targetOf(run, first.lane, first.lane.pending[0] as Delivery);
  const draft = await open(run, first);
  if (!draft) return;
  const moves: { seat: Seat; step: Step; progress: Progress; writes: Write[] }[] = [];
  let replyBytes = 0;
  for (const seat of seats) {
    if (draft.isFull() || replyBytes > REPLY_BYTES_PER_TURN) break;
    const step = await applyLane(run, draft, target, seat.lane);
    const progress = progressAfter(seat.lane, step);
    const writes = [
      await putProgress(run.runtime, seat.lane, progress, step),
      ...otherWrites(seat.lane, progress, step),
    ];
    moves.push({ seat, step, progress, writes });
    replyBytes += Buffer.byteLength(JSON.stringify(step.value) ?? '');
    if (inOrder && step.standing) break;
  }
  const writes = [...(await draft.writes()), ...moves.flatMap((move) => move.writes)];
  const conflicts = await write(run.runtime, writes);
  if (conflicts.length === 0) {
    draft.stored?.();
    for (const { seat, progress, step } of moves) accept(seat.lane, progress, step);
    return;
  }
  await discardBlobs(run.runtime, writes);
  const lost = new Set(conflicts.map(({ index }) => writes[index]));
  for (const { seat, writes: own } of moves) {
    if (own.some((mine) => lost.has(mine))) await reload(run, seat);
  }
}

/** A target that cannot be loaded, such as one whose `evolve` throws, fails the first message that needs it. */
async function open(run: Run<Gatherer>, seat: Seat): Promise<Draft | undefined> {
  const { lane } = seat;
  const delivery = lane.pending[0] as Delivery;
  if (isDiscarded(delivery)) {
    await commit(run, seat, { passed: 1, ...answering(delivery, discardedReply(delivery)) });
    return undefined;
  }
  try {
    return await run.consumer.open(delivery, lane.id);
  } catch (error) {
    if (isUnavailable(error)) throw error;
    const hold = await holdFor(run, lane, { delivery, standing: lane.progress.standing, error });
    await commit(run, seat, { passed: 0, ...hold });
    return undefined;
  }
}

async function applyLane(run: Run<Gatherer>, draft: Draft, target: string, lane: Lane): Promise<Step> {
  let step: Step = { passed: 0 };
  for (const delivery of lane.pending) {
    const first = step.passed === 0;
    const careful = lane.progress.standing.state === 'running';
    if (!first && (careful || draft.isFull() || !run.hasTime() || targetOf(run, lane, delivery) !== target))
      break;
    const standing = first ? lane.progress.standing : {};
    try {
      const reply = isDiscarded(delivery)
        ? discardedReply(delivery)
        : await attempt(run, { lane: lane.id, delivery, standing }, (context) =>
            draft.apply(withinHops(delivery, standing), lane.id, context),
          );
      step = { passed: step.passed + 1, ...answering(delivery, reply) };
    } catch (error) {
      if (isUnavailable(error)) throw error;
      return { ...step, ...(await holdFor(run, lane, { delivery, standing, error })) };
    }
  }
  return step;
}
