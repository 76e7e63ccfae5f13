import { forwarderOf } from '../../../core/contracts/index.ts';
import {
  appendGrants,
  functionFor,
  mergeGrants,
  nodeFor,
  type Planner,
  type PlanPart,
  streamsOf,
  typesOf,
  workerGrants,
} from '../../../core/planning/index.ts';
import type { Pointers } from '../../../core/ports/index.ts';
import type { Grants, Plan, SubscriberPlan, Wiring } from '../../../core/runtime/index.ts';
import { partitions, streams } from '../../../core/store/index.ts';
import type { App, Declared } from '../../../model/app.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { compile } from '../machine/compile.ts';
import {
  bufferedTypes,
  keyedPersonalTypes,
  racedTypes,
  stepsOf,
  waitsIn,
  workflowsOf,
} from '../machine/declared.ts';
import { graphOf, machineOf } from '../machine/graph.ts';
import type { MediatorConfig } from '../runs/mediator.ts';
import { listenerOf, runPartition } from '../runs/names.ts';
import { runsReachedBy } from '../runs/stored-buffer.ts';
import { audienceProblems, withAudiences } from './audience.ts';
import { workflowProblems } from './checks.ts';
import { workflowOptions } from './options.ts';

const planWorkflows: Planner['parts'] = (app) =>
  workflowsOf(app).flatMap((declared, _, all) => {
    const problems = workflowProblems(declared, all);
    const parts = [planMediator(app, declared, problems.length > 0 ? [] : all), planListener(declared)];
    return [...parts, problems.length > 0 ? { problems } : planMachines(declared)];
  });

export const workflowPlanner: Planner = {
  options: workflowOptions,
  parts: planWorkflows,
  amend: amendForWorkflows,
};

function amendForWorkflows(app: App, plan: Plan): { plan: Plan; problems: string[] } {
  const subscribers = Object.values(plan.wiring.subscribers);
  const functions = plan.functions.map((fn) => ({
    ...fn,
    grants: mergeGrants(fn.grants, deadlineGrants(app, fn.id, subscribers), replyGrants(app, fn.id)),
  }));
  const pointers = pointersOf(app);
  const wiring = { ...plan.wiring, waits: waitsOf(app), ...(pointers && { pointers }) };
  return {
    plan: { ...plan, wiring, functions, nodes: withAudiences(app, plan.nodes) },
    problems: audienceProblems(app, plan.nodes),
  };
}

function planMachines({ id, domain, definition }: Declared<Workflow>): PlanPart {
  // Versions with the same shape share a machine, which takes its timeouts from the newest of them.
  const oldestFirst = definition.versions.map(graphOf).reverse();
  const graphs = new Map(oldestFirst.map((graph) => [graph.shape, graph]));
  const machines = [...graphs].map(([shape, graph]) => ({
    id: machineOf(id, shape),
    domain,
    definition: compile(graph, id, `Workflow ${definition.name}`),
    queues: [id],
    watcher: id,
  }));
  return { machines };
}

function planMediator(app: App, declared: Declared<Workflow>, all: readonly Declared<Workflow>[]): PlanPart {
  const { id, domain, file, definition } = declared;
  const { name, on, emits, start, versions } = definition;
  const called = all.filter((other) => calls(definition, other.definition));
  const callers = all.filter((other) => calls(other.definition, definition));
  const config: MediatorConfig = {
    id,
    callees: Object.fromEntries(
      called.map(({ id: mediator, definition: callee }) => [
        callee.name,
        { mediator, shape: graphOf(callee.versions[0]).shape },
      ]),
    ),
  };
  const signals = on.filter(({ kind }) => kind === 'command');
  const receivers = emits.flatMap((type) => receiverOf(app, type) ?? []);
  const grants: Grants[] = [
    runGrants([name, ...Object.keys(config.callees)]),
    { machines: versions.map((version) => machineOf(id, graphOf(version).shape)) },
    pointerGrants(definition),
    noteGrants(definition, 'command'),
    // A mediator opens an incident by posting a message to its own inbox.
    appendGrants([streams.inbox(id)]),
    { read: receivers.flatMap(replyPartitions) },
    { wakeEarly: [id, ...[...called, ...callers].map((other) => other.id)] },
    { read: start && signals.length > 0 ? [partitions.stream(start.stream)] : [] },
  ];
  return {
    subscribers: [
      {
        id,
        domain,
        input: 'sends',
        on: typesOf(signals),
        homes: {},
        start: 'beginning',
        hearsQuiet: false,
        storesUnder: name,
        startsAgainOn: declared.definition.startAgain ? start?.type : undefined,
      },
    ],
    functions: [
      {
        ...functionFor(declared, 'features/workflows/mediator-handler', ...grants),
        needsWholeWiring: true,
        config,
      },
    ],
    senders: [{ id, domain, file, streams: [], emits }],
    nodes: [nodeFor(declared, on, emits, name)],
  };
}

