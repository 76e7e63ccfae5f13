import { hasBrand, isPermanent, isRetryLater } from '../../model/errors.ts';
import { exponential, type RetryPolicy, waitSeconds } from '../../model/retry.ts';
import type { DeliveryState } from '../log/progress.ts';
import { failureOf, loggable } from '../ports/error-text.ts';
import { limits } from '../ports/limits.ts';
import type { Write } from '../ports/ports.ts';
import { doubtSecrets } from '../runtime/services.ts';
import type { Invocation } from './consumer.ts';
import type { Cursor, Delivery } from './cursor.ts';
import { openIncident } from './incident.ts';

/** After this many corrections of one event by rules, it goes to a person. */
const MAX_REPAIRS = 3;

const NOT_READY_MS = { least: 1000, most: 30_000 };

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

/** Decides what follows a failed attempt: a retry, the repair delegate, or an incident. */
export async function holdFor(
  { runtime, consumer }: Invocation,
  cursor: Pick<Cursor, 'id' | 'subscriber'>,
  { delivery, deliveryState, error }: { delivery: Delivery; deliveryState: DeliveryState; error: unknown },
): Promise<Hold> {
  const failure = failureOf(error);
  const attempts = (deliveryState.attempts ?? 0) + 1;
  const { repairs = 0, corrected, resumed } = deliveryState;
  const brief = { name: failure.name, code: failure.code, message: failure.message.slice(0, 300) };
  if (hasBrand(error, 'not-ready')) {
    const kept = { attempts: deliveryState.attempts, repairs: deliveryState.repairs, corrected, resumed };
    const due = nextCheckTime(runtime.clock.now(), delivery);
    return { deliveryState: { ...kept, error: brief, state: 'waiting', due }, writes: [] };
  }
  const failed: DeliveryState = { attempts, error: brief, repairs: repairs || undefined, corrected, resumed };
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
  const due = isPermanent(error) ? undefined : retryTime(policy, wait, runtime.random);
  if (due !== undefined) return { deliveryState: { ...failed, state: 'waiting', due }, writes: [] };
  if (cursor.subscriber.repairer && repairs < MAX_REPAIRS)
    return { deliveryState: { ...failed, state: 'repairing' }, writes: [] };
  return openIncident(runtime, cursor, delivery, failed, failure);
}
