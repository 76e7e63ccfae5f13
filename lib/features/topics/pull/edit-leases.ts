import {
  type Cursor,
  type Delivery,
  deleteProgress,
  type Hold,
  holdOnSideCursor,
  isDiscarded,
  openIncident,
  putProgress,
  readCorrections,
  timerFired,
} from '../../../core/delivery/index.ts';
import {
  type CursorId,
  type DeliveryState,
  eventsAfter,
  type Progress,
  type StoredEvent,
  type Wake,
} from '../../../core/log/index.ts';
import { type Failure, getOrCreate, type Ports, type Write } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { backOff, CONFLICT, partitions, retryOnConflict, tryWrite } from '../../../core/store/index.ts';
import type { Subscription } from '../stored.ts';
import { placeCursor } from '../subscriptions/move.ts';
import { loadTopicCursor } from '../subscriptions/subscription.ts';
import { age, exhausted, type Lease, type LeaseTable, leaseTableOf, nextDue, packed } from './lease-table.ts';

/** Each incident takes two items of a transaction. */
const INCIDENTS_AT_ONCE = 45;

/** Changes a table in which the leases that ran out have been ended. It is called again after a conflict. */
export type Edit = (table: LeaseTable, cursor: Cursor, now: number) => LeaseTable | Promise<LeaseTable>;

/** For each cursor that this process is editing, a promise that resolves when the last queued edit is over. */
const lastEditsOfProcess = new WeakMap<Runtime, Map<string, Promise<unknown>>>();

/**
 * Changes a cursor's lease table by compare-and-set. The edits of one process run one after another, because each of n
 * racing consumers would lose up to n times.
 */
export async function editLeases(
  runtime: Runtime,
  subscription: Subscription,
  loaded: Cursor,
  edit: Edit,
): Promise<void> {
  const lastEdits = getOrCreate(lastEditsOfProcess, runtime, () => new Map());
  const { id, wakes } = loaded;
  const name = partitions.progress(id.subscriber, id);
  const fresh = lastEdits.get(name)?.then(async () => ({ ...(await loadTopicCursor(runtime, id)), wakes }));
  const store = (first: Cursor): Promise<void> =>
    retryOnConflict(async (tries) => {
      const cursor = tries === 1 ? first : await loadTopicCursor(runtime, id);
      const writes = await writesFor(runtime, subscription, cursor, edit);
      if (writes.length === 0 || (await tryWrite(runtime, writes))) return undefined;
      await backOff(runtime, Math.min(tries, 3));
      return CONFLICT;
    });
  const edited = Promise.resolve(fresh ?? loaded).then(store);
  const over = edited.catch(() => undefined);
  lastEdits.set(name, over);
  await over;
  if (lastEdits.get(name) === over) lastEdits.delete(name);
  return edited;
}

/** The writes that store an edit. They also end the leases that have run out, and open the incidents that are due. */
async function writesFor(
  runtime: Runtime,
  subscription: Subscription,
  cursor: Cursor,
  edit: Edit,
): Promise<Write[]> {
  const before = cursor.progress.deliveryState;
  const now = Math.max(runtime.clock.now(), (timerFired(cursor) && before.due) || 0);
  const aged = (table: LeaseTable): LeaseTable => ({
    ...table,
    open: age(table.open, subscription, now, runtime.random),
  });
  const stored = leaseTableOf(cursor);
  const current = before.resumed
    ? await afterIncident(runtime, cursor.id, stored, stored.open[0]?.position)
    : stored;
  const table = aged(await edit(aged(current), cursor, now));

  const parked = before.state === 'parked';
  const spent = parked ? [] : exhausted(table.open, subscription);
  const failing = spent.slice(0, INCIDENTS_AT_ONCE);
  const incidents = await openIncidents(runtime, subscription, cursor, failing);
  const setAside = new Set(subscription.ordered ? [] : failing);
  const open = table.open.filter((lease) => !setAside.has(lease));
  const due = nextDue(open, now);
  const waiting: DeliveryState =
    spent.length > INCIDENTS_AT_ONCE ? { state: 'more' } : due ? { state: 'waiting', due } : {};
  const deliveryState = parked ? before : (incidents.deliveryState ?? waiting);

  const position = (open[0]?.position ?? table.leasedUpTo + 1) - 1;
  const value = packed({ ...table, open });
  const unchanged =
    JSON.stringify([position, deliveryState, value]) ===
    JSON.stringify([cursor.progress.position, before, cursor.value]);
  if (unchanged) return [];
  return [await placeCursor(runtime, cursor, position, deliveryState, value), ...incidents.writes];
}

