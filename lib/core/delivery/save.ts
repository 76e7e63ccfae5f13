import { type Commit, commitOf, nextCommit, progressIn, seal } from '../log/commit.ts';
import { postDelayed } from '../log/delay-queue.ts';
import type { Content, Send } from '../log/entries.ts';
import { encodeProgress, isFinished, type Progress, type Standing } from '../log/progress.ts';
import { readHead } from '../log/read.ts';
import type { Item, Ports, Wakeup, Write } from '../ports/ports.ts';
import { write } from '../store/items.ts';
import { type LogId, sameLog } from '../store/keys.ts';
import { putRecord } from '../store/records.ts';
import { listensTo } from './backlog.ts';
import { type Lane, progressAfter, progressKeyOf, progressLogOf } from './cursor.ts';
import { placeResults } from './results.ts';
import { groupedByTarget, wakeupsFor } from './wake.ts';

/** One atomic move of a lane. */
export interface Step {
  /** How many of the pending messages it passes. */
  readonly passed: number;
  /** How the message after those stands. */
  readonly standing?: Standing;
  readonly singlyUntil?: number;
  readonly sends?: readonly Send[];
  /** Replaces the lane's value. */
  readonly value?: unknown;
  /** The places of the lane's item in the indexes. */
  readonly indexes?: Item['indexes'];
  readonly writes?: readonly Write[];
  readonly wakeups?: readonly Wakeup[];
}

/** The write of progress that lives in an item. */
export function putProgress(ports: Ports, lane: Lane, progress: Progress, step: Step): Promise<Write> {
  return putRecord(
    ports,
    progressKeyOf(lane.subscriber, lane.id),
    'value' in step ? step.value : lane.value,
    {
      body: JSON.stringify(encodeProgress(progress)),
      expect: progress.revision - 1,
      indexes: 'indexes' in step ? step.indexes : lane.indexes,
      wakeups: wakeupsOf(lane, progress, step),
    },
  );
}

/** What is stored with a lane's progress, beside its results. */
export function otherWrites(lane: Lane, progress: Progress, { writes = [] }: Step): Write[] {
  const { delayed } = progress;
  const leavesQueue = delayed && isFinished(progress) && !isFinished(lane.progress);
  return leavesQueue ? [...writes, { delete: { pk: delayed.pk, sk: delayed.sk } }] : [...writes];
}

function wakeupsOf({ subscriber, id, pending }: Lane, progress: Progress, step: Step): Wakeup[] {
  const own = wakeupsFor(subscriber, id, progress).map((wakeup) =>
    groupedByTarget(wakeup, pending[step.passed]),
  );
  return [...own, ...(step.wakeups ?? [])];
}

/** Makes the lane agree with a step that is stored. */
export function accept(lane: Lane, progress: Progress, step: Step): true {
  lane.progress = progress;
  lane.pending.splice(0, step.passed);
  if ('value' in step) lane.value = step.value;
  if ('indexes' in step) lane.indexes = step.indexes;
  if (progress.position > lane.scanned.position) lane.scanned = { position: progress.position };
  return true;
}

/**
 * Stores a step together with the progress, or nothing. Losing the race for a log's next slot only means
 * appending again. False means that another writer moved the lane, or one of the step's own writes conflicted.
 */
export async function save(ports: Ports, lane: Lane, given: Step): Promise<boolean> {
  const { sends = [] } = given;
  const { outputs, forwarding } = placeResults(
    lane,
    sends.filter(({ notBefore }) => notBefore === undefined),
  );
  const step: Step = forwarding
    ? {
        ...given,
        wakeups: [],
        standing: { state: 'forwarding', forwarding: { ...forwarding, wakeups: given.wakeups } },
      }
    : given;
  const progress = progressAfter(lane, step);
  const progressLog = progressLogOf(lane.subscriber, lane.id);
  const others = [...(await postDelayed(ports, sends)), ...otherWrites(lane, progress, step)];
  if (!progressLog) others.push(await putProgress(ports, lane, progress, step));
  const targets = await Promise.all(
    outputs.map(async (output) => ({
      ...output,
      sealed: await seal(ports, output.log, output.content),
      head: progressLog ? lane.head : await readHead(ports, output.log),
    })),
  );

  for (let races = 1; ; races++) {
    const home = progressLog && targets[0];
    const next =
      home && sameLog(lane.id, home.log)
        ? pastOwnEvents(lane, progress, home.head?.sequence, home.content)
        : progress;
    const carried = home && {
      progress: { [lane.id.subscriber]: next },
      wakeups: wakeupsOf(lane, next, step),
    };
    const commits = targets.map(({ log, head, sealed, trail }) =>
      nextCommit(ports, log, head, sealed, carried ?? { trail }),
    );
    const startedAt = ports.clock.now();
    const conflicts = await write(ports, [...commits, ...others]);
    if (conflicts.length === 0) {
      if (home && commits[0]) lane.head = commitOf(home.log, commits[0].put);
      return accept(lane, next, step);
    }
    const raceMs = ports.clock.now() - startedAt;
    for (const { index, existing } of conflicts) {
      const target = targets[index];
      if (!target) return false;
      const winner = races === 1 && existing ? commitOf(target.log, existing) : undefined;
      target.head = await headAfterRace(ports, lane, target.log, winner, raceMs);
    }
    if (home && progressIn(home.head, lane.id.subscriber).revision !== lane.progress.revision) return false;
  }
}

const MAX_TURN_WAIT_MS = 250;

/**
 * The winner of a first race comes back with the conflict, and is likely the head. Subscribers that one event woke
 * take turns instead, since a read is cheaper than losing again. None waits for a publisher, who could starve it.
 */
async function headAfterRace(
  ports: Ports,
  lane: Lane,
  log: LogId,
  winner: Commit | undefined,
  raceMs: number,
): Promise<Commit | undefined> {
  const { turn = 0 } = lane.subscriber;
  if (winner) {
    const lostToRival = JSON.stringify(winner.progress) !== JSON.stringify(lane.head?.progress ?? {});
    if (turn <= 1 || !lostToRival) return winner;
    await ports.clock.sleep(Math.min((turn - 1) * 2 * raceMs, MAX_TURN_WAIT_MS));
  }
  return readHead(ports, log);
}

/** A lane that has seen the whole log also passes what it adds itself, so that its next read can start there. */
function pastOwnEvents(
  lane: Lane,
  progress: Progress,
  end: number | undefined,
  { events }: Content,
): Progress {
  const caughtUp = progress.position === end && !events.some((entry) => listensTo(lane.subscriber, entry));
  return caughtUp && lane.exhausted ? { ...progress, position: progress.position + events.length } : progress;
}
