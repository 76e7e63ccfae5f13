import { type Commit, shareContent } from '../../log/commit.ts';
import { commitsAfter } from '../../log/read.ts';
import type { CursorId, Wake } from '../../log/wake.ts';
import { groupBy } from '../../ports/group-by.ts';
import type { Ports, QueueRecord } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { subscribersIn } from '../../runtime/queues.ts';
import { reportInterruption } from '../../runtime/receive.ts';
import { type FunctionContext, handlerSeconds, type Receiver } from '../../runtime/runtime.ts';
import { partitions } from '../../store/keys.ts';
import { consumeBatch } from '../attempts/batch.ts';
import { consumePerKey } from '../attempts/per-key.ts';
import { COMMIT_MS, withCursors } from '../attempts/prepare.ts';
import type { Consumer, CursorRef, Invocation } from '../consumer.ts';
import { hasOnlyStaleWakes } from '../cursors/backlog.ts';
import { type Cursor, loadCursor } from '../cursors/cursor.ts';
import { mayHaveCrashed } from '../failures/crashes.ts';

/** Cursors share the read of a backlog up to this many commits. If it is longer, each cursor reads the log itself. */
const SHARED_COMMITS = 50;

/** One of the subscribers that a function serves. It gets every event of its types, however old. */
export interface Member {
  /** The cursors of members that have the same batch consumer can share a transaction. */
  readonly consumer: Consumer;
  /** The cursors that a wake-up stands for, each with the plan to load it by. A paused member has none. */
  cursorsOf(cursor: CursorId): Promise<readonly { id: CursorId; subscriber: SubscriberPlan }[]>;
}

/** A cursor that a batch has woken. */
interface Woken {
  readonly id: CursorId;
  readonly subscriber: SubscriberPlan;
  readonly consumer: Consumer;
  readonly records: QueueRecord<Wake>[];
}

interface Loaded extends Woken {
  readonly ref: CursorRef;
}

/**
 * Makes a function that serves several subscribers from one queue. Each has its own cursors, so each fails and waits
 * alone. In crash recovery one cursor runs at a time, so that a crash is counted against the subscriber that caused it.
 */
