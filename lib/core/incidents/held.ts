import { readMore } from '../delivery/backlog.ts';
import { type Cursor, type Delivery, loadCursor } from '../delivery/cursor.ts';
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
  readonly scanned: Cursor['scanned'];
}

/** What waits behind an incident, a stretch of the log at a time, from `from` on. */
export async function* heldBehind(
  runtime: Runtime,
  { id, lane: cursorId, position, slot }: IncidentRecord,
  from: Cursor['scanned'] = { position, slot },
): AsyncGenerator<{ deliveries: Delivery[]; scanned: Cursor['scanned'] }> {
  const subscriber = subscriberOf(runtime.wiring, cursorId.subscriber);
  if (!subscriber) return;
  const [parked, registration] = await Promise.all([
    loadCursor(runtime, subscriber, cursorId),
    readRegistration(runtime, subscriber),
  ]);
  if (parked.progress.deliveryState.incident !== id) return;
  const cursor: Cursor = {
    ...parked,
    progress: {
      ...parked.progress,
      ...from,
      deliveryState: { corrected: parked.progress.deliveryState.corrected },
    },
    scanned: from,
  };
  while (!cursor.exhausted) {
    await readMore(runtime, cursor, registration);
    yield { deliveries: cursor.pending.splice(0), scanned: cursor.scanned };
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
