import { decodeProgress, type Standing } from '../../core/log/progress.ts';
import type { LaneId } from '../../core/log/wake.ts';
import type { Ports } from '../../core/ports/ports.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { partitions } from '../../core/store/keys.ts';
import { itemsIn } from '../../core/store/records.ts';
import { bookOf } from './book.ts';
import { lanesOf, loadTopicLane, type Subscription } from './subscription.ts';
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
  const positions = await Promise.all(lanesOf(subscription).map((id) => positionOf(runtime, id, ordered)));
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

async function positionOf(runtime: Runtime, id: LaneId, ordered: boolean): Promise<PartitionPosition> {
  const lane = await loadTopicLane(runtime, id);
  const [end, aside] = await Promise.all([endOf(runtime, id), ordered ? [] : setAside(runtime, id)]);
  const { handedOut, open } = bookOf(lane);
  return {
    topic: topicOfStream(id.stream) as string,
    partition: Number(id.key),
    position: lane.progress.position,
    lag: end - handedOut + open.length + aside.length,
    incident: lane.progress.standing.incident,
    incidents: [lane.progress.standing, ...aside].filter(({ incident }) => incident).length,
  };
}

/** How the failed events stand that wait in side lanes. */
async function setAside(ports: Ports, id: LaneId): Promise<Standing[]> {
  const standings: Standing[] = [];
  for await (const { body } of itemsIn(ports, partitions.progress(id.subscriber, id))) {
    const { position, until = 0, standing } = decodeProgress(JSON.parse(body as string));
    if (position < until) standings.push(standing);
  }
  return standings;
}
