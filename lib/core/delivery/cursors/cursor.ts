import type { Envelope } from '../../../model/messages.ts';
import { type Commit, commitOf, progressIn } from '../../log/commit.ts';
import type { Entry, OutboxMessage } from '../../log/entries.ts';
import { type Parts, type Progress, progressInItem } from '../../log/progress.ts';
import { readBackwards, readHead } from '../../log/read.ts';
import { type DelayPlace, delayPlace, slotOf } from '../../log/stored.ts';
import type { CursorId, Wake } from '../../log/wake.ts';
import type { Item, ItemKey, Ports } from '../../ports/ports.ts';
import { required } from '../../ports/required.ts';
import type { CheckpointLocation, SubscriberPlan } from '../../runtime/plan.ts';
import { recordedPlan } from '../../runtime/registry.ts';
import { type LogId, partitions } from '../../store/keys.ts';
import { recordOf } from '../../store/records.ts';
import type { Correction } from '../stored.ts';
import { outboxOf, progressItemKey } from '../stored.ts';
import { firstPositionOf } from './burst.ts';
import { readSharedProgress, type SharedProgress } from './shared-progress.ts';

/** A message that a cursor has yet to pass. */
export interface Delivery {
  readonly position: number;
  readonly slot: string;
  /** With its correction applied, but not upcast or validated. Shared, so not to be changed. */
  readonly envelope: Envelope;
  readonly entry: Entry & Partial<OutboxMessage>;
  readonly correction?: Correction;
  /** For the last event of a debounced burst: the events before it, which are passed with it. */
  readonly earlier?: readonly Delivery[];
  /** While the cursor merges the parts of another app's log: its positions in them just before this event. */
  readonly parts?: Parts;
}

/** A cursor while a worker has it. Only a successful write moves its progress. */
export interface Cursor {
  readonly id: CursorId;
  readonly subscriber: SubscriberPlan;
  readonly wakes: readonly Wake[];
  progress: Progress;
  /** What is stored in the same item as the progress: a view's row, or the reply to an inbox message. */
  value?: unknown;
  /** That item's index entries. */
  indexes?: Item['indexes'];
  /** The shared item that holds the position, while the cursor has no item of its own. */
  shared?: SharedProgress;
  /** The last commit seen of the log that holds the progress. */
  head?: Commit;
  /** The messages for this subscriber that were read and not yet passed, in order. */
  pending: Delivery[];
  /** The log's first commit, if it was read together with the progress. */
  readonly first?: Commit;
  /** How far the log has been read. */
  scanned: Pick<Progress, 'position' | 'slot' | 'parts'>;
  /** While `scanned.parts` is set, this yields the remaining events of those parts. */
  merging?: AsyncIterator<{ delivery?: Delivery; scanned: Cursor['scanned'] }>;
  /** The commits still to read. Unset until reading starts. */
  source?: Iterator<Commit> | AsyncIterator<Commit>;
  /** When reading started. */
  readAt?: number;
  exhausted: boolean;
  corrections?: ReadonlyMap<number, Correction>;
}

/** The next message of a cursor that is known to have one. */
export function firstPending({ pending }: Cursor): Delivery {
  return required(pending[0], "the cursor's next message");
}

export function outboxMessageOf(entry: Delivery['entry']): OutboxMessage {
  const { kind, to, target } = entry;
  return {
    ...entry,
    kind: required(kind, "an outbox message's kind"),
    to: required(to, 'its receiver'),
    target: required(target, 'its log'),
  };
}

export function checkpointLocationOf(
  { homes }: SubscriberPlan,
  { stream, branch }: CursorId,
): CheckpointLocation {
  const location = homes[stream] ?? 'item';
  return branch !== undefined && location !== 'view' ? 'item' : location;
}

/** The log that holds the cursor's progress, unless an item does. */
export function progressLogOf(subscriber: SubscriberPlan, id: CursorId): LogId | undefined {
  const location = checkpointLocationOf(subscriber, id);
  if (location === 'log') return { stream: id.stream, key: id.key };
  return location === 'outbox' ? outboxOf(id) : undefined;
}

export function progressKeyOf(subscriber: SubscriberPlan, id: CursorId): ItemKey {
  return checkpointLocationOf(subscriber, id) === 'view'
    ? { pk: partitions.view(id.subscriber, id.branch ?? ''), sk: id.key }
    : progressItemKey(id);
}

export function newCursor(
  subscriber: SubscriberPlan,
  id: CursorId,
  wakes: readonly Wake[],
  progress: Progress,
  rest?: Partial<Cursor>,
): Cursor {
  const scanned = { position: progress.position, slot: progress.slot, parts: progress.parts };
  return { id, subscriber, wakes, progress, pending: [], scanned, exhausted: false, ...rest };
}

