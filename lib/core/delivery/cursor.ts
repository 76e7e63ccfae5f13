import type { Envelope } from '../../model/messages.ts';
import { type Commit, progressIn, slotOf } from '../log/commit.ts';
import { type DelayPlace, delayPlace } from '../log/delay-queue.ts';
import type { Entry, Send } from '../log/entries.ts';
import { decodeProgress, type Progress } from '../log/progress.ts';
import { readBackwards, readHead } from '../log/read.ts';
import type { LaneId, Wake } from '../log/wake.ts';
import type { Item, ItemKey, Ports } from '../ports/ports.ts';
import type { Home, SubscriberPlan } from '../runtime/plan.ts';
import { digest, type LogId, partitions, streams } from '../store/keys.ts';
import { recordOf } from '../store/records.ts';
import type { Correction } from './corrections.ts';

/** A message that a lane has yet to pass. */
export interface Delivery {
  readonly position: number;
  readonly slot: string;
  /** With its correction applied, but not upcast or validated. Shared, so not to be changed. */
  readonly envelope: Envelope;
  readonly entry: Entry & Partial<Send>;
  readonly correction?: Correction;
}

/** A lane while a worker has it. Only a successful write moves its progress. */
export interface Lane {
  readonly id: LaneId;
  readonly subscriber: SubscriberPlan;
  readonly wakes: readonly Wake[];
  progress: Progress;
  /** What is kept with progress in an item: a view's value, or the answer to a letter. */
  value?: unknown;
  /** That item's places in the indexes. */
  indexes?: Item['indexes'];
  /** The last commit seen of the log that holds the progress. */
  head?: Commit;
  /** Read and relevant, in order. */
  pending: Delivery[];
  /** How far the log has been read. */
  scanned: Pick<Progress, 'position' | 'slot'>;
  /** The commits still to read. Unset until reading starts. */
  source?: Iterator<Commit> | AsyncIterator<Commit>;
  exhausted: boolean;
  corrections?: ReadonlyMap<number, Correction>;
}

export function homeOf({ homes }: SubscriberPlan, { stream, branch }: LaneId): Home {
  const home = homes[stream] ?? 'item';
  return branch !== undefined && home !== 'view' ? 'item' : home;
}

/** The log whose commits hold a subscriber's sends while it follows `id`. */
export function outboxOf(id: LaneId): LogId {
  // Outboxes are followed in turn, and their keys would grow with each hop.
  const key = streams.isInternal(id.stream) ? digest(id.stream, id.key) : `${id.stream}/${id.key}`;
  return { stream: streams.outbox(id.subscriber), key };
}

/** The log that holds the lane's progress, unless an item does. */
export function progressLogOf(subscriber: SubscriberPlan, id: LaneId): LogId | undefined {
  const home = homeOf(subscriber, id);
  if (home === 'log') return { stream: id.stream, key: id.key };
  return home === 'outbox' ? outboxOf(id) : undefined;
}

export function progressKeyOf(subscriber: SubscriberPlan, id: LaneId): ItemKey {
  return homeOf(subscriber, id) === 'view'
    ? { pk: partitions.view(id.subscriber, id.branch ?? ''), sk: id.key }
    : { pk: partitions.progress(id.subscriber, id), sk: id.branch ?? '-' };
}

export function newLane(
  subscriber: SubscriberPlan,
  id: LaneId,
  wakes: readonly Wake[],
  progress: Progress,
  rest?: Partial<Lane>,
): Lane {
  const scanned = { position: progress.position, slot: progress.slot };
  return { id, subscriber, wakes, progress, pending: [], scanned, exhausted: false, ...rest };
}

/** Reads a lane's progress, and of its backlog only what comes with the same call. */
export async function loadLane(
  ports: Ports,
  subscriber: SubscriberPlan,
  id: LaneId,
  wakes: readonly Wake[] = [],
): Promise<Lane> {
  const lane = (progress: Progress, rest?: Partial<Lane>): Lane =>
    newLane(subscriber, id, wakes, progress, rest);
  const log = progressLogOf(subscriber, id);
  if (!log) {
    const item = await ports.store.get(progressKeyOf(subscriber, id));
    if (!item) return lane(decodeProgress());
    return lane(decodeProgress(JSON.parse(item.body as string)), {
      value: (await recordOf(ports, item)).value,
      indexes: item.indexes,
    });
  }
  const tail = homeOf(subscriber, id) === 'log' ? await readTail(ports, log, wakes) : [];
  const head = tail[0] ?? (await readHead(ports, log));
  const progress = progressIn(head, id.subscriber);
  const holdsBacklog = (tail.at(-1)?.after ?? Infinity) <= progress.position;
  return lane(progress, { head, source: holdsBacklog ? tail.reverse().values() : undefined });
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

/** The next revision of the lane's progress, with its first `passed` pending messages behind it. */
export function progressAfter(
  lane: Lane,
  { passed, standing = {}, singlyUntil = lane.progress.singlyUntil }: { passed: number } & Partial<Progress>,
): Progress {
  const next = lane.pending[passed];
  const { position, slot } = next ? { position: next.position - 1, slot: next.slot } : lane.scanned;
  const { revision, until } = lane.progress;
  const readsSends = lane.subscriber.input === 'sends';
  return {
    position,
    revision: revision + 1,
    slot: readsSends ? slot : undefined,
    until,
    singlyUntil: position < (singlyUntil ?? 0) ? singlyUntil : undefined,
    delayed: delayPlaceOf(lane),
    standing,
  };
}

export function delayPlaceOf({ id, progress, pending: [next] }: Lane): DelayPlace | undefined {
  return (
    progress.delayed ?? (next?.entry.rank === undefined ? undefined : delayPlace(id.key, next.entry as Send))
  );
}

/** Whether a timer that the lane's progress set has come. */
export function timerFired({ wakes, progress }: Lane): boolean {
  return (
    ['waiting', 'running'].includes(progress.standing.state ?? '') &&
    wakes.some((wake) => wake.revision === progress.revision)
  );
}
