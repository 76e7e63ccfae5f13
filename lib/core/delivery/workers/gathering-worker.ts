import pMap from 'p-map';
import type { Batch } from '../../../model/views/index.ts';
import type { Wake } from '../../log/wake.ts';
import { chunks } from '../../ports/chunks.ts';
import { distinct } from '../../ports/distinct.ts';
import type { QueueRecord } from '../../ports/ports.ts';
import { splitByKind, wholeBatch } from '../../runtime/receive.ts';
import type { Receiver } from '../../runtime/runtime.ts';
import { write } from '../../store/items.ts';
import type { Stored } from '../../store/records.ts';
import { consumePerKey } from '../attempts/per-key.ts';
import { withCursors } from '../attempts/prepare.ts';
import type { BatchPermits, CursorRef, Invocation, PerKeyConsumer } from '../consumer.ts';
import { CALLS_AT_ONCE } from '../reconciling/catch-up.ts';
import type { BatchMessage, Gathered } from '../stored-batches.ts';
import { wakeCursor } from '../waking/wake.ts';
import { nextBatch, putGathered, putSuspected, putThrottled } from './gathered.ts';
import { invoker, loadWoken, type WorkerContext } from './worker.ts';
import { writeTogether } from './write-together.ts';

/** A wake-up from a rebuild, a retry or an operator is about events that have waited already, so it waits this long at most. */
const BRIEF_WAIT_SECONDS = 1;

/** How many logs that have failed are tried side by side. */
const RETRIES_AT_ONCE = 10;

/** With keys of the greatest length, an entry of this many wake-ups still fits an item. */
const WAKES_PER_ENTRY = 50;

/**
 * Makes the function of a subscriber that takes the events of many logs in one `flush`. A wake-up is only added to a
 * list. The messages that work off that list share one group, so one invocation at a time calls the consumer.
 */
