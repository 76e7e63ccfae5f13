// The list in which wake-ups wait for a batch. A FIFO queue gives a function ten messages and has no batching window, so
// the function stores what it gets and ends. The list holds no events, and a reconciliation makes up for anything lost.

import type { Batch } from '../../../model/views/index.ts';
import type { Wake } from '../../log/wake.ts';
import type { Ports, Wakeup, Write } from '../../ports/ports.ts';
import { newToken } from '../../store/items.ts';
import { itemsIn } from '../../store/ranges.ts';
import { putRecord, recordOf, type Stored } from '../../store/records.ts';
import { type BatchMessage, batchList, type Gathered, gatheredKey, throttledKey } from '../stored-batches.ts';

/**
 * An entry expires this long after it is due. It is still there by then only if its projection was removed, or lost its
 * `batch`.
 */
const KEEP_SECONDS = 30 * 86_400;

const PAGE_ENTRIES = 100;

/** These messages share one group, so one invocation at a time works off the list. */
export function lookAtBatches(subscriber: string, fields: Omit<BatchMessage, 'kind'>): Wakeup<BatchMessage> {
  return { queue: subscriber, group: 'batch', message: { kind: 'batch', ...fields }, at: fields.due };
}

/** Stores an entry with two messages: one to see whether a batch is full now, and a timer for when the entry is due. */
export function putGathered(
  ports: Ports,
  subscriber: string,
  entry: Gathered,
  reconciled?: boolean,
): Promise<Write> {
  const nonce = newToken(ports);
  const timer = entry.due > ports.clock.now() ? [lookAtBatches(subscriber, { nonce, due: entry.due })] : [];
  return putRecord(ports, gatheredKey(subscriber, entry.due, nonce), entry, {
    expect: 0,
    expires: expiryOf(entry),
    wakeups: [lookAtBatches(subscriber, { nonce, reconciled }), ...timer],
  });
}

/** Notes on an entry that its batch is being tried again after a crash. */
export function putSuspected(ports: Ports, { key, value, revision }: Stored<Gathered>): Promise<Write> {
  return putRecord(ports, key, { ...value, suspected: true }, { expect: revision, expires: expiryOf(value) });
}

/**
 * Stores the note that the list waits at a throttle. It sends no message, because the throttle wakes the subscriber.
 */
export function putThrottled(
  ports: Ports,
  subscriber: string,
  entry: Omit<Gathered, 'wakes'>,
): Promise<Write> {
  const value = { ...entry, wakes: [] };
  return putRecord(ports, throttledKey(subscriber), value, { expires: expiryOf(value) });
}

function expiryOf({ due }: Gathered): number {
  return Math.ceil(due / 1000) + KEEP_SECONDS;
}

/** The entries of the next batch, or none if that batch is neither full nor due at `now`. */
export async function nextBatch(
  ports: Ports,
  subscriber: string,
  { size }: Batch,
  now: number,
): Promise<Stored<Gathered>[]> {
  const entries: Stored<Gathered>[] = [];
  let events = 0;
  for await (const item of itemsIn(ports, batchList(subscriber), { limit: PAGE_ENTRIES })) {
    const entry = await recordOf<Gathered>(ports, item);
    if (entry.value.apart && events > 0) return entries;
    entries.push(entry);
    for (const wake of entry.value.wakes) events += eventsOf(wake);
    if (events >= size || entry.value.apart) return entries;
  }
  return entries.some(({ value }) => value.due <= now || value.queuedAt !== undefined) ? entries : [];
}

/** An estimate, since a commit can also hold events of other types. */
function eventsOf({ sequence = 0, last = sequence }: Wake): number {
  return last - sequence + 1;
}
