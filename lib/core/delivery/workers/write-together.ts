import pMap from 'p-map';
import { isRetryLater, RetryLater } from '../../../model/errors.ts';
import { chunks } from '../../ports/chunks.ts';
import { limits } from '../../ports/limits.ts';
import { required } from '../../ports/required.ts';
import { isUnavailable } from '../../ports/unavailable.ts';
import { jsonBytes } from '../../store/page.ts';
import { attempt, withinHops } from '../attempts/attempt.ts';
import { commit, prepareNext } from '../attempts/prepare.ts';
import type { CursorRef, Invocation, PerKeyConsumer } from '../consumer.ts';
import { isDiscarded } from '../cursors/burst.ts';
import type { Delivery } from '../cursors/cursor.ts';
import { askedWaitSeconds, holdFor } from '../failures/failure.ts';
import { CALLS_AT_ONCE } from '../reconciling/catch-up.ts';
import type { Move } from '../saving/save.ts';

/** One log's events in a batch. */
interface Share {
  readonly ref: CursorRef;
  readonly deliveries: readonly Delivery[];
}

/** The cursors that have more to do after a batch. */
export interface Rest {
  /** The batch was full before their turn. */
  readonly untouched: CursorRef[];
  /** They may have events beyond those that the batch took. */
  readonly unfinished: CursorRef[];
  /** The parts of a failed batch for which a throttle had no permit. */
  readonly parts: CursorRef[][];
}

/** Hands up to `size` events of these cursors to one `flush`, and then stores each cursor's progress. */
export async function writeTogether(
  invocation: Invocation<PerKeyConsumer>,
  refs: readonly CursorRef[],
  size: number,
): Promise<Rest> {
  const shares: Share[] = [];
  const rest: Rest = { untouched: [], unfinished: [], parts: [] };
  let [events, bytes] = [0, 0];
  const isFull = (): boolean => events >= size || bytes >= limits.batchBytes;
  // Backlogs are read a few at a time, so that little more is in memory than the batch takes.
  for (const some of chunks(refs, CALLS_AT_ONCE)) {
    if (isFull() || !invocation.hasTime()) {
      rest.untouched.push(...some);
      continue;
    }
    const ready = await pMap(some, (ref) => prepareNext(invocation, ref));
    for (const ref of some.filter((_, index) => ready[index])) {
      const deliveries: Delivery[] = [];
      for (const delivery of ref.cursor.pending) {
        if (isFull()) break;
        events++;
        bytes += jsonBytes(delivery.envelope);
        deliveries.push(delivery);
      }
      if (deliveries.length > 0) shares.push({ ref, deliveries });
      else rest.untouched.push(ref);
    }
  }
  await writeOrSplit(invocation, shares, rest.parts, async ({ ref }, move) => {
    const { cursor } = ref;
    const isStored = await commit(invocation, ref, move);
    const hasMore = cursor.pending.length > 0 || !cursor.exhausted || ref.mustReread;
    if (!isStored || (hasMore && !move.deliveryState)) rest.unfinished.push(ref);
  });
  return rest;
}

/** A batch that fails is halved until the failure is down to one log. That log's events then run one at a time. */
async function writeOrSplit(
  invocation: Invocation<PerKeyConsumer>,
  shares: readonly Share[],
  parts: CursorRef[][],
  store: (share: Share, move: Move) => Promise<void>,
): Promise<void> {
  const storeAll = async (moveOf: (share: Share) => Move | Promise<Move>): Promise<void> => {
    await pMap(shares, async (share) => store(share, await moveOf(share)), { concurrency: CALLS_AT_ONCE });
  };
  const refs = shares.map(({ ref }) => ref);
  const [first] = refs;
  if (first && (await invocation.consumer.limiter?.admit(invocation, first)) === false)
    return void parts.push(refs);
  const failure = await flush(invocation, shares);
  if (!failure) return storeAll(({ deliveries }) => ({ passed: deliveries.length }));
  const error = shares.length > 1 ? forEachLog(failure.error, shares) : failure.error;
  const isPinpointed = shares.length === 1 && shares[0]?.deliveries.length === 1;
  // A database that asks for a wait has found no fault with any event, and must not be called again now.
  if (isPinpointed || askedWaitSeconds(error) !== undefined) {
    return storeAll(async ({ ref: { cursor }, deliveries }) => {
      const delivery = required(deliveries[0], "a log's first event");
      const { deliveryState } = cursor.progress;
      return { passed: 0, ...(await holdFor(invocation, cursor, { delivery, deliveryState, error })) };
    });
  }
  if (shares.length === 1) return storeAll(singly);
  const middle = Math.ceil(shares.length / 2);
  for (const half of [shares.slice(0, middle), shares.slice(middle)]) {
    if (invocation.hasTime()) await writeOrSplit(invocation, half, parts, store);
    else await pMap(half, (share) => store(share, singly(share)), { concurrency: CALLS_AT_ONCE });
  }
}

/** Every log of the batch stores the error. If it quoted one person's data, an erasure would miss it in the other logs. */
function forEachLog(error: unknown, shares: readonly Share[]): unknown {
  const isPersonal = shares.some(({ deliveries }) => deliveries.some(({ entry }) => entry.about));
  if (!isPersonal || !isRetryLater(error)) return error;
  const { seconds, maxSeconds } = error;
  const message = 'A batch was put off. Its reason is not stored, because it may quote personal data.';
  return new RetryLater(message, { seconds, maxSeconds });
}

function singly({ ref: { cursor }, deliveries }: Share): Move {
  const deliveryState = { ...cursor.progress.deliveryState, state: 'more' } as const;
  return { passed: 0, deliveryState, singlyUntil: deliveries.at(-1)?.position };
}

async function flush(
  invocation: Invocation<PerKeyConsumer>,
  shares: readonly Share[],
): Promise<{ error: unknown } | undefined> {
  const all = shares.flatMap(({ deliveries }) => deliveries.filter((delivery) => !isDiscarded(delivery)));
  const [delivery] = all;
  const cursor = shares[0]?.ref.cursor.id;
  if (!delivery || !cursor) return undefined;
  try {
    const checked = all.map((one) => withinHops(one, {}));
    await attempt(invocation, { cursor, delivery, deliveryState: {} }, (context) =>
      invocation.consumer.flush?.(checked, context, cursor),
    );
    return undefined;
  } catch (error) {
    if (isUnavailable(error)) throw error;
    return { error };
  }
}
