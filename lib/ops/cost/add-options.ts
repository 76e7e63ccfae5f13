import type { SubscriberPlan } from '../../core/runtime/index.ts';
import { notifierIn } from '../../features/live/index.ts';
import { gatheringOf } from './gathering.ts';
import { limitUsage } from './per-message.ts';
import { scaled } from './prices.ts';
import { RELAY, type Tally, TIMERS } from './tally.ts';

/**
 * An index holds only keys. A row that moves in it is deleted and put, which is a write unit each. A row across logs is
 * taken to move with each write, as a total does, and a row of one log with every other write.
 */
const UNITS_PER_INDEX = { acrossLogs: 2, ofOneLog: 1 };

/** A change to a live view is looked up under its row, under all rows, and under one index. */
const AUDIENCES = { readUnits: 3 };
/** One watcher's record is read, it gets a message, which costs what a request does, and it reads the row. */
const ONE_WATCHER = { readUnits: 2, apiRequests: 1 };

/** A message joins a limit's queue and leaves it in two transactions, and the front of the queue is read at each move. */
const WAIT_AT_LIMIT = { readUnits: 16, writeUnits: 7 };

/** Counts what a subscriber's limits, indexes, `debounce` or `batch`, and `live` add. */
export function addOptions(tally: Tally, listener: SubscriberPlan, rate: number): void {
  const { traffic, add, received, relayed, woken } = tally;
  const { batchSize, indexes = {} } = traffic;
  addLimits(tally, listener.id, rate);
  const unitsPerIndex = UNITS_PER_INDEX[listener.sharedProgress ? 'acrossLogs' : 'ofOneLog'];
  add(listener.id, rate, { indexUnits: unitsPerIndex * (indexes[listener.id] ?? 0) });
  const gathering = gatheringOf(listener, rate, batchSize);
  if (gathering) {
    add(listener.id, rate, gathering.store, scaled(received(listener.id), gathering.messages));
    add(RELAY, rate, scaled(relayed, gathering.relayed), scaled(woken, gathering.messages));
    add(TIMERS, rate * gathering.timers, received(TIMERS), woken);
  }
  addLive(tally, listener.id, rate);
}

export function addLimits(tally: Tally, id: string, rate: number): void {
  const { plan, traffic, add, received, repeated } = tally;
  const own = plan.wiring.subscribers[id]?.limits;
  if (!own) return;
  add(id, rate, limitUsage(own));
  const isAlwaysFull = own.some(({ permits, seconds = 0, by }) => !by && rate * seconds > permits);
  const waiting = isAlwaysFull ? rate : (rate * (traffic.waitingPercent ?? 0)) / 100;
  add(id, waiting, WAIT_AT_LIMIT, received(id));
  add(RELAY, waiting, repeated);
}

function addLive(tally: Tally, view: string, rate: number): void {
  const { plan, traffic, add, invoked, relayed, request, woken } = tally;
  const notifier = notifierIn(plan);
  if (!notifier?.views.includes(view)) return;
  // The relay reads whether the view is watched, and drops the notice if it is not.
  add(RELAY, rate, relayed, { readUnits: 1 / traffic.batchSize });
  if (!traffic.watchers) return;
  add(RELAY, rate, woken);
  add(notifier.id, rate, invoked(notifier.id), AUDIENCES, request, ONE_WATCHER);
}
