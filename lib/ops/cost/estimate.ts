import { listenersOf } from '../../core/delivery/index.ts';
import { distinct } from '../../core/ports/index.ts';
import type { Plan, SubscriberPlan, Wiring } from '../../core/runtime/index.ts';
import { isRebuildable, queueOf } from '../../core/runtime/index.ts';
import { notifierIn } from '../../features/live/index.ts';
import { FREE_WAIT_MS } from '../../http/limits.ts';
import { ALONE, bursts } from './bursts.ts';
import { gatheringOf } from './gathering.ts';
import { linkUsage } from './links.ts';
import { commandUsage, commitUsage, eventUsage, limitUsage } from './per-message.ts';
import { scaled, total, type Usage } from './prices.ts';
import { RUN_ITEMS, runTraffic, STEP_COMMAND_INDEXES, TASK_ITEMS, tasksInARow, usualStates } from './runs.ts';
import { REPLY_MS, RUN_SECONDS, type Traffic } from './traffic.ts';
import { LONG_POLL_SECONDS, waitUsage } from './waiting.ts';
import { EACH_ITEM } from './workflows.ts';

/** What is used in a second, in all and by each function. A view's rows count under its own id. */
export interface Estimate {
  readonly usage: Usage;
  readonly byFunction: ReadonlyMap<string, Usage>;
  readonly unbilled: Readonly<Unbilled>;
}

/** What AWS or Baton limits, but nobody bills. The first two are rates, and the others are counts at any time. */
interface Unbilled {
  starts: number;
  taskAnswers: number;
  openExecutions: number;
  slots: number;
}

/**
 * An index holds only keys. A row that moves in it is deleted and put, which is a write unit each. A row across logs is
 * taken to move with each write, as a total does, and a row of one log with every other write.
 */
const UNITS_PER_INDEX = { acrossLogs: 2, ofOneLog: 1 };
const ACCESS_LOG_KILOBYTES = 0.15;

/** The time for two calls to DynamoDB and the work between them. A handler's own outside calls are not included. */
const INVOCATION_SECONDS = 0.025;
/** The relay makes its calls side by side. */
const RELAY_SECONDS = 0.01;
/** A flow's writes are moments apart, so about one in four shares a poll of its shard with another. */
const RECORDS_ALONE = 0.75;

/** The progress of a function's views across logs is one item of a transaction. */
const SHARED_PROGRESS = { readUnits: 1, writeUnits: 2 };
/** A row's note of its logs is full after about 13 of them, and then moves to another item of the transaction. */
const TRACE = { writeUnits: 2 / 13 };
/** A change to a live view is looked up under its row, under all rows, and under one index. */
const AUDIENCES = { readUnits: 3 };
/** One watcher's record is read, it gets a message, which costs what a request does, and it reads the row. */
const ONE_WATCHER = { readUnits: 2, apiRequests: 1 };

/** A message joins a limit's queue and leaves it in two transactions, and the front of the queue is read at each move. */
const WAIT_AT_LIMIT = { readUnits: 16, writeUnits: 7 };

const API = 'platform.api';
const RELAY = 'platform.relay';
const TIMERS = 'platform.timers';
/** The bus's rules are counted as if they were a function with this id. */
export const RULES = 'platform.rules';

export function memoryGbOf({ functions }: Plan, id: string): number {
  if (id === API || id === RELAY) return 1;
  return (functions.find((fn) => fn.id === id)?.settings.memoryMb ?? 512) / 1024;
}

/**
 * Counts what the engine does for each message. It assumes that a batch's messages have different keys, and that every
 * handler emits.
 */
