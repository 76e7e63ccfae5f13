import { notFound } from '../../model/errors.ts';
import { deliveriesOf } from '../delivery/cursors/backlog.ts';
import type { Delivery } from '../delivery/cursors/cursor.ts';
import { type IncidentRecord, incidentId, incidentIndex, incidentKey } from '../delivery/stored.ts';
import { readCommit } from '../log/read.ts';
import { MAX_SKEW_MS } from '../ports/moment.ts';
import type { IndexHit, Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { isStub } from '../retention/removal.ts';
import { streams } from '../store/keys.ts';
import { hitsIn } from '../store/ranges.ts';
import { readRecord, type Stored } from '../store/records.ts';

/** Causes are counted among this many of the oldest open incidents. */
const COUNTED_INCIDENTS = 50_000;

export async function findIncident(ports: Ports, id: string): Promise<Stored<IncidentRecord> | undefined> {
  const stored = id.length < 400 ? await readRecord<IncidentRecord>(ports, incidentKey(id)) : undefined;
  return stored?.value.id === id ? stored : undefined;
}

export async function readIncident(ports: Ports, id: string): Promise<Stored<IncidentRecord>> {
  const stored = await findIncident(ports, id);
  if (stored) return stored;
  throw notFound('unknown-incident', 'There is no incident with this id');
}

/** The index entries of open incidents, oldest first. */
export async function* openIncidentKeys(
  ports: Ports,
  cause?: string,
  most = COUNTED_INCIDENTS,
): AsyncGenerator<IndexHit> {
  let seen = 0;
  for await (const hit of hitsIn(ports, incidentIndex('open', { cause }), { limit: 5000 })) {
    yield hit;
    if (++seen >= most) return;
  }
}

/** The ids of a cause's open incidents, oldest first, without those that opened since the time `openedBy`. */
export async function openIncidentIds(
  ports: Ports,
  cause: string,
  { limit = Infinity, openedBy = Infinity }: { limit?: number; openedBy?: number },
): Promise<string[]> {
  const ids: string[] = [];
  for await (const hit of openIncidentKeys(ports, cause, Infinity)) {
    if (ids.length === limit) break;
    const openedAt = Number.parseInt(hit.sort, 10);
    // A time in the future is from a clock that was ahead, and does not show that the incident is new.
    if (openedAt <= openedBy || openedAt > ports.clock.now()) ids.push(incidentId(hit));
  }
  return ids;
}

/** The message of an incident, as it is stored. */
export async function deliveryOfIncident(ports: Ports, incident: IncidentRecord): Promise<Delivery> {
  const { lane: cursor, slot, position, input, openedAt, resolution } = incident;
  const commit = await readCommit(ports, cursor, slot);
  // A commit that is newer than its incident belongs to a topic that was made again under the same name.
  const isGone =
    !commit || isStub(commit) || (resolution && input === 'events' && commit.time > openedAt + MAX_SKEW_MS);
  if (isGone && streams.isInternal(cursor.stream)) return removedDelivery(incident);
  const deliveries = await deliveriesOf(
    ports,
    required(commit, "an incident's commit"),
    input,
    (_, at) => at === position,
  );
  return required(deliveries[0], "an incident's message");
}

/** The `source` of what stands for a removed message. */
export const REMOVED = 'baton:expiry';

/** Stands for a message that has expired, or whose topic was deleted. Only what the incident recorded is known. */
function removedDelivery({
  lane: { stream, key },
  slot,
  position,
  type,
  openedAt,
}: IncidentRecord): Delivery {
  const message = { type, version: 1, data: null, source: REMOVED };
  const [id, time] = ['expired', new Date(openedAt).toISOString()];
  const envelope = {
    ...message,
    id,
    stream,
    key,
    sequence: position,
    time,
    correlationId: id,
    causationId: null,
  };
  return { position, slot, entry: { ...message, hops: 0 }, envelope };
}
