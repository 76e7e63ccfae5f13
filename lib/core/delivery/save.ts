import { type Commit, commitOf, nextCommit, progressIn, seal } from '../log/commit.ts';
import { postDelayed } from '../log/delay-queue.ts';
import type { Content, OutboxMessage } from '../log/entries.ts';
import { inboxLog } from '../log/inbox.ts';
import { type DeliveryState, encodeProgress, isFinished, type Progress } from '../log/progress.ts';
import { readHead } from '../log/read.ts';
import type { CursorId } from '../log/wake.ts';
import type { Item, Ports, Wakeup, Write } from '../ports/ports.ts';
import { write } from '../store/items.ts';
import { type LogId, sameLog } from '../store/keys.ts';
import { putRecord } from '../store/records.ts';
import { listensTo } from './backlog.ts';
import { type Cursor, progressAfter, progressItemKey, progressKeyOf, progressLogOf } from './cursor.ts';
import { placeResults } from './results.ts';
import { groupedByTarget, wakeupsFor } from './wake.ts';

/** One atomic move of a cursor. */
export interface Step {
  /** How many of the pending messages it passes. */
  readonly passed: number;
  /** How the message after those stands. */
  readonly deliveryState?: DeliveryState;
  readonly singlyUntil?: number;
  readonly sends?: readonly OutboxMessage[];
  /** Replaces the cursor's value. */
  readonly value?: unknown;
  /** The places of the cursor's item in the indexes. */
  readonly indexes?: Item['indexes'];
  readonly writes?: readonly Write[];
  readonly wakeups?: readonly Wakeup[];
}

/** The write of progress that lives in an item. */
export function putProgress(
  ports: Ports,
  cursor: Cursor,
  progress: Progress,
  step: Step = { passed: 0 },
): Promise<Write> {
  return putRecord(
    ports,
    progressKeyOf(cursor.subscriber, cursor.id),
    'value' in step ? step.value : cursor.value,
    {
      body: JSON.stringify(encodeProgress(progress)),
      expect: progress.revision - 1,
      indexes: 'indexes' in step ? step.indexes : cursor.indexes,
      wakeups: wakeupsOf(cursor, progress, step),
    },
  );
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

/** What is stored with a cursor's progress, beside its results. */
export function otherWrites(cursor: Cursor, progress: Progress, { writes = [] }: Step): Write[] {
  const { delayed } = progress;
  const leavesQueue = delayed && isFinished(progress) && !isFinished(cursor.progress);
  return leavesQueue ? [...writes, { delete: { pk: delayed.pk, sk: delayed.sk } }] : [...writes];
}

function wakeupsOf({ subscriber, id, pending }: Cursor, progress: Progress, step: Step): Wakeup[] {
  const own = wakeupsFor(subscriber, id, progress).map((wakeup) =>
    groupedByTarget(wakeup, pending[step.passed]),
  );
  return [...own, ...(step.wakeups ?? [])];
}

/** Makes the cursor agree with a step that is stored. */
export function accept(cursor: Cursor, progress: Progress, step: Step): true {
  cursor.progress = progress;
  cursor.pending.splice(0, step.passed);
  if ('value' in step) cursor.value = step.value;
  if ('indexes' in step) cursor.indexes = step.indexes;
  if (progress.position > cursor.scanned.position) cursor.scanned = { position: progress.position };
  return true;
}

/**
 * Stores a step together with the progress, or nothing. Losing the race for a log's next slot only means
 * appending again. False means that another writer moved the cursor, or one of the step's own writes conflicted.
 */
export async function save(ports: Ports, cursor: Cursor, given: Step): Promise<boolean> {
  const { sends = [] } = given;
  const { outputs, forwarding } = placeResults(
    cursor,
    sends.filter(({ notBefore }) => notBefore === undefined),
  );
  const step: Step = forwarding
    ? {
        ...given,
        wakeups: [],
        deliveryState: { state: 'forwarding', forwarding: { ...forwarding, wakeups: given.wakeups } },
      }
    : given;
  const progress = progressAfter(cursor, step);
  const progressLog = progressLogOf(cursor.subscriber, cursor.id);
  const others = [...(await postDelayed(ports, sends)), ...otherWrites(cursor, progress, step)];
  if (!progressLog) others.push(await putProgress(ports, cursor, progress, step));
  const targets = await Promise.all(
    outputs.map(async (output) => ({
      ...output,
      sealed: await seal(ports, output.log, output.content),
      head: progressLog ? cursor.head : await readHead(ports, output.log),
    })),
  );

  for (let races = 1; ; races++) {
    const home = progressLog && targets[0];
    const next =
      home && sameLog(cursor.id, home.log)
        ? pastOwnEvents(cursor, progress, home.head?.sequence, home.content)
        : progress;
    const carried = home && {
      progress: { [cursor.id.subscriber]: next },
      wakeups: wakeupsOf(cursor, next, step),
    };
    const commits = targets.map(({ log, head, sealed, trail }) =>
      nextCommit(ports, log, head, sealed, carried ?? { trail }),
    );
    const startedAt = ports.clock.now();
    const conflicts = await write(ports, [...commits, ...others]);
    if (conflicts.length === 0) {
      if (home && commits[0]) cursor.head = commitOf(home.log, commits[0].put);
      return accept(cursor, next, step);
    }
    const raceMs = ports.clock.now() - startedAt;
    for (const { index, existing } of conflicts) {
      const target = targets[index];
      if (!target) return false;
      const winner = races === 1 && existing ? commitOf(target.log, existing) : undefined;
      target.head = await headAfterRace(ports, cursor, target.log, winner, raceMs);
    }
    if (home && progressIn(home.head, cursor.id.subscriber).revision !== cursor.progress.revision)
      return false;
  }
}

const MAX_TURN_WAIT_MS = 250;

/**
 * The winner of a first race comes back with the conflict, and is likely the head. Subscribers that one event woke
 * take turns instead, since a read is cheaper than losing again. None waits for a publisher, who could starve it.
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

/** A cursor that has seen the whole log also passes what it adds itself, so that its next read can start there. */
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
