import { LRUCache } from 'lru-cache';
import { checkedKey, nextState, opened } from '../../core/contracts/index.ts';
import {
  type Commit,
  commitsFrom,
  contentOf,
  eventEnvelope,
  hasCommitAfter,
  readHead,
  slotOf,
} from '../../core/log/index.ts';
import { getOrCreate, required } from '../../core/ports/index.ts';
import type { ReaderOptions, Runtime, SubscriberPlan, Wiring } from '../../core/runtime/index.ts';
import { CONFLICT, type LogId, retryOnConflict } from '../../core/store/index.ts';
import type { Aggregate, AggregateReader } from '../../model/aggregate.ts';
import { PermanentError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { readSnapshot, type Snapshot, spanOf } from './stored.ts';
import { type TrackedState, trackedState, Untrackable } from './tracked-state.ts';

/** Reading this much of a commit costs about as much as one more small event. */
const BYTES_PER_EVENT = 2000;

/** A load that takes long leaves a snapshot this often. */
const CHECKPOINT_MS = 5000;

/** Starting to track a state costs several copies of it, which a short fold would not win back. */
const EVENTS_BEFORE_TRACKING = 20;

/** One instance of an aggregate, as of the commit `head`. */
export interface Instance {
  /** The state is JSON text, so that no handler can change it. */
  readonly state: string;
  readonly head?: Commit;
  /** What a load has to read beyond the last snapshot, counted in small events. */
  readonly unsaved: number;
}

export interface LoadOptions {
  /** Stops after the event with this sequence. Default: the log's end. */
  readonly sequence?: number;
  /** An earlier instance to continue from. It is ignored if the log has grown by more than `snapshotEvery` commits. */
  readonly known?: Instance;
  /** Gets a snapshot now and then during a long load, so that the work outlasts the invocation. */
  checkpoint?(snapshot: Snapshot): Promise<unknown>;
}

export function subscriberOfAggregate({ commands, subscribers }: Wiring, { on }: Aggregate): SubscriberPlan {
  return required(subscribers[commands[on[0]?.type ?? '']?.handler ?? ''], "the aggregate's subscriber");
}

/**
 * The state after one more event. It may change the state passed in. Events that the aggregate does not list are
 * ignored.
 */
export function evolve(aggregate: Aggregate, state: unknown, event: Envelope): unknown {
  const type = aggregate.events.find((candidate) => candidate.type === event.type);
  return type
    ? nextState(aggregate, 'state', () => callEvolve(aggregate, state, opened(type, event)))
    : state;
}

function callEvolve(aggregate: Aggregate, state: unknown, event: Envelope): unknown {
  const returned = aggregate.evolve(state, event);
  if (returned !== undefined) return returned;
  throw new PermanentError('invalid-data', `evolve returned nothing for ${event.type}: return the state`);
}

/** Adds events to a state, which is given and returned as JSON text. */
export interface Folder {
  add(event: Envelope): void;
  text(): string;
}

/** With `tracks`, a long fold is quicker, but throws `Untrackable` on some states. */
export function folderOf(aggregate: Aggregate, start: string, tracks: boolean): Folder {
  let state: unknown = JSON.parse(start);
  let copies = 0;
  let tracked: TrackedState | undefined;
  return {
    add(event) {
      const type = aggregate.events.find((candidate) => candidate.type === event.type);
      if (!type) return;
      if (!tracks || copies++ < EVENTS_BEFORE_TRACKING) state = evolve(aggregate, state, event);
      else {
        tracked ??= trackedState(state);
        const message = opened(type, event);
        tracked.evolve((current) => callEvolve(aggregate, current, message));
      }
    },
    text: () => JSON.stringify(tracked ? tracked.current() : state),
  };
}

export function weightOf({ sequence, after, content, rewritten }: Commit): number {
  // Until a snapshot lies beyond an erasure, each load folds the whole log.
  if (rewritten) return Infinity;
  const bytes = content.blob === undefined ? (content.payload?.length ?? 0) : Infinity;
  return Math.max(1, sequence - after, bytes / BYTES_PER_EVENT);
}

export async function loadInstance(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  { known, sequence, checkpoint }: LoadOptions = {},
): Promise<Instance> {
  const { snapshotEvery, stream } = aggregate;
  const log = { stream, key };
  const end = sequence ?? Infinity;

  /** The erasures up to this commit had ended before the fold began. */
  let erasedBy = 0;

  /** Returns undefined if more than `maxCommits` follow the start, or if the fold may have met data that is erased now. */
  async function fold(start: Instance, maxCommits?: number, tracks = true): Promise<Instance | undefined> {
    const folder = folderOf(aggregate, start.state, tracks);
    let { head, unsaved } = start;
    let savedAt = runtime.clock.now();
    const from = head && slotOf(head.sequence + 1, head.number + 1);
    try {
      for await (const commit of commitsFrom(runtime, log, from, maxCommits && maxCommits + 1)) {
        if (commit.after >= end) break;
        if (commit.number - (start.head?.number ?? 0) > (maxCommits ?? Infinity)) return undefined;
        if (commit.rewritten && commit.number > erasedBy) return undefined;
        const due =
          spanOf(commit.sequence) > spanOf(commit.after) || runtime.clock.now() - savedAt > CHECKPOINT_MS;
        if (checkpoint && head && unsaved > 0 && due) {
          await checkpoint({ state: folder.text(), head });
          savedAt = runtime.clock.now();
        }
        const events = (await contentOf(runtime, commit)).events.slice(0, end - commit.after);
        for (const [index, entry] of events.entries()) folder.add(eventEnvelope(commit, entry, index));
        head = { ...commit, sequence: commit.after + events.length, content: {} };
        unsaved += weightOf(commit);
      }
      return head === start.head ? start : { state: folder.text(), head, unsaved };
    } catch (error) {
      if (tracks && error instanceof Untrackable) return fold(start, maxCommits, false);
      throw error;
    }
  }

  const continued = known && (await fold(known, snapshotEvery || undefined));
  if (continued) return continued;
  const loaded = await fold(await savedInstance(runtime, aggregate, log, sequence));
  return (
    loaded ??
    retryOnConflict(async () => {
      erasedBy = (await readHead(runtime, log))?.number ?? 0;
      return (await fold({ state: JSON.stringify(aggregate.initial), unsaved: 0 })) ?? CONFLICT;
    })
  );
}

/** For a reader: the instance with the events of every command whose reply anyone has seen. */
export async function latestInstance(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  known?: Instance,
): Promise<Instance> {
  const instance = await loadInstance(runtime, aggregate, key, { known });
  const isBehind = await hasCommitAfter(runtime, { stream: aggregate.stream, key }, instance.head);
  return isBehind ? loadInstance(runtime, aggregate, key, { known: instance }) : instance;
}

/** The latest snapshot at or before `sequence`, or else the initial state. */
export async function savedInstance(
  runtime: Runtime,
  aggregate: Aggregate,
  log: LogId,
  sequence?: number,
): Promise<Instance> {
  const { fingerprint = '' } = subscriberOfAggregate(runtime.wiring, aggregate);
  const snapshot = aggregate.snapshotEvery && (await readSnapshot(runtime, log, fingerprint, sequence));
  return { state: JSON.stringify(aggregate.initial), ...snapshot, unsaved: 0 };
}

/** A cached instance saves reading its snapshot. The log is still asked for what has come since. */
export function instanceCache(): LRUCache<string, Instance> {
  return new LRUCache({ max: 1000, maxSize: 16_000_000, sizeCalculation: ({ state }) => state.length });
}

/** What the readers of one aggregate share. */
interface Readers {
  readonly cache: LRUCache<string, Instance>;
  /** The loads that have been asked for and have read nothing yet, by key. */
  readonly starting: Map<string, Promise<Instance>>;
}

const readersByStore = new WeakMap<Runtime['store'], Map<Aggregate, Readers>>();

/** Only a request pays for the call that waits for a transaction. Behind a queue it would slow every event. */
export function aggregateReader(
  runtime: Runtime,
  aggregate: Aggregate,
  { inRequest, onRead }: ReaderOptions = {},
): AggregateReader<unknown> {
  const all = getOrCreate(readersByStore, runtime.store, () => new Map());
  const { cache, starting } = getOrCreate(all, aggregate, () => ({
    cache: instanceCache(),
    starting: new Map(),
  }));

  /** The handlers of a batch often ask for one key at once. A load that has begun is not shared, as it may be stale. */
  function loadTogether(key: string): Promise<Instance> {
    return getOrCreate(starting, key, async () => {
      await Promise.resolve();
      starting.delete(key);
      return loadInstance(runtime, aggregate, key, { known: cache.get(key) });
    });
  }

  return {
    async get(given) {
      const key = checkedKey(given, 'key');
      const instance = await (inRequest
        ? latestInstance(runtime, aggregate, key, cache.get(key))
        : loadTogether(key));
      cache.set(key, instance);
      const state: unknown = JSON.parse(instance.state);
      onRead?.({ stream: aggregate.stream, key }, state);
      return state;
    },
  };
}
