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
} from '../../core/delivery/index.ts';
import {
  type CursorId,
  type DeliveryState,
  eventsAfter,
  type StoredEvent,
  type Wake,
} from '../../core/log/index.ts';
import type { Failure, Ports, Write } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { backOff, CONFLICT, partitions, retryOnConflict, tryWrite } from '../../core/store/index.ts';
import { age, type Book, bookOf, exhausted, type Handout, nextDue, packed } from './book.ts';
import { loadTopicCursor, type Subscription } from './subscription.ts';

/** Each takes two items of a transaction. */
const INCIDENTS_AT_ONCE = 45;

/** Changes a book whose leases are up to date. It runs again after a lost race. */
export type Edit = (book: Book, cursor: Cursor, now: number) => Book | Promise<Book>;

/** For each cursor that a process is editing, when the last edit in line is over. */
const linesOfProcess = new WeakMap<Runtime, Map<string, Promise<unknown>>>();

/** Edits of one process take turns. Racing, each of n consumers would lose up to n times. */
export async function editBook(
  runtime: Runtime,
  subscription: Subscription,
  loaded: Cursor,
  edit: Edit,
): Promise<void> {
  const lines = linesOfProcess.get(runtime) ?? new Map<string, Promise<unknown>>();
  linesOfProcess.set(runtime, lines);
  const { id, wakes } = loaded;
  const name = partitions.progress(id.subscriber, id);
  const fresh = lines.get(name)?.then(async () => ({ ...(await loadTopicCursor(runtime, id)), wakes }));
  const edited = Promise.resolve(fresh ?? loaded).then((cursor) =>
    storeEdit(runtime, subscription, cursor, edit),
  );
  const over = edited.catch(() => undefined);
  lines.set(name, over);
  await over;
  if (lines.get(name) === over) lines.delete(name);
  return edited;
}

/** Changes a pulled cursor's book by compare-and-set. Whoever comes first, a consumer or a timer, ends what has run out. */
async function storeEdit(
  runtime: Runtime,
  subscription: Subscription,
  loaded: Cursor,
  edit: Edit,
): Promise<void> {
  await retryOnConflict(async (tries) => {
    const cursor = tries === 1 ? loaded : await loadTopicCursor(runtime, loaded.id);
    const writes = await writesFor(runtime, subscription, cursor, edit);
    if (writes.length === 0 || (await tryWrite(runtime, writes))) return undefined;
    await backOff(runtime, Math.min(tries, 3));
    return CONFLICT;
  });
}

async function writesFor(
  runtime: Runtime,
  subscription: Subscription,
  cursor: Cursor,
  edit: Edit,
): Promise<Write[]> {
  const { deliveryState: before, revision } = cursor.progress;
  const now = Math.max(runtime.clock.now(), (timerFired(cursor) && before.due) || 0);
  const aged = (book: Book): Book => ({ ...book, open: age(book.open, subscription, now, runtime.random) });
  const stored = bookOf(cursor);
  const current = before.resumed
    ? await resolved(runtime, cursor.id, stored, stored.open[0]?.position)
    : stored;
  const book = aged(await edit(aged(current), cursor, now));

  const parked = before.state === 'parked';
  const spent = parked ? [] : exhausted(book.open, subscription);
  const incidents = await openIncidents(runtime, subscription, cursor, spent.slice(0, INCIDENTS_AT_ONCE));
  const setAside = new Set(subscription.ordered ? [] : spent.slice(0, INCIDENTS_AT_ONCE));
  const open = book.open.filter((handout) => !setAside.has(handout));
  const due = nextDue(open, now);
  const waiting: DeliveryState =
    spent.length > INCIDENTS_AT_ONCE ? { state: 'more' } : due ? { state: 'waiting', due } : {};
  const deliveryState = parked ? before : (incidents.deliveryState ?? waiting);

  const position = (open[0]?.position ?? book.handedOut + 1) - 1;
  const value = packed({ ...book, open });
  const unchanged =
    JSON.stringify([position, deliveryState, value]) ===
    JSON.stringify([cursor.progress.position, before, cursor.value]);
  if (unchanged) return [];
  const progress = { position, revision: revision + 1, deliveryState };
  return [await putProgress(runtime, cursor, progress, { passed: 0, value }), ...incidents.writes];
}

/** After its incident, an event is gone or has all its attempts again. No earlier receipt counts for it. */
async function resolved(ports: Ports, id: CursorId, book: Book, position: number | undefined): Promise<Book> {
  if (position === undefined) return book;
  const fresh: Handout = { position, state: 'waiting', due: 0, attempts: 0, lease: 0 };
  const others = book.open.filter((handout) => handout.position !== position);
  if (isDiscarded(await deliveryReader(ports, id, 1)(position))) return { ...book, open: others };
  return { ...book, open: [...others, fresh].sort((a, b) => a.position - b.position) };
}

/** In order, the cursor itself is parked. Otherwise each event gets a side cursor, as a failed one does in the worker. */
async function openIncidents(
  runtime: Runtime,
  subscription: Subscription,
  cursor: Cursor,
  spent: readonly Handout[],
): Promise<{ deliveryState?: DeliveryState; writes: readonly Write[] }> {
  const writes: Write[] = [];
  const read = deliveryReader(runtime, cursor.id, spent.length);
  for (const handout of spent) {
    const { position, attempts } = handout;
    const failure = failureOf(handout, subscription);
    const park = async (held: Cursor): Promise<Hold> =>
      openIncident(runtime, held, await read(position), { attempts: attempts + 1 }, failure);
    if (subscription.ordered) return park(cursor);
    writes.push(...(await holdOnSideCursor(runtime, cursor, { position }, park)));
  }
  return { writes };
}

function failureOf({ refusal }: Handout, { ackSeconds }: Subscription): Failure {
  return refusal === undefined
    ? {
        name: 'NotAcknowledged',
        code: 'not-acknowledged',
        message: `No acknowledgement within ${ackSeconds} seconds`,
      }
    : { name: 'Refused', code: 'refused', message: refusal || 'The consumer refused the event' };
}

/** Reads a cursor's events at rising positions, with their corrections. */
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
      if (envelope.sequence === position)
        return {
          position,
          slot: commit.slot,
          entry,
          correction,
          envelope: { ...envelope, ...correction?.replacement },
        };
    }
  };
}

/** What a wake-up means for a pulled cursor: a lease has run out, a wait is over, or an incident was resolved. */
export async function tendCursor(
  runtime: Runtime,
  subscription: Subscription,
  id: CursorId,
  wake: Wake,
): Promise<void> {
  const main = { ...id, branch: undefined };
  if (id.branch === undefined) {
    const cursor = await loadTopicCursor(runtime, main);
    return editBook(runtime, subscription, { ...cursor, wakes: [wake] }, (book) => book);
  }
  await retryOnConflict(async () => {
    const [side, cursor] = await Promise.all([loadTopicCursor(runtime, id), loadTopicCursor(runtime, main)]);
    const { deliveryState, until, revision } = side.progress;
    if (!deliveryState.resumed) return undefined;
    const writes = await writesFor(runtime, subscription, cursor, (book) =>
      resolved(runtime, main, book, until),
    );
    return (await tryWrite(runtime, [deleteProgress(id, revision), ...writes])) ? undefined : CONFLICT;
  });
}
