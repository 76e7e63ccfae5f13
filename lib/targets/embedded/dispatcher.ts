import { loggable } from '../../core/ports/error-text.ts';
import type { Ports, Wakeup } from '../../core/ports/ports.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import type { Receiver } from '../../core/runtime/runtime.ts';
import { isolation } from './isolation.ts';
import { lingering } from './lingering.ts';
import { BATCH_SIZE, type Group, type Queued, type SqliteQueues } from './queues.ts';

/** How many groups of one queue are handled at once. */
const CONCURRENCY = 128;
/** A function that limits its concurrency gets several groups at once, as from SQS, so that its work can share writes. */
const GROUPS_PER_BATCH = 10;
const REDELIVERY_MS = 1000;

interface QueueState {
  readonly ready: Set<string>;
  /** One iterator is kept, because a new one would first step over every deleted entry of the set. */
  readonly nextReady: Iterator<string>;
  readonly busy: Map<string, 'running' | 'again'>;
  invocations: number;
}

function emptyQueue(): QueueState {
  const ready = new Set<string>();
  return { ready, nextReady: ready.values(), busy: new Map(), invocations: 0 };
}

export interface LocalFunction {
  readonly receive: Receiver;
  readonly invocationMs: number;
  readonly concurrency?: number;
  /** The function runs none of the app's code, so it is never suspected of a crash. */
  readonly harmless?: boolean;
  /** No flow waits for the function, so it starts a little later and gets more messages at a time. */
  readonly lingers?: boolean;
}

export interface Dispatcher {
  /** Tells the dispatcher that a group has a message. */
  offer(group: Group, message?: Wakeup['message']): void;
  /** Starts no more invocations. */
  stop(): void;
  /** Takes back the starts that this process has counted, because it is stopping cleanly and has not crashed. */
  forgetStarts(): Promise<void>;
}

/** Does what Lambda does for a FIFO queue: invokes its function, with each group in one invocation at a time. */
export function dispatcher(
  { clock, monitor }: Pick<Ports, 'clock' | 'monitor'>,
  queues: SqliteQueues,
  functions: ReadonlyMap<string, LocalFunction>,
  track: (work: Promise<void>) => void,
): Dispatcher {
  const states = new Map<string, QueueState>();
  const failedBefore = new Set<string>();
  const counted = new Set<string>();
  const suspects = isolation(clock);
  const linger = lingering(track);
  let stopped = false;

  function offer({ queue, group }: Group, message?: Wakeup['message']): void {
    // Only a commit's wake-up is likely to be followed by more. A job that wakes a view waits for it.
    if (functions.get(queue)?.lingers && message && 'commit' in message)
      linger(`${queue} ${group}`, () => offerNow(queue, group));
    else offerNow(queue, group);
  }

  function offerNow(queue: string, group: string): void {
    const state = states.get(queue) ?? emptyQueue();
    states.set(queue, state);
    if (state.busy.has(group)) state.busy.set(group, 'again');
    else state.ready.add(group);
    startReady(queue, state);
  }

  function startReady(queue: string, state: QueueState): void {
    const { ready, nextReady, busy } = state;
    const limit = functions.get(queue)?.concurrency;
    while (!stopped && ready.size > 0 && state.invocations < (limit ?? CONCURRENCY)) {
      const length = Math.min(ready.size, limit ? GROUPS_PER_BATCH : 1);
      const groups: string[] = [];
      while (groups.length < length) groups.push(nextReady.next().value);
      for (const group of groups) {
        ready.delete(group);
        busy.set(group, 'running');
      }
      state.invocations++;
      const release = (more: boolean): void => {
        for (const group of groups) {
          if (more || busy.get(group) === 'again') ready.add(group);
          busy.delete(group);
        }
        state.invocations--;
        startReady(queue, state);
      };
      track(
        deliver(queue, groups).then(release, (error) => {
          if (stopped) return;
          monitor.report('delivery-failed', { queue, ...loggable(error) });
          clock.after(REDELIVERY_MS, () => release(true));
        }),
      );
    }
  }

  /** Returns whether the groups may have more messages. */
  async function deliver(queue: string, groups: readonly string[]): Promise<boolean> {
    const records = groups.flatMap((group) => queues.peek({ queue, group }));
    if (records.length === 0) return false;
    const failed = new Set(await isolated(queue, records, () => invoke(queue, records)));
    const done = records.map(({ id }) => id).filter((id) => !failed.has(id));
    await queues.remove(done);
    for (const id of done) {
      failedBefore.delete(id);
      counted.delete(id);
    }
    if (failed.size > 0) throw new Unavailable(`${failed.size} messages will be delivered again`);
    return records.length >= BATCH_SIZE;
  }

  /**
   * One crash proves nothing, so a backlog runs at full speed. Only messages that a second crash interrupted are
   * suspects.
   */
  async function isolated<T>(queue: string, records: readonly Queued[], work: () => Promise<T>): Promise<T> {
    const starts = Math.max(...records.map((record) => record.starts));
    if (starts > 0) return starts === 1 ? suspects.briefly(work) : suspects.alone(work);
    if (records.some(({ leftOver }) => leftOver)) await suspects.finished();
    // New work could crash the process during a suspect's last attempt, and the suspect would get the blame.
    else if (suspects.hasLoneRun() && !functions.get(queue)?.harmless) await suspects.finished();
    return work();
  }

  async function invoke(queue: string, records: readonly Queued[]): Promise<readonly string[]> {
    const fn = functions.get(queue);
    if (!fn) return [];
    if (stopped) return records.map(({ id }) => id);
    const leftOver = records.filter((record) => record.leftOver && !failedBefore.has(record.id));
    if (leftOver.length > 0 && !fn.harmless) {
      for (const { id } of leftOver) counted.add(id);
      await queues.countStart(leftOver.map(({ id }) => id));
    }
    const batch = records.map(({ id, message, starts }) => ({
      id,
      message,
      redelivered: starts > 0 || failedBefore.has(id),
    }));
    for (const { id } of records) failedBefore.add(id);
    return fn.receive(batch, clock.now() + fn.invocationMs);
  }

  return {
    offer,
    stop() {
      stopped = true;
    },
    async forgetStarts() {
      if (counted.size > 0) await queues.uncountStart([...counted]);
    },
  };
}
