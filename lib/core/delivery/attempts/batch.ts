import { encodeProgress, type Progress } from '../../log/progress.ts';
import { groupBy } from '../../ports/group-by.ts';
import { limits } from '../../ports/limits.ts';
import type { Write } from '../../ports/ports.ts';
import { required } from '../../ports/required.ts';
import { isUnavailable } from '../../ports/unavailable.ts';
import { CONFLICT, retryOnConflict } from '../../store/conflicts.ts';
import { write } from '../../store/items.ts';
import { jsonBytes } from '../../store/page.ts';
import { discardBlobs } from '../../store/record-blobs.ts';
import type { BatchConsumer, CursorRef, Draft, Invocation } from '../consumer.ts';
import { isDiscarded } from '../cursors/burst.ts';
import { type Cursor, firstPending, progressAfter } from '../cursors/cursor.ts';
import {
  putShared,
  type SharedChange,
  type SharedProgress,
  sameItem,
  withChanges,
} from '../cursors/shared-progress.ts';
import { holdFor } from '../failures/failure.ts';
import { answering, discardedReply } from '../saving/replies.ts';
import { accept, type Move, otherWrites, putProgress } from '../saving/save.ts';
import { sharedEntryName } from '../stored.ts';
import { timed, withinHops } from './attempt.ts';
import { commit, failedMove, prepareNext, reload } from './prepare.ts';

/** Each cursor adds its progress to the transaction, and may add an incident or leave a delay queue. */
export const CURSORS_PER_COMMIT = 20;

/** The most that one cursor adds: its own item, an incident, and a shared item or its place in a delay queue. */
const CURSOR_ITEMS = 3;

/** What a transaction stores for one cursor. */
interface CursorWrites {
  readonly ref: CursorRef;
  readonly move: Move;
  readonly progress: Progress;
  readonly writes: readonly Write[];
  readonly change?: SharedChange;
}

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
    const targetOfRef = ({ cursor }: CursorRef): string => targetOf(invocation, cursor);
    const groups = groupBy(refs, targetOfRef);
    // Only one of the drafts that start from the same rows can be stored, so they take turns. A round locks all its
    // targets at once, or a view's live generation would get ahead of the one that is about to replace it.
    const unlock = await invocation.consumer.lock?.(groups.map(([first]) => targetOfRef(first)));
    const commits = groups.map((group) => commitTogether(invocation, group));
    const stored = await allSettled(commits).finally(unlock);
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
  const taken = refs.slice(0, CURSORS_PER_COMMIT);
  await draft.readAhead?.(taken.map(({ cursor }) => cursor));
  const moves: CursorWrites[] = [];
  let replyBytes = 0;
  let room = limits.transactionItems - CURSOR_ITEMS;
  for (const ref of taken) {
    if (draft.isFull(room) || replyBytes > REPLY_BYTES_PER_COMMIT) break;
    const move = await applyCursor(invocation, { draft, room }, target, ref.cursor);
    const own = await writesFor(invocation, draft, ref, move);
    const key = own.change?.read.key;
    const addsItem = key && !moves.some(({ change }) => change && sameItem(change.read.key, key));
    moves.push(own);
    room -= own.writes.length + (addsItem ? 1 : 0);
    replyBytes += jsonBytes(move.value);
    if (inOrder && move.deliveryState) break;
  }
  const shared = withChanges(moves.flatMap(({ change }) => change ?? []));
  const sharedWrites = await putShared(invocation.runtime, shared);
  const writes = [...(await draft.writes()), ...moves.flatMap((one) => one.writes), ...sharedWrites];
  const conflicts = await write(invocation.runtime, writes);
  if (conflicts.length === 0) {
    draft.stored?.();
    for (const { ref, progress, move } of moves) accept(ref.cursor, progress, move);
    for (const { cursor } of refs) followShared(cursor, shared);
    return true;
  }
  await discardBlobs(invocation.runtime, writes);
  const lost = new Set(conflicts.map(({ index }) => writes[index]));
  const stale = shared.filter((_, index) => lost.has(sharedWrites[index]));
  const hasLost = ({ writes: own, change }: CursorWrites): boolean =>
    own.some((mine) => lost.has(mine)) || stale.some(({ key }) => change && sameItem(key, change.read.key));
  await allSettled(moves.filter(hasLost).map(({ ref }) => reload(invocation, ref)));
  return false;
}

async function writesFor(
  { runtime }: Invocation,
  draft: Draft,
  ref: CursorRef,
  move: Move,
): Promise<CursorWrites> {
  const { cursor } = ref;
  const progress = progressAfter(cursor, move);
  const others = otherWrites(cursor, progress, move);
  const [position, , rare] = encodeProgress(progress);
  const change = cursor.shared && {
    read: cursor.shared,
    cursor: cursor.id,
    position: rare ? null : position,
    note: draft.noteOn?.(cursor.id, cursor.shared.notes[sharedEntryName(cursor.id)]),
  };
  if (change && !rare) return { ref, move, progress: { ...progress, revision: 0 }, writes: others, change };
  return {
    ref,
    move,
    progress,
    writes: [await putProgress(runtime, cursor, progress, move), ...others],
    change,
  };
}

/** A cursor that had read the shared item which this worker has just replaced can go on from the new one. */
function followShared(cursor: Cursor, written: readonly SharedProgress[]): void {
  const { shared } = cursor;
  if (!shared) return;
  cursor.shared =
    written.find(({ key, revision }) => sameItem(key, shared.key) && revision === shared.revision + 1) ??
    shared;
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
  { draft, room }: { draft: Draft; room: number },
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
        draft.isFull(room) ||
        !invocation.hasTime() ||
        targetOf(invocation, cursor, delivery) !== target)
    )
      break;
    const deliveryState = first ? cursor.progress.deliveryState : {};
    try {
      const reply = isDiscarded(delivery)
        ? discardedReply(delivery)
        : await timed(invocation, deliveryState, (deadline) =>
            draft.apply(withinHops(delivery, deliveryState), cursor.id, deadline),
          );
      move = { passed: move.passed + 1, ...answering(delivery, reply) };
    } catch (error) {
      if (isUnavailable(error)) throw error;
      return { ...move, ...(await holdFor(invocation, cursor, { delivery, deliveryState, error })) };
    }
  }
  return move;
}
