import { afterDeploy, beforeDeploy } from '../../compose/deploy.ts';
import { concernsRelay } from '../../core/delivery/relay.ts';
import type { CursorId, Wake } from '../../core/log/wake.ts';
import { failureOf } from '../../core/ports/error-text.ts';
import type { Wakeup } from '../../core/ports/ports.ts';
import type { Driver } from '../driver.ts';
import type { Duration } from '../duration.ts';
import { audit } from './audit.ts';
import { client } from './client.ts';
import { type Fault, type Faults, faultsOf } from './faults.ts';
import { type Blueprint, fleet } from './fleet.ts';
import { handlers } from './handlers.ts';
import { type Ledger, ledger } from './ledger.ts';
import { memoryStore } from './memory-store.ts';
import { operator } from './operator.ts';
import type { Cloud } from './ports.ts';
import { simulatedQueues } from './queues.ts';
import { type Random, seededRandom } from './random.ts';
import { referee } from './referee.ts';
import { scheduler } from './scheduler.ts';
import { noteEffects, type TraceLine } from './trace.ts';
import { truthOf } from './truth.ts';
import { type Subject, transitMs, type World } from './world.ts';

const START = Date.UTC(2030, 0, 1);

/** The app is deployed this long before the scenario starts, which is more than any clock is off. */
const HEAD_START_SECONDS = 60;

/** A retry is always waited for, and the engine's other timers if they are this near. */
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
}

export interface SeedPlan {
  readonly seed: number;
  readonly faults: readonly Fault[];
  readonly repeatable: readonly string[];
  readonly services: ReadonlyMap<string, unknown>;
  readonly maxSteps: number;
  /** Runs under faults. Gives the checks to make once the app is quiet, by name. */
  play(simulation: Simulation): Promise<Readonly<Record<string, () => unknown>>>;
}

export interface Violation {
  /** One of Baton's promises, the name of an invariant, or `scenario`. */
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

export async function runSeed(blueprint: Blueprint, plan: SeedPlan): Promise<SeedResult> {
  const random = seededRandom(plan.seed, 'faults');
  const trace: TraceLine[] = [];
  let violation: Violation | undefined;
  const failed = (broken: string, cause: unknown): void => {
    violation ??= { broken, detail: failureOf(cause).message, subject: {}, cause };
  };
  const world: World = {
    random,
    bereaved: new Set(),
    faults: faultsOf(random, plan.faults),
    scheduler: scheduler(START, () => stage.awaitsTimer()),
    note(who, what, subject) {
      if (!violation) trace.push({ ms: world.scheduler.now() - START, who, what, ...subject });
    },
    violated(broken, detail, subject) {
      violation ??= { broken, detail, subject };
    },
  };
  const stage = stageOf(world, blueprint, plan, failed);
  let done = false;
  stage
    .perform()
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

function stageOf(
  world: World,
  blueprint: Blueprint,
  plan: SeedPlan,
  failed: (broken: string, cause: unknown) => void,
): { perform(): Promise<void>; awaitsTimer(): boolean } {
  const { scheduler: time, faults, random } = world;
  const { app, plan: wired } = blueprint;
  const blobs = new Map<string, string>();
  const books = ledger(wired.wiring, blobs);
  const truth = truthOf(app, wired.wiring, books);
  const judge = referee(world, truth, plan.repeatable);
  const watched = handlers(world, judge);
  let commits = 0;
  let meddleAt = random.int(1, 30);
  const cloud: Cloud = {
    wiring: wired.wiring,
    blobs,
    store: memoryStore((update) => time.after(transitMs(world), update)),
    queues: simulatedQueues(
      world,
      (queue) => processes.pollerOf(queue),
      () => onCall.lost(),
    ),
    onWrite(process, writes) {
      const check = judge.judgeOf(process);
      return () => {
        const effects = books.record(writes);
        noteEffects(world, process, effects);
        check(effects);
        for (const write of writes)
          if ('put' in write && concernsRelay(write.put)) processes.changed(write.put);
        for (const incident of effects.incidents) if (!incident.resolution) onCall.opened(incident);
        commits += effects.commits.length;
        if (commits < meddleAt) return;
        meddleAt = Infinity;
        onCall.meddle().catch(onError);
      };
    },
  };
  const onError = (error: unknown): void => failed('operator', error);
  const processes = fleet(world, blueprint, { cloud, handlers: watched, services: plan.services });
  const calls = client(world, blueprint, processes);
  const onCall = operator(world, blueprint, { truth, handlers: watched, client: calls, onError });
  const simulation: Simulation = {
    ...calls,
    seed: plan.seed,
    random: seededRandom(plan.seed, 'scenario'),
    settle: time.quiet,
    now: () => new Date(time.now()),
  };

  return {
    async perform() {
      await processes.invoke('deploy', async ({ runtime }) => {
        await beforeDeploy({ runtime, app, plan: wired });
        await afterDeploy({ runtime, app, plan: wired });
      });
      await calls.advance(HEAD_START_SECONDS);
      faults.start();
      const invariants = await plan.play(simulation);
      await time.quiet();
      faults.stop();
      audit(world, truth, cloud, calls.acknowledged);
      for (const [name, check] of Object.entries(invariants)) {
        try {
          if ((await check()) === false) throw new Error('It returned false');
        } catch (error) {
          failed(name, error);
        }
      }
    },
    awaitsTimer: () => [...cloud.queues.timers].some((timer) => isWork(books, timer, time.now())),
  };
}

/** Whether a timer is the engine's own, for a retry, a careful run or a job, and not a delay that the app asked for. */
function isWork(books: Ledger, { message, at = 0 }: Wakeup, now: number): boolean {
  const isNear = at < now + NEAR_MS;
  if (message.kind !== 'wake') return message.kind === 'job' && isNear;
  const { state, attempts } = books.progressOf(message as Wake & CursorId)?.deliveryState ?? {};
  return state === 'waiting' ? attempts !== undefined : isNear;
}
