import {
  appendGrants,
  checkpointStreams,
  descriptionOption,
  func,
  functionFor,
  lambdaOption,
  loggerOption,
  mergeGrants,
  messageList,
  nodeFor,
  options,
  type Planner,
  recordOf,
  serviceGrants,
  usesOption,
  workerGrants,
} from '../../core/planning/index.ts';
import type { Grants, Plan, SubscriberPlan } from '../../core/runtime/index.ts';
import { partitions } from '../../core/store/index.ts';
import { type App, type Declared, type Definition, declaredOfKind, idOfFile } from '../../model/app.ts';
import type { MessageType } from '../../model/messages.ts';
import type { Repair } from '../../model/repair.ts';

function subscriberBeside({ declared }: App, { file }: Declared): Declared | undefined {
  return declared.find((other) => `${idOfFile(other.file)}.repair` === idOfFile(file));
}

const planRepairs: Planner['parts'] = (app) =>
  declaredOfKind<Repair>(app, 'repair').map((declared) => {
    const { file, definition } = declared;
    const subscriber = subscriberBeside(app, declared);
    if (!subscriber)
      return {
        problems: [
          `${file}: must be named after the subscriber beside it, as payment.repair.ts is for payment.ts`,
        ],
      };
    const { on = [] }: Definition & { on?: readonly MessageType[] } = subscriber.definition;
    const unhandled = definition.on.filter(({ type }) => !on.some((handled) => handled.type === type));
    return {
      functions: [functionFor(declared, 'features/repairs/handler', serviceGrants(definition.uses))],
      nodes: [nodeFor(declared, definition.on, [], subscriber.id)],
      problems: unhandled.map(({ type }) => `${file}: ${subscriber.file} does not handle ${type}`),
    };
  });

export const repairPlanner: Planner = {
  options: {
    repair: options<Repair, 'kind'>(
      {
        on: messageList,
        uses: usesOption,
        rules: recordOf(func),
        description: descriptionOption,
        lambda: lambdaOption,
        logger: loggerOption,
      },
      'kind',
    ),
  },
  parts: planRepairs,
  amend: withRepairers,
};

/** A repair function writes corrections, and its subscriber's progress at any checkpoint location. */
function repairerGrants(subscriber: SubscriberPlan): Grants {
  const { id, homes } = subscriber;
  const views = Object.values(homes).includes('view') ? [partitions.view(id, '*')] : [];
  // A cursor that is being repaired has left the shared progress, which is also that of other subscribers.
  const { write } = workerGrants({ ...subscriber, sharedProgress: undefined });
  return mergeGrants({ ...workerGrants(subscriber), write }, appendGrants(checkpointStreams(subscriber)), {
    read: views,
    write: [...views, partitions.corrections(id, '*')],
  });
}

function withRepairers(app: App, plan: Plan): { plan: Plan } {
  const subscribers = { ...plan.wiring.subscribers };
  const grants = new Map<string, Grants>();
  for (const declared of declaredOfKind(app, 'repair')) {
    const subscriber = subscribers[subscriberBeside(app, declared)?.id ?? ''];
    if (!subscriber) continue;
    subscribers[subscriber.id] = { ...subscriber, repairer: declared.id };
    grants.set(declared.id, repairerGrants(subscriber));
  }
  const functions = plan.functions.map((fn) => ({
    ...fn,
    grants: mergeGrants(fn.grants, grants.get(fn.id) ?? {}),
  }));
  return { plan: { ...plan, functions, wiring: { ...plan.wiring, subscribers } } };
}
