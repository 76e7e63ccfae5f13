import { type Delivery, deleteProgress, subscriberName, worker } from '../../../core/delivery/index.ts';
import type { CursorId, Wake } from '../../../core/log/index.ts';
import { type Ports, required } from '../../../core/ports/index.ts';
import {
  eachRecord,
  type FunctionContext,
  provide,
  type Receiver,
  type Runtime,
} from '../../../core/runtime/index.ts';
import { digest, write } from '../../../core/store/index.ts';
import { inFormat } from '../../../http/formats.ts';
import { defineApp, messageTypesOf } from '../../../model/app.ts';
import { BatonError, RetryLater } from '../../../model/errors.ts';
import { service } from '../../../model/services.ts';
import { upcastInTopic } from '../reading/upcast.ts';
import type { Subscription } from '../stored.ts';
import { cursorOfWake, findSubscription, follows, loadTopicCursor } from '../subscriptions/subscription.ts';
import { credentialsOf } from './credentials.ts';
import { type Poster, poster, type WebhookAnswer } from './poster.ts';
import { signatureHeaders } from './signature.ts';

/** A receiver may ask for a pause of up to a day. */
const MAX_RETRY_AFTER_SECONDS = 86_400;

/** Delivers the events of ordered or of unordered push subscriptions. */
export function pusher(context: FunctionContext, ordered: boolean): Receiver {
  const { runtime } = context;
  const types = messageTypesOf(defineApp(context.modules));
  const post = service('baton.webhooks', { create: () => poster(runtime.settings) });
  /**
   * Each subscription is read again before each call, so that a pause, a new address or a new secret applies at once.
   */
  const current = new Map<string, Subscription>();
  const receive = worker(context, {
    kind: 'per-key',
    ordered,
    revisits: () => true,
    // A subscription's retry policy bounds its calls, whatever its receiver asks for.
    countsRetryLater: true,
    retryOf: (_, { subscriber }) => current.get(subscriber)?.retry,
    async halts({ id, progress }) {
      const subscription = await findSubscription(runtime, subscriberName(id.subscriber));
      // A cursor with no item is a side cursor that was dropped.
      if (!subscription?.url || progress.revision === 0) return true;
      current.set(id.subscriber, subscription);
      return subscription.paused || subscription.ordered !== ordered || !follows(subscription, id);
    },
    async handle(delivery, _, { id }) {
      const provided = (await provide(runtime, { post })) as { post: Poster };
      const upcast = { ...delivery, envelope: upcastInTopic(types, delivery.envelope) };
      await push(runtime, provided.post, required(current.get(id.subscriber), 'a subscription'), upcast);
      return {};
    },
  });
  const dropFinished = eachRecord<Wake>(context, ({ message }) =>
    dropIfFinished(runtime, cursorOfWake(message)),
  );
  return async (records, deadline) => [
    ...(await receive(records, deadline)),
    ...(await dropFinished(records, deadline)),
  ];
}

/**
 * Deletes a side cursor that is done. Counting a subscription's lag reads its side cursors, so they must not pile up.
 */
async function dropIfFinished(runtime: Runtime, id: CursorId): Promise<void> {
  if (id.branch === undefined) return;
  const { progress } = await loadTopicCursor(runtime, id);
  if (progress.position !== progress.until) return;
  await write(runtime, [deleteProgress(id, progress.revision)]);
}

/** Sends one event to a webhook. Unless a 2xx answer comes in time, it throws an error that leads to a retry. */
async function push(
  ports: Ports,
  post: Poster,
  subscription: Subscription,
  delivery: Delivery,
): Promise<void> {
  const { clock } = ports;
  const { url = '', ackSeconds, format } = subscription;
  const { signing, authorization } = await credentialsOf(ports, subscription);
  const time = clock.now();
  const body = JSON.stringify(inFormat(delivery.envelope, format));
  const headers = {
    'content-type': format === 'cloudevents' ? 'application/cloudevents+json' : 'application/json',
    'user-agent': 'baton-events',
    ...(authorization && { authorization }),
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

/**
 * The event's id, or its digest if a header cannot carry the id. Receivers drop repeats by this id, so an edited event
 * gets a new one.
 */
function webhookId({ envelope: { id }, correction }: Delivery): string {
  if (correction) return `msg_${digest(id, correction.number)}`;
  return /^[\w-]+$/.test(id) ? id : `msg_${digest(id)}`;
}

function failureFor({ status, retryAfter = '' }: WebhookAnswer, now: number): Error {
  const message = `The webhook answered ${status}${status >= 300 && status < 400 ? '. Redirects are not followed.' : ''}`;
  const date = /^[A-Z]/.test(retryAfter) ? Date.parse(retryAfter) : Number.NaN;
  const seconds = /^\d+(\.\d+)?$/.test(retryAfter) ? Number(retryAfter) : (date - now) / 1000;
  // A wait of zero seconds would use up the attempts at once.
  return seconds > 0
    ? new RetryLater(message, { seconds: Math.min(seconds, MAX_RETRY_AFTER_SECONDS) })
    : new BatonError('webhook-failed', message, { status: 502 });
}
