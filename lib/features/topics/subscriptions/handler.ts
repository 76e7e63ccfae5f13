import { subscriberName } from '../../../core/delivery/index.ts';
import type { Wake } from '../../../core/log/index.ts';
import type { QueueRecord } from '../../../core/ports/index.ts';
import { eachRecord, type HandlerFactory } from '../../../core/runtime/index.ts';
import { wakePullCursor } from '../pull/edit-leases.ts';
import { pusher } from '../push/pusher.ts';
import { cursorOfWake, findSubscription, follows } from './subscription.ts';

/** Serves every subscription. A wake-up calls a webhook, or updates the leases of a pull subscription. */
export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const pushers = { ordered: pusher(context, true), unordered: pusher(context, false) };

  return async (batch, deadline) => {
    const bySubscriber = new Map<string, QueueRecord<Wake>[]>();
    for (const record of batch as readonly QueueRecord<Wake>[]) {
      const { subscriber } = cursorOfWake(record.message);
      if (!bySubscriber.get(subscriber)?.push(record)) bySubscriber.set(subscriber, [record]);
    }
    const failed = [...bySubscriber].map(async ([subscriber, records]) => {
      const subscription = await findSubscription(runtime, subscriberName(subscriber));
      if (!subscription) return [];
      const own = records.filter(({ message }) => follows(subscription, cursorOfWake(message)));
      if (subscription.url) return pushers[subscription.ordered ? 'ordered' : 'unordered'](own, deadline);
      const tend = eachRecord<Wake>(context, ({ message }) =>
        wakePullCursor(runtime, subscription, cursorOfWake(message), message),
      );
      return tend(own, deadline);
    });
    await Promise.allSettled(failed);
    return (await Promise.all(failed)).flat();
  };
};
