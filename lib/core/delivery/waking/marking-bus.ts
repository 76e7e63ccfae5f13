// SQS bills each wake-up that a rule sends, needed or not. So a bus event is marked for the subscribers that need no
// wake-up from it, and their rules do not match. A rule that knows no marks sends every wake-up, which does no harm.

import { progressIn } from '../../log/commit.ts';
import { type Progress, progressInItem } from '../../log/progress.ts';
import { readHead } from '../../log/read.ts';
import type { CursorId, Wake } from '../../log/wake.ts';
import { groupBy } from '../../ports/group-by.ts';
import type { Bus, BusEvent } from '../../ports/ports.ts';
import type { Plan, SubscriberPlan } from '../../runtime/plan.ts';
import { isRebuildable } from '../../runtime/registry.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { jsonBytes } from '../../store/page.ts';
import { outboxOf, progressItemKey } from '../stored.ts';
import { hasPassed, QUICKEST_MS } from './needless-wakes.ts';
import { listenersOf } from './relay.ts';

/** One read unit covers this many bytes. After a larger event, reading an outbox may cost more than the wake-up. */
const SMALL_BYTES = 4096;

/** A wake-up that a rule is about to send. */
interface RuleWake {
  readonly subscriber: SubscriberPlan;
  readonly busEvent: BusEvent;
}

/** The relay's bus. It publishes every event, with marks for the subscribers whose wake-up is needless. */
export function markingBus(runtime: Runtime, earlyListeners: Plan['earlyListeners']): Bus {
  const { wiring, bus } = runtime;
  if (wiring.fanOut === 'direct') return bus;

  async function needlessOf(wakes: readonly [RuleWake, ...RuleWake[]]): Promise<RuleWake[]> {
    const [{ subscriber, busEvent }] = wakes;
    const isEarly = earlyListeners[busEvent.event.type]?.includes(subscriber.id);
    const progress = isEarly ? await progressIfCheap(runtime, wakes[0]) : undefined;
    const isPassed = (wake: RuleWake): boolean =>
      progress !== undefined && hasPassed(progress, sequenceOf(wake));
    // A worker reads on from its position, so the wake-up for the last event also covers the earlier ones. Only events of
    // one type cover each other, because during a deploy a rule may match other types than the relay expects.
    return groupBy(wakes, ({ busEvent: { event, quiet } }) => `${event.type} ${quiet}`).flatMap((alike) => {
      const last = alike.reduce((a, b) => (sequenceOf(b) > sequenceOf(a) ? b : a));
      return isPassed(last) ? alike : alike.filter((wake) => wake !== last);
    });
  }

  return {
    async publish(events) {
      const wakes = events.flatMap((busEvent) =>
        listenersOf(wiring, busEvent.event.type, busEvent.quiet)
          // Views are left out. Their wake-ups are already merged, or are counted for a batch, and their progress is
          // elsewhere.
          .filter((subscriber) => !isRebuildable(subscriber) && !busEvent.passed?.includes(subscriber.id))
          .map((subscriber) => ({ subscriber, busEvent })),
      );
      const byCursor = groupBy(wakes, (wake) => JSON.stringify(cursorOf(wake)));
      const marks = new Map<BusEvent, readonly string[]>();
      for (const { subscriber, busEvent } of (await Promise.all(byCursor.map(needlessOf))).flat())
        marks.set(busEvent, [...(marks.get(busEvent) ?? busEvent.passed ?? []), subscriber.id]);
      await bus.publish(events.map((one) => (marks.has(one) ? { ...one, passed: marks.get(one) } : one)));
    },
  };
}

function cursorOf({ subscriber, busEvent }: RuleWake): CursorId {
  const { stream, key } = busEvent.wake as Wake;
  return { subscriber: subscriber.id, stream, key };
}

function sequenceOf({ busEvent }: RuleWake): number {
  return busEvent.event.sequence;
}

/** A read costs a quarter of a wake-up. Progress that is in the event's own log is known from the relay's batch. */
async function progressIfCheap(runtime: Runtime, wake: RuleWake): Promise<Progress | undefined> {
  const { event } = wake.busEvent;
  if (runtime.clock.now() - Date.parse(event.time) < QUICKEST_MS) return undefined;
  const id = cursorOf(wake);
  const location = wake.subscriber.homes[id.stream];
  try {
    if (location === 'item') return progressInItem(await runtime.store.get(progressItemKey(id)));
    if (location === 'outbox' && !event.dataPath && jsonBytes(event) <= SMALL_BYTES)
      return progressIn(await readHead(runtime, outboxOf(id)), id.subscriber);
  } catch {
    // The wake-up is always safe to send, so a read that fails must not hold up the relay.
  }
  return undefined;
}
