import { type App, type Declared, declaredOfKind, idOfFile } from '../../model/app.ts';
import type { MessageType } from '../../model/messages.ts';
import type { Repair } from '../../model/repair.ts';
import { partitions, streams } from '../storage/keys.ts';
import {
  appendGrants,
  type Feature,
  functionFor,
  mergeGrants,
  nodeFor,
  serviceGrants,
  workerGrants,
} from './parts.ts';
import type { Grants, SubscriberPlan } from './types.ts';

function patientOf({ declared }: App, { file }: Declared): Declared | undefined {
  return declared.find((other) => `${idOfFile(other.file)}.repair` === idOfFile(file));
}

export const planRepairs: Feature = (app) =>
  declaredOfKind<Repair>(app, 'repair').map((declared) => {
    const { file, definition } = declared;
    const patient = patientOf(app, declared);
    if (!patient)
      return {
        problems: [
          `${file}: must be named after the subscriber beside it, as payment.repair.ts is for payment.ts`,
        ],
      };
    const { on = [] } = patient.definition as { on?: readonly MessageType[] };
    const strangers = definition.on.filter(({ type }) => !on.some((handled) => handled.type === type));
    return {
      functions: [functionFor(declared, 'repair', serviceGrants(definition.uses))],
      nodes: [nodeFor(declared, definition.on, [], patient.id)],
      problems: strangers.map(({ type }) => `${file}: ${patient.file} does not handle ${type}`),
    };
  });

export function withRepairers(app: App, subscribers: readonly SubscriberPlan[]): readonly SubscriberPlan[] {
  const repairers = new Map(
    declaredOfKind(app, 'repair').map((declared) => [patientOf(app, declared)?.id, declared.id]),
  );
  return subscribers.map((subscriber) =>
    repairers.has(subscriber.id) ? { ...subscriber, repairer: repairers.get(subscriber.id) } : subscriber,
  );
}

/** A delegate writes corrections, and its subscriber's progress wherever that lives. */
export function repairerGrants(subscriber: SubscriberPlan): Grants {
  const { id, homes } = subscriber;
  const logs = Object.entries(homes).flatMap(
    ([stream, home]) => ({ log: [stream], outbox: [streams.outbox(id)], item: [], view: [] })[home],
  );
  const views = Object.values(homes).includes('view') ? [partitions.view(id, '*')] : [];
  return mergeGrants(workerGrants(subscriber), appendGrants(logs), {
    read: views,
    write: [...views, partitions.corrections(id, '*')],
  });
}
