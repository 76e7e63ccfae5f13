import { type Commit, contentOf, eventEnvelope, readBackwards, slotOf } from '../../core/log/index.ts';
import { sum } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import type { LogId } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { Envelope } from '../../model/messages.ts';
import { evolve, type Instance, savedInstance, weightOf } from './state.ts';

/** A longer fold is left to the worker, which has the time for it and leaves a snapshot. */
const MOST = { commits: 100, events: 250 };

/** Other writers add to a log without making snapshots, so it may be somewhat more than `snapshotEvery` ahead. */
const SPARE_COMMITS = 5;

/** An instance, and all that its log holds after it. */
export interface Recent {
  readonly start: Instance;
  readonly commits: readonly Commit[];
  readonly events: readonly Envelope[];
}

/**
 * Reads the end of a log, at the same time as its snapshot unless an earlier instance is `known`. Returns undefined if
 * much has happened since either, or an erasure has.
 */
export async function readRecent(
  runtime: Runtime,
  aggregate: Aggregate,
  log: LogId,
  known: Instance | undefined,
): Promise<Recent | undefined> {
  const limit = Math.min((aggregate.snapshotEvery || Infinity) + SPARE_COMMITS, MOST.commits);
  const from = known?.head && slotOf(known.head.sequence + 1, known.head.number + 1);
  const [newest, first] = await Promise.all([
    readBackwards(runtime, log, { from, limit }),
    known ?? savedInstance(runtime, aggregate, log),
  ]);
  const numberOf = ({ head }: Instance): number => head?.number ?? 0;
  const leavesGap = (start: Instance): boolean => (newest.at(-1)?.number ?? 0) > numberOf(start) + 1;
  const isOutdated = (start: Instance): boolean =>
    leavesGap(start) || newest.some(({ rewritten, number }) => rewritten && number > numberOf(start));
  const start = known && isOutdated(known) ? await savedInstance(runtime, aggregate, log) : first;
  const commits = newest.filter(({ number }) => number > numberOf(start)).reverse();
  const count = sum(commits.map(({ sequence, after }) => sequence - after));
  if (isOutdated(start) || count > MOST.events) return undefined;
  const eventsOf = async (commit: Commit): Promise<Envelope[]> =>
    (await contentOf(runtime, commit)).events.map((entry, index) => eventEnvelope(commit, entry, index));
  return { start, commits, events: (await Promise.all(commits.map(eventsOf))).flat() };
}

export function foldRecent(aggregate: Aggregate, { start, commits, events }: Recent): Instance {
  const head = commits.at(-1);
  if (!head) return start;
  const state = events.reduce((sofar, event) => evolve(aggregate, sofar, event), JSON.parse(start.state));
  const unsaved = commits.reduce((sum, commit) => sum + weightOf(commit), start.unsaved);
  return { state: JSON.stringify(state), head: { ...head, content: {} }, unsaved };
}
