import { BatonError, PermanentError } from '../../../model/errors.ts';
import type { HandlerContext } from '../../../model/subscriber.ts';
import type { DeliveryState } from '../../log/progress.ts';
import type { CursorId } from '../../log/wake.ts';
import { limits } from '../../ports/limits.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { doubtSecrets } from '../../runtime/services.ts';
import { digest } from '../../store/keys.ts';
import type { Deadline, Invocation } from '../consumer.ts';
import type { Delivery } from '../cursors/cursor.ts';

/** A cursor whose `branch` starts with this handles events again on purpose, so it gets new idempotency keys. */
export const REPLAY_BRANCH = 'replay-';

/** A handler is told to stop this long before it is given up on. */
const ABORT_LEAD_MS = 1000;

/** Fails a message whose chain of causes is too long, as in a loop. If an operator retries it, the count restarts. */
export function withinHops(delivery: Delivery, { resumed }: DeliveryState): Delivery {
  if (delivery.entry.hops <= limits.hops) return delivery;
  if (resumed) return { ...delivery, entry: { ...delivery.entry, hops: 0 } };
  throw new PermanentError(
    'too-many-hops',
    `This chain of events is past the limit of ${limits.hops} hops. Is it a loop?`,
  );
}

/** The message that a handler is run for. */
interface Subject {
  readonly cursor: CursorId;
  readonly delivery: Delivery;
  readonly deliveryState: DeliveryState;
}

interface OwnDeadline extends Deadline {
  controller?: AbortController;
  reason?: Error;
}

/** Runs a handler with its context. A promise that it returns is rejected once its time is up. */
export function attempt<T>(
  invocation: Pick<Invocation, 'runtime' | 'handlerMs'>,
  { cursor, delivery, deliveryState }: Subject,
  handler: (context: HandlerContext) => T | Promise<T>,
): T | Promise<T> {
  return timed(invocation, deliveryState, (deadline) =>
    handler({
      // Getters, because most handlers need neither and both cost more than the rest of the call.
      get idempotencyKey() {
        const replay = cursor.branch?.startsWith(REPLAY_BRANCH) ? cursor.branch : '';
        return digest(cursor.subscriber, delivery.envelope.id, delivery.correction?.number ?? 0, replay);
      },
      get signal() {
        return deadline.signal();
      },
      attempt: (deliveryState.attempts ?? 0) + 1,
      now() {
        return new Date(invocation.runtime.clock.now());
      },
    }),
  );
}

/** Like `attempt`, for work that passes no context to the app's code. */
export function timed<T>(
  { runtime, handlerMs }: Pick<Invocation, 'runtime' | 'handlerMs'>,
  { attempts, resumed }: DeliveryState,
  work: (deadline: Deadline) => T | Promise<T>,
): T | Promise<T> {
  // A stale secret may have caused the last failure, which may have happened in another process.
  if (attempts || resumed) doubtSecrets(runtime);
  const deadline: OwnDeadline = {
    signal() {
      deadline.controller ??= new AbortController();
      if (deadline.reason) deadline.controller.abort(deadline.reason);
      return deadline.controller.signal;
    },
    throwIfPassed() {
      if (deadline.reason) throw deadline.reason;
    },
  };
  const result = work(deadline);
  return isPromise(result) ? withDeadline(runtime, handlerMs, deadline, result) : result;
}

export function isPromise<T>(value: T | Promise<T>): value is Promise<T> {
  return typeof (value as Partial<Promise<T>> | undefined)?.then === 'function';
}

function abort(deadline: OwnDeadline, reason: Error): void {
  deadline.reason ??= reason;
  deadline.controller?.abort(reason);
}

const stopListeners = new WeakMap<AbortSignal, Set<() => void>>();

/** A signal searches all its listeners whenever one is added or removed, so the running handlers share one. */
function listenersOf(stopping: AbortSignal): Set<() => void> {
  const known = stopListeners.get(stopping);
  if (known) return known;
  const listeners = new Set<() => void>();
  stopListeners.set(stopping, listeners);
  stopping.addEventListener('abort', () => {
    for (const listener of listeners) listener();
  });
  return listeners;
}

function withDeadline<T>(
  { clock, settings: { stopping } }: Runtime,
  ms: number,
  deadline: OwnDeadline,
  work: Promise<T>,
): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const lead = Math.min(ABORT_LEAD_MS, ms / 10);
    let cancel = clock.after(ms - lead, () => {
      const timeout = new BatonError('timeout', `The handler took more than ${ms / 1000} seconds`, {
        status: 504,
      });
      cancel = clock.after(lead, () => reject(timeout));
      abort(deadline, timeout);
    });
    // A clean stop ends the handler as an outage does, so that it counts neither as an attempt nor as a crash.
    const stop = (): void => {
      reject(stopping?.reason);
      abort(deadline, stopping?.reason);
    };
    const listeners = stopping && listenersOf(stopping).add(stop);
    Promise.resolve(work)
      .then(resolve, reject)
      .then(() => {
        cancel();
        listeners?.delete(stop);
      });
  });
}
