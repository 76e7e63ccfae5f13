import type { AnyCommand, Envelope, Refusal } from '../model/messages.ts';
import type { InputOf } from '../model/schema.ts';
import { awaitReply, countdown, post, type RequestOptions, type ResultOf } from './commands.ts';
import { ApiError, LONG_POLL_SECONDS, path, type Transport } from './transport.ts';

/** A temporary queue through which many requests get their replies with one poll. */
export interface ReplyQueue {
  readonly name: string;
  /** Sends a command and resolves to its result, as the client's `request` does. */
  request<C extends AnyCommand>(
    command: C,
    data: InputOf<C['schema']>,
    options?: RequestOptions,
  ): Promise<ResultOf<C>>;
  /** Closes the queue before it expires. Requests that are still waiting get their replies by their correlation ids. */
  close(): Promise<void>;
}

type Reply = { readonly result: unknown } | { readonly refusal: Refusal };

/** A reply can arrive before the response that gives its correlation id, so this many unclaimed replies are kept. */
const UNCLAIMED = 10_000;

export async function openReplyQueue(
  api: Transport,
  { seconds }: { seconds?: number } = {},
): Promise<ReplyQueue> {
  const { name } = await api.call<{ name: string }>('POST', '/reply-queues', {
    body: { seconds },
    repeatable: true,
  });
  const unclaimed = new Map<string, Reply>();
  /** A waiter's `settle` is called with its reply, or with nothing to make it stop waiting. */
  const waiting = new Set<{ correlationId: string; settle(reply?: Reply): void }>();
  let cursor: string | undefined;
  let polling: AbortController | undefined;

  async function poll(own: AbortController): Promise<void> {
    try {
      while (!own.signal.aborted) {
        const call = { query: { cursor, limit: 1000, wait: LONG_POLL_SECONDS }, signal: own.signal };
        const page = await api.call<{ events: Envelope<string, Reply>[]; cursor: string }>(
          'GET',
          path`/reply-queues/${name}`,
          call,
        );
        cursor = page.cursor;
        for (const { correlationId, data } of page.events) unclaimed.set(correlationId, data);
        for (const waiter of waiting)
          if (unclaimed.has(waiter.correlationId)) waiter.settle(unclaimed.get(waiter.correlationId));
        for (const oldest of unclaimed.keys())
          if (unclaimed.size <= UNCLAIMED || !unclaimed.delete(oldest)) break;
      }
    } catch {
      if (!own.signal.aborted) for (const waiter of waiting) waiter.settle();
    }
  }

  function arrival(correlationId: string, seconds: number, signal?: AbortSignal): Promise<Reply | undefined> {
    return new Promise((resolve) => {
      const giveUp = (): void => settle();
      const timer = setTimeout(giveUp, seconds * 1000);
      const settle = (reply?: Reply): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', giveUp);
        waiting.delete(waiter);
        // Polling stops when nobody waits, so that no open request keeps the process alive.
        if (waiting.size === 0) polling?.abort();
        resolve(reply);
      };
      const waiter = { correlationId, settle };
      signal?.addEventListener('abort', giveUp);
      waiting.add(waiter);
      if (polling && !polling.signal.aborted) return;
      polling = new AbortController();
      void poll(polling);
    });
  }

  return {
    name,
    async request(command, data, options = {}) {
      const left = countdown(options);
      const { correlationId } = (await post(api, command, data, options, { wait: 0, replyTo: name })).body;
      const reply =
        unclaimed.get(correlationId) ??
        (await arrival(correlationId, Math.min(left(), LONG_POLL_SECONDS), options.signal));
      unclaimed.delete(correlationId);
      // The queue has ended, or the reply is slow, or it went to the queue of an earlier request with this key.
      if (!reply) return awaitReply(api, correlationId, { ...options, timeoutSeconds: left() });
      if ('result' in reply) return reply.result;
      throw new ApiError(409, { ...reply.refusal, status: 409, correlationId });
    },
    async close() {
      for (const waiter of waiting) waiter.settle();
      await api.call('DELETE', path`/reply-queues/${name}`).catch((error) => {
        if (error.status !== 404) throw error;
      });
    },
  };
}
