import { afterDeploy, beforeDeploy } from '../../compose/deploy.ts';
import { concernsRelay } from '../../core/delivery/waking/relay.ts';
import type { CursorId, Wake } from '../../core/log/wake.ts';
import { failureOf } from '../../core/ports/error-text.ts';
import type { Wakeup } from '../../core/ports/ports.ts';
import { required } from '../../core/ports/required.ts';
import { unknownName } from '../../model/errors.ts';
import type { Driver } from '../driver.ts';
import type { Duration } from '../duration.ts';
import { audit } from './audit.ts';
import { createChecker } from './checker.ts';
import { client } from './client.ts';
import { type Fault, type Faults, faultsOf } from './faults.ts';
import { handlers } from './handlers.ts';
import { createHistory, type History, nameOf } from './history.ts';
import { auditLinks, awaitsOwner, type Peer } from './links.ts';
import { memoryStore } from './memory-store.ts';
import { operator } from './operator.ts';
import { createOracle } from './oracle.ts';
import type { Cloud } from './ports.ts';
import { type PlannedApp, processPool } from './process-pool.ts';
import { simulatedQueues } from './queues.ts';
import { type Random, seededRandom } from './random.ts';
import { scheduler } from './scheduler.ts';
import { type TraceLine, traceEffects } from './trace.ts';
import { transactionsOn } from './transactions.ts';
import { describeWaiting, runDeadlines } from './waiting.ts';
import { type Subject, transitMs, type World } from './world.ts';

const START = Date.UTC(2030, 0, 1);

/** The app is deployed this long before the scenario starts, which is more than the largest clock skew. */
const HEAD_START_SECONDS = 60;

/** The app is not idle while a retry is pending, or while another of the engine's timers is due within this time. */
const NEAR_MS = 900_000;

/** The simulated app, as a scenario and its invariants see it. */
export interface Simulation extends Driver {
  /** The seed of this run. */
  readonly seed: number;
  /** The source of the scenario's own random choices. */
  readonly random: Random;
  /** Waits until only delays, deadlines and schedules are left. It does wait for retries. */
  settle(): Promise<void>;
  /** Lets this much simulated time pass. */
  advance(duration: Duration): Promise<void>;
  /** Returns the simulated time. */
  now(): Date;
  /** Returns every item, blob, queued message and timer as one text, to search for what an erasure must have removed. */
  dump(): string;
  /** Returns another app of the simulation, by its name in `apps`. */
  app(name: string): Simulation;
}

export interface SeedOptions {
  readonly seed: number;
  readonly faults: readonly Fault[];
  readonly repeatable: readonly string[];
  readonly services: ReadonlyMap<string, unknown>;
  readonly maxSteps: number;
  /** How far ahead pending delays and deadlines are run before the checks. */
  readonly deadlinesMs?: number;
  /** Runs the scenario under faults. Returns the named checks to make once the app is idle. */
  play(simulation: Simulation): Promise<Readonly<Record<string, () => unknown>>>;
}

export interface Violation {
  /** One of Baton's guarantees, the name of an invariant, or `scenario`. */
  readonly broken: string;
  readonly detail: string;
  readonly subject: Subject;
  readonly cause?: unknown;
}

export interface SeedResult {
  readonly violation?: Violation;
  readonly trace: readonly TraceLine[];
  readonly faults: Faults['counts'];
}

/** The scenario is given the first of the apps. */
export async function runSeed(apps: readonly PlannedApp[], plan: SeedOptions): Promise<SeedResult> {
  const random = seededRandom(plan.seed, 'faults');
  const trace: TraceLine[] = [];
  let violation: Violation | undefined;
  const failed = (broken: string, cause: unknown, more = ''): void => {
    violation ??= { broken, detail: failureOf(cause).message + more, subject: {}, cause };
  };
  const world: World = {
    random,
    crashedFunctions: new Set(),
    faults: faultsOf(random, plan.faults),
    scheduler: scheduler(START, () => systems.some((system) => system.awaitsTimer())),
    trace(who, what, subject) {
      if (!violation) trace.push({ ms: world.scheduler.now() - START, who, what, ...subject });
    },
    violated(broken, detail, subject) {
      violation ??= { broken, detail, subject };
    },
  };
  const peers = new Map<string, System>();
  const systems = apps.map((planned, index) =>
    assemble(index === 0 ? world : namedIn(world, planned), planned, plan, { peers, failed }),
  );
  for (const system of systems) peers.set(system.name, system);
  let done = false;
  play(world, systems, plan, failed)
    .catch((error) => failed('scenario', error))
    .finally(() => {
      done = true;
    });

  for (let steps = 0; !done && !violation; steps++) {
    if (steps === plan.maxSteps) {
      const { fn } = trace.findLast((line) => line.fn) ?? {};
      world.violated('Visible', `The app is still busy after ${steps} steps, so something loops`, { fn });
    }
    if (!world.scheduler.step()) await world.scheduler.untilWork(() => done);
    const draining = world.scheduler.drain();
    if (draining) await draining;
  }
  return { violation, trace, faults: world.faults.counts };
}

type Failed = (broken: string, cause: unknown, more?: string) => void;

/** One app of a seed's run. */
interface System extends Peer {
  readonly simulation: Simulation;
  deploy(): Promise<void>;
  audit(): void;
  describeWaiting(): Promise<string>;
  awaitsTimer(): boolean;
}

