import { readers } from '../../compose/features.ts';
import { relay } from '../../compose/relay.ts';
import { type EarlyWaker, earlyWaker, GATHER_MS } from '../../core/delivery/waking/early-wakeups.ts';
import { markingBus } from '../../core/delivery/waking/marking-bus.ts';
import { earlyWakeupsFor } from '../../core/planning/early-wakeups.ts';
import { failureOf } from '../../core/ports/error-text.ts';
import { getOrCreate } from '../../core/ports/get-or-create.ts';
import type { Item } from '../../core/ports/ports.ts';
import { required } from '../../core/ports/required.ts';
import type { FunctionPlan } from '../../core/runtime/plan.ts';
import { queueOf } from '../../core/runtime/queues.ts';
import {
  type Deployment,
  type HandlerFactory,
  invocationSeconds,
  type Receiver,
} from '../../core/runtime/runtime.ts';
import type { App } from '../../model/app.ts';
import { localWorkflows } from '../../targets/embedded/workflows.ts';
import type { Handlers } from './handlers.ts';
import { limitChecks } from './limits.ts';
import { feedFunction, type Peers, remotesOf } from './links.ts';
import { type Cloud, portsOf } from './ports.ts';
import { type Process, startProcess } from './process.ts';
import type { Poller } from './queues.ts';
import { deliver, type World } from './world.ts';

/** These are the settings that the engine has on AWS. */
const SETTINGS = {
  publishRaces: 6,
  registrationCacheMs: 5000,
  indexLagMs: 60_000,
  spreadsIndexes: true,
  keepUnusedBlobsMs: 36 * 86_400_000,
  allowLoopback: false,
};

/** A message becomes visible again this long after its invocation's time limit. */
const VISIBILITY_MARGIN_MS = 5000;

/** An erasure relies on nothing of an invocation arriving later than this after its time limit. Nothing else does. */
const LAST_ARRIVAL_MS = 60_000;

/** An app with its plan and the factories of its handlers, by function. */
export interface PlannedApp extends Omit<Deployment, 'runtime'> {
  /** The name by which the other apps of the simulation know it. */
  readonly name?: string;
  readonly factories: ReadonlyMap<string, HandlerFactory>;
}

/** A simulated process with its own runtime. */
export interface Instance extends EarlyWaker {
  readonly process: Process;
  /** The app as a process of the API has it. */
  readonly app: App;
  /** The receiver is created at the first invocation. */
  receive?: Receiver;
}

/** All the processes of an app. As on Lambda, an invocation reuses an idle process or starts a new one. */
export interface ProcessPool {
  /** The promise never settles if the process dies. */
  invoke<T>(fn: string, work: (instance: Instance) => Promise<T>, onDeath?: () => void): Promise<T>;
  pollerOf(queue: string): Poller;
  /** Hands a stored item to the relay, as the table's stream does. */
  changed(item: Item): void;
}

export function processPool(
  world: World,
  { app, plan, factories, name = '' }: PlannedApp,
  parts: { cloud: Cloud; handlers: Handlers; services: ReadonlyMap<string, unknown>; peers: Peers },
): ProcessPool {
  const { scheduler, random } = world;
  const functions = new Map(plan.functions.map((fn) => [fn.id, fn]));
  const pools = new Map<string, { idle: Instance[]; started: number }>();
  const changes: Item[] = [];
  const canErase = app.messages.some(({ type }) => type.personal);
  const withLimitChecks = limitChecks(world);

  function start(fn: string, number: number): Instance {
    const process = startProcess(world, fn, number);
    // On AWS the state machines are a service of their own, which needs no grant on the store.
    const unchecked = portsOf(world, parts.cloud, process);
    const { workflows, receivers } = localWorkflows(unchecked, plan.machines);
    const grants = (
      functions.get(fn) ??
      plan.httpFunctions.find(({ id }) => id === fn) ??
      plan.feeds?.find(({ reader }) => feedFunction(reader) === fn)
    )?.grants;
    const ports = grants ? portsOf(world, parts.cloud, process, grants) : unchecked;
    const services = new Map(parts.services);
    const remotes = remotesOf(world, parts.peers, name, process, grants);
    const standsInFor = plan.remotes?.map(({ app }) => app).filter((app) => !remotes.reaches(app));
    const settings = { ...SETTINGS, standsInFor };
    const runtime = { ...ports, workflows, services, readers, remotes, wiring: plan.wiring, settings };
    const early = earlyWakeupsFor(plan, fn === 'api' ? { wakeEarly: ['*'] } : (grants ?? {}));
    const waker = earlyWaker(runtime, early, functions.has(fn) ? GATHER_MS : 0);
    return { process, ...waker, app: parts.handlers.wrapForApi(process, app), receive: receivers.get(fn) };
  }

  const invoke: ProcessPool['invoke'] = async (fn, work, onDeath = () => {}) => {
    const pool = getOrCreate(pools, fn, () => ({ idle: [], started: 0 }));
    // A process may die while it is idle, in a call that its last invocation did not wait for.
    pool.idle = pool.idle.filter(({ process }) => process.isAlive());
    const instance = pool.idle.pop() ?? start(fn, ++pool.started);
    return instance.process
      .invoke(() => instance.invoke(() => work(instance)), onDeath)
      .finally(() => pool.idle.push(instance));
  };

  function receiverOf({ process, runtime }: Instance, self: FunctionPlan | undefined): Receiver {
    if (!self) return async () => [];
    const own = app.declared
      .filter(({ id, file }) => queueOf(plan.wiring, id) === self.id && self.files.includes(file))
      .map((declared) => [
        declared.file,
        {
          ...app.modules[declared.file],
          default: withLimitChecks(process, declared.id, parts.handlers.wrap(process, declared)),
        },
      ]);
    return required(
      factories.get(self.id),
      `the handler ${self.handler}`,
    )({
      runtime,
      self,
      modules: { ...app.modules, ...Object.fromEntries(own) },
    });
  }

  function pollerOf(queue: string): Poller {
    const self = functions.get(queue);
    const invocationMs = invocationSeconds(self ?? { settings: {} }) * 1000;
    return {
      visibilityMs: invocationMs + VISIBILITY_MARGIN_MS,
      invoke: (records) =>
        invoke(queue, async (instance) => {
          const { process } = instance;
          // Half of the processes that overrun stay alive, which simulates a write that is slow to arrive.
          let cancel = scheduler.after(invocationMs, () => {
            if (canErase) cancel = scheduler.after(LAST_ARRIVAL_MS, process.cutOff);
            world.crashedFunctions.add(queue);
            if (random.chance(0.5)) process.crash('is stopped: its time is up');
          });
          try {
            instance.receive ??= receiverOf(instance, self);
            return await instance.receive(records, process.clock.now() + invocationMs);
          } catch (error) {
            world.trace(process.name, `fails: ${failureOf(error).message}`, { fn: queue });
            return records.map(({ id }) => id);
          } finally {
            cancel();
          }
        }),
    };
  }

  function relayBatch(items: readonly Item[]): void {
    const again = (): void => void scheduler.after(random.int(100, 1000), () => relayBatch(items));
    const work = ({ runtime }: Instance): Promise<void> =>
      relay({ ...runtime, bus: markingBus(runtime, plan.earlyListeners) }, items);
    invoke('relay', work, again).catch(again);
  }

  return {
    invoke,
    pollerOf,
    changed(item) {
      deliver(world, () => {
        if (changes.push(item) === 1) scheduler.after(random.int(0, 50), () => relayBatch(changes.splice(0)));
      });
    },
  };
}
