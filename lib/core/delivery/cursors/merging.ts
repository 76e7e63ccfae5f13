// When another app shares a type later, its old events are appended behind newer events of the same key. The log then
// has several parts, each sorted in the owner's order. A cursor with events in several parts merges them, so that its
// subscriber gets the owner's order. Until the merge ends, the cursor's progress has a position in each part.

import { isRemoteStream } from '../../../model/share.ts';
import type { Commit } from '../../log/commit.ts';
import { byOwnersOrder } from '../../log/entries.ts';
import { type Parts, passedUpTo } from '../../log/progress.ts';
import { commitsAfter, readHead } from '../../log/read.ts';
import { hasSeveralParts, sortedParts } from '../../log/sorted-parts.ts';
import type { Ports } from '../../ports/ports.ts';
import type { Cursor, Delivery } from './cursor.ts';

/** A part is read this many commits at a time. */
const PAGE = 25;

/** A debounced cursor cannot merge, because its burst ends at one position. A per-key view folds its row again instead. */
export function mayMerge({ id, subscriber }: Cursor): boolean {
  return isRemoteStream(id.stream) && !subscriber.debounce && subscriber.homes[id.stream] !== 'view';
}

/** The parts of the cursor's log that follow a position, if there are several. */
export async function partsAfter(
  ports: Ports,
  { id: { stream, key }, progress: { until = Infinity } }: Cursor,
  position: number,
): Promise<Parts | undefined> {
  const head = await readHead(ports, { stream, key });
  if (!head || !(await hasSeveralParts(ports, head))) return undefined;
  const ends = (await sortedParts(ports, head))
    .reverse()
    .filter(({ after }) => after < until)
    .map(({ end }) => Math.min(end, until))
    .filter((end) => end > position);
  return ends.length > 1 ? ends.map((end, index) => [ends[index - 1] ?? position, end]) : undefined;
}

/**
 * Yields the parts' events in the owner's order, each with the value that `cursor.scanned` has after that event.
 * `wantedIn` returns the subscriber's events in one commit that follow a position.
 */
export async function* merged(
  ports: Ports,
  { id: { stream, key } }: Cursor,
  start: Parts,
  wantedIn: (commit: Commit, position: number) => Promise<readonly Delivery[]>,
): AsyncGenerator<{ delivery?: Delivery; scanned: Cursor['scanned'] }> {
  async function* eventsOf([position, end]: Parts[number]): AsyncGenerator<Delivery, undefined> {
    if (position === end) return;
    for await (const commit of commitsAfter(ports, { stream, key }, position, PAGE, end))
      yield* (await wantedIn(commit, position)).filter((delivery) => delivery.position <= end);
  }
  const readers = await Promise.all(
    start.map(async (part) => {
      const events = eventsOf(part);
      return { events, end: part[1], next: (await events.next()).value };
    }),
  );
  const partsNow = (): Parts => readers.map(({ next, end }) => [next ? next.position - 1 : end, end]);
  for (;;) {
    const [first] = readers
      .flatMap((reader) => (reader.next ? { reader, delivery: reader.next } : []))
      .sort((a, b) => byOwnersOrder(a.delivery.entry, b.delivery.entry));
    const delivery = first && { ...first.delivery, parts: partsNow() };
    if (first) first.reader.next = (await first.reader.events.next()).value;
    const parts = readers.some(({ next }) => next) ? partsNow() : undefined;
    yield { delivery, scanned: { position: passedUpTo(partsNow()), parts } };
    if (!parts) return;
  }
}
