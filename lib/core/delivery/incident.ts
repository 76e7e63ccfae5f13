import type { DeliveryState } from '../log/progress.ts';
import type { CursorId } from '../log/wake.ts';
import type { Failure } from '../ports/error-text.ts';
import type { IndexEntry, ItemKey, Ports, Write } from '../ports/ports.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { newToken } from '../store/items.ts';
import { digest, partitions, sortable } from '../store/keys.ts';
import { putRecord } from '../store/records.ts';
import type { Cursor, Delivery } from './cursor.ts';
import type { Hold } from './failure.ts';

export type IncidentStatus = 'open' | 'resolved';

export interface Resolution {
  readonly action: 'retry' | 'edit' | 'discard';
  readonly by: string;
  readonly reason?: string;
  readonly time: string;
  /** The job that did it, for a decision on many incidents. */
  readonly job?: string;
}

/** A failure that retries and repair did not solve. It refers to its event, which may be large, and never expires. */
export interface IncidentRecord {
  readonly id: string;
  /** The cursor that it holds. The field keeps the name under which it is stored. */
  readonly lane: CursorId;
  readonly input: SubscriberPlan['input'];
  readonly position: number;
  readonly slot: string;
  readonly type: string;
  /** The number of the correction that the event had when it failed. */
  readonly correction?: number;
  readonly error: Failure;
  /** Equal for incidents of one subscriber whose errors differ only in their values. */
  readonly cause: string;
  readonly attempts: number;
  readonly openedAt: number;
  readonly resolution?: Resolution;
}

export function incidentKey(id: string): ItemKey {
  const split = id.lastIndexOf('~');
  return { pk: partitions.incidents(id.slice(0, Math.max(split, 0))), sk: id.slice(split + 1) || '-' };
}

export function incidentId({ pk, sk }: ItemKey): string {
  return `${pk.slice(partitions.incidents('').length)}~${sk}`;
}

/** The index and the partition that list incidents, oldest first. */
export function incidentIndex(
  status: IncidentStatus,
  by: { subscriber?: string; cause?: string } = {},
): [number, string] {
  if (by.cause) return [2, `incidents#${status}#${by.cause}`];
  return by.subscriber ? [1, `incidents#${status}#${by.subscriber}`] : [0, `incidents#${status}`];
}

/** The key includes the cause so that incidents can be counted by cause from the index alone. */
export function incidentSortKey({ id, openedAt, cause }: IncidentRecord): string {
  return `${sortable(openedAt, 14)}.${incidentKey(id).sk}.${cause}`;
}

export function putIncident(ports: Ports, incident: IncidentRecord, expect: number): Promise<Write> {
  const { id, lane: cursor, cause, resolution } = incident;
  const indexes = [{}, { subscriber: subscriberName(cursor.subscriber) }, { cause }].map(
    (by): IndexEntry => ({
      partition: incidentIndex(resolution ? 'resolved' : 'open', by)[1],
      sort: incidentSortKey(incident),
    }),
  );
  return putRecord(ports, incidentKey(id), incident, { expect, indexes });
}

/** A subscriber that was made at run time goes by its own name. */
export function subscriberName(id: string): string {
  return id.slice(id.indexOf(':') + 1);
}

/** Parks a cursor at a message. */
export async function openIncident(
  ports: Ports,
  { id: cursor, subscriber: { input } }: Pick<Cursor, 'id' | 'subscriber'>,
  { position, slot, envelope: { type }, correction }: Delivery,
  { attempts = 1, repairs, corrected, resumed }: DeliveryState,
  error: Failure,
): Promise<Hold> {
  const id = `${cursor.subscriber}~${newToken(ports)}`;
  const cause = digest(cursor.subscriber, error.name, withoutValues(error.message)).slice(0, 16);
  const where = { lane: cursor, input, position, slot, type, correction: correction?.number };
  return {
    deliveryState: { state: 'parked', incident: id, attempts, repairs, corrected, resumed },
    writes: [
      await putIncident(ports, { id, ...where, error, cause, attempts, openedAt: ports.clock.now() }, 0),
    ],
  };
}

function withoutValues(message: string): string {
  return message.replace(/"[^"]*"|'[^']*'|[\w-]*\d[\w-]*/g, '_');
}
