import { ERROR_COMMITS, ERROR_ITEMS, listedIn } from '../../erasure/stored.ts';
import { type Commit, commitOf, nextCommit, progressIn, seal } from '../../log/commit.ts';
import { postDelayed } from '../../log/delay-queue.ts';
import type { Content, OutboxMessage } from '../../log/entries.ts';
import { inboxLog } from '../../log/inbox.ts';
import {
  type DeliveryState,
  encodeProgress,
  isFinished,
  isQueued,
  type Progress,
} from '../../log/progress.ts';
import { readHead } from '../../log/read.ts';
import type { CursorId } from '../../log/wake.ts';
import type { Item, Ports, Wakeup, Write } from '../../ports/ports.ts';
import { CONFLICT, retryOnConflict } from '../../store/conflicts.ts';
import { write } from '../../store/items.ts';
import { type LogId, sameLog } from '../../store/keys.ts';
import { putRecord } from '../../store/records.ts';
import { listensTo } from '../cursors/backlog.ts';
import {
  type Cursor,
  checkpointLocationOf,
  progressAfter,
  progressKeyOf,
  progressLogOf,
} from '../cursors/cursor.ts';
import { putShared, withChanges } from '../cursors/shared-progress.ts';
import { progressItemKey } from '../stored.ts';
import { groupedByTarget, wakeupsFor } from '../waking/wake.ts';
import { guessedWrong, likelyHead } from './new-logs.ts';
import { placeResults } from './results.ts';

/** One atomic change of a cursor's progress, with the results that commit with it. */
export interface Move {
  /** How many of the pending messages it passes. */
  readonly passed: number;
  /** The delivery state of the first message that it does not pass. */
  readonly deliveryState?: DeliveryState;
  readonly singlyUntil?: number;
  readonly burstEnd?: number;
  readonly sends?: readonly OutboxMessage[];
  /** Replaces the cursor's value. */
  readonly value?: unknown;
  /** The index entries of the cursor's item. */
  readonly indexes?: Item['indexes'];
  readonly writes?: readonly Write[];
  readonly wakeups?: readonly Wakeup[];
}

/** The write of progress that lives in an item. */
export function putProgress(
  ports: Ports,
  cursor: Cursor,
  progress: Progress,
  move: Move = { passed: 0 },
): Promise<Write> {
  const key = progressKeyOf(cursor.subscriber, cursor.id);
  const ofRow = 'indexes' in move ? move.indexes : cursor.indexes;
  const ofError = isListed(ports, progress) ? listedIn(ERROR_ITEMS, key) : undefined;
  return putRecord(ports, key, 'value' in move ? move.value : cursor.value, {
    body: JSON.stringify(encodeProgress(progress)),
    expect: progress.revision - 1,
    // A per-key view sees only its own log, whose errors an erasure finds without a list.
    indexes: checkpointLocationOf(cursor.subscriber, cursor.id) === 'view' ? ofRow : ofError,
    wakeups: wakeupsOf(cursor, progress, move),
  });
}

/** An error may quote anybody, so an erasure must be able to find it. */
function isListed({ wiring }: Ports, { deliveryState }: Progress): boolean {
  return deliveryState.error !== undefined && wiring?.personal === true;
}

/** The write that marks an inbox message as handled, with this reply, without running its handler. */
export function putAnswered(ports: Ports, subscriber: string, key: string, reply: unknown): Promise<Write> {
  const id = { ...inboxLog(subscriber, key), subscriber };
  const body = JSON.stringify(encodeProgress({ position: 1, revision: 1, deliveryState: {} }));
  return putRecord(ports, progressItemKey(id), reply, { body, expect: 0 });
}

/** The write that removes a side cursor, if its progress still has the revision `expect`. */
export function deleteProgress(id: CursorId, expect?: number): Write {
  return { delete: progressItemKey(id), expect };
}

/** The move's own writes, and the removal of a finished message from its delay queue. */
export function otherWrites(cursor: Cursor, progress: Progress, { writes = [] }: Move): Write[] {
  const { delayed } = progress;
  const leavesQueue = delayed && isFinished(progress) && !isFinished(cursor.progress);
  return leavesQueue ? [...writes, { delete: { pk: delayed.pk, sk: delayed.sk } }] : [...writes];
}

function wakeupsOf({ subscriber, id, pending }: Cursor, progress: Progress, move: Move): Wakeup[] {
  const own = (isQueued(progress) ? [] : wakeupsFor(subscriber, id, progress)).map((wakeup) =>
    groupedByTarget(wakeup, pending[move.passed]),
  );
  return [...own, ...(move.wakeups ?? [])];
}

/** Updates the cursor in memory after a move was stored. */
export function accept(cursor: Cursor, progress: Progress, move: Move): true {
  cursor.progress = progress;
  if (progress.revision > 0) cursor.shared = undefined;
  cursor.pending.splice(0, move.passed);
  if ('value' in move) cursor.value = move.value;
  if ('indexes' in move) cursor.indexes = move.indexes;
  if (progress.position > cursor.scanned.position) cursor.scanned = { position: progress.position };
  return true;
}

