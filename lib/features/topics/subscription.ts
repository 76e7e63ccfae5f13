import { type Cursor, loadCursor } from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import type { ItemKey, Ports } from '../../core/ports/index.ts';
import { type Runtime, type SubscriberPlan, subscriberOf } from '../../core/runtime/index.ts';
import { readRecord } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { RetryPolicy } from '../../model/retry.ts';
import { logsOf, NAME, type TopicShape, topicStream } from './topic.ts';

/** Calls webhooks and ends leases. Each subscription is a subscriber made from it at run time. */
export const SUBSCRIPTIONS_FUNCTION = 'platform.subscriptions';

export const SUBSCRIPTIONS = 'subscription#all';

/** The longest that a webhook may take to answer. */
export const MAX_PUSH_SECONDS = 60;

export interface Subscription {
  readonly name: string;
  readonly topics: readonly TopicShape[];
  /** Set if it pushes. */
  readonly url?: string;
  /** What pushes are signed with. One that was replaced still signs `until` a time. */
  readonly secrets?: readonly { readonly secret: string; readonly until?: number }[];
  readonly ordered: boolean;
  /** How long a consumer has to acknowledge, or a webhook to answer. */
  readonly ackSeconds: number;
  readonly retry: RetryPolicy;
  readonly paused: boolean;
  readonly createdAt: number;
}

export function subscriptionKey(name: string): ItemKey {
  return { pk: SUBSCRIPTIONS, sk: name };
}

/** Has an item for each subscription that pushes the topic's events, so that the relay finds them in one read. */
export function pushersOf(topic: string): string {
  return `subscription#push#${topic}`;
}

export function subscriberIdOf(name: string): string {
  return `${SUBSCRIPTIONS_FUNCTION}:${name}`;
}

export function cursorsOf({ name, topics }: Pick<Subscription, 'name' | 'topics'>): CursorId[] {
  return topics.flatMap(logsOf).map((log) => ({ ...log, subscriber: subscriberIdOf(name) }));
}

export function follows({ topics }: Subscription, { stream }: CursorId): boolean {
  return topics.some(({ name }) => topicStream(name) === stream);
}

export function planOf({ wiring }: Runtime, { subscriber }: CursorId): SubscriberPlan {
  return subscriberOf(wiring, subscriber) as SubscriberPlan;
}

export function loadTopicCursor(runtime: Runtime, id: CursorId): Promise<Cursor> {
  return loadCursor(runtime, planOf(runtime, id), id);
}

export async function findSubscription(ports: Ports, name: string): Promise<Subscription | undefined> {
  return NAME.test(name) ? (await readRecord<Subscription>(ports, subscriptionKey(name)))?.value : undefined;
}

export async function readSubscription(ports: Ports, name: string): Promise<Subscription> {
  const subscription = await findSubscription(ports, name);
  if (subscription) return subscription;
  throw unknownSubscription(name);
}

export function unknownSubscription(name: string): BatonError {
  const message = `There is no subscription ${JSON.stringify(name.slice(0, 200))}`;
  return new BatonError('unknown-subscription', message, { status: 404 });
}
