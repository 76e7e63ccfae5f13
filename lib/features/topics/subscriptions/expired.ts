import {
  type Cursor,
  deleteProgress,
  type IncidentRecord,
  incidentKey,
  putIncident,
} from '../../../core/delivery/index.ts';
import { type CursorId, progressInItem, slotOf } from '../../../core/log/index.ts';
import type { Failure, Item, Write } from '../../../core/ports/index.ts';
import { removeItems } from '../../../core/retention/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import {
  CONFLICT,
  digest,
  itemsIn,
  newToken,
  partitions,
  readRecord,
  retryOnConflict,
  sortable,
  tryWrite,
} from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { leaseTableOf, packed } from '../pull/lease-table.ts';
import { topicOfStream } from '../stored.ts';
import { closeIncident, placeCursor, REMOVALS_AT_ONCE } from './move.ts';
import { loadTopicCursor } from './subscription.ts';

const EXPIRED = 'position-expired';

const mover = { by: 'baton:expiry', reason: 'The event has expired' };

/**
 * Moves a cursor past the events up to `upTo`, which are about to be removed. If it had not acknowledged them all, it is
 * parked behind one incident that says so, and goes on when a person resolves that or moves the subscription.
 */
export async function passExpired(runtime: Runtime, id: CursorId, upTo: number): Promise<void> {
  for (let isClear = false; !isClear; )
    isClear = await retryOnConflict(async () => {
      const cursor = await loadTopicCursor(runtime, id);
      const aside = await expiredSideCursors(runtime, id, upTo);
      if (cursor.progress.position >= upTo && aside.length === 0) return true;
      return (await tryWrite(runtime, await parking(runtime, cursor, aside, upTo))) ? false : CONFLICT;
    });
  await removeItems(runtime, partitions.corrections(id.subscriber, id), { to: sortable(upTo + 1) });
}

/** Some of the side cursors whose failed events have expired. */
async function expiredSideCursors(runtime: Runtime, id: CursorId, upTo: number): Promise<Item[]> {
  const found: Item[] = [];
  for await (const item of itemsIn(runtime, partitions.progress(id.subscriber, id))) {
    const { position, until = 0 } = progressInItem(item);
    if (position < until && until <= upTo && found.push(item) === REMOVALS_AT_ONCE) break;
  }
  return found;
}

async function parking(
  runtime: Runtime,
  cursor: Cursor,
  aside: readonly Item[],
  upTo: number,
): Promise<Write[]> {
  const { id, progress } = cursor;
  const { incident: parkedBy = '' } = progress.deliveryState;
  const told = hasExpired(cursor)
    ? await readRecord<IncidentRecord>(runtime, incidentKey(parkedBy))
    : undefined;
  const missed = [progress, ...aside.map(progressInItem)].map(({ position }) => position + 1);
  const first = Math.min(told?.value.position ?? upTo, ...missed);
  const error: Failure = {
    name: 'PositionExpired',
    code: EXPIRED,
    message: `Events from ${first} to ${upTo} of partition ${id.key} of topic ${topicOfStream(id.stream)} expired before they were all acknowledged.`,
  };
  const incident: IncidentRecord = {
    id: `${id.subscriber}~${newToken(runtime)}`,
    lane: id,
    input: 'events',
    type: error.name,
    cause: digest(id.subscriber, error.name).slice(0, 16),
    attempts: 0,
    openedAt: runtime.clock.now(),
    ...told?.value,
    position: first,
    // No commit has this slot, so the incident shows no event.
    slot: slotOf(first),
    error,
  };
  const { leasedUpTo, open } = leaseTableOf(cursor);
  const leases = packed({
    leasedUpTo: Math.max(leasedUpTo, upTo),
    open: open.filter(({ position }) => position > upTo),
  });
  const deliveryState = { state: 'parked', incident: incident.id, error } as const;
  const writes = [
    await placeCursor(runtime, cursor, Math.max(progress.position, upTo), deliveryState, leases),
    await putIncident(runtime, incident, told?.revision ?? 0),
    ...(told ? [] : await closeIncident(runtime, progress.deliveryState, mover)),
  ];
  for (const item of aside)
    writes.push(
      deleteProgress({ ...id, branch: item.sk }, item.revision),
      ...(await closeIncident(runtime, progressInItem(item).deliveryState, mover)),
    );
  return writes;
}

function hasExpired({ progress: { deliveryState } }: Cursor): boolean {
  return deliveryState.state === 'parked' && deliveryState.error?.code === EXPIRED;
}

/**
 * Throws if a cursor is parked because its events expired. An empty answer would not tell the consumer that it has
 * missed events.
 */
export function assertNoneExpired(cursors: readonly Cursor[]): void {
  const { error, incident } = cursors.find(hasExpired)?.progress.deliveryState ?? {};
  if (!error) return;
  const message = `${error.message} To go on with the oldest event that is left, discard the incident ${incident}, or seek.`;
  throw new BatonError(EXPIRED, message, { status: 410 });
}
