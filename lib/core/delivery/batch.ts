import type { Progress } from '../log/progress.ts';
import type { Write } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { write } from '../store/items.ts';
import { jsonBytes } from '../store/page.ts';
import { discardBlobs } from '../store/record-blobs.ts';
import { attempt, withinHops } from './attempt.ts';
import { isDiscarded } from './backlog.ts';
import type { BatchConsumer, CursorRef, Draft, Invocation } from './consumer.ts';
import { type Cursor, firstPending, progressAfter } from './cursor.ts';
import { holdFor } from './failure.ts';
import { commit, failedMove, prepareNext, reload } from './prepare.ts';
import { answering, discardedReply } from './replies.ts';
import { accept, type Move, otherWrites, putProgress } from './save.ts';

/** Each cursor adds its progress to the transaction, and may add an incident or leave a delay queue. */
export const CURSORS_PER_COMMIT = 20;

/** A transaction takes 4 MB, and each cursor's reply may be large. */
const REPLY_BYTES_PER_COMMIT = 500_000;

/** Works in rounds. In each, the cursors whose next messages have the same target share one transaction. */
export async function consumeBatch(
  invocation: Invocation<BatchConsumer>,
  all: readonly CursorRef[],
): Promise<void> {
  let refs = all;
  async function round(): Promise<undefined | typeof CONFLICT> {
    const ready = await allSettled(refs.map((ref) => prepareNext(invocation, ref)));
    refs = refs.filter((_, index) => ready[index]);
    const byTarget = new Map<string, CursorRef[]>();
    for (const ref of refs) {
      const target = targetOf(invocation, ref.cursor);
      byTarget.set(target, [...(byTarget.get(target) ?? []), ref]);
    }
    const stored = await allSettled(
      [...byTarget.values()].map((group) => commitTogether(invocation, group.slice(0, CURSORS_PER_COMMIT))),
    );
    return stored.length === 0 || stored.includes(true) ? undefined : CONFLICT;
  }
  while (refs.length > 0) await retryOnConflict(round);
}

/** Like `Promise.all`, but nothing is still running when it rejects. */
async function allSettled<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

function targetOf(
  { consumer }: Invocation<BatchConsumer>,
  cursor: Cursor,
  delivery = firstPending(cursor),
): string {
  return consumer.targetOf(delivery, cursor.id);
}

/**
 * One transaction for cursors whose next messages have one target. Returns false if it met a conflict.
 * With `inOrder`, a cursor that fails stops those behind it.
 */
export async function commitTogether(
  invocation: Invocation<BatchConsumer>,
  refs: readonly CursorRef[],
  { inOrder = false } = {},
): Promise<boolean> {
  const first = required(refs[0], 'a cursor to commit');
  const target = targetOf(invocation, first.cursor);
  const draft = await open(invocation, first);
  if (!draft) return true;
  const moves: { ref: CursorRef; move: Move; progress: Progress; writes: Write[] }[] = [];
  let replyBytes = 0;
  for (const ref of refs) {
    if (draft.isFull() || replyBytes > REPLY_BYTES_PER_COMMIT) break;
    const move = await applyCursor(invocation, draft, target, ref.cursor);
    const progress = progressAfter(ref.cursor, move);
    const writes = [
      await putProgress(invocation.runtime, ref.cursor, progress, move),
      ...otherWrites(ref.cursor, progress, move),
    ];
    moves.push({ ref, move, progress, writes });
    replyBytes += jsonBytes(move.value);
    if (inOrder && move.deliveryState) break;
  }
  const writes = [...(await draft.writes()), ...moves.flatMap((one) => one.writes)];
  const conflicts = await write(invocation.runtime, writes);
  if (conflicts.length === 0) {
    draft.stored?.();
    for (const { ref, progress, move } of moves) accept(ref.cursor, progress, move);
    return true;
  }
  await discardBlobs(invocation.runtime, writes);
  const lost = new Set(conflicts.map(({ index }) => writes[index]));
  for (const { ref, writes: own } of moves) {
    if (own.some((mine) => lost.has(mine))) await reload(invocation, ref);
  }
  return false;
}

/** A target that cannot be loaded, such as one whose `evolve` throws, fails the first message that needs it. */
async function open(invocation: Invocation<BatchConsumer>, ref: CursorRef): Promise<Draft | undefined> {
  const { cursor } = ref;
  const delivery = firstPending(cursor);
  if (isDiscarded(delivery)) {
    await commit(invocation, ref, { passed: 1, ...answering(delivery, discardedReply(delivery)) });
    return undefined;
  }
  try {
    return await invocation.consumer.open(delivery, cursor.id);
  } catch (error) {
    if (isUnavailable(error)) throw error;
    await commit(invocation, ref, await failedMove(invocation, cursor, cursor.progress.deliveryState, error));
    return undefined;
  }
}

async function applyCursor(
  invocation: Invocation<BatchConsumer>,
  draft: Draft,
  target: string,
  cursor: Cursor,
): Promise<Move> {
  let move: Move = { passed: 0 };
  for (const delivery of cursor.pending) {
    const first = move.passed === 0;
    const isRecorded = cursor.progress.deliveryState.state === 'running';
    if (
      !first &&
      (isRecorded ||
        draft.isFull() ||
        !invocation.hasTime() ||
        targetOf(invocation, cursor, delivery) !== target)
    )
      break;
    const deliveryState = first ? cursor.progress.deliveryState : {};
    try {
      const reply = isDiscarded(delivery)
        ? discardedReply(delivery)
        : await attempt(invocation, { cursor: cursor.id, delivery, deliveryState }, (context) =>
            draft.apply(withinHops(delivery, deliveryState), cursor.id, context),
          );
      move = { passed: move.passed + 1, ...answering(delivery, reply) };
    } catch (error) {
      if (isUnavailable(error)) throw error;
      return { ...move, ...(await holdFor(invocation, cursor, { delivery, deliveryState, error })) };
    }
  }
  return move;
}
