import type { CursorId, Wake } from '../log/wake.ts';
import type { QueueRecord } from '../ports/ports.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { reportInterruption } from '../runtime/receive.ts';
import { registrationCache, subscriberOf } from '../runtime/registry.ts';
import { type FunctionContext, handlerSeconds, type Receiver } from '../runtime/runtime.ts';
import { consumeBatch } from './batch.ts';
import type { BatchConsumer, Consumer, CursorRef, PerKeyConsumer, Run } from './consumer.ts';
import { mayHaveCrashed } from './crashes.ts';
import { loadCursor } from './cursor.ts';
import { delayQueueOf, runDelayQueue } from './delayed.ts';
import { consumePerKey } from './per-key.ts';
import { COMMIT_MS, withCursors } from './prepare.ts';

/** The records of one batch that are about one cursor. */
interface Call {
  readonly id: CursorId;
  readonly records: QueueRecord<Wake>[];
}

/** Makes the function of a subscriber. A record comes again only if Baton's own store failed; a handler's failure is progress. */
export function worker(context: FunctionContext, consumer: Consumer): Receiver {
  const { runtime, self } = context;
  const readRegistration = registrationCache(
    runtime,
    subscriberOf(runtime.wiring, self.id) as SubscriberPlan,
  );
  const handlerMs = handlerSeconds(self) * 1000;

  return async (batch, deadline) => {
    const records = batch as readonly QueueRecord<Wake>[];
    const careful = records.some(mayHaveCrashed);
    // Not awaited here, so that a cold process reads it side by side with the first progress.
    const registration = readRegistration();
    registration.catch(() => undefined);
    const hasTime = (): boolean => runtime.clock.now() + handlerMs + COMMIT_MS < deadline;
    const run: Run = { runtime, consumer, registration, careful, handlerMs, hasTime };

    const calls = callsIn(records, self.id);
    const failed = new Set<string>();
    const settle = (concerned: readonly Call[], work: Promise<void>): Promise<void> =>
      work.catch((error) => {
        reportInterruption(context, error);
        for (const call of concerned) for (const { id } of call.records) failed.add(id);
      });
    const inTurn = async <T>(all: Iterable<T>, work: (one: T) => Promise<void>): Promise<void> => {
      if (careful) for (const one of all) await work(one);
      else await Promise.all([...all].map(work));
    };

    const delayQueues = new Map<string, { calls: Set<Call>; refs: CursorRef[] }>();
    const answer = async (concerned: readonly Call[]): Promise<void> => {
      for (const ref of await work(run, concerned)) {
        const name = delayQueueOf(run, ref);
        if (name === undefined) continue;
        const woken = delayQueues.get(name) ?? { calls: new Set(), refs: [] };
        delayQueues.set(name, woken);
        woken.refs.push(ref);
        for (const call of concerned) woken.calls.add(call);
      }
    };
    const together = consumer.kind === 'batch' && !careful;
    await inTurn(together ? [calls] : calls.map((call) => [call]), (some) => settle(some, answer(some)));
    // Several cursors of a batch can be in one delay queue, which must not run twice at once.
    await inTurn(delayQueues, ([name, woken]) =>
      settle([...woken.calls], runDelayQueue(run, name, woken.refs)),
    );
    return [...failed];
  };
}

function callsIn(records: readonly QueueRecord<Wake>[], defaultSubscriber: string): Call[] {
  const calls = new Map<string, Call>();
  for (const record of records) {
    const { subscriber = defaultSubscriber, stream, key, branch } = record.message;
    const id = { subscriber, stream, key, branch };
    const call = calls.get(nameOf(id)) ?? { id, records: [] };
    call.records.push(record);
    calls.set(nameOf(id), call);
  }
  return [...calls.values()];
}

async function work(run: Run, calls: readonly Call[]): Promise<CursorRef[]> {
  const refs = await loadCursors(run, calls);
  await withCursors(run, refs, async () => {
    if (run.consumer.kind === 'per-key')
      for (const ref of refs) await consumePerKey(run as Run<PerKeyConsumer>, ref);
    else if (run.careful) for (const ref of refs) await consumeBatch(run as Run<BatchConsumer>, [ref]);
    else await consumeBatch(run as Run<BatchConsumer>, refs);
  });
  return refs;
}

async function loadCursors({ runtime, consumer }: Run, calls: readonly Call[]): Promise<CursorRef[]> {
  // Two calls can stand for one cursor, and a transaction takes an item only once.
  const cursors = new Map<string, { id: CursorId; wakes: Wake[] }>();
  for (const call of calls) {
    for (const id of (await consumer.cursorsOf?.(call.id)) ?? [call.id]) {
      const earlier = cursors.get(nameOf(id))?.wakes ?? [];
      cursors.set(nameOf(id), { id, wakes: [...earlier, ...call.records.map(({ message }) => message)] });
    }
  }
  return Promise.all(
    [...cursors.values()].map(async ({ id, wakes }) => {
      const subscriber = subscriberOf(runtime.wiring, id.subscriber) as SubscriberPlan;
      return { cursor: await loadCursor(runtime, subscriber, id, wakes) };
    }),
  );
}

function nameOf({ subscriber, stream, key, branch }: CursorId): string {
  return JSON.stringify([subscriber, stream, key, branch]);
}
