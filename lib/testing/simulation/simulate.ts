import { planApp } from '../../compose/plan.ts';
import { limits } from '../../core/ports/limits.ts';
import type { Plan } from '../../core/runtime/plan.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { BatonError } from '../../model/errors.ts';
import { checkedOptions } from '../../model/known-options.ts';
import { loadHandler } from '../../targets/embedded/functions.ts';
import { type Duration, millisecondsOf } from '../duration.ts';
import { checkedReplacements, type Replacements, usesOf, WEBHOOKS } from '../replacements.ts';
import { type AppSource, appOf } from '../source.ts';
import { FAULTS, type Fault } from './faults.ts';
import type { PlannedApp } from './process-pool.ts';
import { seededRandom } from './random.ts';
import { runSeed, type SeedResult, type Simulation, type Violation } from './run.ts';
import { shortTrace, textOf } from './trace.ts';

/** The options of `simulate`. */
export interface SimulationOptions<Result = unknown, Fakes extends Replacements = Replacements> {
  /** Does what the app's callers would do, while faults strike. What it returns is passed to the invariants. */
  scenario(simulation: Simulation, services: Fakes): Result | Promise<Result>;
  /**
   * Named checks that run once the app is idle. A check fails by throwing or by returning false. Default: only Baton's
   * own guarantees are checked.
   */
  readonly invariants?: Readonly<
    Record<string, (simulation: Simulation, result: Result, services: Fakes) => unknown>
  >;
  /**
   * Makes new replacements for services and secrets for each seed. They survive the simulated crashes. Default: the
   * real ones are used.
   */
  services?(): Fakes;
  /**
   * The services or methods, such as `rates.get`, that may be called again without the idempotency key. Default: none.
   */
  readonly repeatable?: readonly string[];
  /**
   * After the scenario, lets time pass until no delayed message, sleep or deadline is pending, and only then checks the
   * invariants. A duration runs just those that are due within it, and `true` stands for 366 days. Default: false.
   */
  readonly runDeadlines?: boolean | Duration;
  /**
   * The other apps that this one reads or shares events with, by their names. They run under the same faults and checks.
   * Default: the scenario stands in for other apps, by publishing their events.
   */
  readonly apps?: Readonly<Record<string, AppSource>>;
  /** The name by which those apps know this one. Default: none. */
  readonly name?: string;
  /** How many seeds to run. Default: 100. */
  readonly seeds?: number;
  /** The first seed. Default: 1. */
  readonly from?: number;
  /** The faults that may strike. Default: all of them. */
  readonly faults?: readonly Fault[];
  /** An app that is still busy after this many steps of one seed is reported as looping. Default: 500,000. */
  readonly maxSteps?: number;
}

const OPTIONS: readonly (keyof SimulationOptions)[] = [
  'scenario',
  'invariants',
  'services',
  'repeatable',
  'runDeadlines',
  'apps',
  'name',
  'seeds',
  'from',
  'faults',
  'maxSteps',
];

/** What `simulate` resolves to when every seed has passed. */
export interface SimulationReport {
  /** How many seeds ran. */
  readonly seeds: number;
  /** How often each fault struck. */
  readonly faults: Readonly<Partial<Record<Fault, number>>>;
}

/**
 * `simulate` throws this when a guarantee or an invariant is broken. Its message gives the seed and the end of the
 * trace.
 */
export class SimulationFailure extends Error {
  /** The seed whose run failed. */
  readonly seed: number;
  /** What was broken: one of Baton's guarantees, the name of an invariant, or `scenario`. */
  readonly broken: string;
  readonly #trace: SeedResult['trace'];

  /** @internal */
  constructor(seed: number, { broken, detail, subject, cause }: Violation, trace: SeedResult['trace']) {
    const lines = shortTrace(trace, subject).map(textOf);
    const again = `Run it again with { from: ${seed}, seeds: 1 }.`;
    super([`Seed ${seed} broke "${broken}": ${detail}`, ...lines, again].join('\n'), cause ? { cause } : {});
    this.name = 'SimulationFailure';
    this.seed = seed;
    this.broken = broken;
    this.#trace = trace;
  }

  /** Returns everything that happened in the seed's run. */
  fullTrace(): string {
    return this.#trace.map(textOf).join('\n');
  }
}

