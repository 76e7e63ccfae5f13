import pMap from 'p-map';
import { sequenceBefore } from '../../../core/log/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import { cutoffOf, type Expirer } from '../../../core/retention/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { itemsIn, recordOf, updateRecord, valuesIn, write } from '../../../core/store/index.ts';
import type { Keep } from '../../../model/keep.ts';
import { isPast, orderedUpTo } from '../reading/order.ts';
import {
  expiredIn,
  logsOf,
  orderPartition,
  type Positions,
  type Segment,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
  type TopicRecord,
  topicKey,
  topicPartitions,
} from '../stored.ts';
import { passExpired } from '../subscriptions/expired.ts';
import { follows } from '../subscriptions/subscription.ts';
import { GRACE_MS } from '../topic.ts';
import { removeCommits } from './commits.ts';

// A pass first records in each topic how far it has expired, from which readers learn it. When no request that read the
// earlier record can still be running, it tells the subscriptions that are behind, and only then removes the events.

const TOPICS_PER_STEP = 20;
const SEGMENTS_PER_STEP = 500;

interface State {
  readonly phase: 'record' | 'remove';
  /** The last topic that the phase has finished. */
  readonly after?: string;
  /** The partition of the next topic at which removing goes on. */
  readonly partition?: number;
}

export const expireTopics: Expirer<State> = async (
  { runtime },
  { phase, after, partition } = { phase: 'record' },
) => {
  const topics: TopicRecord[] = [];
  for await (const item of itemsIn(runtime, topicPartitions.lasting, { after, limit: TOPICS_PER_STEP }))
    if (topics.push((await recordOf<TopicRecord>(runtime, item)).value) === TOPICS_PER_STEP) break;
  const keeps = topics.some(({ keep }) => keep);
  const more = topics.length === TOPICS_PER_STEP ? { phase, after: topics.at(-1)?.name } : undefined;
  if (phase === 'record') {
    for (const topic of topics) if (topic.keep) await recordExpired(runtime, topic, topic.keep);
    return more
      ? { keeps, state: more }
      : { keeps, state: { phase: 'remove' }, waitSeconds: GRACE_MS / 1000 };
  }
  const index = topics.findIndex(({ expired }) => expired);
  const topic = topics[index];
  if (!topic) return { keeps, state: more };
  const next = await removeExpired(runtime, topic, partition ?? 0);
  const done = next === undefined ? topic.name : (topics[index - 1]?.name ?? after);
  return { keeps, state: { phase, after: done, partition: next } };
};

async function recordExpired(ports: Ports, topic: TopicRecord, keep: Keep): Promise<void> {
  const cutoff = cutoffOf(ports, keep);
  const reached = await pMap(logsOf(topic), (log) => sequenceBefore(ports, log, cutoff), { concurrency: 16 });
  await recordExpiredUpTo(ports, topic, reached);
}

/** Records nothing if the topic was made again, or got another `keep`, since it was read. */
export async function recordExpiredUpTo(ports: Ports, topic: TopicRecord, reached: Positions): Promise<void> {
  await updateRecord<TopicRecord>(ports, topicKey(topic.name), (stored) => {
    const isSame = stored?.createdAt === topic.createdAt && stored.keep?.days === topic.keep?.days;
    if (!isSame || !isPast(reached, stored.expired ?? [])) return undefined;
    return {
      ...stored,
      expired: reached.map((sequence, index) => Math.max(sequence, stored.expired?.[index] ?? 0)),
    };
  });
}

/** Returns the partition at which to go on, unless the topic is done. */
async function removeExpired(
  runtime: Runtime,
  topic: TopicRecord,
  from: number,
): Promise<number | undefined> {
  const log = logsOf(topic)[from];
  if (!log) return (await removeSegments(runtime, topic.name, topic.expired ?? [])) ? undefined : from;
  const upTo = expiredIn(topic, log);
  if (upTo === 0) return from + 1;
  const subscriptions = await valuesIn<Subscription>(runtime, SUBSCRIPTIONS);
  const cursors = subscriptions
    .filter((subscription) => follows(subscription, log))
    .map(({ name }) => ({ ...log, subscriber: subscriberIdOf(name) }));
  await pMap(cursors, (id) => passExpired(runtime, id, upTo), { concurrency: 16 });
  return (await removeCommits(runtime, topic, log, upTo)) ? from + 1 : from;
}

/** The last segment stays, because it says where the order ends. Returns false if there is more to remove. */
async function removeSegments(ports: Ports, topic: string, expired: Positions): Promise<boolean> {
  const end = await orderedUpTo(ports, topic);
  let removed = 0;
  for await (const item of itemsIn(ports, orderPartition(topic), { limit: 100 })) {
    const { key, value } = await recordOf<Segment>(ports, item);
    if (isPast(value.to, expired) || !isPast(end, value.to)) break;
    if (removed++ === SEGMENTS_PER_STEP) return false;
    await write(ports, [{ delete: key }]);
  }
  return true;
}
