import { hasBrand, isPermanent, isRetryLater } from '../../../model/errors.ts';
import { exponential, type RetryPolicy, waitSeconds } from '../../../model/retry.ts';
import type { DeliveryState } from '../../log/progress.ts';
import { failureOf, loggable } from '../../ports/error-text.ts';
import { limits } from '../../ports/limits.ts';
import type { Write } from '../../ports/ports.ts';
import { doubtSecrets } from '../../runtime/services.ts';
import type { Invocation } from '../consumer.ts';
import type { Cursor, Delivery } from '../cursors/cursor.ts';
import { awaitsDeploy } from '../cursors/dropped-types.ts';
import { openIncident } from './incident.ts';

/** After this many corrections of one event by rules, it goes to a person. */
const MAX_REPAIRS = 3;

const NOT_READY_MS = { least: 1000, most: 30_000 };

/** How long a handler may put one message off with `RetryLater`, unless the error says otherwise. */
const MAX_ASKED_SECONDS = 86_400;

const DEFAULT_RETRY = exponential();

/** The state in which a cursor waits at a message, and the writes that go with it, such as an incident. */
export interface Hold {
  readonly deliveryState: DeliveryState;
  readonly writes: readonly Write[];
}

/** The longer a message has waited, the less often it is tried, so that a long rebuild costs few writes. */
function nextCheckTime(now: number, { envelope }: Delivery): number {
  const age = now - Date.parse(envelope.time);
  return Math.ceil(now + Math.min(Math.max(age / 4, NOT_READY_MS.least), NOT_READY_MS.most));
}

/** When to try again after a failure at `at`, or undefined if no attempt is left. `seconds` is a wait that was asked for. */
export function retryTime(
  policy: RetryPolicy,
  { attempts, at, seconds = -1 }: { attempts: number; at: number; seconds?: number },
  random: () => number,
): number | undefined {
  if (attempts >= policy.attempts) return undefined;
  const asked = Math.min(seconds, limits.delayDays * 86_400);
  return Math.ceil(at + (asked >= 0 ? asked : waitSeconds(policy, attempts, random())) * 1000);
}

/** The wait that an error asks for, if it is a `RetryLater` with a usable number. */
export function askedWaitSeconds(error: unknown): number | undefined {
  if (!isRetryLater(error) || !(typeof error.seconds === 'number' && error.seconds >= 0)) return undefined;
  return Math.min(Math.max(error.seconds, 1), limits.delayDays * 86_400);
}

/** Decides what follows a failed attempt: a retry, the repair delegate, or an incident. */
export async function holdFor(
  { runtime, consumer, registration }: Invocation,
  cursor: Pick<Cursor, 'id' | 'subscriber'>,
  { delivery, deliveryState, error }: { delivery: Delivery; deliveryState: DeliveryState; error: unknown },
): Promise<Hold> {
  let failure = failureOf(error);
  const attempts = (deliveryState.attempts ?? 0) + 1;
  const { repairs = 0, corrected, resumed, askedSeconds } = deliveryState;
  const brief = { name: failure.name, code: failure.code, message: failure.message.slice(0, 300) };
  const kept = { error: brief, repairs: repairs || undefined, corrected, resumed, askedSeconds };
  const withoutAttempt = (wait: DeliveryState): Hold => ({
    deliveryState: { ...kept, attempts: deliveryState.attempts, state: 'waiting', ...wait },
    writes: [],
  });
  if (hasBrand(error, 'not-ready') || awaitsDeploy(await registration, cursor, delivery))
    return withoutAttempt({ due: nextCheckTime(runtime.clock.now(), delivery) });
  const asked = consumer.countsRetryLater ? undefined : askedWaitSeconds(error);
  if (asked !== undefined && isRetryLater(error)) {
    const waited = askedSeconds ?? 0;
    const due = Math.ceil(runtime.clock.now() + asked * 1000);
    if (waited < (error.maxSeconds ?? MAX_ASKED_SECONDS))
      return withoutAttempt({ reason: 'retry-later', due, askedSeconds: waited + asked });
    const message = `After ${Math.round(waited)} seconds of waiting, the handler still asks to wait: ${failure.message}`;
    failure = { ...failure, message };
  }
  const failed: DeliveryState = { ...kept, attempts };
  const { id, type, correlationId } = delivery.envelope;
  const fields = { subscriber: cursor.id.subscriber, eventId: id, type, correlationId, attempts };
  runtime.monitor.report('handler-failed', { ...fields, ...loggable(error) });
  doubtSecrets(runtime);

  const policy = consumer.retryOf?.(delivery, cursor.id) ?? DEFAULT_RETRY;
  const wait = {
    attempts,
    at: runtime.clock.now(),
    seconds: isRetryLater(error) ? error.seconds : undefined,
  };
  const due = isPermanent(error) || asked !== undefined ? undefined : retryTime(policy, wait, runtime.random);
  if (due !== undefined) return { deliveryState: { ...failed, state: 'waiting', due }, writes: [] };
  if (cursor.subscriber.repairer && repairs < MAX_REPAIRS)
    return { deliveryState: { ...failed, state: 'repairing' }, writes: [] };
  return openIncident(runtime, cursor, delivery, failed, failure);
}
