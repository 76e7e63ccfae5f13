import { Stack, type StackProps } from 'aws-cdk-lib';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { distinct } from '../../core/ports/distinct.ts';
import { required } from '../../core/ports/required.ts';
import type { FunctionPlan, MachinePlan, Plan } from '../../core/runtime/plan.ts';
import type { Route } from '../../http/route.ts';
import { createSocketApi } from './api/socket-api.ts';
import { CoreStack } from './core-stack.ts';
import { createDeployStep } from './deploy-step.ts';
import type { StageFunctions } from './functions/all-functions.ts';
import { createFunction } from './functions/function.ts';
import { admitReader } from './links.ts';
import { createMachine, createMachineStop } from './machine.ts';
import { checkSize, overflowFor } from './overflow.ts';
import { PlatformStack } from './platform-stack.ts';
import { rulesFor } from './rules.ts';
import type { Stage } from './stage.ts';
import { Worker } from './worker.ts';

/** The stacks of a stage, with the workers and the state machines in them by id. */
export interface Stacks {
  readonly core: CoreStack;
  readonly domains: Readonly<Record<string, Stack>>;
  readonly platform: PlatformStack;
  readonly workers: Map<string, Worker>;
  readonly machines: Map<string, StateMachine>;
}

type Placed = Pick<FunctionPlan, 'id' | 'domain'>;

/**
 * The domain in which a part was first declared. A part that moves keeps its id and its AWS names, and a named
 * resource cannot change stacks.
 */
function originalDomainOf({ id, domain }: Placed): string | undefined {
  return domain && id.split('.')[0];
}

/** The domains that get a stack, including those that a part has since left. */
export function domainsWithStacks({ wiring, functions }: Plan): string[] {
  return distinct([...wiring.domains, ...functions.flatMap((fn) => originalDomainOf(fn) ?? [])]);
}

function stackOf({ domains, platform }: Stacks, part: Placed): Stack {
  const domain = originalDomainOf(part);
  return domain ? required(domains[domain], `the stack of ${domain}`) : platform;
}

export function createStacks(
  scope: Construct,
  stage: Stage,
  functions: StageFunctions,
  routes: readonly Route[],
  inherited: StackProps,
): Stacks {
  const { prefix } = stage.naming;
  const props = (stackName: string, part: string): StackProps => ({
    ...inherited,
    stackName,
    description: `${part} of ${prefix} (Baton)`,
  });
  const core = new CoreStack(
    scope,
    stage,
    functions.platform,
    props(prefix, 'The data, the buses and the relay'),
  );
  const domains = Object.fromEntries(
    domainsWithStacks(stage.plan).map((name) => [
      name,
      // Indentation would take a large domain's template past CloudFormation's limit of 1 MB.
      new Stack(scope, name, {
        ...props(`${prefix}-${name}`, `The ${name} domain`),
        suppressTemplateIndentation: true,
      }),
    ]),
  );
  const platform = new PlatformStack(
    scope,
    stage,
    functions,
    routes,
    props(`${prefix}-platform`, 'The API and the dashboard'),
  );
  const stacks: Stacks = { core, domains, platform, workers: new Map(), machines: new Map() };

  for (const [name, stack] of Object.entries({ ...domains, platform }))
    addWorkers(stacks, stage, functions, name, stack);
  addSocketAndFeeds(stacks, stage, functions);
  for (const machine of stage.plan.machines) addMachine(stacks, stage, machine);
  addLastSteps(platform, stage);

  for (const [name, stack] of Object.entries(domains)) {
    checkSize(name, stack);
    stack.addStackDependency(core);
  }
  for (const stack of [core, ...Object.values(domains)]) platform.addStackDependency(stack);
  return stacks;
}

function addWorkers(
  stacks: Stacks,
  stage: Stage,
  { workers }: StageFunctions,
  name: string,
  stack: Stack,
): void {
  const parts = workers
    .filter(({ fn }) => stackOf(stacks, fn) === stack)
    .map(({ fn, spec }) => ({ spec, rules: rulesFor(stage, fn) }));
  const overflow = overflowFor(stack, {
    workers: parts.length,
    rules: parts.flatMap(({ rules }) => rules).length,
    machines: stage.plan.machines.filter((machine) => stackOf(stacks, machine) === stack).length,
  });
  const drain = createDeployStep(stack, stage, 'drain', { Domain: name });
  for (const { spec, rules } of parts) {
    const worker = new Worker(stack, stage, spec, rules, overflow);
    stacks.workers.set(spec.id, worker);
    // A queue's old dead-letter queue can stay empty only once the queue has its new one.
    drain.node.addDependency(required(worker.queue.node.defaultChild, `the queue of ${spec.id}`));
  }
}

function addSocketAndFeeds(
  { platform, workers }: Stacks,
  stage: Stage,
  { socket, feeds }: StageFunctions,
): void {
  if (socket)
    createSocketApi(platform, stage, socket.spec, {
      notifier: required(workers.get(socket.notifier), 'the notifier of live views').function,
      me: required(platform.httpFunctions[socket.me], 'the function of /me'),
    });
  for (const { reader, spec } of feeds) {
    const scope = new Construct(platform, spec.id);
    admitReader(scope, stage, createFunction(scope, stage, spec).functionArn, reader);
  }
}

function addMachine(stacks: Stacks, stage: Stage, plan: MachinePlan): void {
  const stack = stackOf(stacks, plan);
  const machine = createMachine(stack, stage, plan);
  const stop = createMachineStop(stack, stage, plan);
  stacks.machines.set(plan.id, machine);
  // The order is the queue, then the machine that sends to it, then the code that starts the machine.
  for (const id of plan.queues) {
    const worker = required(stacks.workers.get(id), `the worker ${id}`);
    if (worker.queue.stack !== stack) continue;
    machine.node.addDependency(required(worker.queue.node.defaultChild, `the queue of ${id}`));
    // The machine and its stop have the same dependents, so CloudFormation starts to delete both together.
    worker.function.node.addDependency(machine, stop);
  }
}

/** Adds the deploy's steps that run once everything else in the platform stack exists. */
function addLastSteps(platform: PlatformStack, stage: Stage): void {
  const rest = platform.node.children;
  const after = createDeployStep(platform, stage, 'after');
  after.node.addDependency(...rest);
  // The table may be adopted from a deleted stack, and an upgrade may have merged queues. Either way the old queues
  // are gone, so their wake-ups are sent again.
  createDeployStep(platform, stage, 'reconcile').node.addDependency(after);
}
