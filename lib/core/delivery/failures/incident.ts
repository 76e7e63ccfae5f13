import type { DeliveryState } from '../../log/progress.ts';
import type { Failure } from '../../ports/error-text.ts';
import type { IndexEntry, Ports, Write } from '../../ports/ports.ts';
import { newToken } from '../../store/items.ts';
import { digest } from '../../store/keys.ts';
import { putRecord } from '../../store/records.ts';
import { shardedEntry } from '../../store/shards.ts';
import type { Cursor, Delivery } from '../cursors/cursor.ts';
import {
  type IncidentRecord,
  incidentIndex,
  incidentKey,
  incidentSortKey,
  incidentsOfLog,
} from '../stored.ts';
import type { Hold } from './failure.ts';

export function putIncident(ports: Ports, incident: IncidentRecord, expect: number): Promise<Write> {
  return putRecord(ports, incidentKey(incident.id), incident, {
    expect,
    indexes: incidentIndexEntries(incident),
  });
}

export function incidentIndexEntries(incident: IncidentRecord): IndexEntry[] {
  const { lane: cursor, cause, resolution } = incident;
  const lists = [{}, { subscriber: subscriberName(cursor.subscriber) }, { cause }].map((by) =>
    incidentIndex(resolution ? 'resolved' : 'open', by),
  );
  return [...lists, incidentsOfLog(cursor)].map((index) => shardedEntry(index, incidentSortKey(incident)));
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
