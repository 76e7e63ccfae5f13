import type { Lane } from '../../core/delivery/cursor.ts';
import { type IncidentRecord, incidentKey, putIncident } from '../../core/delivery/incident.ts';
import { putProgress } from '../../core/delivery/save.ts';
import { decodeProgress, type Standing } from '../../core/log/progress.ts';
import type { LaneId } from '../../core/log/wake.ts';
import type { Item, Write } from '../../core/ports/ports.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { write } from '../../core/store/items.ts';
import { partitions } from '../../core/store/keys.ts';
import { itemsIn, readRecord } from '../../core/store/records.ts';
import { loadTopicLane } from './subscription.ts';

/** Each may add its incident to the transaction. */
const REMOVALS_AT_ONCE = 45;

/** Who moves a lane, and why. It is recorded in the incidents that the move closes. */
export interface Mover {
  readonly by: string;
  readonly reason: string;
}

/**
 * The write that puts a lane at a position, with no lease. A lane's item is never deleted: its revision
 * only rises, so neither a receipt nor a stalled worker of an earlier subscription can touch a later one.
 */
export function placeLane(
  runtime: Runtime,
  lane: Lane,
  position: number,
  standing: Standing,
): Promise<Write> {
  const progress = { position, revision: lane.progress.revision + 1, standing };
  return putProgress(runtime, lane, progress, { passed: 0, value: undefined });
}

/** Moves a lane, drops its side lanes and closes the incidents of them all. */
export async function moveLane(
  runtime: Runtime,
  id: LaneId,
  { position, standing }: { position?: number; standing: Standing },
  mover: Mover,
): Promise<void> {
  for (;;) {
    const lane = await loadTopicLane(runtime, id);
    await removeAll(runtime, partitions.progress(id.subscriber, id), mover);
    const writes = [
      await placeLane(runtime, lane, position ?? lane.progress.position, standing),
      ...(await closing(runtime, lane.progress.standing, mover)),
    ];
    if ((await write(runtime, writes)).length === 0) return;
  }
}

/** Leaves nothing of a lane that a later subscription of the same name would inherit. */
export async function clearLane(runtime: Runtime, id: LaneId, mover: Mover): Promise<void> {
  await moveLane(runtime, id, { standing: {} }, mover);
  await removeAll(runtime, partitions.corrections(id.subscriber, id), mover);
}

/** Deletes a partition's items, all but a main lane's. */
async function removeAll(runtime: Runtime, pk: string, mover: Mover): Promise<void> {
  for (;;) {
    const items: Item[] = [];
    for await (const item of itemsIn(runtime, pk, { limit: REMOVALS_AT_ONCE + 1 })) {
      if (item.sk !== '-' && items.push(item) === REMOVALS_AT_ONCE) break;
    }
    if (items.length === 0) return;
    const writes = items.map(async ({ sk, revision, body }): Promise<Write[]> => {
      const { standing } = decodeProgress(body === undefined ? undefined : JSON.parse(body));
      return [{ delete: { pk, sk }, expect: revision }, ...(await closing(runtime, standing, mover))];
    });
    await write(runtime, (await Promise.all(writes)).flat());
  }
}

async function closing(runtime: Runtime, { incident }: Standing, mover: Mover): Promise<Write[]> {
  const stored = incident && (await readRecord<IncidentRecord>(runtime, incidentKey(incident)));
  if (!stored || stored.value.resolution) return [];
  const resolution = {
    action: 'discard' as const,
    ...mover,
    time: new Date(runtime.clock.now()).toISOString(),
  };
  return [await putIncident(runtime, { ...stored.value, resolution }, stored.revision)];
}