function calls(caller: Workflow, callee: Workflow): boolean {
  return stepsOf(caller).some((step) => step.kind === 'call' && step.workflow === callee);
}

/** The receiver of a step's message wakes the mediator with its reply. */
function replyGrants(app: App, id: string): Grants {
  const senders = workflowsOf(app).filter(({ definition }) =>
    definition.emits.some((type) => receiverOf(app, type) === id),
  );
  return { wakeEarly: senders.map((sender) => sender.id) };
}

function planListener(declared: Declared<Workflow>): PlanPart {
  const { domain, definition } = declared;
  const events = definition.on.filter(({ kind }) => kind === 'event');
  if (events.length === 0) return {};
  const id = listenerOf(declared.id);
  const homes = Object.fromEntries(streamsOf(events).map((stream) => [stream, 'item' as const]));
  const config: MediatorConfig = { id: declared.id, callees: {} };
  const description = `Takes the events that start or continue the runs of workflow ${definition.name}`;
  return {
    subscribers: [
      { id, domain, input: 'events', on: typesOf(events), homes, start: 'deploy', hearsQuiet: false },
    ],
    functions: [
      {
        ...functionFor(
          declared,
          'features/workflows/events-handler',
          runGrants([definition.name]),
          noteGrants(definition, 'event'),
          {
            wakeEarly: [declared.id],
            starts: [machineOf(declared.id, graphOf(definition.versions[0]).shape)],
          },
        ),
        needsWholeWiring: true,
        id,
        description,
        config,
      },
    ],
  };
}

function runGrants(workflows: readonly string[]): Grants {
  const patterns = workflows.map((workflow) => runPartition({ workflow, id: '*' }));
  return { read: patterns, write: patterns };
}

function noteGrants(workflow: Workflow, kind: MessageType['kind']): Grants {
  return {
    write: keyedPersonalTypes(workflow).some((type) => type.kind === kind) ? [runsReachedBy('*')] : [],
  };
}

function receiverOf({ declared }: App, type: MessageType): string | undefined {
  if (type.kind === 'event') return forwarderOf(type.domain);
  const handles = ({ definition }: Declared): boolean => {
    const on = 'on' in definition && definition.on;
    return definition.kind !== 'repair' && Array.isArray(on) && on.includes(type);
  };
  return declared.find(handles)?.id;
}

/** The partitions of an inbox message, its corrections and its reply. The receiver's other progress is not granted. */
function replyPartitions(receiver: string): string[] {
  const inbox = { stream: streams.inbox(receiver), key: '*' };
  return [
    partitions.log(inbox),
    partitions.progress(receiver, inbox),
    partitions.corrections(receiver, inbox),
  ];
}

function waitsOf(app: App): Wiring['waits'] {
  const steps = workflowsOf(app).flatMap(({ definition }) => waitsIn(definition));
  const keyed = new Set(steps.flatMap(({ key, types }) => (key ? types.map(({ type }) => type) : [])));
  const buffered = workflowsOf(app).flatMap(({ definition }) => bufferedTypes(definition));
  const waits = buffered.map(({ type }) => [type, keyed.has(type) ? 'any-key' : 'own-key'] as const);
  return waits.length > 0 ? Object.fromEntries(waits) : undefined;
}

/** A run must know at once of the messages that it races and of those that cancel it. */
function pointedTypes(workflow: Workflow): MessageType[] {
  return [...racedTypes(workflow), ...(workflow.cancelOn ?? [])];
}

function pointersOf(app: App): Wiring['pointers'] {
  const pointers = new Map<string, Pointers[string]>();
  for (const { definition } of workflowsOf(app)) {
    for (const type of pointedTypes(definition)) {
      const isKeyed = waitsIn(definition).some(({ key, types }) => key && types.includes(type));
      pointers.set(type.type, {
        ...pointers.get(type.type),
        [definition.name]: isKeyed ? 'any-key' : 'own-key',
      });
    }
  }
  return pointers.size > 0 ? Object.fromEntries(pointers) : undefined;
}

/** A plain wait has pointers only from a backfill. */
function pointerGrants(workflow: Workflow): Grants {
  const own = bufferedTypes(workflow).length > 0 ? [partitions.pointers(`${workflow.name}#*`)] : [];
  return { read: own, write: own, delete: own };
}

/** At a deadline, a mediator reads the index of awaited messages, and the cursors that deliver those messages. */
function deadlineGrants(app: App, id: string, subscribers: readonly SubscriberPlan[]): Grants {
  const declared = workflowsOf(app).find((workflow) => workflow.id === id);
  const types = declared ? bufferedTypes(declared.definition) : [];
  const upstream = types.flatMap(({ kind, domain }) =>
    kind === 'event' ? [listenerOf(id), forwarderOf(domain)] : [],
  );
  const { read = [] } = mergeGrants(
    ...subscribers.filter((other) => upstream.includes(other.id)).map(workerGrants),
  );
  return types.length > 0
    ? { read: [...read, partitions.stagedWaits], lookup: true }
    : { read, lookup: false };
}
