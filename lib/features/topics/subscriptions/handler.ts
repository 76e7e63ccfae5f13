import { subscriberName } from '../../../core/delivery/index.ts';
import type { Wake } from '../../../core/log/index.ts';
import type { QueueRecord } from '../../../core/ports/index.ts';
import { groupBy } from '../../../core/ports/index.ts';
import { eachRecord, type HandlerFactory } from '../../../core/runtime/index.ts';
import { wakePullCursor } from '../pull/edit-leases.ts';
import { pusher } from '../push/pusher.ts';
import { cursorOfWake, findSubscription, follows } from './subscription.ts';

/** Serves every subscription. A wake-up calls a webhook, or updates the leases of a pull subscription. */
export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const pushers = { ordered: pusher(context, true), unordered: pusher(context, false) };

  return async (batch, deadline) => {
    const wakes = batch as readonly QueueRecord<Wake>[];
    const failed = groupBy(wakes, ({ message }) => message.subscriber).map(async (records) => {
      const { subscriber } = cursorOfWake(records[0].message);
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
