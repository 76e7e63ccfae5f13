import { type CursorId, type DeliveryState, progressInItem } from '../../../core/log/index.ts';
import { type Ports, required, sum } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { itemsIn, partitions } from '../../../core/store/index.ts';
import { leaseTableOf } from '../pull/lease-table.ts';
import { type Subscription, topicOfStream } from '../stored.ts';
import { endOf } from '../topic.ts';
import { cursorsOf, loadTopicCursor } from './subscription.ts';

export interface PartitionPosition {
  readonly topic: string;
  readonly partition: number;
  /** The sequence that the subscription has reached. */
  readonly position: number;
  /** The events that are not acknowledged yet. */
  readonly lag: number;
  /** The open incident that holds the partition. */
  readonly incident?: string;
  /** How many incidents are open. Those of an unordered subscription do not hold the partition. */
  readonly incidents: number;
}

/** A subscription as the API shows it: never with its secrets. */
export interface SubscriptionSummary
  extends Pick<Subscription, 'name' | 'url' | 'format' | 'ordered' | 'ackSeconds' | 'retry' | 'paused'> {
  /** Set if each push carries an `Authorization` header. */
  readonly hasAuthorization?: true;
  readonly topics: readonly string[];
  readonly createdAt: string;
  readonly lag: number;
  /** How many partitions wait behind an incident. */
  readonly held: number;
  readonly incidents: number;
  readonly positions: readonly PartitionPosition[];
}

export async function describeSubscription(
  runtime: Runtime,
  subscription: Subscription,
): Promise<SubscriptionSummary> {
  const { name, topics, url, format, ordered, ackSeconds, retry, paused, createdAt } = subscription;
  const positions = await Promise.all(cursorsOf(subscription).map((id) => positionOf(runtime, id, ordered)));
  return {
    name,
    topics: topics.map((topic) => topic.name),
    url,
    format,
    hasAuthorization: subscription.sealedAuthorization === undefined ? undefined : true,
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
  const { leasedUpTo, open } = leaseTableOf(cursor);
  return {
    topic: required(topicOfStream(id.stream), 'the topic of a log'),
    partition: Number(id.key),
    position: cursor.progress.position,
    lag: end - leasedUpTo + open.length + aside.length,
    incident: cursor.progress.deliveryState.incident,
    incidents: [cursor.progress.deliveryState, ...aside].filter(({ incident }) => incident).length,
  };
}

/** The delivery states of the failed events that wait in side cursors. */
async function setAside(ports: Ports, id: CursorId): Promise<DeliveryState[]> {
  const states: DeliveryState[] = [];
  for await (const item of itemsIn(ports, partitions.progress(id.subscriber, id))) {
    const { position, until = 0, deliveryState } = progressInItem(item);
    if (position < until) states.push(deliveryState);
  }
  return states;
}
