import { type Contract, contract, leaveForResume, wakeCursor } from '../../../core/delivery/index.ts';
import type { CursorId } from '../../../core/log/index.ts';
import { type Ports, required } from '../../../core/ports/index.ts';
import { type Runtime, type SubscriberPlan, subscriberOf } from '../../../core/runtime/index.ts';
import { digest, JOBS_FUNCTION, putRecord, write } from '../../../core/store/index.ts';
import { knownView, madeBy } from '../generations.ts';
import type { AnyProjection } from '../planning/plan.ts';
import { type Generation, type OutdatedMessage, postponedKey, type Table, tableOf } from '../stored.ts';
import { type Announce, announcer } from './changes.ts';

/** A wake-up that is postponed during a deploy comes again after one to two of these periods. */
const POSTPONE_MS = 10_000;

/** Code that is still without a generation after one to two of these periods gets one from the jobs function. */
const OUTDATED_MS = 60_000;

/** What the workers of all kinds of view share. */
export interface Projector<P> extends Pick<Contract, 'open' | 'retryOf'> {
  readonly projection: P;
  /** The cursors that a wake-up stands for: one for each generation. A paused view has none. */
  cursorsOf(cursor: CursorId): Promise<CursorId[]>;
  /** Whether the cursor's generation is being built. */
  revisits(cursor: CursorId): boolean;
  /** The view's plan, with the place where the cursor's generation keeps its progress. */
  planFor(cursor: CursorId): SubscriberPlan;
  /** The table of the cursor's generation. */
  tableFor(cursor: CursorId): Table;
  /** Undefined if no watcher needs to hear of the changes to that table. */
  announcerFor(cursor: CursorId): Announce | undefined;
}

/** Makes a worker follow each log once for every generation of its own code. */
export function projector<P extends AnyProjection>(
  runtime: Runtime,
  id: string,
  projection: P,
): Projector<P> {
  const { open, retryOf } = contract(runtime, id, { ...projection, emits: [] });
  const plan = required(subscriberOf(runtime.wiring, id), `the subscriber ${id}`);
  const isOwn = madeBy(plan);
  const seen = new Map<string | undefined, Generation>();
  let hasLiveGeneration = false;

  async function cursorsOf(cursor: CursorId): Promise<CursorId[]> {
    const { generations, paused, pause } = await knownView(runtime, id);
    if (paused && (await leaveForResume(runtime, cursor, pause))) return [];
    const [newest] = generations;
    if (!newest || !isOwn(newest)) {
      await postpone(runtime, cursor, subscriberOf(runtime.wiring, cursor.subscriber)?.fingerprint);
      return [];
    }
    for (const generation of generations) seen.set(generation.id, generation);
    hasLiveGeneration = generations.some((generation) => isOwn(generation) && generation.status === 'live');
    // The newest generation gets events first, so that readers never see older rows after a switch.
    return generations
      .filter((generation) => isOwn(generation) && (cursor.branch ?? generation.id) === generation.id)
      .map((generation) => ({ ...cursor, branch: generation.id }));
  }

  function announcerFor({ branch = '' }: CursorId): Announce | undefined {
    if (projection.kind !== 'projection' || !projection.live) return undefined;
    if (seen.get(branch)?.status !== 'building') return announcer(runtime, projection);
    // A live generation of the same code announces the same changes, without the history that a rebuild goes through.
    if (hasLiveGeneration) return undefined;
    // Readers take a per-key row from a generation that is being built, and a cross-key row only after the switch.
    return announcer(runtime, projection, projection.key ? branch : undefined);
  }

  return {
    projection,
    announcerFor,
    open,
    retryOf,
    cursorsOf,
    revisits: ({ branch }) => seen.get(branch)?.status === 'building',
    planFor({ branch }) {
      const shares = seen.get(branch)?.sharesProgress ? plan.sharedProgress : undefined;
      return { ...plan, sharedProgress: shares && { ...shares, always: true } };
    },
    tableFor: ({ branch = '' }) => tableOf(id, seen.get(branch) ?? { id: branch, indexes: [] }),
  };
}

/**
 * New code runs before its deploy has given it a generation, and the deploy may yet be rolled back. So the wake-up is
 * kept for whichever code stays. The wake-ups of one cursor and period share a record, and only the first is written.
 */
async function postpone(ports: Ports, cursor: CursorId, fingerprint: string | undefined): Promise<void> {
  const at = (Math.floor(ports.clock.now() / POSTPONE_MS) + 2) * POSTPONE_MS;
  const nonce = digest(cursor.stream, cursor.key, cursor.branch ?? '', at);
  const later = (Math.floor(at / OUTDATED_MS) + 2) * OUTDATED_MS;
  const message: OutdatedMessage = {
    kind: 'view-outdated',
    subscriber: cursor.subscriber,
    fingerprint,
    at: later,
  };
  const wakeups = [
    { ...wakeCursor(cursor, { nonce }), at },
    { queue: JOBS_FUNCTION, group: digest(cursor.subscriber), message, at: later },
  ];
  const options = { expect: 0, expires: at / 1000, wakeups };
  await write(ports, [await putRecord(ports, postponedKey(cursor.subscriber, nonce), undefined, options)]);
}
