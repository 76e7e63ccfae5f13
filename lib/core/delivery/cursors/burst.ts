import { passedUpTo } from '../../log/progress.ts';
import type { Cursor, Delivery } from './cursor.ts';

export function isDiscarded({ correction }: Delivery): boolean {
  return correction !== undefined && correction.replacement === undefined;
}

/**
 * The lowest position that is still unhandled when this delivery is next. A burst or a merge can put it before the
 * delivery's own.
 */
export function firstPositionOf({ position, earlier, parts }: Delivery): number {
  if (parts) return passedUpTo(parts) + 1;
  return earlier?.[0]?.position ?? position;
}

/**
 * Replaces the pending events of a closed burst with one delivery: the last event that is not discarded, which carries
 * the others. So a burst is retried, repaired and parked like any single message.
 */
export function foldBurst({ subscriber, progress: { burstEnd }, pending }: Cursor): void {
  if (!subscriber.debounce || burstEnd === undefined || pending[0]?.earlier) return;
  const burst = pending.filter(({ position }) => position <= burstEnd);
  const kept = burst.filter((delivery) => !isDiscarded(delivery));
  const last = kept.pop() ?? burst.at(-1);
  if (last) pending.splice(0, burst.length, { ...last, earlier: kept });
}
