import { isDiscarded } from '../../core/delivery/backlog.ts';
import { readCorrections } from '../../core/delivery/corrections.ts';
import { type Delivery, type Lane, progressKeyOf, timerFired } from '../../core/delivery/cursor.ts';
import { openIncident } from '../../core/delivery/incident.ts';
import { putProgress } from '../../core/delivery/save.ts';
import type { Standing } from '../../core/log/progress.ts';
import { eventsAfter, type StoredEvent } from '../../core/log/read.ts';
import type { LaneId, Wake } from '../../core/log/wake.ts';
import type { Failure } from '../../core/ports/error-text.ts';
import type { Ports, Write } from '../../core/ports/ports.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { backOff, write } from '../../core/store/items.ts';
import { partitions } from '../../core/store/keys.ts';
import { age, type Book, bookOf, exhausted, type Handout, nextDue, packed } from './book.ts';
import { loadTopicLane, type Subscription } from './subscription.ts';

/** Each takes two items of a transaction. */
const INCIDENTS_AT_ONCE = 45;

/** Changes a book whose leases are up to date. It runs again after a lost race. */
export type Edit = (book: Book, lane: Lane, now: number) => Book | Promise<Book>;

/** For each lane that a process is editing, when the last edit in line is over. */
const linesOfProcess = new WeakMap<Runtime, Map<string, Promise<unknown>>>();

/** Edits of one process take turns. Racing, each of n consumers would lose up to n times. */
export async function editBook(
  runtime: Runtime,
  subscription: Subscription,
  loaded: Lane,
  edit: Edit,
): Promise<void> {
  const lines = linesOfProcess.get(runtime) ?? new Map<string, Promise<unknown>>();
  linesOfProcess.set(runtime, lines);
  const { id, wakes } = loaded;
  const name = partitions.progress(id.subscriber, id);
  const fresh = lines.get(name)?.then(async () => ({ ...(await loadTopicLane(runtime, id)), wakes }));
  const edited = Promise.resolve(fresh ?? loaded).then((lane) =>
    storeEdit(runtime, subscription, lane, edit),
  );
  const over = edited.catch(() => undefined);
  lines.set(name, over);
  await over;
  if (lines.get(name) === over) lines.delete(name);
  return edited;
}

/** Changes a pulled lane's book by compare-and-set. Whoever comes first, a consumer or a timer, ends what has run out. */
async function storeEdit(
  runtime: Runtime,
  subscription: Subscription,
  loaded: Lane,
  edit: Edit,
): Promise<void> {
  for (let lane = loaded, races = 1; ; races++) {
    const writes = await writesFor(runtime, subscription, lane, edit);
    if (writes.length === 0 || (await write(runtime, writes)).length === 0) return;
    await backOff(runtime, Math.min(races, 3));
    lane = await loadTopicLane(runtime, lane.id);
  }
}

async function writesFor(
  runtime: Runtime,
  subscription: Subscription,
  lane: Lane,
  edit: Edit,
): Promise<Write[]> {
  const { standing: before, revision } = lane.progress;
  const now = Math.max(runtime.clock.now(), (timerFired(lane) && before.due) || 0);
  const aged = (book: Book): Book => ({ ...book, open: age(book.open, subscription, now, runtime.random) });
  const stored = bookOf(lane);
  const current = before.resumed
    ? await resolved(runtime, lane.id, stored, stored.open[0]?.position)
    : stored;
  const book = aged(await edit(aged(current), lane, now));

  const parked = before.state === 'parked';
  const spent = parked ? [] : exhausted(book.open, subscription);
  const incidents = await openIncidents(runtime, subscription, lane, spent.slice(0, INCIDENTS_AT_ONCE));
  const setAside = new Set(subscription.ordered ? [] : spent.slice(0, INCIDENTS_AT_ONCE));
  const open = book.open.filter((handout) => !setAside.has(handout));
  const due = nextDue(open, now);
  const waiting: Standing =
    spent.length > INCIDENTS_AT_ONCE ? { state: 'more' } : due ? { state: 'waiting', due } : {};
  const standing = parked ? before : (incidents.standing ?? waiting);

  const position = (open[0]?.position ?? book.handedOut + 1) - 1;
  const value = packed({ ...book, open });
  const unchanged =
    JSON.stringify([position, standing, value]) ===
    JSON.stringify([lane.progress.position, before, lane.value]);
  if (unchanged) return [];
  const progress = { position, revision: revision + 1, standing };
  return [await putProgress(runtime, lane, progress, { passed: 0, value }), ...incidents.writes];
}

/** After its incident, an event is gone or has all its attempts again. No earlier receipt counts for it. */
async function resolved(ports: Ports, id: LaneId, book: Book, position: number | undefined): Promise<Book> {
  if (position === undefined) return book;
  const fresh: Handout = { position, state: 'waiting', due: 0, attempts: 0, lease: 0 };
  const others = book.open.filter((handout) => handout.position !== position);
  if (isDiscarded(await deliveryReader(ports, id, 1)(position))) return { ...book, open: others };
  return { ...book, open: [...others, fresh].sort((a, b) => a.position - b.position) };
}

/** In order, the lane itself is parked. Otherwise each event gets a side lane, as a failed one does in the worker. */
async function openIncidents(
  runtime: Runtime,
  subscription: Subscription,
  lane: Lane,
  spent: readonly Handout[],
): Promise<{ standing?: Standing; writes: readonly Write[] }> {
  const writes: Write[] = [];
  const read = deliveryReader(runtime, lane.id, spent.length);
  for (const handout of spent) {
    const { position, attempts } = handout;
    const home = subscription.ordered ? lane : { ...lane, id: { ...lane.id, branch: `only-${position}` } };
    const failure = failureOf(handout, subscription);
    const hold = await openIncident(runtime, home, await read(position), { attempts: attempts + 1 }, failure);
    if (subscription.ordered) return hold;
    const progress = { position: position - 1, revision: 1, until: position, standing: hold.standing };
    writes.push(await putProgress(runtime, home, progress, { passed: 0, value: undefined }), ...hold.writes);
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

/** Reads a lane's events at rising positions, with their corrections. */
export function deliveryReader(
  ports: Ports,
  id: LaneId,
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

/** What a wake-up means for a pulled lane: a lease has run out, a wait is over, or an incident was resolved. */
export async function tendLane(
  runtime: Runtime,
  subscription: Subscription,
  id: LaneId,
  wake: Wake,
): Promise<void> {
  const main = { ...id, branch: undefined };
  if (id.branch === undefined) {
    const lane = await loadTopicLane(runtime, main);
    return editBook(runtime, subscription, { ...lane, wakes: [wake] }, (book) => book);
  }
  for (;;) {
    const [side, lane] = await Promise.all([loadTopicLane(runtime, id), loadTopicLane(runtime, main)]);
    const { standing, until, revision } = side.progress;
    if (!standing.resumed) return;
    const writes = await writesFor(runtime, subscription, lane, (book) =>
      resolved(runtime, main, book, until),
    );
    const removal = { delete: progressKeyOf(side.subscriber, id), expect: revision };
    if ((await write(runtime, [removal, ...writes])).length === 0) return;
  }
}
