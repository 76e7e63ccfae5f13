import type { Envelope } from '../../model/messages.ts';
import type { Deployment } from '../deploy/deploy.ts';
import { commitOf } from '../log/commit.ts';
import type { Item, Ports } from '../ports.ts';
import { partitions } from '../storage/keys.ts';
import { readable } from '../values.ts';
import { deliveriesOf } from '../worker/backlog.ts';
import { type Correction, readCorrections } from '../worker/corrections.ts';
import type { Delivery } from '../worker/lane.ts';
import type { Failure } from '../worker/progress.ts';
import { type Involvement, involvementOf } from '../workflows/incidents.ts';
import { type Aftermath, aftermathOf } from './aftermath.ts';
import { effectOfDiscard } from './discarding.ts';
import { countHeld } from './held.ts';
import { type IncidentRecord, type IncidentStatus, type Resolution, subscriberName } from './record.ts';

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

/** The message of an incident, as it is stored. */
export async function deliveryOfIncident(
  ports: Ports,
  { lane, slot, position, input }: IncidentRecord,
): Promise<Delivery> {
  const log = { stream: lane.stream, key: lane.key };
  const item = (await ports.store.get({ pk: partitions.log(log), sk: slot })) as Item;
  const deliveries = await deliveriesOf(ports, commitOf(log, item), input, (_, at) => at === position);
  return deliveries[0] as Delivery;
}

export async function describeIncident(deployment: Deployment, record: IncidentRecord): Promise<Incident> {
  const { runtime } = deployment;
  const { id, lane, error, cause, attempts, openedAt, resolution } = record;
  const [message, held, aftermath] = await Promise.all([
    describeMessage(deployment, record),
    resolution ? 0 : countHeld(runtime, record),
    aftermathOf(runtime, record),
  ]);
  return {
    id,
    subscriber: subscriberName(lane.subscriber),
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
  const { lane, position, resolution } = record;
  const [delivery, corrections] = await Promise.all([
    deliveryOfIncident(runtime, record),
    readCorrections(runtime, lane, position, position),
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