/** Puts the app's name in front of its lines of the trace, and of its violations. */
function namedIn(world: World, { name }: PlannedApp): World {
  return {
    ...world,
    trace: (who, what, subject) => world.trace(`${name}: ${who}`, what, subject),
    violated: (guarantee, detail, subject) => world.violated(guarantee, `${name}: ${detail}`, subject),
  };
}

async function play(
  { scheduler: time, faults }: World,
  systems: readonly System[],
  plan: SeedOptions,
  failed: Failed,
): Promise<void> {
  const { simulation, describeWaiting } = required(systems[0], 'the app under test');
  for (const system of systems) await system.deploy();
  await simulation.advance(HEAD_START_SECONDS);
  faults.start();
  const invariants = await plan.play(simulation);
  await time.untilIdle();
  for (const { history } of plan.deadlinesMs ? systems : [])
    await runDeadlines(history, simulation, plan.deadlinesMs ?? 0);
  faults.stop();
  for (const system of systems) system.audit();
  for (const [name, check] of Object.entries(invariants)) {
    try {
      if ((await check()) === false) throw new Error('It returned false');
    } catch (error) {
      failed(name, error, await describeWaiting());
    }
  }
}

/** Connects the simulated services, the processes, the checks and the operator of one app. */
function assemble(
  world: World,
  planned: PlannedApp,
  plan: SeedOptions,
  { peers, failed }: { peers: ReadonlyMap<string, System>; failed: Failed },
): System {
  const { scheduler: time, random } = world;
  const { app, plan: appPlan } = planned;
  const blobs = new Map<string, string>();
  const history = createHistory(appPlan.wiring, blobs, (log) =>
    world.violated('Durable', `A rewrite has moved the messages of ${nameOf(log)}`, { log: nameOf(log) }),
  );
  const oracle = createOracle(app, appPlan.wiring, history);
  const checker = createChecker(world, oracle, plan.repeatable, (then) => transactions.whenVisible(then));
  const observed = handlers(world, checker);
  let commits = 0;
  let interveneAt = random.int(1, 30);
  const store = memoryStore((update) => time.after(transitMs(world), () => transactions.whenVisible(update)));
  const transactions = transactionsOn(world, store);
  const cloud: Cloud = {
    wiring: appPlan.wiring,
    blobs,
    store,
    transactions,
    queues: simulatedQueues(
      world,
      (queue) => processes.pollerOf(queue),
      () => onCall.lost(),
    ),
    onOverwrite: history.recordBlob,
    onWrite(process, writes) {
      const check = checker.onWrite(process);
      return () => {
        const effects = history.record(writes);
        traceEffects(world, process, effects);
        check(effects);
        for (const write of writes)
          if ('put' in write && concernsRelay(write.put))
            transactions.whenVisible(() => processes.changed(write.put));
        for (const incident of effects.incidents)
          if (!incident.resolution) transactions.whenVisible(() => onCall.opened(incident));
        commits += effects.commits.length;
        if (commits < interveneAt) return;
        interveneAt = Infinity;
        onCall.intervene().catch(onError);
      };
    },
  };
  const onError = (error: unknown): void => failed('operator', error);
  const processes = processPool(world, planned, {
    cloud,
    handlers: observed,
    services: plan.services,
    peers,
  });
  const calls = client(world, planned, processes);
  const onCall = operator(world, planned, { oracle, handlers: observed, client: calls, onError });
  const simulation: Simulation = {
    ...calls,
    seed: plan.seed,
    random: seededRandom(plan.seed, 'scenario'),
    settle: time.untilIdle,
    app(name) {
      const other = peers.get(name);
      if (other) return other.simulation;
      throw unknownName('invalid-name', 'app', name, [...peers.keys()]);
    },
    now: () => new Date(time.now()),
    dump: () =>
      [...store.everything(), ...blobs, ...cloud.queues.texts(), ...cloud.queues.timers]
        .map((one) => JSON.stringify(one))
        .join('\n'),
  };

  const peer: Peer = { name: planned.name ?? '', plan: appPlan, cloud, history, processes };
  return {
    ...peer,
    simulation,
    deploy: () =>
      processes.invoke('deploy', async ({ runtime }) => {
        await beforeDeploy({ runtime, app, plan: appPlan });
        await afterDeploy({ runtime, app, plan: appPlan });
      }),
    audit() {
      audit(world, oracle, cloud, calls.acknowledged);
      auditLinks(world, peers, peer);
    },
    describeWaiting: () => describeWaiting(history, calls, time.now()),
    awaitsTimer: () =>
      [...cloud.queues.timers].some(
        (timer) => isWork(history, timer, time.now()) || awaitsOwner(peers, peer, timer),
      ),
  };
}

/**
 * Whether a timer is the engine's own, for a retry, a batch, a crash recovery or a job, and not a delay that the app asked for.
 */
function isWork(history: History, { message, at = 0 }: Wakeup, now: number): boolean {
  if (message.kind === 'batch') return true;
  const isNear = at < now + NEAR_MS;
  if (message.kind === 'limit') return true;
  if (message.kind !== 'wake') return message.kind === 'job' && isNear;
  const { state, attempts, reason } = history.progressOf(message as Wake & CursorId)?.deliveryState ?? {};
  return state === 'waiting' ? attempts !== undefined || reason !== undefined : isNear;
}
