import type { CursorId, Wake } from '../../log/wake.ts';
import type { QueueRecord } from '../../ports/ports.ts';
import { required } from '../../ports/required.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { reportInterruption } from '../../runtime/receive.ts';
import { registrationCache, subscriberOf } from '../../runtime/registry.ts';
import { type FunctionContext, handlerSeconds, type Receiver, type Runtime } from '../../runtime/runtime.ts';
import { consumeBatch } from '../attempts/batch.ts';
import { delayQueueOf, runDelayQueue } from '../attempts/delayed.ts';
import { consumePerKey } from '../attempts/per-key.ts';
import { COMMIT_MS, withCursors } from '../attempts/prepare.ts';
import type { BatchPermits, Consumer, CursorRef, Invocation, PerKeyConsumer } from '../consumer.ts';
import { loadCursor } from '../cursors/cursor.ts';
import { mayHaveCrashed } from '../failures/crashes.ts';

/** The records of one batch that are about one cursor. */
interface WakeGroup {
  readonly id: CursorId;
  readonly records: QueueRecord<Wake>[];
}

export interface WorkerContext extends FunctionContext {
  /** Adds the function's limits to its consumer, if it has any. */
  readonly limit?: (consumer: PerKeyConsumer) => PerKeyConsumer;
  /** The same for one invocation of a subscriber with `batch`. */
  readonly limitBatches?: (invocation: Invocation<PerKeyConsumer>, isReconciled: boolean) => BatchPermits;
}

/** Makes the invocations of a subscriber's function. They share its cached registration. */
export function invoker<C extends Consumer>(
  { runtime, self }: FunctionContext,
  consumer: C,
): (records: readonly QueueRecord[], deadline: number) => Invocation<C> {
  const readRegistration = registrationCache(runtime, planOf(runtime, self.id));
  const handlerMs = handlerSeconds(self) * 1000;
  return (records, deadline) => {
    const recovering = records.some(mayHaveCrashed);
    // Not awaited here, so that a cold process reads it at the same time as the first progress.
    const registration = readRegistration();
    registration.catch(() => undefined);
    const hasTime = (): boolean => runtime.clock.now() + handlerMs + COMMIT_MS < deadline;
    return { runtime, consumer, registration, recovering, handlerMs, hasTime };
  };
}

/** Makes a subscriber's function. A handler's failure is stored as progress, so only an outage redelivers a record. */
export function worker(context: WorkerContext, given: Consumer): Receiver {
  const { self, limit } = context;
  const consumer = limit && given.kind === 'per-key' ? limit(given) : given;
  const invoke = invoker(context, consumer);

  return async (batch, deadline) => {
    const records = batch as readonly QueueRecord<Wake>[];
    const invocation = invoke(records, deadline);
    const { recovering } = invocation;

    const groups = groupByCursor(records, self.id);
    const failed = new Set<string>();
    const settle = (concerned: readonly WakeGroup[], work: Promise<void>): Promise<void> =>
      work.catch((error) => {
        reportInterruption(context, error);
        for (const group of concerned) for (const { id } of group.records) failed.add(id);
      });
    const forEach = async <T>(all: Iterable<T>, work: (one: T) => Promise<void>): Promise<void> => {
      if (recovering) for (const one of all) await work(one);
      else await Promise.all([...all].map(work));
    };

    const delayQueues = new Map<string, { groups: Set<WakeGroup>; refs: CursorRef[] }>();
    const answer = async (concerned: readonly WakeGroup[]): Promise<void> => {
      for (const ref of await work(invocation, concerned)) {
        const name = delayQueueOf(invocation, ref);
        if (name === undefined) continue;
        const woken = delayQueues.get(name) ?? { groups: new Set(), refs: [] };
        delayQueues.set(name, woken);
        woken.refs.push(ref);
        for (const group of concerned) woken.groups.add(group);
      }
    };
    const together = consumer.kind === 'batch' && !recovering;
    await forEach(together ? [groups] : groups.map((group) => [group]), (some) => settle(some, answer(some)));
    // Several cursors of a batch can be in one delay queue, which must not run twice at once.
    await forEach(delayQueues, ([name, woken]) =>
      settle([...woken.groups], runDelayQueue(invocation, name, woken.refs)),
    );
    return [...failed];
  };
}

function groupByCursor(records: readonly QueueRecord<Wake>[], defaultSubscriber: string): WakeGroup[] {
  const groups = new Map<string, WakeGroup>();
  for (const record of records) {
    const { subscriber = defaultSubscriber, stream, key, branch } = record.message;
    const id = { subscriber, stream, key, branch };
    const name = nameOf(id);
    const group = groups.get(name) ?? { id, records: [] };
    group.records.push(record);
    groups.set(name, group);
  }
  return [...groups.values()];
}

async function work(invocation: Invocation, groups: readonly WakeGroup[]): Promise<CursorRef[]> {
  const refs = await loadCursors(invocation, groups);
  const { consumer } = invocation;
  await withCursors(invocation, refs, async () => {
    if (consumer.kind === 'per-key')
      for (const ref of refs) await consumePerKey({ ...invocation, consumer }, ref);
    else if (invocation.recovering)
      for (const ref of refs) await consumeBatch({ ...invocation, consumer }, [ref]);
    else await consumeBatch({ ...invocation, consumer }, refs);
  });
  return refs;
}

/** The cursors that these wake-ups stand for, each once. */
export function loadWoken(
  invocation: Invocation,
  wakes: readonly Wake[],
  subscriber: string,
): Promise<CursorRef[]> {
  const records = wakes.map((message) => ({ id: '', message, redelivered: false }));
  return loadCursors(invocation, groupByCursor(records, subscriber));
}

async function loadCursors(
  { runtime, consumer }: Invocation,
  groups: readonly WakeGroup[],
): Promise<CursorRef[]> {
  // Two groups can stand for one cursor, and a transaction takes an item only once.
  const cursors = new Map<string, { id: CursorId; wakes: Wake[] }>();
  for (const group of groups) {
    for (const id of (await consumer.cursorsOf?.(group.id)) ?? [group.id]) {
      const name = nameOf(id);
      const earlier = cursors.get(name)?.wakes ?? [];
      cursors.set(name, { id, wakes: [...earlier, ...group.records.map(({ message }) => message)] });
    }
  }
  return Promise.all(
    [...cursors.values()].map(async ({ id, wakes }) => ({
      cursor: await loadCursor(runtime, planOf(runtime, id.subscriber), id, wakes),
    })),
  );
}

function planOf({ wiring }: Runtime, id: string): SubscriberPlan {
  return required(subscriberOf(wiring, id), `the subscriber ${id}`);
}

function nameOf({ subscriber, stream, key, branch }: CursorId): string {
  return JSON.stringify([subscriber, stream, key, branch]);
}
