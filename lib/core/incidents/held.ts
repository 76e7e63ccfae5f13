import { readMore } from '../delivery/backlog.ts';
import { type Delivery, type Lane, loadLane } from '../delivery/cursor.ts';
import { type IncidentRecord, incidentKey } from '../delivery/incident.ts';
import { readRegistration, subscriberOf } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { putRecord, readRecord } from '../store/records.ts';

/** A count that takes longer goes on from there at the next request. */
const COUNT_MS = 5000;
const WORTH_KEEPING = 100;
const KEEP_COUNT_SECONDS = 30 * 86_400;

interface Count {
  readonly held: number;
  readonly scanned: Lane['scanned'];
}

/** What waits behind an incident, a stretch of the log at a time, from `from` on. */
export async function* heldBehind(
  runtime: Runtime,
  { id, lane: laneId, position, slot }: IncidentRecord,
  from: Lane['scanned'] = { position, slot },
): AsyncGenerator<{ deliveries: Delivery[]; scanned: Lane['scanned'] }> {
  const subscriber = subscriberOf(runtime.wiring, laneId.subscriber);
  if (!subscriber) return;
  const [parked, registration] = await Promise.all([
    loadLane(runtime, subscriber, laneId),
    readRegistration(runtime, subscriber),
  ]);
  if (parked.progress.standing.incident !== id) return;
  const lane: Lane = {
    ...parked,
    progress: { ...parked.progress, ...from, standing: { corrected: parked.progress.standing.corrected } },
    scanned: from,
  };
  while (!lane.exhausted) {
    await readMore(runtime, lane, registration);
    yield { deliveries: lane.pending.splice(0), scanned: lane.scanned };
  }
}

/** Nothing is counted as events arrive, since that would cost a write each. A long count is remembered instead. */
export async function countHeld(runtime: Runtime, incident: IncidentRecord): Promise<number> {
  const { pk, sk } = incidentKey(incident.id);
  const key = { pk, sk: `${sk}~held` };
  const start = runtime.clock.now();
  let count = (await readRecord<Count>(runtime, key))?.value;
  const known = count?.held ?? 0;
  let stretches = 0;
  for await (const { deliveries, scanned } of heldBehind(runtime, incident, count?.scanned)) {
    count = { held: (count?.held ?? 0) + deliveries.length, scanned };
    stretches++;
    if (runtime.clock.now() - start > COUNT_MS) break;
  }
  const expires = Math.floor(start / 1000) + KEEP_COUNT_SECONDS;
  const held = count?.held ?? 0;
  if (stretches > 1 || held - known > WORTH_KEEPING)
    await write(runtime, [await putRecord(runtime, key, count, { expires })]);
  return held;
}
