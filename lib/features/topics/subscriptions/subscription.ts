import { type Cursor, loadCursor } from '../../../core/delivery/index.ts';
import type { CursorId, Wake } from '../../../core/log/index.ts';
import { type Ports, required } from '../../../core/ports/index.ts';
import { type Runtime, type SubscriberPlan, subscriberOf } from '../../../core/runtime/index.ts';
import { readValue } from '../../../core/store/index.ts';
import { type BatonError, notFound } from '../../../model/errors.ts';
import { NAME } from '../names.ts';
import { logsOf, type Subscription, subscriberIdOf, subscriptionKey, topicStream } from '../stored.ts';

/** The longest that a webhook may take to answer. */
export const MAX_PUSH_SECONDS = 60;

export function cursorsOf({ name, topics }: Pick<Subscription, 'name' | 'topics'>): CursorId[] {
  return topics.flatMap(logsOf).map((log) => ({ ...log, subscriber: subscriberIdOf(name) }));
}

export function follows({ topics }: Subscription, { stream }: Pick<CursorId, 'stream'>): boolean {
  return topics.some(({ name }) => topicStream(name) === stream);
}

export function planOf({ wiring }: Runtime, { subscriber }: CursorId): SubscriberPlan {
  return required(subscriberOf(wiring, subscriber), 'the plan of a subscription');
}

export function loadTopicCursor(runtime: Runtime, id: CursorId): Promise<Cursor> {
  return loadCursor(runtime, planOf(runtime, id), id);
}

export async function findSubscription(ports: Ports, name: string): Promise<Subscription | undefined> {
  return NAME.test(name) ? await readValue<Subscription>(ports, subscriptionKey(name)) : undefined;
}

export async function readSubscription(ports: Ports, name: string): Promise<Subscription> {
  const subscription = await findSubscription(ports, name);
  if (subscription) return subscription;
  throw unknownSubscription(name);
}

export function unknownSubscription(name: string): BatonError {
  const message = `There is no subscription ${JSON.stringify(name.slice(0, 200))}`;
  return notFound('unknown-subscription', message);
}

export function cursorOfWake({ subscriber = '', stream, key, branch }: Wake): CursorId {
  return { subscriber, stream, key, branch };
}
