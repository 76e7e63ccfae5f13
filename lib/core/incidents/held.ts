import { readMore } from '../delivery/cursors/backlog.ts';
import { type Cursor, type Delivery, loadCursor } from '../delivery/cursors/cursor.ts';
import type { IncidentRecord } from '../delivery/stored.ts';
import { passedUpTo } from '../log/progress.ts';
import { readRegistration, subscriberOf } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { putRecord, readRecord } from '../store/records.ts';
import { type HeldCount, heldCountKey } from './stored.ts';

/** Counting stops after this long, and the next request continues it. */
const COUNT_MS = 5000;
/** A count that grew by more than this is stored, to save the next request the work. */
const WORTH_KEEPING = 100;
const KEEP_COUNT_SECONDS = 30 * 86_400;

/** Yields the messages that wait behind an incident, a page of the log at a time. */
export async function* heldBehind(
  runtime: Runtime,
  { id, lane: cursorId, position, slot }: IncidentRecord,
  scanned?: Cursor['scanned'],
): AsyncGenerator<{ deliveries: Delivery[]; scanned: Cursor['scanned'] }> {
  const subscriber = subscriberOf(runtime.wiring, cursorId.subscriber);
  if (!subscriber) return;
  const [parked, registration] = await Promise.all([
    loadCursor(runtime, subscriber, cursorId),
    readRegistration(runtime, subscriber),
  ]);
  const { incident, corrected } = parked.progress.deliveryState;
  if (incident !== id) return;
  const parts = parked.progress.parts?.map(
    ([at, end]) => [at + 1 === position && at < end ? position : at, end] as const,
  );
  const from = scanned ?? { position: parts ? passedUpTo(parts) : position, slot, parts };
  const progress = { ...parked.progress, ...from, deliveryState: { corrected } };
  const cursor: Cursor = { ...parked, progress, scanned: from };
  while (!cursor.exhausted) {
    await readMore(runtime, cursor, registration);
    yield { deliveries: cursor.pending.splice(0), scanned: cursor.scanned };
  }
}

/** Nothing is counted as events arrive, since that would cost a write each. A long count is remembered instead. */
export async function countHeld(runtime: Runtime, incident: IncidentRecord): Promise<number> {
  const key = heldCountKey(incident.id);
  const start = runtime.clock.now();
  let count = (await readRecord<HeldCount>(runtime, key))?.value;
  const known = count?.held ?? 0;
  let pages = 0;
  for await (const { deliveries, scanned } of heldBehind(runtime, incident, count?.scanned)) {
    count = { held: (count?.held ?? 0) + deliveries.length, scanned };
    pages++;
    if (runtime.clock.now() - start > COUNT_MS) break;
  }
  const expires = Math.floor(start / 1000) + KEEP_COUNT_SECONDS;
  const held = count?.held ?? 0;
  if (pages > 1 || held - known > WORTH_KEEPING)
    await write(runtime, [await putRecord(runtime, key, count, { expires })]);
  return held;
}
