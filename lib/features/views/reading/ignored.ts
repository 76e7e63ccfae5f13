// A view is not woken for events that it ignores, so its position stays behind them. A reader that must know whether the
// view is up to date would go through them all each time, so a process remembers the long stretches of such events.

import type { Ignored } from '../../../core/delivery/index.ts';
import { getOrCreate } from '../../../core/ports/index.ts';
import type { Runtime, SubscriberPlan } from '../../../core/runtime/index.ts';
import { type LogId, partitions } from '../../../core/store/index.ts';

/** A shorter stretch is quick to read again. */
const LONG = 20;

const MOST_REMEMBERED = 1000;

const stretches = new WeakMap<Runtime, Map<string, Ignored>>();

/**
 * What this process remembers of one log. `includes` and a handler's `get` remember separately, because only a stretch
 * that `includes` has found is sure to start at the view's last event.
 */
export function ignoredIn(
  runtime: Runtime,
  view: SubscriberPlan,
  log: LogId,
  reader: 'get' | 'includes',
): { known: Ignored | undefined; remember(stretch: Ignored): void } {
  const name = `${reader} ${view.id} ${partitions.log(log)}`;
  return {
    known: stretches.get(runtime)?.get(name),
    remember(stretch) {
      if (stretch.through - stretch.after < LONG) return;
      const all = getOrCreate(stretches, runtime, () => new Map());
      if (all.size >= MOST_REMEMBERED) all.clear();
      all.set(name, stretch);
    },
  };
}
