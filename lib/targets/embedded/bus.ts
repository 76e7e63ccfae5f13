import { sharedListener } from '../../core/delivery/waking/merged-wakes.ts';
import { listenersOf } from '../../core/delivery/waking/relay.ts';
import type { Bus, Queues } from '../../core/ports/ports.ts';
import type { Wiring } from '../../core/runtime/plan.ts';
import { routed } from '../../core/runtime/queues.ts';

/** A bus with the rules that the wiring has: those of each function, or none if the relay wakes the functions itself. */
export function localBus(wiring: Wiring, queues: Queues): Bus {
  return {
    async publish(events) {
      if (wiring.fanOut === 'direct') return;
      const wakeups = events.flatMap(({ domain, event, quiet, group, wake, merged, passed }) => {
        const shared = merged && sharedListener(wiring, domain);
        const each = listenersOf(wiring, event.type, quiet)
          .filter(({ id, servedBy }) => (!shared || servedBy !== shared) && !passed?.includes(id))
          .map(({ id }) => ({ queue: id, group, message: wake }));
        return shared && merged.wake ? [...each, { queue: shared, group, message: merged.wake }] : each;
      });
      await queues.send(routed(wiring, wakeups), { relayed: true });
    },
  };
}
