import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterClockStep, afterDeploy, beforeDeploy } from '../../compose/deploy.ts';
import { readers } from '../../compose/features.ts';
import { planApp } from '../../compose/plan.ts';
import { relay } from '../../compose/relay.ts';
import { socketServerOf } from '../../compose/socket.ts';
import type { PlanOptions } from '../../core/planning/plan.ts';
import { systemClock } from '../../core/ports/clock.ts';
import { loggable } from '../../core/ports/error-text.ts';
import type { Clock, Monitor, Ports } from '../../core/ports/ports.ts';
import { printable } from '../../core/ports/printable.ts';
import type { Remotes } from '../../core/ports/remotes.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import type { Deployment, Runtime } from '../../core/runtime/runtime.ts';
import { MAX_CONFLICTS } from '../../core/store/conflicts.ts';
import { newToken } from '../../core/store/items.ts';
import type { App } from '../../model/app.ts';
import { activity, coalesced } from './activity.ts';
import { localBus } from './bus.ts';
import { type Database, openDatabase } from './database.ts';
import { type Dispatcher, dispatcher } from './dispatcher.ts';
import { localFunctions } from './functions.ts';
import { localInvocations } from './invocations.ts';
import { orderCounter } from './order.ts';
import { sqliteQueues } from './queues.ts';
import { scrub } from './scrub.ts';
import { localSecrets } from './secrets.ts';
import { localSockets, type SocketEndpoint } from './sockets.ts';
import { probeWrite, sqliteBlobs, sqliteStore } from './store.ts';
import { sqliteStream } from './stream.ts';
import { localWorkflows } from './workflows.ts';

const RETRY_MS = 1000;
/** How long closing waits for handlers that are running. */
const CLOSE_MS = 3000;
/** How long it then waits for the workers to record that those handlers were interrupted. */
const INTERRUPT_MS = 500;
const EXPIRY_INTERVAL_MS = 600_000;
const CLOCK_CHECK_MS = 1000;

export interface EmbeddedOptions extends PlanOptions {
  /** The data folder. Without one, everything is in memory. */
  readonly data?: string;
  readonly clock?: Clock;
  readonly monitor?: Monitor;
  /** Replacements for services and secrets, by name. */
  readonly services?: Readonly<Record<string, unknown>>;
  /** The other apps. Callers may publish the events of an owner that this does not reach. */
  readonly remotes?: Remotes;
}

/** An app that runs in this process. */
export interface Embedded extends Deployment {
  /** The socket of live views, for `serveLocally`. An app without one has none. */
  readonly socket?: SocketEndpoint;
  /** Resolves when nothing is left to do but wait for timers. */
  idle(): Promise<void>;
  /** The time of the next timer. */
  nextTimer(): number | undefined;
  close(): Promise<void>;
}

export const stderrMonitor: Monitor = {
  report: (what, fields) => console.error(printable(JSON.stringify({ what, ...fields }))),
};

export async function startEmbedded(app: App, options: EmbeddedOptions = {}): Promise<Embedded> {
  const plan = planApp(app, { fanOut: options.fanOut ?? 'direct' });
  const erases = app.messages.some(({ type }) => type.personal);
  const database = openDatabase(options.data, { erases });
  try {
    return await run({ app, plan }, database, options);
  } catch (error) {
    database.close();
    throw error;
  }
}