export function sharedWorker(context: FunctionContext, members: ReadonlyMap<string, Member>): Receiver {
  const { runtime, self } = context;
  const subscribers = subscribersIn(runtime.wiring, self.id);
  const handlerMs = handlerSeconds(self) * 1000;
  const registration = Promise.resolve({ homes: {}, since: {} });

  /** The cursors that these records wake. They all name one log and branch. */
  async function wokenBy(records: readonly [QueueRecord<Wake>, ...QueueRecord<Wake>[]]): Promise<Woken[]> {
    const { stream, key, branch } = records[0].message;
    const found = await Promise.all(
      subscribers.map(async (plan) => {
        const member = members.get(plan.id);
        const own = records.filter(({ message }) => concerns(message, plan));
        if (!member || own.length === 0) return [];
        const cursors = await member.cursorsOf({ subscriber: plan.id, stream, key, branch });
        return cursors.map(({ id, subscriber }) => ({
          id,
          subscriber,
          consumer: member.consumer,
          records: own,
        }));
      }),
    );
    return found.flat();
  }

  async function load(woken: Woken): Promise<Loaded> {
    const wakes = woken.records.map(({ message }) => message);
    return { ref: { cursor: await loadCursor(runtime, woken.subscriber, woken.id, wakes) }, ...woken };
  }

  return async (batch, deadline) => {
    const records = batch as readonly QueueRecord<Wake>[];
    const recovering = records.some(mayHaveCrashed);
    const hasTime = (): boolean => runtime.clock.now() + handlerMs + COMMIT_MS < deadline;
    const failed = new Set<string>();

    /** Gives the work's results. If it is interrupted, it gives none, and the records are delivered again. */
    const settle = <T>(
      concerned: readonly Pick<Woken, 'records'>[],
      work: Promise<T[] | undefined>,
    ): Promise<T[]> =>
      work.then(
        (results = []) => results,
        (error) => {
          reportInterruption(context, error);
          for (const { id } of concerned.flatMap((one) => one.records)) failed.add(id);
          return [];
        },
      );

    /** Runs cursors that have one consumer. */
    async function run(cursors: readonly Loaded[]): Promise<undefined> {
      const consumer = cursors[0]?.consumer;
      if (!consumer) return;
      const refs = cursors.map(({ ref }) => ref);
      const invocation: Invocation = { runtime, consumer, registration, recovering, handlerMs, hasTime };
      await withCursors(invocation, refs, async () => {
        if (consumer.kind === 'batch') await consumeBatch({ ...invocation, consumer }, refs);
        else for (const ref of refs) await consumePerKey({ ...invocation, consumer }, ref);
      });
    }

    async function loadTogether(ofOneLog: readonly Woken[]): Promise<Loaded[]> {
      const loaded = await Promise.all(ofOneLog.map(load));
      const following = loaded.filter(({ consumer, id }) => !consumer.revisits?.(id));
      await shareBacklog(
        runtime,
        following.map(({ ref }) => ref.cursor),
      );
      return loaded;
    }

    const alike = groupBy(records, ({ message }) =>
      JSON.stringify([message.stream, message.key, message.branch]),
    );
    const found = await Promise.all(alike.map((same) => settle([{ records: same }], wokenBy(same))));
    const logs = groupBy(oncePerCursor(found.flat()), ({ id }) => partitions.log(id));
    if (recovering) {
      for (const woken of logs.flat())
        await settle(
          [woken],
          load(woken).then((loaded) => run([loaded])),
        );
    } else {
      const loaded = await Promise.all(logs.map((ofOneLog) => settle(ofOneLog, loadTogether(ofOneLog))));
      const runs = groupBy(loaded.flat(), ({ consumer, id }) =>
        consumer.kind === 'batch' ? consumer : `${id.subscriber} ${partitions.log(id)}`,
      );
      await Promise.all(runs.map((cursors) => settle(cursors, run(cursors))));
    }
    return [...failed];
  };
}

function concerns({ subscriber, stream, types }: Wake, { id, homes, on }: SubscriberPlan): boolean {
  if (subscriber !== undefined) return subscriber === id;
  return Object.hasOwn(homes, stream) && (types?.some((type) => on.includes(type)) ?? true);
}

/** Several records can stand for one cursor, and a transaction takes an item only once. */
function oncePerCursor(all: readonly Woken[]): Woken[] {
  return groupBy(all, ({ id }) => JSON.stringify([id.subscriber, id.stream, id.key, id.branch])).map(
    (same) => ({
      ...same[0],
      records: same.flatMap(({ records }) => records),
    }),
  );
}

/**
 * Reads one log for all these cursors. It reads to the end of the log, and not only the commit that a wake-up names, so
 * that events which follow each other closely share a write. Their own wake-ups then find nothing to do.
 */
async function shareBacklog(ports: Ports, cursors: readonly Cursor[]): Promise<void> {
  const ready = cursors
    .filter((cursor) => !cursor.progress.deliveryState.state && !hasOnlyStaleWakes(cursor))
    .sort((a, b) => a.progress.position - b.progress.position);
  const [earliest] = ready;
  if (!earliest) return;
  const rest = commitsAfter(
    ports,
    { stream: earliest.id.stream, key: earliest.id.key },
    earliest.progress.position,
  );
  const commits: Commit[] = [];
  while (commits.length < SHARED_COMMITS) {
    const next = await rest.next();
    if (next.done) {
      if (ready.length > 1) for (const commit of commits) shareContent(commit);
      for (const cursor of ready) cursor.source = commits.values();
      return;
    }
    commits.push(next.value);
  }
  earliest.source = (async function* (): AsyncGenerator<Commit> {
    yield* commits;
    yield* rest;
  })();
}
