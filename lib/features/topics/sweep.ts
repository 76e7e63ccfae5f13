import pMap from 'p-map';
import { subscriberName } from '../../core/delivery/incident.ts';
import { wakeupsOnLog } from '../../core/delivery/sweep-logs.ts';
import type { Sweep } from '../../core/jobs/job.ts';
import type { Wakeup } from '../../core/ports/ports.ts';
import { functionOf } from '../../core/runtime/registry.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { newToken } from '../../core/store/items.ts';
import { recordsIn } from '../../core/store/records.ts';
import { pageOf } from './page.ts';
import { removalOf } from './reply-queues.ts';
import {
  findSubscription,
  lanesOf,
  planOf,
  SUBSCRIPTIONS,
  SUBSCRIPTIONS_FUNCTION,
  type Subscription,
} from './subscription.ts';
import { type TopicRecord, topicPartitions } from './topic.ts';

const SUBSCRIPTIONS_PER_STEP = 20;

/** Wakes webhooks that lag, leases whose timer may be lost, and the removal of reply queues. */
export const sweepTopics: Sweep = async ({ runtime }, { cursor, subscriber = SUBSCRIPTIONS_FUNCTION }) => {
  if (functionOf(subscriber) !== SUBSCRIPTIONS_FUNCTION) return { woken: 0, cursor: null };
  const all = subscriber === SUBSCRIPTIONS_FUNCTION;
  const page = all
    ? await pageOf<Subscription>(runtime, SUBSCRIPTIONS, { cursor, limit: SUBSCRIPTIONS_PER_STEP })
    : { values: [await findSubscription(runtime, subscriberName(subscriber))], cursor: null };
  const wakeups = all && page.cursor === null ? await removals(runtime) : [];
  for (const subscription of page.values)
    if (subscription) wakeups.push(...(await wakeupsOf(runtime, subscription)));
  if (wakeups.length > 0) await runtime.queues.send(wakeups);
  return { woken: wakeups.length, cursor: page.cursor };
};

async function wakeupsOf(runtime: Runtime, subscription: Subscription): Promise<Wakeup[]> {
  if (subscription.url && subscription.paused) return [];
  const found = await pMap(
    lanesOf(subscription),
    (id) => wakeupsOnLog(runtime, planOf(runtime, id), id, { since: {} }),
    { concurrency: 16 },
  );
  // Events that nobody has pulled yet need no wake-up. Those that progress asks for carry its revision.
  return found.flat().filter(({ message }) => subscription.url || 'revision' in message);
}

async function removals(runtime: Runtime): Promise<Wakeup[]> {
  const queues = await recordsIn<TopicRecord>(runtime, topicPartitions.temporary);
  return queues.map(({ value }) => removalOf(value, newToken(runtime)));
}
