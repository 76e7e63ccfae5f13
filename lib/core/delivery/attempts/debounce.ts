import type { Debounce } from '../../../model/processor.ts';
import { byOwnersOrder } from '../../log/entries.ts';
import { limits } from '../../ports/limits.ts';
import { jsonBytes } from '../../store/page.ts';
import type { Invocation } from '../consumer.ts';
import { type BacklogOptions, hasFailed, readMore } from '../cursors/backlog.ts';
import { type Cursor, type Delivery, firstPending, timerFired } from '../cursors/cursor.ts';
import type { Move } from '../saving/save.ts';

/**
 * What a debounced cursor stores before its next events may run: a wait, or the end of their burst. The end is stored
 * first so that every attempt gets the same events under the same idempotency key, whatever arrives meanwhile.
 * Bursts go by the events' own times, so a backlog or a replay gives the same runs as if nothing had been late.
 */
export async function debounceMove(
  { runtime, consumer, hasTime }: Invocation,
  cursor: Cursor,
  options: BacklogOptions,
): Promise<Move | undefined> {
  const { subscriber, progress, pending } = cursor;
  const { debounce } = subscriber;
  if (!debounce || progress.burstEnd !== undefined || pending.length === 0 || !hasTime()) return undefined;
  const { state, due: timer = 0, reason, ...kept } = progress.deliveryState;
  const closeAt = ({ position }: Delivery): Move => ({ passed: 0, burstEnd: position, deliveryState: kept });
  const first = firstPending(cursor);
  // The event was already tried alone, before `debounce` was deployed, so it stays a burst of one.
  if (hasFailed(kept) || kept.crashes) return closeAt(first);

  let last = first;
  let bytes = 0;
  for (let count = 1; ; count++) {
    bytes += jsonBytes(last.envelope);
    // An event that does not fit its schema ends its burst, so that the incident names that event.
    if (count === limits.burstEvents || bytes >= limits.burstBytes || consumer.isValid?.(last) === false)
      return closeAt(last);
    while (pending.length === count && !cursor.exhausted) {
      if (!hasTime()) return closeAt(last);
      await readMore(runtime, cursor, { ...options, atLeast: count + 1 });
    }
    const due = dueTime(debounce, first, last);
    const next = pending[count];
    if (!next) {
      // The log must have been read after the quiet time had ended, or it may hold more of this burst.
      const knownUntil = Math.max(cursor.readAt ?? 0, timerFired(cursor) ? timer : 0);
      if (due <= knownUntil) return closeAt(last);
      return { passed: 0, deliveryState: { ...kept, state: 'waiting', reason: 'debounce', due } };
    }
    // Another app's old events may follow newer ones in the log. The handler gets a burst's last event, so they must
    // not join it.
    if (timeOf(next) >= due || byOwnersOrder(next.entry, last.entry) < 0) return closeAt(last);
    last = next;
  }
}

function dueTime({ seconds, maxSeconds = Infinity }: Debounce, first: Delivery, last: Delivery): number {
  return Math.ceil(Math.min(timeOf(last) + seconds * 1000, timeOf(first) + maxSeconds * 1000));
}

function timeOf({ envelope }: Delivery): number {
  return Date.parse(envelope.time);
}