/**
 * Runs a scenario on the real engine and handlers under injected faults, once for each seed, and throws at the first
 * violation.
 *
 * @example
 * ```ts
 * await simulate('lambdas', {
 *   services: () => ({ payments: { charge: async () => {} } }),
 *   scenario: (shop) => shop.send(PlaceOrder, { orderId: 'A1', cents: 500 }),
 *   invariants: { paidOnce: async (shop) => (await shop.events(OrderPaid)).length === 1 },
 * });
 * ```
 */
export async function simulate<Result, Fakes extends Replacements = Replacements>(
  source: AppSource,
  options: SimulationOptions<Result, Fakes>,
): Promise<SimulationReport> {
  checkedOptions('simulate', OPTIONS, options);
  const { seeds = 100, from = 1 } = options;
  const run = await simulator(source, options);
  assertWhole('seeds', seeds, 1);
  assertWhole('from', from, 0);
  const faults: Partial<Record<Fault, number>> = {};
  for (let seed = from; seed < from + seeds; seed++) {
    const result = await run(seed);
    if (result.violation) throw new SimulationFailure(seed, result.violation, result.trace);
    for (const fault of FAULTS) faults[fault] = (faults[fault] ?? 0) + (result.faults[fault] ?? 0);
  }
  return { seeds, faults };
}

/** Loads and plans the app once for all seeds, and returns a function that runs one seed. */
export async function simulator<Result, Fakes extends Replacements>(
  source: AppSource,
  options: SimulationOptions<Result, Fakes>,
): Promise<(seed: number) => Promise<SeedResult>> {
  const { faults = FAULTS, repeatable = [], maxSteps = 500_000, invariants = {} } = options;
  const unknown = faults.find((fault) => !FAULTS.includes(fault));
  if (unknown) throw new BatonError('invalid-option', `faults: "${unknown}" is none of ${FAULTS.join(', ')}`);
  if (options.services && typeof options.services !== 'function')
    throw new BatonError(
      'invalid-option',
      'services: must be a function, which makes new fakes for each seed',
    );
  assertWhole('maxSteps', maxSteps, 1);
  const horizon = options.runDeadlines === true ? { days: limits.delayDays } : options.runDeadlines || 0;
  const deadlinesMs = millisecondsOf(horizon);
  const { name, apps: others = {} } = options;
  if (options.apps && (name === undefined || Object.hasOwn(others, name)))
    throw new BatonError('invalid-option', 'name: with `apps`, this app needs a name of its own');
  const apps = [await prepare(source, name)];
  for (const [other, itsSource] of Object.entries(others)) apps.push(await prepare(itsSource, other));
  return (seed) => {
    const wiring = seededRandom(seed, 'wiring');
    const planned = apps.map(({ plans, ...rest }): PlannedApp => ({ ...rest, plan: wiring.pick(plans) }));
    const fakes = checkedReplacements(
      apps.flatMap(({ app }) => usesOf(app)),
      options.services?.(),
    ) as Fakes;
    const services: Runtime['services'] = new Map(Object.entries({ [WEBHOOKS]: noWebhooks, ...fakes }));
    const play = async (simulation: Simulation): Promise<Record<string, () => unknown>> => {
      const result = await options.scenario(simulation, fakes);
      return Object.fromEntries(
        Object.entries(invariants).map(([name, check]) => [name, () => check(simulation, result, fakes)]),
      );
    };
    return runSeed(planned, { seed, faults, repeatable, maxSteps, deadlinesMs, services, play });
  };
}

async function prepare(
  source: AppSource,
  name?: string,
): Promise<Omit<PlannedApp, 'plan'> & { plans: readonly Plan[] }> {
  const app = await appOf(source);
  const plans = [planApp(app, { fanOut: 'bus' }), planApp(app, { fanOut: 'direct' })] as const;
  const factories = new Map(
    await Promise.all(plans[0].functions.map(async (fn) => [fn.id, await loadHandler(fn)] as const)),
  );
  return { name, app, plans, factories };
}

async function noWebhooks(): Promise<never> {
  throw new Error('A simulation sends no webhooks. Replace the service "baton.webhooks" to receive them.');
}

function assertWhole(name: string, value: number, min: number): void {
  if (Number.isInteger(value) && value >= min && value < 2 ** 31) return;
  throw new BatonError('invalid-option', `${name} is ${value}, but must be a whole number from ${min}`);
}
