import { type CursorId, type DeliveryState, progressInItem } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { itemsIn, partitions } from '../../core/store/index.ts';
import { bookOf } from './book.ts';
import { cursorsOf, loadTopicCursor, type Subscription } from './subscription.ts';
import { endOf, logsOf, type TopicRecord, topicOfStream } from './topic.ts';

/** A topic as the API shows it. */
export interface TopicSummary extends Pick<TopicRecord, 'name' | 'partitions' | 'schema'> {
  /** The app's code declares it. */
  readonly declared: boolean;
  /** How many events it holds. */
  readonly size: number;
}

export interface PartitionPosition {
  readonly topic: string;
  readonly partition: number;
  /** The sequence that it has come to. */
  readonly position: number;
  /** The events that are not acknowledged yet. */
  readonly lag: number;
  /** The open incident that holds the partition. */
  readonly incident?: string;
  /** Its open incidents. Those of an unordered subscription hold nothing. */
  readonly incidents: number;
}

/** A subscription as the API shows it: never with its secret. */
export interface SubscriptionSummary extends Omit<Subscription, 'topics' | 'secrets' | 'createdAt'> {
  readonly topics: readonly string[];
  readonly createdAt: string;
  readonly lag: number;
  /** How many partitions wait behind an incident. */
  readonly held: number;
  readonly incidents: number;
  readonly positions: readonly PartitionPosition[];
}

const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

export async function describeTopic(ports: Ports, topic: TopicRecord): Promise<TopicSummary> {
  const { name, schema, declared } = topic;
  const ends = await Promise.all(logsOf(topic).map((log) => endOf(ports, log)));
  return { name, partitions: topic.partitions, schema, declared: declared !== undefined, size: sum(ends) };
}

export async function describeSubscription(
  runtime: Runtime,
  subscription: Subscription,
): Promise<SubscriptionSummary> {
  const { name, topics, url, ordered, ackSeconds, retry, paused, createdAt } = subscription;
  const positions = await Promise.all(cursorsOf(subscription).map((id) => positionOf(runtime, id, ordered)));
  return {
    name,
    topics: topics.map((topic) => topic.name),
    url,
    ordered,
    ackSeconds,
    retry,
    paused,
    createdAt: new Date(createdAt).toISOString(),
    lag: sum(positions.map(({ lag }) => lag)),
    held: positions.filter(({ incident }) => incident).length,
    incidents: sum(positions.map(({ incidents }) => incidents)),
    positions,
  };
}

async function positionOf(runtime: Runtime, id: CursorId, ordered: boolean): Promise<PartitionPosition> {
  const cursor = await loadTopicCursor(runtime, id);
  const [end, aside] = await Promise.all([endOf(runtime, id), ordered ? [] : setAside(runtime, id)]);
  const { handedOut, open } = bookOf(cursor);
  return {
    topic: topicOfStream(id.stream) as string,
    partition: Number(id.key),
    position: cursor.progress.position,
    lag: end - handedOut + open.length + aside.length,
    incident: cursor.progress.deliveryState.incident,
    incidents: [cursor.progress.deliveryState, ...aside].filter(({ incident }) => incident).length,
  };
}

/** How the failed events stand that wait in side cursors. */
async function setAside(ports: Ports, id: CursorId): Promise<DeliveryState[]> {
  const standings: DeliveryState[] = [];
  for await (const item of itemsIn(ports, partitions.progress(id.subscriber, id))) {
    const { position, until = 0, deliveryState } = progressInItem(item);
    if (position < until) standings.push(deliveryState);
  }
  return standings;
}
