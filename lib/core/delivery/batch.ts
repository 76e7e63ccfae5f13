import type { Progress } from '../log/progress.ts';
import type { Write } from '../ports/ports.ts';
import { isUnavailable } from '../ports/unavailable.ts';
import { write } from '../store/items.ts';
import { discardBlobs } from '../store/record-blobs.ts';
import { attempt, withinHops } from './attempt.ts';
import { isDiscarded } from './backlog.ts';
import type { BatchConsumer, CursorRef, Draft, Run } from './consumer.ts';
import { type Cursor, type Delivery, progressAfter } from './cursor.ts';
import { holdFor } from './failure.ts';
import { commit, prepareNext, reload } from './prepare.ts';
import { answering, discardedReply } from './replies.ts';
import { accept, otherWrites, putProgress, type Step } from './save.ts';

/** Each cursor adds its progress to the transaction, and may add an incident or leave a delay queue. */
export const CURSORS_PER_TURN = 20;

/** A transaction takes 4 MB, and each cursor's reply may be large. */
const REPLY_BYTES_PER_TURN = 500_000;

/** Works through cursors in rounds. In each, those whose next message has the same target share one transaction. */
export async function consumeBatch(run: Run<BatchConsumer>, all: readonly CursorRef[]): Promise<void> {
  for (let refs = all; refs.length > 0; ) {
    const ready = await allSettled(refs.map((ref) => prepareNext(run, ref)));
    refs = refs.filter((_, index) => ready[index]);
    const byTarget = new Map<string, CursorRef[]>();
    for (const ref of refs) {
      const target = targetOf(run, ref.cursor, ref.cursor.pending[0] as Delivery);
      byTarget.set(target, [...(byTarget.get(target) ?? []), ref]);
    }
    await allSettled([...byTarget.values()].map((group) => takeTurn(run, group.slice(0, CURSORS_PER_TURN))));
  }
}

/** Like `Promise.all`, but nothing is still running when it rejects. */
async function allSettled<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

function targetOf({ consumer }: Run<BatchConsumer>, cursor: Cursor, delivery: Delivery): string {
  return consumer.targetOf(delivery, cursor.id);
}

/** One transaction for cursors whose next messages have one target. With `inOrder`, a cursor that fails stops those behind it. */
export async function takeTurn(
  run: Run<BatchConsumer>,
  refs: readonly CursorRef[],
  { inOrder = false } = {},
): Promise<void> {
  const first = refs[0] as CursorRef;
  const target = targetOf(run, first.cursor, first.cursor.pending[0] as Delivery);
  const draft = await open(run, first);
  if (!draft) return;
  const moves: { ref: CursorRef; step: Step; progress: Progress; writes: Write[] }[] = [];
  let replyBytes = 0;
  for (const ref of refs) {
    if (draft.isFull() || replyBytes > REPLY_BYTES_PER_TURN) break;
    const step = await applyCursor(run, draft, target, ref.cursor);
    const progress = progressAfter(ref.cursor, step);
    const writes = [
      await putProgress(run.runtime, ref.cursor, progress, step),
      ...otherWrites(ref.cursor, progress, step),
    ];
    moves.push({ ref, step, progress, writes });
    replyBytes += Buffer.byteLength(JSON.stringify(step.value) ?? '');
    if (inOrder && step.deliveryState) break;
  }
  const writes = [...(await draft.writes()), ...moves.flatMap((move) => move.writes)];
  const conflicts = await write(run.runtime, writes);
  if (conflicts.length === 0) {
    draft.stored?.();
    for (const { ref, progress, step } of moves) accept(ref.cursor, progress, step);
    return;
  }
  await discardBlobs(run.runtime, writes);
  const lost = new Set(conflicts.map(({ index }) => writes[index]));
  for (const { ref, writes: own } of moves) {
    if (own.some((mine) => lost.has(mine))) await reload(run, ref);
  }
}

/** A target that cannot be loaded, such as one whose `evolve` throws, fails the first message that needs it. */
async function open(run: Run<BatchConsumer>, ref: CursorRef): Promise<Draft | undefined> {
  const { cursor } = ref;
  const delivery = cursor.pending[0] as Delivery;
  if (isDiscarded(delivery)) {
    await commit(run, ref, { passed: 1, ...answering(delivery, discardedReply(delivery)) });
    return undefined;
  }
  try {
    return await run.consumer.open(delivery, cursor.id);
  } catch (error) {
    if (isUnavailable(error)) throw error;
    const hold = await holdFor(run, cursor, {
      delivery,
      deliveryState: cursor.progress.deliveryState,
      error,
    });
    await commit(run, ref, { passed: 0, ...hold });
    return undefined;
  }
}

async function applyCursor(
  run: Run<BatchConsumer>,
  draft: Draft,
  target: string,
  cursor: Cursor,
): Promise<Step> {
  let step: Step = { passed: 0 };
  for (const delivery of cursor.pending) {
    const first = step.passed === 0;
    const careful = cursor.progress.deliveryState.state === 'running';
    if (!first && (careful || draft.isFull() || !run.hasTime() || targetOf(run, cursor, delivery) !== target))
      break;
    const deliveryState = first ? cursor.progress.deliveryState : {};
    try {
      const reply = isDiscarded(delivery)
        ? discardedReply(delivery)
        : await attempt(run, { cursor: cursor.id, delivery, deliveryState }, (context) =>
            draft.apply(withinHops(delivery, deliveryState), cursor.id, context),
          );
      step = { passed: step.passed + 1, ...answering(delivery, reply) };
    } catch (error) {
      if (isUnavailable(error)) throw error;
      return { ...step, ...(await holdFor(run, cursor, { delivery, deliveryState, error })) };
    }
  }
  return step;
}
