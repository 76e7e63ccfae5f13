import pMap from 'p-map';
import { subscriberName, wakeupsOnLog } from '../../../core/delivery/index.ts';
import type { Sweep } from '../../../core/jobs/index.ts';
import type { Wakeup } from '../../../core/ports/index.ts';
import { functionOf, type Runtime } from '../../../core/runtime/index.ts';
import { newToken, valuesIn } from '../../../core/store/index.ts';
import { pageOf } from '../names.ts';
import { removalOf } from '../reply-queues.ts';
import {
  SUBSCRIPTIONS,
  SUBSCRIPTIONS_FUNCTION,
  type Subscription,
  type TopicRecord,
  topicPartitions,
} from '../stored.ts';
import { restorePusher } from './manage.ts';
import { cursorsOf, findSubscription, planOf } from './subscription.ts';

const SUBSCRIPTIONS_PER_STEP = 20;

/** Sends the wake-ups that may have been lost: for webhooks that lag, for leases, and for removing reply queues. */
export const sweepTopics: Sweep = async ({ runtime }, { cursor, subscriber = SUBSCRIPTIONS_FUNCTION }) => {
  if (functionOf(subscriber) !== SUBSCRIPTIONS_FUNCTION) return { woken: 0, cursor: null };
  const all = subscriber === SUBSCRIPTIONS_FUNCTION;
  const page = all
    ? await pageOf<Subscription>(runtime, SUBSCRIPTIONS, { cursor, limit: SUBSCRIPTIONS_PER_STEP })
    : { values: [await findSubscription(runtime, subscriberName(subscriber))], cursor: null };
  const wakeups = all && page.cursor === null ? await removals(runtime) : [];
  for (const subscription of page.values) {
    if (!subscription) continue;
    await restorePusher(runtime, subscription);
    wakeups.push(...(await wakeupsOf(runtime, subscription)));
  }
  if (wakeups.length > 0) await runtime.queues.send(wakeups);
  return { woken: wakeups.length, cursor: page.cursor };
};

async function wakeupsOf(runtime: Runtime, subscription: Subscription): Promise<Wakeup[]> {
  if (subscription.url && subscription.paused) return [];
  const found = await pMap(
    cursorsOf(subscription),
    (id) => wakeupsOnLog(runtime, planOf(runtime, id), id, { since: {} }),
    { concurrency: 16 },
  );
  // A pull subscription needs no wake-up for new events. It needs only its timers, which carry the cursor's revision.
  return found.flat().filter(({ message }) => subscription.url || 'revision' in message);
}

async function removals(runtime: Runtime): Promise<Wakeup[]> {
  const queues = await valuesIn<TopicRecord>(runtime, topicPartitions.temporary);
  return queues.map((queue) => removalOf(queue, newToken(runtime)));
}
