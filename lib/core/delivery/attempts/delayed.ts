import { type DelayEntry, readDelayQueue } from '../../log/delay-queue.ts';
import { inboxLog } from '../../log/inbox.ts';
import { isFinished } from '../../log/progress.ts';
import { required } from '../../ports/required.ts';
import { CONFLICT, retryOnConflict } from '../../store/conflicts.ts';
import { write } from '../../store/items.ts';
import type { CursorRef, Invocation } from '../consumer.ts';
import { nextDelivery } from '../cursors/backlog.ts';
import { delayPlaceOf, loadCursor, timerFired } from '../cursors/cursor.ts';
import { CURSORS_PER_COMMIT, commitTogether } from './batch.ts';
import { consumePerKey } from './per-key.ts';
import { commit, prepareNext, withCursors } from './prepare.ts';
import { keepsOrder } from './unordered.ts';

/**
 * The delay queue that a worker must run after it has seen this cursor. A finished cursor counts too, since
 * the worker that finished it may have died before it got to the next message.
 */
export function delayQueueOf({ consumer }: Invocation, { cursor, deferred }: CursorRef): string | undefined {
  return deferred || (isFinished(cursor.progress) && keepsOrder(consumer))
    ? delayPlaceOf(cursor)?.pk
    : undefined;
}

/** Handles a delay queue's messages from the earliest on, until one is not due or is held. */
export async function runDelayQueue(
  invocation: Invocation,
  queue: string,
  woken: readonly CursorRef[],
): Promise<void> {
  await handleInOrder(invocation, queue, woken);
  const held = woken.filter((ref) => !ref.isEarliest && (timerFired(ref.cursor) || isUnseen(ref)));
  if (held.length === 0) return;
  // No further wake-up comes for these cursors, so their progress must say that they have had theirs. Otherwise a
  // worker would wait forever for an unseen one, or for one that its own slow clock takes to be not due.
  for (const ref of held) {
    const { state, due, by, ...deliveryState } = ref.cursor.progress.deliveryState;
    await commit(invocation, ref, { passed: 0, deliveryState });
  }
  await handleInOrder(invocation, queue, woken);
}

function isUnseen({ cursor }: CursorRef): boolean {
  return cursor.progress.revision === 0;
}

async function handleInOrder(
  invocation: Invocation,
  queue: string,
  woken: readonly CursorRef[],
): Promise<void> {
  const { runtime, consumer } = invocation;
  const { subscriber } = required(woken[0], 'a woken cursor').cursor;
  const refOf = async ({ inboxKey: key }: DelayEntry): Promise<CursorRef> =>
    woken.find(({ cursor }) => cursor.id.key === key) ?? {
      cursor: await loadCursor(runtime, subscriber, {
        subscriber: subscriber.id,
        ...inboxLog(subscriber.id, key),
      }),
    };
  // DynamoDB may show an entry before the earlier entries of its transaction. By the time of its wake-up it shows all.
  const awaitsWakeup = (ref: CursorRef): boolean => isUnseen(ref) && !woken.includes(ref);
  const atOnce = consumer.kind === 'batch' && !invocation.recovering ? CURSORS_PER_COMMIT : 1;

  /** Returns whether to go on with the queue. */
  async function handleEarliest(): Promise<boolean | typeof CONFLICT> {
    const [earliest, ...later] = await readDelayQueue(runtime, queue, atOnce);
    if (!earliest) return false;
    const ref = await refOf(earliest);
    if (awaitsWakeup(ref)) return false;
    ref.isEarliest = true;
    let outcome: boolean | typeof CONFLICT = true;
    await withCursors(invocation, [ref], async () => {
      if (!(await prepareNext(invocation, ref))) {
        outcome = isFinished(ref.cursor.progress);
        // It was finished by another worker, or by an older release that had no delay queues and left this entry.
        if (outcome) await write(runtime, [{ delete: earliest.key }]);
      } else if (consumer.kind === 'per-key') {
        await consumePerKey({ ...invocation, consumer }, ref);
      } else {
        const due = ref.recordedRevision ? [] : later.filter((entry) => entry.due <= runtime.clock.now());
        const others = await untried(invocation, await Promise.all(due.map(refOf)), awaitsWakeup);
        if (!(await commitTogether({ ...invocation, consumer }, [ref, ...others], { inOrder: true })))
          outcome = CONFLICT;
      }
    });
    return outcome;
  }
  for (let goesOn = true; goesOn; ) goesOn = await retryOnConflict(handleEarliest);
}

/** The cursors before the first that has failed or must wait, with their messages read. They can share a transaction. */
async function untried(
  { runtime }: Invocation,
  refs: readonly CursorRef[],
  mustWait: (ref: CursorRef) => boolean,
): Promise<CursorRef[]> {
  await Promise.all(refs.map(({ cursor }) => nextDelivery(runtime, cursor, { since: {} })));
  const end = refs.findIndex((ref) => {
    const { pending, progress } = ref.cursor;
    const { attempts, crashes, corrected } = progress.deliveryState;
    return pending.length === 0 || attempts || crashes || corrected || mustWait(ref);
  });
  return refs.slice(0, end < 0 ? undefined : end);
}