async function run(
  { app, plan }: Omit<Deployment, 'runtime'>,
  database: Database,
  { data, clock = systemClock, monitor = stderrMonitor, services = {}, remotes }: EmbeddedOptions,
): Promise<Embedded> {
  const { track, idle } = activity();
  let deliveries: Dispatcher | undefined;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  let cancelTimer = (): void => {};

  /** Background work waits until the deploy is done, and is tried again if the store fails. */
  function background(name: string, work: () => Promise<void>): () => void {
    const trigger = coalesced(track, async () => {
      if (!deliveries) return;
      await work().catch((error) => {
        if (!deliveries) return;
        monitor.report(`${name}-failed`, loggable(error));
        clock.after(RETRY_MS, trigger);
      });
    });
    return trigger;
  }

  const relayChanges = background('relay', async () => {
    if (await stream.relayNext((items) => relay(runtime, items))) relayChanges();
  });

  const runTimers = background('timers', async () => {
    cancelTimer();
    const next = queues.nextTimer();
    if (next === undefined) return;
    if (next > clock.now()) {
      cancelTimer = clock.after(next - clock.now(), runTimers);
      return;
    }
    await queues.fireTimers();
    runTimers();
  });

  const queues = sqliteQueues(database, clock, {
    onMessage: (group, message) => deliveries?.offer(group, message),
    onTimer: runTimers,
  });
  const stream = sqliteStream(database, queues, track);
  const sockets = localSockets({ clock, monitor }, track);
  const store = sqliteStore(database, clock, relayChanges);
  const ports: Omit<Ports, 'workflows'> = {
    store,
    blobs: sqliteBlobs(database),
    queues,
    bus: localBus(plan.wiring, queues),
    secrets: localSecrets(data),
    sockets,
    clock,
    monitor,
    random: Math.random,
    scrub: () => scrub(database, store, stream),
  };
  const { workflows, receivers } = localWorkflows(ports, plan.machines);
  const soleProcess = newToken(ports);
  const invocations = localInvocations(soleProcess);
  const runtime: Runtime = {
    ...ports,
    invocations,
    workflows,
    nextOrder: await orderCounter({ ...ports, workflows }),
    wiring: plan.wiring,
    readers,
    remotes,
    settings: {
      publishRaces: MAX_CONFLICTS,
      registrationCacheMs: 0,
      allowLoopback: true,
      stopping: stopping.signal,
      stopsBeforeDeploy: true,
      retireWaitSeconds: 0,
      soleProcess,
      standsInFor: plan.remotes?.map(({ app }) => app).filter((app) => !remotes?.reaches(app)),
    },
    services: new Map(Object.entries(services)),
  };

  const deployment = { runtime, app, plan, checkHealth: () => probeWrite(database) };
  await beforeDeploy(deployment);
  const functions = await localFunctions(runtime, app, plan, receivers);
  for (const [id, fn] of functions)
    functions.set(id, { ...fn, receive: (...input) => invocations.run(() => fn.receive(...input)) });
  await afterDeploy(deployment);
  deliveries = dispatcher(runtime, queues, functions, track);
  for (const group of queues.groups()) deliveries.offer(group);
  relayChanges();
  runTimers();
  const expire = background('expiry', async () => {
    if ((await store.expire()) > 0) expire();
  });
  const expiry = setInterval(expire, EXPIRY_INTERVAL_MS).unref();
  // Node's timers notice neither that the clock is set nor that the machine has slept.
  let lastTime = clock.now();
  const checkClock = background('clock', async () => {
    const now = clock.now();
    if (now < lastTime) await afterClockStep(deployment);
    lastTime = now;
    if ((queues.nextTimer() ?? Infinity) <= now) runTimers();
  });
  const clockChecks = setInterval(checkClock, CLOCK_CHECK_MS).unref();
  const socketServer = socketServerOf(deployment);
  const socket = socketServer && sockets.endpointFor(socketServer);

  return {
    ...deployment,
    socket,
    idle,
    nextTimer: queues.nextTimer,
    async close() {
      if (!deliveries) return;
      const stopped = deliveries;
      stopped.stop();
      deliveries = undefined;
      clearInterval(expiry);
      clearInterval(clockChecks);
      await socket?.closeAll();
      await Promise.race([idle(), sleep(CLOSE_MS, undefined, { ref: false })]);
      stopping.abort(new Unavailable('The server is stopping'));
      await Promise.race([idle(), sleep(INTERRUPT_MS, undefined, { ref: false })]);
      // If the disk refuses this, the next start only suspects a crash that did not happen.
      await stopped.forgetStarts().catch(() => undefined);
      // If the database refuses this, the next start relays those writes again.
      await stream.dropRelayed().catch(() => undefined);
      cancelTimer();
      database.close();
    },
  };
}