/** Reads a cursor's progress, and keeps any of its backlog that the same read returns. */
export async function loadCursor(
  ports: Ports,
  planned: SubscriberPlan,
  id: CursorId,
  wakes: readonly Wake[] = [],
): Promise<Cursor> {
  const recorded = planned.unpinned ? recordedPlan(ports, planned) : planned;
  if (!(recorded instanceof Promise)) return readCursor(ports, recorded, id, wakes);
  // The recorded location is nearly always the planned one, so a cold process reads there without waiting to know.
  const [subscriber, cursor] = await Promise.all([recorded, readCursor(ports, planned, id, wakes)]);
  const hasMoved = checkpointLocationOf(subscriber, id) !== checkpointLocationOf(planned, id);
  return hasMoved ? readCursor(ports, subscriber, id, wakes) : { ...cursor, subscriber };
}

async function readCursor(
  ports: Ports,
  subscriber: SubscriberPlan,
  id: CursorId,
  wakes: readonly Wake[],
): Promise<Cursor> {
  const cursor = (progress: Progress, rest?: Partial<Cursor>): Cursor =>
    newCursor(subscriber, id, wakes, progress, rest);
  const log = progressLogOf(subscriber, id);
  if (!log) {
    const found =
      subscriber.sharedProgress && (await readSharedProgress(ports, subscriber.sharedProgress, id));
    if (found)
      return cursor({ position: found.position, revision: 0, deliveryState: {} }, { shared: found.shared });
    const [item, first] = await Promise.all([
      ports.store.get(progressKeyOf(subscriber, id)),
      checkpointLocationOf(subscriber, id) === 'item' ? readFirstCommit(ports, id, wakes) : undefined,
    ]);
    const value = item && (await recordOf(ports, item)).value;
    return cursor(progressInItem(item), { value, indexes: item?.indexes, first });
  }
  const tail = checkpointLocationOf(subscriber, id) === 'log' ? await readTail(ports, log, wakes) : [];
  const head = tail[0] ?? (await readHead(ports, log));
  const progress = progressIn(head, id.subscriber);
  const holdsBacklog = (tail.at(-1)?.after ?? Infinity) <= progress.position;
  return cursor(progress, { head, source: holdsBacklog ? tail.reverse().values() : undefined });
}

/**
 * A cursor that is woken for a log's first commit, as for every inbox message, nearly always needs that commit. It never
 * changes, so it can be read in the same call as the progress.
 */
async function readFirstCommit(
  { store }: Ports,
  { stream, key }: LogId,
  wakes: readonly Wake[],
): Promise<Commit | undefined> {
  if (wakes.length !== 1 || wakes[0]?.commit !== 1) return undefined;
  const item = await store.get({ pk: partitions.log({ stream, key }), sk: slotOf(1, 1) });
  return item && commitOf({ stream, key }, item);
}

/** How far before a wake-up's event the first read starts, in the hope of reaching the subscriber's position. */
const LOOK_BACK = 2;
const SPARE_COMMITS = 10;

/** The newest commits. They hold the progress, and as a rule all that is pending. */
function readTail(ports: Ports, log: LogId, wakes: readonly Wake[]): Promise<Commit[]> | Commit[] {
  const sequences = wakes.flatMap((wake) => wake.sequence ?? []);
  if (sequences.length === 0) return [];
  const from = slotOf(Math.max(Math.min(...sequences) - LOOK_BACK, 0));
  return readBackwards(ports, log, { from, limit: sequences.length + SPARE_COMMITS });
}

/** The next revision of the cursor's progress, with its first `passed` pending messages behind it. */
export function progressAfter(
  cursor: Cursor,
  {
    passed,
    deliveryState = {},
    singlyUntil = cursor.progress.singlyUntil,
    burstEnd = cursor.progress.burstEnd,
  }: { passed: number } & Partial<Progress>,
): Progress {
  const next = cursor.pending[passed];
  const { position, slot } = next ? { position: firstPositionOf(next) - 1, slot: next.slot } : cursor.scanned;
  const { revision, until, since, lastDelayed } = cursor.progress;
  const readsSends = cursor.subscriber.input === 'sends';
  return {
    position,
    revision: revision + 1,
    slot: readsSends ? slot : undefined,
    until,
    since,
    parts: (next ?? cursor.scanned).parts,
    singlyUntil: position < (singlyUntil ?? 0) ? singlyUntil : undefined,
    burstEnd: position < (burstEnd ?? 0) ? burstEnd : undefined,
    delayed: delayPlaceOf(cursor),
    lastDelayed,
    deliveryState,
  };
}

export function delayPlaceOf({ id, progress, pending: [next] }: Cursor): DelayPlace | undefined {
  return (
    progress.delayed ??
    (next?.entry.rank === undefined ? undefined : delayPlace(id.key, outboxMessageOf(next.entry)))
  );
}

/** Whether one of the wake-ups is the timer that the cursor's current progress set. */
export function timerFired({ wakes, progress }: Cursor): boolean {
  return (
    ['waiting', 'running'].includes(progress.deliveryState.state ?? '') &&
    wakes.some((wake) => wake.revision === progress.revision)
  );
}
