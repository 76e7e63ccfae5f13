import type { Delivery } from '../../core/delivery/index.ts';
import type { Clock } from '../../core/ports/index.ts';
import { digest } from '../../core/store/index.ts';
import { BatonError, RetryLater } from '../../model/errors.ts';
import type { Poster, WebhookAnswer } from './poster.ts';
import { signatureHeaders } from './signature.ts';
import type { Subscription } from './subscription.ts';

/** A receiver may ask for a pause of up to a day. */
const MAX_RETRY_AFTER_SECONDS = 86_400;

/** Sends one event to a webhook. Anything but a 2xx in time is thrown, as a failure that may pass. */
export async function push(
  clock: Clock,
  post: Poster,
  subscription: Subscription,
  delivery: Delivery,
): Promise<void> {
  const { url = '', secrets = [], ackSeconds } = subscription;
  const time = clock.now();
  const body = JSON.stringify(delivery.envelope);
  const signing = secrets.filter(({ until = Infinity }) => until > time).map(({ secret }) => secret);
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'baton-events',
    ...signatureHeaders(signing, { id: webhookId(delivery), time, body }),
  };
  const timeout = new AbortController();
  const cancel = clock.after(ackSeconds * 1000, () => timeout.abort());
  const answer = await post({ url, headers, body }, timeout.signal)
    .catch((cause: Error & { code?: string }) => {
      const [code, message] = timeout.signal.aborted
        ? ['webhook-timeout', `The webhook did not answer within ${ackSeconds} seconds`]
        : ['webhook-unreachable', `The webhook gave no answer: ${cause.message || cause.code}`];
      throw new BatonError(code, message, { status: 504 });
    })
    .finally(cancel);
  if (answer.status < 200 || answer.status > 299) throw failureFor(answer, clock.now());
}

/** The event's id, if a header can carry it. Receivers drop repeats by it, so an edited event gets another. */
function webhookId({ envelope: { id }, correction }: Delivery): string {
  if (correction) return `msg_${digest(id, correction.number)}`;
  return /^[\w-]+$/.test(id) ? id : `msg_${digest(id)}`;
}

function failureFor({ status, retryAfter = '' }: WebhookAnswer, now: number): Error {
  const message = `The webhook answered ${status}${status >= 300 && status < 400 ? '. Redirects are not followed.' : ''}`;
  const date = /^[A-Z]/.test(retryAfter) ? Date.parse(retryAfter) : Number.NaN;
  const seconds = /^\d+(\.\d+)?$/.test(retryAfter) ? Number(retryAfter) : (date - now) / 1000;
  // A wait of nothing would use up the attempts at once.
  return seconds > 0
    ? new RetryLater(message, { seconds: Math.min(seconds, MAX_RETRY_AFTER_SECONDS) })
    : new BatonError('webhook-failed', message, { status: 502 });
}