export function estimate(plan: Plan, traffic: Traffic): Estimate {
  const byFunction = new Map<string, Usage>();
  const add = (id: string, rate: number, ...each: Partial<Usage>[]): void =>
    void byFunction.set(id, total(byFunction.get(id) ?? {}, scaled(total(...each), rate)));
  const { events, commands, fanOut } = plan.wiring;
  const { batchSize, longPolls = 0, replyMs = REPLY_MS, runSeconds = RUN_SECONDS, indexes = {} } = traffic;
  const unbilled = { starts: 0, taskAnswers: 0, openExecutions: 0, slots: longPolls };
  const { commit, fetch } = commitUsage(traffic.dataBytes);
  const invocation = (id: string): Partial<Usage> => ({
    invocations: 1,
    gbSeconds: (id === RELAY ? RELAY_SECONDS : INVOCATION_SECONDS) * memoryGbOf(plan, id),
  });
  const request = total(invocation(API), { apiRequests: 1, logKilobytes: ACCESS_LOG_KILOBYTES });
  const relayed = scaled(invocation(RELAY), RECORDS_ALONE / batchSize);
  // Lambda receives and deletes a batch with a request each.
  const received = (id: string): Usage =>
    total(scaled(total(invocation(id), { queueRequests: 2 }), 1 / batchSize), fetch);
  const woken = { queueRequests: 1 / batchSize };
  const senderOf = (type: string): string =>
    plan.functions.find(({ id }) => plan.nodes.some((node) => node.id === id && node.emits.includes(type)))
      ?.id ?? API;
  const notifier = notifierIn(plan);

  const runs = runTraffic(plan, traffic.perSecond, traffic.starts ?? {});
  const burstsOf = bursts(plan, traffic.perSecond, runs.eventsOf);
  const servedBy = (fn: string): SubscriberPlan[] =>
    Object.values(plan.wiring.subscribers).filter(({ id }) => queueOf(plan.wiring, id) === fn);
  const typesOf = (fn: string): string[] => distinct(servedBy(fn).flatMap(({ on }) => on));
  const rateOf = (type: string): number => traffic.perSecond[type] ?? 0;
  // A view across logs is taken to be halfway between one row for each log, and totals by event that a batch writes once.
  const rowsOf = ({ on, sharedProgress }: SubscriberPlan, type: string): number =>
    sharedProgress ? (burstsOf(type, on) + rateOf(type) / batchSize) / 2 : burstsOf(type, on);
  // A commit that holds only progress does not reach the relay.
  const sendsAny = ({ id }: SubscriberPlan): boolean =>
    plan.nodes.some((node) => node.id === id && node.emits.some((type) => rateOf(type) > 0));
  // The logs of an aggregate are taken to be old, so a subscriber has an outbox for each already.
  const aggregateStreams = new Set(Object.values(commands).map(({ stream }) => stream));
  // The relay repeats each message that a writer has sent, or has carried out itself.
  const repeated = total(relayed, woken);
  // If a command is alone in the relay's batch, a read shows that it has been handled, and it is not repeated.
  const repeatedCommand = batchSize === 1 ? { readUnits: 1 } : woken;

  function addRuns({ watcher, definition }: Plan['machines'][number], rate: number): void {
    const states = usualStates(definition);
    const tasks = states.filter((state) => state === 'Task').length;
    // A run's start and its end are transitions too.
    const own = traffic.workflows?.[watcher]?.perRun ?? {};
    add(watcher, rate, { transitions: states.length + 2 }, RUN_ITEMS, received(watcher), own);
    add(watcher, rate * tasks, { queueRequests: 1 }, TASK_ITEMS);
    add(watcher, rate * tasksInARow(definition), received(watcher));
    // The relay repeats the run's start, its last answer, and the answer to each step that sends nothing.
    const repeats = 2 + (traffic.workflows?.[watcher]?.storedAnswers ?? 0);
    add(watcher, rate * (repeats - 1), received(watcher));
    add(RELAY, rate * repeats, repeated);
    // The run's first check is a timer.
    add(RELAY, rate, woken);
    add(TIMERS, rate, received(TIMERS));
    unbilled.starts += rate;
    unbilled.taskAnswers += rate * tasks;
    unbilled.openExecutions += rate * runSeconds;
  }

  function addCommands(
    type: string,
    { open, handler, stream }: Wiring['commands'][string],
    all: number,
  ): void {
    const handled = total(received(handler), commandUsage(commit, stream !== undefined));
    addLimits(handler, all);
    let rate = all;
    for (const [id, sent] of runs.commandsOf(type)) {
      const ofEach = traffic.workflows?.[id]?.fansOut.includes(type) ? EACH_ITEM : {};
      add(id, sent, commit, commit, STEP_COMMAND_INDEXES, woken, received(id), ofEach);
      add(handler, sent, handled, woken);
      add(RELAY, sent, relayed, repeatedCommand, repeated);
      rate -= sent;
    }
    if (open && stream !== undefined) {
      // The API decides it. The command, its reply and its events are one transaction.
      add(API, rate, request, scaled(commit, 4), { writeUnits: 3, readUnits: 2 });
      return;
    }
    add(handler, rate, handled);
    add(RELAY, rate, open ? relayed : {}, repeatedCommand);
    if (!open) {
      add(senderOf(type), rate, woken);
      return;
    }
    // An inbox message is a new log, so it has an entry in the catalogue.
    add(API, rate, request, commit, { writeUnits: 1, queueRequests: 1 });
    add(API, rate, waitUsage(replyMs / 1000, memoryGbOf(plan, API)));
    unbilled.slots += (rate * Math.max(replyMs - FREE_WAIT_MS, 0)) / 1000;
  }

  function addEvents(type: string, event: Wiring['events'][string], rate: number): void {
    const isFromOutside =
      event.open || plan.nodes.some(({ kind, emits }) => kind === 'route' && emits.includes(type));
    if (isFromOutside) add(API, rate, request, commit, { readUnits: 1 });
    const onBus = fanOut === 'bus' || event.shared;
    add(RELAY, rate, { blobReads: fetch.blobReads, busEvents: onBus ? 1 : 0 });
    add(RELAY, burstsOf(type, Object.keys(events)), relayed);
    const listeners = listenersOf(plan.wiring, type, false);
    const isWokenEarly = (fn: string): boolean => plan.earlyListeners[type]?.includes(fn) ?? false;
    // Those that the writer wakes have finished before the relay wakes the others, so only each group races.
    const writersBeside = ({ id }: SubscriberPlan): number =>
      listeners.filter(
        (other) => other.homes[event.stream] === 'log' && isWokenEarly(other.id) === isWokenEarly(id),
      ).length;
    const heardBy = ({ hearsQuiet }: SubscriberPlan): number =>
      hearsQuiet ? rate : rate - runs.eventsOf(type);
    for (const fn of distinct(listeners.map(({ id }) => queueOf(plan.wiring, id)))) {
      const served = servedBy(fn).filter((one) => listeners.includes(one));
      const isForViews = served.some(({ view }) => view !== undefined);
      const wakeups = isForViews ? burstsOf(type, typesOf(fn)) : Math.max(...served.map(heardBy));
      const isEarly = isWokenEarly(fn);
      const isInLog = served.some(({ homes }) => homes[event.stream] === 'log');
      // The copy of an early wake-up is left out if the subscriber's result comes in the relay's batch, or if a read
      // shows that a rule need not send it.
      const late = wakeups * (isEarly && isInLog ? ALONE : 1);
      if (fanOut === 'direct') add(RELAY, late, woken);
      else if (isEarly && !isInLog && !served.some(isRebuildable)) add(RELAY, late, { readUnits: 1 });
      else add(RULES, late, { queueRequests: 1 });
      // The wake-ups that the relay sends for one burst of events arrive together.
      const arrivals = isEarly || isForViews ? wakeups : Math.min(wakeups, burstsOf(type, typesOf(fn)));
      add(fn, batchSize === 1 ? arrivals : wakeups, received(fn), isForViews ? { readUnits: 1 } : {});
      if (served.some(({ sharedProgress }) => sharedProgress)) add(fn, wakeups, SHARED_PROGRESS);
      if (isEarly) add(senderOf(type), wakeups, woken);
    }
    for (const listener of listeners) {
      const location = listener.homes[event.stream] ?? 'item';
      const handled = listener.view === undefined ? heardBy(listener) : rowsOf(listener, type);
      add(listener.id, handled, eventUsage(listener, location, commit, writersBeside(listener)));
      addOptions(listener, handled);
      if (traffic.traced?.includes(listener.id)) add(listener.id, handled, TRACE);
      if (location !== 'outbox') continue;
      // A new outbox has an entry in the catalogue.
      if (!aggregateStreams.has(event.stream)) add(listener.id, handled, { writeUnits: 1 });
      if (sendsAny(listener)) add(RELAY, handled, relayed);
    }
  }

  function addLimits(id: string, rate: number): void {
    const own = plan.wiring.subscribers[id]?.limits;
    if (!own) return;
    add(id, rate, limitUsage(own));
    const isAlwaysFull = own.some(({ permits, seconds = 0, by }) => !by && rate * seconds > permits);
    const waiting = isAlwaysFull ? rate : (rate * (traffic.waitingPercent ?? 0)) / 100;
    add(id, waiting, WAIT_AT_LIMIT, received(id));
    add(RELAY, waiting, repeated);
  }

  /** What a subscriber's limits, indexes, `debounce` or `batch`, and `live` add. */
  function addOptions(listener: SubscriberPlan, rate: number): void {
    addLimits(listener.id, rate);
    const unitsPerIndex = UNITS_PER_INDEX[listener.sharedProgress ? 'acrossLogs' : 'ofOneLog'];
    add(listener.id, rate, { indexUnits: unitsPerIndex * (indexes[listener.id] ?? 0) });
    const gathering = gatheringOf(listener, rate, batchSize);
    if (gathering) {
      add(listener.id, rate, gathering.store, scaled(received(listener.id), gathering.messages));
      add(RELAY, rate, scaled(relayed, gathering.relayed), scaled(woken, gathering.messages));
      add(TIMERS, rate * gathering.timers, received(TIMERS), woken);
    }
    if (!notifier?.views.includes(listener.id)) return;
    // The relay reads whether the view is watched, and drops the notice if it is not.
    add(RELAY, rate, relayed, { readUnits: 1 / batchSize });
    if (!traffic.watchers) return;
    const notified = scaled(total(invocation(notifier.id), { queueRequests: 2 }), 1 / batchSize);
    add(RELAY, rate, woken);
    add(notifier.id, rate, notified, AUDIENCES, request, ONE_WATCHER);
  }

  add(API, traffic.newKeysPerSecond, { writeUnits: 1 });
  add(API, longPolls / LONG_POLL_SECONDS, request, waitUsage(LONG_POLL_SECONDS, memoryGbOf(plan, API)));
  for (const [type, rate] of Object.entries(traffic.perSecond)) {
    for (const machine of plan.machines)
      if (traffic.starts?.[machine.watcher] === type) addRuns(machine, rate);
    const [command, event] = [commands[type], events[type]];
    if (command) addCommands(type, command, rate);
    if (event) addEvents(type, event, rate);
  }
  for (const [id, usage] of linkUsage(plan, { ...traffic, commit, relayed, received })) add(id, 1, usage);
  return { usage: total(...byFunction.values()), byFunction, unbilled };
}
