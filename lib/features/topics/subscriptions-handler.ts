import { byType } from '../../core/contracts/values.ts';
import { progressKeyOf } from '../../core/delivery/cursor.ts';
import { subscriberName } from '../../core/delivery/incident.ts';
import { worker } from '../../core/delivery/worker.ts';
import type { LaneId, Wake } from '../../core/log/wake.ts';
import type { QueueRecord } from '../../core/ports/ports.ts';
import { eachRecord } from '../../core/runtime/receive.ts';
import type { Receiver, Role, RoleContext, Runtime } from '../../core/runtime/runtime.ts';
import { provide } from '../../core/runtime/services.ts';
import { write } from '../../core/store/items.ts';
import { defineApp } from '../../model/app.ts';
import { service } from '../../model/services.ts';
import { tendLane } from './leases.ts';
import { type Poster, poster } from './poster.ts';
import { push } from './push.ts';
import { findSubscription, follows, loadTopicLane, type Subscription } from './subscription.ts';
import { upcastInTopic } from './upcast.ts';

const laneOf = ({ subscriber = '', stream, key, branch }: Wake): LaneId => ({
  subscriber,
  stream,
  key,
  branch,
});

/** Serves every subscription: a wake-up calls a webhook, or looks after the leases of a pull. */
export const create: Role = (context) => {
  const { runtime } = context;
  const pushers = { ordered: pusher(context, true), unordered: pusher(context, false) };

  return async (batch, deadline) => {
    const bySubscriber = new Map<string, QueueRecord<Wake>[]>();
    for (const record of batch as readonly QueueRecord<Wake>[]) {
      const { subscriber } = laneOf(record.message);
      if (!bySubscriber.get(subscriber)?.push(record)) bySubscriber.set(subscriber, [record]);
    }
    const failed = [...bySubscriber].map(async ([subscriber, records]) => {
      const subscription = await findSubscription(runtime, subscriberName(subscriber));
      if (!subscription) return [];
      const own = records.filter(({ message }) => follows(subscription, laneOf(message)));
      if (subscription.url) return pushers[subscription.ordered ? 'ordered' : 'unordered'](own, deadline);
      const tend = eachRecord<Wake>(context, ({ message }) =>
        tendLane(runtime, subscription, laneOf(message), message),
      );
      return tend(own, deadline);
    });
    await Promise.allSettled(failed);
    return (await Promise.all(failed)).flat();
  };
};

function pusher(context: RoleContext, ordered: boolean): Receiver {
  const { runtime } = context;
  const types = byType(defineApp(context.modules).messages.map(({ type }) => type));
  const post = service('baton.webhooks', { create: () => poster(runtime.settings) });
  /** As read just before each call, so that a pause, a new address or a new secret counts at once. */
  const current = new Map<string, Subscription>();
  const receive = worker(context, {
    kind: 'follower',
    ordered,
    revisits: () => true,
    retryOf: (_, { subscriber }) => current.get(subscriber)?.retry,
    async halts({ id, progress }) {
      const subscription = await findSubscription(runtime, subscriberName(id.subscriber));
      // A lane with no item is a side lane that was dropped.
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
  const dropFinished = eachRecord<Wake>(context, ({ message }) => dropIfFinished(runtime, laneOf(message)));
  return async (records, deadline) => [
    ...(await receive(records, deadline)),
    ...(await dropFinished(records, deadline)),
  ];
}

/** Counting a subscription's lag reads its side lanes, so those that are done must not pile up. */
async function dropIfFinished(runtime: Runtime, id: LaneId): Promise<void> {
  if (id.branch === undefined) return;
  const { subscriber, progress } = await loadTopicLane(runtime, id);
  if (progress.position !== progress.until) return;
  await write(runtime, [{ delete: progressKeyOf(subscriber, id), expect: progress.revision }]);
}
