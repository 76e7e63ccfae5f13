import { commitOf, isRewrite } from '../../log/commit.ts';
import { decodeContent, hears } from '../../log/entries.ts';
import { loggable } from '../../ports/error-text.ts';
import type { Item, Shortcut, Store, Wakeup } from '../../ports/ports.ts';
import type { EarlyWakeups } from '../../runtime/plan.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { logOfPartition, streams } from '../../store/keys.ts';
import { storedWakeups, wakeForEvents, wakeupsForSends } from './commit-wakeups.ts';

/** A worker holds its wake-ups for at most this long, so that those of a batch's commits share their calls. */
export const GATHER_MS = 10;

/** An invocation waits no longer for its wake-ups to be accepted, because by then the relay has sent them too. */
const MAX_WAIT_MS = 250;

/** After a send that failed or was too slow, a queue is left to the relay for this long. */
const PAUSE_MS = 10_000;

export interface EarlyWaker {
  /** The runtime to work with. Each write that it stores is followed by its wake-ups. */
  readonly runtime: Runtime;
  /** Runs an invocation, and sends the wake-ups that are left before it ends. */
  invoke<T>(work: () => Promise<T>): Promise<T>;
}

/**
 * Has a process send the wake-ups of its own writes, which saves the delay of the stream and the bus. The relay sends
 * them all again, so any of them may be lost, and no failure here reaches the writer.
 */
export function earlyWaker(runtime: Runtime, plan: EarlyWakeups | undefined, gatherMs = 0): EarlyWaker {
  if (!plan) return { runtime, invoke: (work) => work() };
  const { clock, queues, monitor } = runtime;
  const shortcuts: Shortcut[] = [];
  const gathered = new Map<string, Wakeup[]>();
  const sending = new Set<Promise<void>>();
  const pausedUntil = new Map<string, number>();
  let cancelGathering: (() => void) | undefined;

  function attempt(queue: string, call: () => Promise<unknown>): void {
    const pause = (): void => void pausedUntil.set(queue, clock.now() + PAUSE_MS);
    const ended = new Promise<void>((resolve) => {
      const cancel = clock.after(MAX_WAIT_MS, () => {
        pause();
        resolve();
      });
      call()
        .then(
          () => pausedUntil.delete(queue),
          (error) => {
            pause();
            monitor.report('early-wakeup-failed', { queue, ...loggable(error) });
          },
        )
        .finally(() => {
          cancel();
          resolve();
        });
    });
    sending.add(ended);
    void ended.then(() => sending.delete(ended));
  }

  function flush(): void {
    cancelGathering?.();
    cancelGathering = undefined;
    for (const [queue, wakeups] of gathered) attempt(queue, () => queues.send(wakeups, { bestEffort: true }));
    gathered.clear();
  }

  function gather(wakeups: readonly Wakeup[]): void {
    for (const wakeup of wakeups) {
      const { queue, message } = wakeup;
      if ((pausedUntil.get(queue) ?? 0) > clock.now()) continue;
      const shortcut = shortcuts.find((one) => one.queue === queue && one.kind === message.kind);
      if (shortcut) attempt(queue, () => shortcut.take(message));
      else if (!gathered.get(queue)?.push(wakeup)) gathered.set(queue, [wakeup]);
    }
    if (gatherMs === 0) flush();
    else if (gathered.size > 0) cancelGathering ??= clock.after(gatherMs, flush);
  }

  const store: Store = {
    ...runtime.store,
    async write(writes) {
      const conflicts = await runtime.store.write(writes);
      if (conflicts.length === 0)
        gather(writes.flatMap((write) => ('put' in write ? earlyWakeupsOf(plan, write.put) : [])));
      return conflicts;
    },
  };
  return {
    runtime: { ...runtime, store, shortcuts },
    async invoke(work) {
      try {
        return await work();
      } finally {
        flush();
        await Promise.all(sending);
      }
    },
  };
}

/** The wake-ups for an item that its writer sends early. The relay and the rules send all of them too. */
function earlyWakeupsOf({ queues, listeners }: EarlyWakeups, item: Item): Wakeup[] {
  const wakeups = storedWakeups(item).filter(({ at }) => at === undefined);
  const log = logOfPartition(item.pk);
  // Content that is in a blob would have to be read back, so it is left to the relay.
  if (log && item.payload !== undefined && !isRewrite(item)) {
    const commit = commitOf(log, item);
    const content = decodeContent(item.payload);
    if (content.sends.some(({ notBefore = 0 }) => notBefore <= commit.time))
      wakeups.push(...wakeupsForSends(commit, content));
    const events = streams.isInternal(log.stream) ? [] : content.events.filter(({ imported }) => !imported);
    const woken = new Set(
      events.flatMap((entry) =>
        (Object.hasOwn(listeners, entry.type) ? (listeners[entry.type] ?? []) : [])
          .filter((listener) => hears(listener, entry))
          .map(({ id }) => id),
      ),
    );
    for (const queue of woken) wakeups.push({ queue, ...wakeForEvents(commit, content) });
  }
  return wakeups.filter(({ queue }) => queues.includes(queue));
}
