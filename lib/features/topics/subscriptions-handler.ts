import { byType } from '../../core/contracts/index.ts';
import { deleteProgress, subscriberName, worker } from '../../core/delivery/index.ts';
import type { CursorId, Wake } from '../../core/log/index.ts';
import type { QueueRecord } from '../../core/ports/index.ts';
import {
  eachRecord,
  type FunctionContext,
  type HandlerFactory,
  provide,
  type Receiver,
  type Runtime,
} from '../../core/runtime/index.ts';
import { write } from '../../core/store/index.ts';
import { defineApp } from '../../model/app.ts';
import { service } from '../../model/services.ts';
import { tendCursor } from './leases.ts';
import { type Poster, poster } from './poster.ts';
import { push } from './push.ts';
import { findSubscription, follows, loadTopicCursor, type Subscription } from './subscription.ts';
import { upcastInTopic } from './upcast.ts';

const cursorOf = ({ subscriber = '', stream, key, branch }: Wake): CursorId => ({
  subscriber,
  stream,
  key,
  branch,
});

/** Serves every subscription: a wake-up calls a webhook, or looks after the leases of a pull. */
export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const pushers = { ordered: pusher(context, true), unordered: pusher(context, false) };

  return async (batch, deadline) => {
    const bySubscriber = new Map<string, QueueRecord<Wake>[]>();
    for (const record of batch as readonly QueueRecord<Wake>[]) {
      const { subscriber } = cursorOf(record.message);
      if (!bySubscriber.get(subscriber)?.push(record)) bySubscriber.set(subscriber, [record]);
    }
    const failed = [...bySubscriber].map(async ([subscriber, records]) => {
      const subscription = await findSubscription(runtime, subscriberName(subscriber));
      if (!subscription) return [];
      const own = records.filter(({ message }) => follows(subscription, cursorOf(message)));
      if (subscription.url) return pushers[subscription.ordered ? 'ordered' : 'unordered'](own, deadline);
      const tend = eachRecord<Wake>(context, ({ message }) =>
        tendCursor(runtime, subscription, cursorOf(message), message),
      );
      return tend(own, deadline);
    });
    await Promise.allSettled(failed);
    return (await Promise.all(failed)).flat();
  };
};

function pusher(context: FunctionContext, ordered: boolean): Receiver {
  const { runtime } = context;
  const types = byType(defineApp(context.modules).messages.map(({ type }) => type));
  const post = service('baton.webhooks', { create: () => poster(runtime.settings) });
  /** As read just before each call, so that a pause, a new address or a new secret counts at once. */
  const current = new Map<string, Subscription>();
  const receive = worker(context, {
    kind: 'per-key',
    ordered,
    revisits: () => true,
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
      await push(runtime.clock, provided.post, current.get(id.subscriber) as Subscription, upcast);
      return {};
    },
  });
  const dropFinished = eachRecord<Wake>(context, ({ message }) => dropIfFinished(runtime, cursorOf(message)));
  return async (records, deadline) => [
    ...(await receive(records, deadline)),
    ...(await dropFinished(records, deadline)),
  ];
}

/** Counting a subscription's lag reads its side cursors, so those that are done must not pile up. */
async function dropIfFinished(runtime: Runtime, id: CursorId): Promise<void> {
  if (id.branch === undefined) return;
  const { progress } = await loadTopicCursor(runtime, id);
  if (progress.position !== progress.until) return;
  await write(runtime, [deleteProgress(id, progress.revision)]);
}
