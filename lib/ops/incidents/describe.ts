import { readable } from '../../core/contracts/index.ts';
import {
  type Correction,
  type Delivery,
  type IncidentRecord,
  type IncidentStatus,
  readCorrections,
  subscriberName,
} from '../../core/delivery/index.ts';
import { type Aftermath, aftermathOf, countHeld, deliveryOfIncident } from '../../core/incidents/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { aftermathOfHold, type Involvement, involvementOf } from '../../features/workflows/index.ts';
import { findMessageType } from '../../model/app.ts';
import type { Envelope } from '../../model/messages.ts';

/** An incident as the API shows it. */
export interface Incident
  extends Involvement,
    Pick<IncidentRecord, 'id' | 'error' | 'cause' | 'attempts' | 'resolution'> {
  readonly subscriber: string;
  /** The log whose later events are held. For a command, this is the log that the command is addressed to. */
  readonly stream: string;
  readonly key: string;
  readonly status: IncidentStatus;
  /** The message as the handler got it, with the corrections that were made before this incident. */
  readonly event: Envelope;
  /** The stored data, if a correction has replaced it. */
  readonly original?: unknown;
  readonly corrections: readonly Correction[];
  readonly held: number;
  readonly openedAt: string;
  readonly aftermath?: Aftermath;
}

export async function describeIncident(deployment: Deployment, record: IncidentRecord): Promise<Incident> {
  const { runtime } = deployment;
  const { id, lane: cursor, error, cause, attempts, openedAt, resolution } = record;
  const [message, held, aftermath] = await Promise.all([
    describeMessage(deployment, record),
    resolution ? 0 : countHeld(runtime, record),
    aftermathOf(runtime, record),
  ]);
  return {
    id,
    subscriber: subscriberName(cursor.subscriber),
    status: resolution ? 'resolved' : 'open',
    ...message,
    error,
    cause,
    attempts,
    held,
    openedAt: new Date(openedAt).toISOString(),
    resolution,
    aftermath: (aftermath?.state === 'passed' && (await aftermathOfHold(runtime, record))) || aftermath,
  };
}

/** The message of an incident, and what depends on it. */
export async function describeMessage(
  deployment: Deployment,
  record: IncidentRecord,
): Promise<Pick<Incident, 'stream' | 'key' | 'event' | 'original' | 'corrections' | keyof Involvement>> {
  const { runtime } = deployment;
  const { lane: cursor, position, resolution } = record;
  const [delivery, corrections] = await Promise.all([
    deliveryOfIncident(runtime, record),
    readCorrections(runtime, cursor, position, position),
  ]);
  const { envelope } = delivery;
  const { run, ifDiscarded } = await involvementOf(deployment, record, delivery);
  const replacement = corrections.find(({ number }) => number === record.correction)?.replacement;
  return {
    stream: envelope.stream,
    key: envelope.key,
    event: upcastIfPossible(deployment, { ...envelope, ...replacement }),
    original: replacement && envelope.data,
    corrections,
    run,
    ifDiscarded: resolution ? undefined : (ifDiscarded ?? effectOfDiscard(runtime, record, delivery)),
  };
}

/** Leaves the message as it is stored if an upcaster fails, since that failure may be the incident's cause. */
export function upcastIfPossible({ app }: Pick<Deployment, 'app'>, envelope: Envelope): Envelope {
  return readable(findMessageType(app, envelope.type), envelope);
}

/** Tells a person what discarding a message leads to, if no workflow waits for the message. */
function effectOfDiscard({ wiring }: Runtime, { lane: cursor }: IncidentRecord, { entry }: Delivery): string {
  const name = subscriberName(cursor.subscriber);
  const view = wiring.subscribers[cursor.subscriber]?.view;
  if (entry.kind === 'command') {
    const refusal = entry.awaited ? 'Its caller gets the refusal "discarded".' : 'Its sender is not told.';
    return `${name} never carries out ${entry.type}. ${refusal}`;
  }
  if (entry.kind === 'event') return `${entry.type} never reaches its log, so no subscriber gets it.`;
  if (view) return `The view ${view} leaves out this ${entry.type} for good, also when it is rebuilt.`;
  return `${name} skips this ${entry.type} for good, and goes on with what is held. The event stays in its log.`;
}
