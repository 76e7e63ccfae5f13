import { type DelayEntry, readDelayQueue } from '../log/delay-queue.ts';
import { inboxLog } from '../log/inbox.ts';
import { isFinished } from '../log/progress.ts';
import { write } from '../store/items.ts';
import { nextDelivery } from './backlog.ts';
import { CURSORS_PER_TURN, takeTurn } from './batch.ts';
import type { BatchConsumer, CursorRef, PerKeyConsumer, Run } from './consumer.ts';
import { delayPlaceOf, loadCursor, timerFired } from './cursor.ts';
import { consumePerKey } from './per-key.ts';
import { commit, prepareNext, withCursors } from './prepare.ts';
import { keepsOrder } from './unordered.ts';

/**
 * The delay queue that a worker must run after it has seen this cursor. A finished cursor counts too, since
 * the worker that finished it may have died before it got to the next message.
 */
export function delayQueueOf({ consumer }: Run, { cursor, deferred }: CursorRef): string | undefined {
  return deferred || (isFinished(cursor.progress) && keepsOrder(consumer))
    ? delayPlaceOf(cursor)?.pk
    : undefined;
}

/** Handles a delay queue's messages from the earliest on, until one is not due or is held. */
export async function runDelayQueue(run: Run, queue: string, woken: readonly CursorRef[]): Promise<void> {
  await handleInOrder(run, queue, woken);
  const held = woken.filter(({ cursor, isEarliest }) => !isEarliest && timerFired(cursor));
  if (held.length === 0) return;
  // Their timers are used up. If they stayed `waiting`, a worker whose clock is behind would leave them to those timers.
  for (const ref of held) {
    const deliveryState = {
      ...ref.cursor.progress.deliveryState,
      state: undefined,
      due: undefined,
      by: undefined,
    };
    await commit(run, ref, { passed: 0, deliveryState });
  }
  await handleInOrder(run, queue, woken);
}

async function handleInOrder(run: Run, queue: string, woken: readonly CursorRef[]): Promise<void> {
  const { runtime, consumer } = run;
  const { subscriber } = (woken[0] as CursorRef).cursor;
  const refOf = async ({ letter }: DelayEntry): Promise<CursorRef> =>
    woken.find(({ cursor }) => cursor.id.key === letter) ?? {
      cursor: await loadCursor(runtime, subscriber, {
        subscriber: subscriber.id,
        ...inboxLog(subscriber.id, letter),
      }),
    };
  const atOnce = consumer.kind === 'batch' && !run.careful ? CURSORS_PER_TURN : 1;

  for (let goesOn = true; goesOn; ) {
    const [earliest, ...later] = await readDelayQueue(runtime, queue, atOnce);
    if (!earliest) return;
    const ref = await refOf(earliest);
    ref.isEarliest = true;
    await withCursors(run, [ref], async () => {
      if (!(await prepareNext(run, ref))) {
        goesOn = isFinished(ref.cursor.progress);
        // Another worker has finished it meanwhile, or a release without delay queues has.
        if (goesOn) await write(runtime, [{ delete: earliest.key }]);
      } else if (consumer.kind === 'per-key') {
        await consumePerKey(run as Run<PerKeyConsumer>, ref);
      } else {
        const due = ref.noted ? [] : later.filter((entry) => entry.due <= runtime.clock.now());
        const others = await untried(run, await Promise.all(due.map(refOf)));
        await takeTurn(run as Run<BatchConsumer>, [ref, ...others], { inOrder: true });
      }
    });
  }
}

/** The first of these cursors that have never failed, with their messages read. They can share a transaction. */
async function untried({ runtime }: Run, refs: readonly CursorRef[]): Promise<CursorRef[]> {
  await Promise.all(refs.map(({ cursor }) => nextDelivery(runtime, cursor, { since: {} })));
  const end = refs.findIndex(({ cursor: { pending, progress } }) => {
    const { attempts, crashes, corrected } = progress.deliveryState;
    return pending.length === 0 || attempts || crashes || corrected;
  });
  return refs.slice(0, end < 0 ? undefined : end);
}
