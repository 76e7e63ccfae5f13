import { listenersOf } from '../../core/delivery/index.ts';
import { distinct } from '../../core/ports/index.ts';
import { isRebuildable, queueOf, type SubscriberPlan, type Wiring } from '../../core/runtime/index.ts';
import { addOptions } from './add-options.ts';
import { ALONE } from './bursts.ts';
import { eventUsage } from './per-message.ts';
import { API, RELAY, RULES, senderOf, type Tally } from './tally.ts';

/** The progress of a function's views across logs is one item of a transaction. */
const SHARED_PROGRESS = { readUnits: 1, writeUnits: 2 };
/** A row's note of its logs is full after about 13 of them, and then moves to another item of the transaction. */
const TRACE = { writeUnits: 2 / 13 };

/** The events of one type. */
interface Events {
  readonly type: string;
  readonly stream: string;
  readonly rate: number;
  readonly listeners: readonly SubscriberPlan[];
}

/** Counts the events of one type, from the request that brings one to the results of its subscribers. */
export function addEvents(tally: Tally, type: string, event: Wiring['events'][string], rate: number): void {
  const { plan, burstsOf, add, commit, fetch, relayed, request } = tally;
  const { wiring, nodes } = plan;
  const isFromOutside =
    event.open || nodes.some(({ kind, emits }) => kind === 'route' && emits.includes(type));
  if (isFromOutside) add(API, rate, request, commit, { readUnits: 1 });
  const onBus = wiring.fanOut === 'bus' || event.shared;
  add(RELAY, rate, { blobReads: fetch.blobReads, busEvents: onBus ? 1 : 0 });
  add(RELAY, burstsOf(type, Object.keys(wiring.events)), relayed);
  const listeners = listenersOf(wiring, type, false);
  const events = { type, stream: event.stream, rate, listeners };
  for (const fn of distinct(listeners.map(({ id }) => queueOf(wiring, id)))) addWakeups(tally, events, fn);
  for (const listener of listeners) addHandling(tally, events, listener);
}

/** Counts what it takes to wake one function, which may serve several subscribers. */
function addWakeups(tally: Tally, events: Events, fn: string): void {
  const { plan, traffic, burstsOf, add, received, woken } = tally;
  const { type, stream, listeners } = events;
  const inFunction = Object.values(plan.wiring.subscribers).filter(
    ({ id }) => queueOf(plan.wiring, id) === fn,
  );
  const served = inFunction.filter((one) => listeners.includes(one));
  const bursts = burstsOf(type, distinct(inFunction.flatMap(({ on }) => on)));
  const isForViews = served.some(({ view }) => view !== undefined);
  const wakeups = isForViews ? bursts : Math.max(...served.map((one) => heardBy(tally, events, one)));
  const isEarly = isWokenEarly(tally, events, fn);
  const isInLog = served.some(({ homes }) => homes[stream] === 'log');
  // The copy of an early wake-up is left out if the subscriber's result comes in the relay's batch, or if a read
  // shows that a rule need not send it.
  const late = wakeups * (isEarly && isInLog ? ALONE : 1);
  if (plan.wiring.fanOut === 'direct') add(RELAY, late, woken);
  else if (isEarly && !isInLog && !served.some(isRebuildable)) add(RELAY, late, { readUnits: 1 });
  else add(RULES, late, { queueRequests: 1 });
  // The wake-ups that the relay sends for one burst of events arrive together.
  const arrivals = isEarly || isForViews ? wakeups : Math.min(wakeups, bursts);
  add(fn, traffic.batchSize === 1 ? arrivals : wakeups, received(fn), isForViews ? { readUnits: 1 } : {});
  if (served.some(({ sharedProgress }) => sharedProgress)) add(fn, wakeups, SHARED_PROGRESS);
  if (isEarly) add(senderOf(plan, type), wakeups, woken);
}

/** Counts what one subscriber reads and stores. */
function addHandling(tally: Tally, events: Events, listener: SubscriberPlan): void {
  const { plan, traffic, add, commit, relayed } = tally;
  const { id, homes, view } = listener;
  const location = homes[events.stream] ?? 'item';
  const handled = view === undefined ? heardBy(tally, events, listener) : rowsOf(tally, events, listener);
  // Those that the writer wakes have finished before the relay wakes the others, so only each group races.
  const writers = events.listeners.filter(
    (other) =>
      other.homes[events.stream] === 'log' &&
      isWokenEarly(tally, events, other.id) === isWokenEarly(tally, events, id),
  );
  add(id, handled, eventUsage(listener, location, commit, writers.length));
  addOptions(tally, listener, handled);
  if (traffic.traced?.includes(id)) add(id, handled, TRACE);
  if (location !== 'outbox') return;
  // A new outbox has an entry in the catalogue. The logs of an aggregate are taken to be old, so they have outboxes already.
  const isOfAggregate = Object.values(plan.wiring.commands).some(({ stream }) => stream === events.stream);
  if (!isOfAggregate) add(id, handled, { writeUnits: 1 });
  // A commit that holds only progress does not reach the relay.
  const emitted = plan.nodes.flatMap((node) => (node.id === id ? node.emits : []));
  if (emitted.some((type) => (traffic.perSecond[type] ?? 0) > 0)) add(RELAY, handled, relayed);
}

function isWokenEarly({ plan }: Tally, { type }: Events, fn: string): boolean {
  return plan.earlyListeners[type]?.includes(fn) ?? false;
}

/** How many of the events a subscriber gets in a second. A workflow may keep those of its commands from it. */
function heardBy({ runs }: Tally, { type, rate }: Events, { hearsQuiet }: SubscriberPlan): number {
  return hearsQuiet ? rate : rate - runs.eventsOf(type);
}

/**
 * How many rows a view writes in a second. A view across logs is taken to be halfway between one row for each log, and
 * totals by event that a batch writes once.
 */
function rowsOf(
  { traffic, burstsOf }: Tally,
  { type, rate }: Events,
  { on, sharedProgress }: SubscriberPlan,
): number {
  return sharedProgress ? (burstsOf(type, on) + rate / traffic.batchSize) / 2 : burstsOf(type, on);
}