/**
 * Once its incident is resolved, an event is either discarded or has all its attempts again. Its earlier receipts are
 * no longer accepted.
 */
async function afterIncident(
  ports: Ports,
  id: CursorId,
  table: LeaseTable,
  position: number | undefined,
): Promise<LeaseTable> {
  if (position === undefined) return table;
  const fresh: Lease = { position, state: 'waiting', due: 0, attempts: 0, revision: 0 };
  const others = table.open.filter((lease) => lease.position !== position);
  if (isDiscarded(await deliveryReader(ports, id, 1)(position))) return { ...table, open: others };
  return { ...table, open: [...others, fresh].sort((a, b) => a.position - b.position) };
}

/**
 * An ordered subscription parks the cursor itself. An unordered one gives each event a side cursor, as the worker does.
 */
async function openIncidents(
  runtime: Runtime,
  subscription: Subscription,
  cursor: Cursor,
  spent: readonly Lease[],
): Promise<{ deliveryState?: DeliveryState; writes: readonly Write[] }> {
  const writes: Write[] = [];
  const read = deliveryReader(runtime, cursor.id, spent.length);
  for (const lease of spent) {
    const { position, attempts } = lease;
    const failure = leaseFailure(lease, subscription);
    const park = async (held: Cursor): Promise<Hold> =>
      openIncident(runtime, held, await read(position), { attempts: attempts + 1 }, failure);
    if (subscription.ordered) return park(cursor);
    writes.push(...(await holdOnSideCursor(runtime, cursor, { position }, park)));
  }
  return { writes };
}

function leaseFailure({ refusal }: Lease, { ackSeconds }: Subscription): Failure {
  if (refusal !== undefined)
    return { name: 'Refused', code: 'refused', message: refusal || 'The consumer refused the event' };
  const message = `No acknowledgement within ${ackSeconds} seconds`;
  return { name: 'NotAcknowledged', code: 'not-acknowledged', message };
}

/** Returns a function that reads a cursor's events with their corrections. Call it with rising positions. */
export function deliveryReader(
  ports: Ports,
  id: CursorId,
  expected: number,
): (position: number) => Promise<Delivery> {
  let events: AsyncGenerator<StoredEvent> | undefined;
  let corrections: ReturnType<typeof readCorrections> | undefined;
  let until = 0;
  return async (position) => {
    corrections ??= readCorrections(ports, id, position);
    const correction = (await corrections).findLast((found) => found.position === position);
    if (!events || position > until) {
      until = position + expected - 1;
      events = eventsAfter(ports, id, position - 1, undefined, until);
    }
    for (;;) {
      const { envelope, entry, commit }: StoredEvent = (await events.next()).value;
      if (envelope.sequence !== position) continue;
      const corrected = { ...envelope, ...correction?.replacement };
      return { position, slot: commit.slot, entry, correction, envelope: corrected };
    }
  };
}

/** Handles a wake-up of a pull subscription: a lease has run out, a wait is over, or an incident was resolved. */
export async function wakePullCursor(
  runtime: Runtime,
  subscription: Subscription,
  id: CursorId,
  wake: Wake,
): Promise<void> {
  const main = { ...id, branch: undefined };
  if (id.branch === undefined) {
    const cursor = await loadTopicCursor(runtime, main);
    return editLeases(runtime, subscription, { ...cursor, wakes: [wake] }, (table) => table);
  }
  await retryOnConflict(async () => {
    const [side, cursor] = await Promise.all([loadTopicCursor(runtime, id), loadTopicCursor(runtime, main)]);
    const { deliveryState, position, until, revision } = side.progress;
    if (position === until)
      return (await tryWrite(runtime, [deleteProgress(id, revision)])) ? undefined : CONFLICT;
    if (!deliveryState.resumed) return undefined;
    const writes = await writesFor(runtime, subscription, cursor, (table) =>
      afterIncident(runtime, main, table, until),
    );
    // The side cursor is ended here and deleted in the next round, since a restored table could hold a deletion alone.
    const end = until ?? position;
    const ended: Progress = {
      position: end,
      until: end,
      revision: revision + 1,
      deliveryState: { state: 'more' },
    };
    await tryWrite(runtime, [await putProgress(runtime, side, ended), ...writes]);
    return CONFLICT;
  });
}