/**
 * Stores a move together with the progress, or nothing. Losing the race for a log's next slot only means
 * appending again. False means that another writer moved the cursor, or one of the move's own writes conflicted.
 */
export async function save(ports: Ports, cursor: Cursor, given: Move): Promise<boolean> {
  const { sends = [] } = given;
  const { outputs, forwarding } = placeResults(
    cursor,
    sends.filter(({ notBefore }) => notBefore === undefined),
  );
  const move: Move = forwarding
    ? {
        ...given,
        wakeups: [],
        deliveryState: { state: 'forwarding', forwarding: { ...forwarding, wakeups: given.wakeups } },
      }
    : given;
  const delayed = await postDelayed(ports, sends, { after: cursor.progress.lastDelayed });
  const progress = { ...progressAfter(cursor, move), lastDelayed: delayed.last };
  const progressLog = progressLogOf(cursor.subscriber, cursor.id);
  const others = [...delayed.writes, ...otherWrites(cursor, progress, move)];
  if (!progressLog) others.push(await putProgress(ports, cursor, progress, move));
  if (cursor.shared)
    others.push(
      ...(await putShared(ports, withChanges([{ read: cursor.shared, cursor: cursor.id, position: null }]))),
    );
  const targets = await Promise.all(
    outputs.map(async ({ log, content, indexUnder }) => {
      const sealed = await seal(ports, log, content);
      const { head, isGuess } = progressLog
        ? { head: cursor.head, isGuess: false }
        : await likelyHead(ports, cursor.id, log);
      return { log, content, indexUnder, sealed, head, isGuess };
    }),
  );

  return retryOnConflict(async (races) => {
    const carrier = progressLog && targets[0];
    const next =
      carrier && sameLog(cursor.id, carrier.log)
        ? pastOwnEvents(cursor, progress, carrier.head?.sequence, carrier.content)
        : progress;
    const carried = carrier && {
      progress: { [cursor.id.subscriber]: next },
      wakeups: wakeupsOf(cursor, next, move),
    };
    const commits = targets.map(({ log, head, sealed, indexUnder }) => {
      const commit = nextCommit(ports, log, head, sealed, carried ?? { indexUnder });
      if (!carried || !isListed(ports, next)) return commit;
      return {
        ...commit,
        put: { ...commit.put, indexes: listedIn(ERROR_COMMITS, commit.put, commit.put.indexes) },
      };
    });
    const startedAt = ports.clock.now();
    const conflicts = await write(ports, [...commits, ...others]);
    if (conflicts.length === 0) {
      if (carrier && commits[0]) cursor.head = commitOf(carrier.log, commits[0].put);
      return accept(cursor, next, move);
    }
    const raceMs = ports.clock.now() - startedAt;
    for (const { index, existing } of conflicts) {
      const target = targets[index];
      if (!target) return false;
      if (target.isGuess) guessedWrong(ports, cursor.id, target.log);
      const winner = races === 1 && existing && !target.isGuess ? commitOf(target.log, existing) : undefined;
      target.head = await headAfterRace(ports, cursor, target.log, winner, raceMs);
      target.isGuess = false;
    }
    const moved =
      carrier && progressIn(carrier.head, cursor.id.subscriber).revision !== cursor.progress.revision;
    return moved ? false : CONFLICT;
  });
}

const MAX_TURN_WAIT_MS = 250;

/**
 * A first conflict returns the winning commit, which is probably the head. But subscribers that one event woke would
 * all race again, so each waits for its turn and then reads the head. With ten subscribers this saves a third of the
 * write units. Nobody waits after losing to a publisher, because a busy publisher could then starve the subscriber.
 */
async function headAfterRace(
  ports: Ports,
  cursor: Cursor,
  log: LogId,
  winner: Commit | undefined,
  raceMs: number,
): Promise<Commit | undefined> {
  const { turn = 0 } = cursor.subscriber;
  if (winner) {
    const lostToRival = JSON.stringify(winner.progress) !== JSON.stringify(cursor.head?.progress ?? {});
    if (turn <= 1 || !lostToRival) return winner;
    await ports.clock.sleep(Math.min((turn - 1) * 2 * raceMs, MAX_TURN_WAIT_MS));
  }
  return readHead(ports, log);
}

/** A cursor at the end of its log also passes the events that it appends itself, so that its next read skips them. */
function pastOwnEvents(
  cursor: Cursor,
  progress: Progress,
  end: number | undefined,
  { events }: Content,
): Progress {
  const caughtUp = progress.position === end && !events.some((entry) => listensTo(cursor.subscriber, entry));
  return caughtUp && cursor.exhausted
    ? { ...progress, position: progress.position + events.length }
    : progress;
}
