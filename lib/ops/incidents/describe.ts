import { readable } from '../../core/contracts/index.ts';
import {
  type Correction,
  type IncidentRecord,
  type IncidentStatus,
  type Resolution,
  readCorrections,
  subscriberName,
} from '../../core/delivery/index.ts';
import { type Aftermath, aftermathOf, countHeld, deliveryOfIncident } from '../../core/incidents/index.ts';
import type { Failure } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { type Involvement, involvementOf } from '../../features/workflows/index.ts';
import type { Envelope } from '../../model/messages.ts';
import { effectOfDiscard } from './discarding.ts';

/** An incident as the API shows it. */
export interface Incident extends Involvement {
  readonly id: string;
  readonly subscriber: string;
  /** The log whose later events wait. For a command, what it is addressed to. */
  readonly stream: string;
  readonly key: string;
  readonly status: IncidentStatus;
  /** As the handler got it, with the corrections made before this incident. */
  readonly event: Envelope;
  /** The data as it is stored, where that differs. */
  readonly original?: unknown;
  readonly corrections: readonly Correction[];
  readonly error: Failure;
  readonly cause: string;
  readonly attempts: number;
  readonly held: number;
  readonly openedAt: string;
  readonly resolution?: Resolution;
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
    aftermath,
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
  const { run, ifDiscarded = effectOfDiscard(runtime, record, delivery) } = await involvementOf(
    deployment,
    record,
    delivery,
  );
  const replacement = corrections.find(({ number }) => number === record.correction)?.replacement;
  return {
    stream: envelope.stream,
    key: envelope.key,
    event: current(deployment, { ...envelope, ...replacement }),
    original: replacement && envelope.data,
    corrections,
    run,
    ifDiscarded: resolution ? undefined : ifDiscarded,
  };
}

/** Upcast if that works: a failing upcaster may be what the incident is about. */
export function current({ app }: Pick<Deployment, 'app'>, envelope: Envelope): Envelope {
  return readable(app.messages.find(({ type }) => type.type === envelope.type)?.type, envelope);
}
