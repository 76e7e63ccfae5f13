// The history of a type that another app shares later arrives behind newer events of the same key. A per-key row is then
// folded again from the start of its log, in the owner's order.

import {
  type Cursor,
  type Delivery,
  isDiscarded,
  newCursor,
  nextDelivery,
} from '../../../core/delivery/index.ts';
import { byOwnersOrder, type CursorId, contentOf, eventsAfter, readHead } from '../../../core/log/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import type { SubscriberPlan } from '../../../core/runtime/index.ts';
import { partitions } from '../../../core/store/index.ts';
import { RetryLater } from '../../../model/errors.ts';

/** The row after one more event. */
export type Evolve = (row: unknown, delivery: Delivery, key: string) => unknown;

/** A row that includes the events up to a position. */
interface Folded {
  readonly value: unknown;
  readonly until: number;
}

/** How many logs a worker remembers a row for, while it passes the events that the row includes. */
const LOGS_KEPT = 100;

/** A log of more events than this is folded again only once its history has stopped arriving for `QUIET_SECONDS`. */
const SHORT_LOG = 250;
const QUIET_SECONDS = 10;

/** Evolves the per-key rows of a view of another app's events. */
export function evolvingCopies(
  ports: Ports,
  planFor: (id: CursorId) => SubscriberPlan,
  evolve: Evolve,
): (
  row: unknown,
  delivery: Delivery,
  id: CursorId,
  suspected: boolean,
) => { value: unknown } | Promise<{ value: unknown }> {
  const ahead = new Map<string, Folded>();
  const nameOf = (id: CursorId): string => `${id.branch} ${partitions.log(id)}`;

  /** Folds ahead of the cursor if it can. Otherwise `alone` gives the row, so an incident opens at the event that causes it. */
  async function refold(
    { position }: Delivery,
    id: CursorId,
    suspected: boolean,
    alone: (earlier: readonly Delivery[]) => unknown,
  ): Promise<{ value: unknown }> {
    await assertHistoryArrived(ports, id);
    const heard = await heardIn(ports, planFor(id), id);
    const withoutLater = (): { value: unknown } => ({ value: alone(upTo(heard, position)) });
    try {
      // If a later event killed the process, this one would get the incident.
      if (suspected) return withoutLater();
    } catch {
      // The view may count on an earlier event, which is further on in the log.
    }
    const folded = foldAhead(heard, position, evolve, id.key);
    if (!folded) return withoutLater();
    if (ahead.size >= LOGS_KEPT) ahead.clear();
    ahead.set(nameOf(id), folded);
    return { value: folded.value };
  }

  return (row, delivery, id, suspected) => {
    // A row that was read again is another object, and an erasure may have changed it.
    const known = ahead.get(nameOf(id));
    if (known && known.value === row && delivery.position <= known.until) {
      if (delivery.position === known.until) ahead.delete(nameOf(id));
      return { value: row };
    }
    if (delivery.entry.late)
      return refold(delivery, id, suspected, (earlier) => foldInOrder(earlier, evolve, id.key));
    try {
      return { value: evolve(row, delivery, id.key) };
    } catch (error) {
      // The view may count on an earlier event, which is further on in the log.
      return refold(delivery, id, suspected, () => {
        throw error;
      });
    }
  };
}

function upTo(heard: readonly Delivery[], end: number): Delivery[] {
  return heard.filter(({ position }) => position <= end);
}

/**
 * Folds up to the last late event after a position, so that a long history is not folded once for each of its events. It
 * stops short of an event that fails, whose error the cursor meets again when it gets there.
 */
function foldAhead(
  heard: readonly Delivery[],
  after: number,
  evolve: Evolve,
  key: string,
): Folded | undefined {
  let reached = Infinity;
  const noting: Evolve = (row, delivery) => {
    reached = delivery.position;
    return evolve(row, delivery, key);
  };
  for (;;) {
    const until = heard.findLast(({ entry, position }) => entry.late && position < reached)?.position ?? 0;
    if (until <= after) return undefined;
    try {
      return { value: foldInOrder(upTo(heard, until), noting, key), until };
    } catch {
      // The next try ends before the event that was reached.
    }
  }
}

/** A fold reads the whole log, so one for each page of a long history would take quadratic time. */
async function assertHistoryArrived(ports: Ports, { stream, key }: CursorId): Promise<void> {
  const head = await readHead(ports, { stream, key });
  if (!head || head.sequence <= SHORT_LOG || ports.clock.now() - head.time >= QUIET_SECONDS * 1000) return;
  if ((await contentOf(ports, head)).events.at(-1)?.late)
    throw new RetryLater('Earlier events of this key are still arriving', { seconds: QUIET_SECONDS });
}

/** Whether the cursor has yet to pass a late event. */
export async function hasLateAhead(ports: Ports, { id, progress }: Cursor): Promise<boolean> {
  for await (const { entry } of eventsAfter(ports, id, progress.position)) if (entry.late) return true;
  return false;
}

/** All the events of a log that a view gets, with their corrections. */
export async function heardIn(ports: Ports, plan: SubscriberPlan, id: CursorId): Promise<Delivery[]> {
  const cursor = newCursor(plan, id, [], { position: 0, revision: 0, deliveryState: {} });
  const heard: Delivery[] = [];
  while (await nextDelivery(ports, cursor, { since: {}, revisits: true }))
    for (const delivery of cursor.pending.splice(0)) if (!isDiscarded(delivery)) heard.push(delivery);
  return heard;
}

export function foldInOrder(deliveries: readonly Delivery[], evolve: Evolve, key: string): unknown {
  return deliveries
    .toSorted((a, b) => byOwnersOrder(a.entry, b.entry))
    .reduce<unknown>((row, delivery) => evolve(row, delivery, key), undefined);
}
