import { checkedKey, nextState, opened } from '../../core/contracts/index.ts';
import { type Commit, commitsFrom, contentOf, eventEnvelope, slotOf } from '../../core/log/index.ts';
import type { Runtime, SubscriberPlan, Wiring } from '../../core/runtime/index.ts';
import type { LogId } from '../../core/store/index.ts';
import type { Aggregate, AggregateReader } from '../../model/aggregate.ts';
import type { Envelope } from '../../model/messages.ts';
import { readSnapshot, type Snapshot, spanOf } from './snapshots.ts';
import { type TrackedState, trackedState, Untrackable } from './tracked-state.ts';

/** Reading this much of a commit costs about as much as one more small event. */
const BYTES_PER_EVENT = 2000;

/** A load that takes long leaves a snapshot this often. */
const CHECKPOINT_MS = 5000;

/** Starting to track a state costs several copies of it, which a short fold would not win back. */
const EVENTS_BEFORE_TRACKING = 20;

/** One instance of an aggregate, as of the commit `head`. */
export interface Instance {
  /** As JSON text, which no handler can change. */
  readonly state: string;
  readonly head?: Commit;
  /** What a load has to read beyond the last snapshot, counted in small events. */
  readonly unsaved: number;
}

export interface LoadOptions {
  /** Stops after the event with this sequence. Default: the log's end. */
  readonly sequence?: number;
  /** An earlier instance to go on from, unless the log has grown much since. */
  readonly known?: Instance;
  /** Gets a snapshot now and then during a long load, so that the work outlasts the invocation. */
  checkpoint?(snapshot: Snapshot): Promise<unknown>;
}

export function subscriberOfAggregate({ commands, subscribers }: Wiring, { on }: Aggregate): SubscriberPlan {
  return subscribers[commands[on[0]?.type ?? '']?.handler ?? ''] as SubscriberPlan;
}

/** The state after one more event. The one passed in is used up. Events that the aggregate does not list leave it alone. */
export function evolve(aggregate: Aggregate, state: unknown, event: Envelope): unknown {
  const type = aggregate.events.find((candidate) => candidate.type === event.type);
  return type ? nextState(aggregate, 'state', () => aggregate.evolve(state, opened(type, event))) : state;
}

/** Adds events to a state, which is given and returned as JSON text. */
interface Folder {
  add(event: Envelope): void;
  text(): string;
}

function folderOf(aggregate: Aggregate, start: string, eventsBeforeTracking: number): Folder {
  let state: unknown = JSON.parse(start);
  let copies = 0;
  let tracked: TrackedState | undefined;
  return {
    add(event) {
      const type = aggregate.events.find((candidate) => candidate.type === event.type);
      if (!type) return;
      if (copies++ < eventsBeforeTracking) state = evolve(aggregate, state, event);
      else {
        tracked ??= trackedState(state);
        const message = opened(type, event);
        tracked.evolve((current) => aggregate.evolve(current, message));
      }
    },
    text: () => JSON.stringify(tracked ? tracked.current() : state),
  };
}

export function weightOf({ sequence, after, content }: Commit): number {
  const bytes = content.blob === undefined ? (content.payload?.length ?? 0) : Infinity;
  return Math.max(1, sequence - after, bytes / BYTES_PER_EVENT);
}

export async function loadInstance(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  options: LoadOptions = {},
): Promise<Instance> {
  const { snapshotEvery, stream } = aggregate;
  const { known, sequence } = options;
  const continued =
    known && (await fold(runtime, aggregate, key, known, options, snapshotEvery || undefined));
  if (continued) return continued;
  const { fingerprint = '' } = subscriberOfAggregate(runtime.wiring, aggregate);
  const snapshot = snapshotEvery && (await readSnapshot(runtime, { stream, key }, fingerprint, sequence));
  const start = { state: JSON.stringify(aggregate.initial), ...snapshot, unsaved: 0 };
  return (await fold(runtime, aggregate, key, start, options)) as Instance;
}

/** Undefined if more than `maxCommits` follow the start. */
async function fold(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  start: Instance,
  options: LoadOptions,
  maxCommits?: number,
): Promise<Instance | undefined> {
  const log = { stream: aggregate.stream, key };
  const attempt = (eventsBeforeTracking: number): Promise<Instance | undefined> =>
    foldWith(
      runtime,
      folderOf(aggregate, start.state, eventsBeforeTracking),
      log,
      start,
      options,
      maxCommits,
    );
  try {
    return await attempt(EVENTS_BEFORE_TRACKING);
  } catch (error) {
    if (error instanceof Untrackable) return attempt(Infinity);
    throw error;
  }
}

async function foldWith(
  runtime: Runtime,
  folder: Folder,
  log: LogId,
  start: Instance,
  { sequence = Infinity, checkpoint }: LoadOptions,
  maxCommits?: number,
): Promise<Instance | undefined> {
  let { head, unsaved } = start;
  let savedAt = runtime.clock.now();
  const from = head && slotOf(head.sequence + 1, head.number + 1);
  for await (const commit of commitsFrom(runtime, log, from, maxCommits && maxCommits + 1)) {
    if (commit.after >= sequence) break;
    if (commit.number - (start.head?.number ?? 0) > (maxCommits ?? Infinity)) return undefined;
    const due =
      spanOf(commit.sequence) > spanOf(commit.after) || runtime.clock.now() - savedAt > CHECKPOINT_MS;
    if (checkpoint && head && unsaved > 0 && due) {
      await checkpoint({ state: folder.text(), head });
      savedAt = runtime.clock.now();
    }
    const events = (await contentOf(runtime, commit)).events.slice(0, sequence - commit.after);
    for (const [index, entry] of events.entries()) folder.add(eventEnvelope(commit, entry, index));
    head = { ...commit, sequence: commit.after + events.length, content: {} };
    unsaved += weightOf(commit);
  }
  return head === start.head ? start : { state: folder.text(), head, unsaved };
}

export function aggregateReader(runtime: Runtime, aggregate: Aggregate): AggregateReader<unknown> {
  return {
    get: async (key) => JSON.parse((await loadInstance(runtime, aggregate, checkedKey(key, 'key'))).state),
  };
}