export function gatheringWorker(context: WorkerContext, consumer: PerKeyConsumer, batch: Batch): Receiver {
  const { runtime, self } = context;
  const invoke = invoker(context, consumer);

  async function add({ reconciled, ...entry }: Gathered & Pick<BatchMessage, 'reconciled'>): Promise<void> {
    await write(runtime, [
      await putGathered(runtime, self.id, { ...entry, due: Math.ceil(entry.due) }, reconciled),
    ]);
  }

  async function addAll(
    wakes: readonly Wake[],
    due: number,
    flags: { apart?: true; reconciled?: true } = {},
  ): Promise<void> {
    for (const some of chunks(wakes, WAKES_PER_ENTRY)) await add({ wakes: some, due, ...flags });
  }

  function gather(records: readonly QueueRecord<Wake>[]): Promise<void> {
    const messages = records.map(({ message }) => message);
    const wakes = messages.map(({ types, nonce, ...wake }) => wake);
    const isNew = wakes.every(({ branch }) => branch === undefined);
    const seconds = isNew ? batch.seconds : Math.min(batch.seconds, BRIEF_WAIT_SECONDS);
    // A reconciliation's wake-ups have a nonce. So do a few others, which then only cost a new timer.
    const reconciled = messages.some(({ nonce }) => nonce) || undefined;
    return addAll(wakes, runtime.clock.now() + seconds * 1000, { reconciled });
  }

  async function workOff(records: readonly QueueRecord<BatchMessage>[], deadline: number): Promise<void> {
    const messages = records.map(({ message }) => message);
    // A timer that has fired is due, even if this machine's clock is behind.
    const timers = messages.map(({ due = 0 }) => due);
    const isReconciled = messages.some(({ reconciled }) => reconciled);
    const invocation = invoke(records, deadline);
    const permits = context.limitBatches?.(invocation, isReconciled);
    for (let isFirst = true; ; isFirst = false) {
      const now = Math.max(runtime.clock.now(), ...timers);
      const entries = await nextBatch(runtime, self.id, batch, now);
      const [first] = entries;
      if (!first) return;
      // Time is up, and these entries' own messages may already be consumed. An empty entry sends new messages for
      // them.
      if (!invocation.hasTime()) return add({ wakes: [], due: first.value.due });
      const { queuedAt, crashed = invocation.recovering && isFirst } = first.value;
      // Timers that fired during the wait at a throttle were consumed. The note's `due` is the time of the latest.
      if (queuedAt !== undefined) timers.push(first.value.due);
      const note = { due: Math.max(now, ...timers) };
      // The permit is taken first, so that the batch's logs are not read again each time that it has to keep waiting.
      if (permits && (queuedAt !== undefined || crashed) && !(await permits.take(queuedAt)))
        return wait(permits, { ...note, crashed: crashed || undefined });
      // One crash is more likely the machine's fault than an event's, so only a second takes the batch apart.
      const recovering = entries.some(({ value }) => value.suspected);
      const oldest = entries.find(({ value }) => value.queuedAt === undefined);
      if (crashed && oldest && !recovering) await write(runtime, [await putSuspected(runtime, oldest)]);
      await runBatch(
        { ...invocation, consumer: permits?.consumer ?? consumer, recovering },
        entries,
        permits,
      );
      if (permits?.queuedAt() !== undefined) return wait(permits, note);
    }
  }

  async function wait(permits: BatchPermits, note: Pick<Gathered, 'due' | 'crashed'>): Promise<void> {
    await write(runtime, [await putThrottled(runtime, self.id, { ...note, queuedAt: permits.queuedAt() })]);
  }

  /** If a throttle stops it, the entries stay in the list. The logs that are done then have nothing pending. */
  async function runBatch(
    invocation: Invocation<PerKeyConsumer>,
    entries: readonly Stored<Gathered>[],
    permits: BatchPermits | undefined,
  ): Promise<void> {
    const isStopped = (): boolean => permits?.queuedAt() !== undefined;
    const dues = entries.map(({ value }) => value.due);
    const wakes = entries.flatMap(({ value }) => value.wakes);
    const refs = await loadWoken(invocation, wakes, self.id);
    const alone = new Set(refs.filter((ref) => invocation.recovering || hasFailed(ref)));
    for (const branch of distinct(refs.map(({ cursor }) => cursor.id.branch))) {
      const together = refs.filter((ref) => !alone.has(ref) && ref.cursor.id.branch === branch);
      const { untouched, unfinished, parts } = await writeTogether(invocation, together, batch.size);
      // The parts of a failed batch go to the front of the list. Otherwise the whole batch would fail again with each
      // permit.
      for (const part of parts) await addAll(part.map(wakeOf), Math.min(...dues) - 1, { apart: true });
      if (isStopped()) return;
      const unused = untouched.flatMap(({ cursor }) => cursor.wakes.map((wake) => ({ ...wake, branch })));
      await addAll(unused, dues.at(-1) ?? 0);
      // A long log goes behind the others that are due.
      await addAll(unfinished.map(wakeOf), runtime.clock.now());
    }
    const mayCrash =
      invocation.recovering || refs.some(({ cursor }) => cursor.progress.deliveryState.crashes);
    await pMap(alone, (ref) => withCursors(invocation, [ref], () => consumePerKey(invocation, ref)), {
      concurrency: mayCrash || permits ? 1 : RETRIES_AT_ONCE,
    });
    if (isStopped()) return;
    // Each entry is deleted by itself, because a delete in a transaction costs double.
    await pMap(entries, ({ key }) => write(runtime, [{ delete: key }]), { concurrency: CALLS_AT_ONCE });
  }

  return splitByKind('batch', wholeBatch(context, workOff), wholeBatch(context, gather));
}

function wakeOf({ cursor }: CursorRef): Wake {
  return wakeCursor(cursor.id).message;
}

/** A log whose next event has failed stays out of batches, so that it cannot spoil one again. */
function hasFailed({ cursor: { progress } }: CursorRef): boolean {
  const { attempts, crashes, repairs, resumed } = progress.deliveryState;
  return Boolean(attempts || crashes || repairs || resumed || progress.singlyUntil);
}
