// Everything that topics store: the shapes, their keys, and the messages that wait in queues. Deployed stages hold
// these, so the field names and the keys are frozen.
//
//   topic#all, topic#temporary     a TopicRecord under each name (the second partition holds the reply queues)
//   topic#deleted                  a DeletedTopic under each name whose events are being removed
//   log#topic:<topic>#<partition>  the events of one partition, as an ordinary log
//   topic#order#<topic>            a Segment under the number of events before its start
//   id#copy#<topic>#<digest>       the claim of an event that was copied to the topic
//   subscription#all               a Subscription under each name
//   subscription#push#<topic>      an empty record under the name of each subscription that pushes the topic
// A subscription's cursors are ordinary progress items. Those of a pull subscription keep PackedLeases as their value.

import type { ItemKey } from '../../core/ports/index.ts';
import type { Claim } from '../../core/publish/index.ts';
import { digest, type LogId } from '../../core/store/index.ts';
import type { EventFormat } from '../../http/formats.ts';
import type { Keep } from '../../model/keep.ts';
import type { RetryPolicy } from '../../model/retry.ts';
import type { TopicSchema } from '../../model/topics/topic.ts';

/** The function that appends delayed events and replies to topics, and removes reply queues. */
export const TOPICS_FUNCTION = 'platform.topics';

export const topicPartitions = { lasting: 'topic#all', temporary: 'topic#temporary' } as const;

/** A name that a user chooses cannot start with an underscore. */
export const REPLY_QUEUE_PREFIX = '_reply-';

export interface TopicRecord {
  readonly name: string;
  readonly partitions: number;
  readonly schema?: TopicSchema;
  /** Set if the app's code declares the topic: the id of that file, and whether outside callers may publish. */
  readonly declared?: { readonly id: string; readonly open: boolean };
  readonly createdAt: number;
  readonly keep?: Keep;
  /** The sequence of the last expired event of each partition. */
  readonly expired?: Positions;
  /** Set for a reply queue. */
  readonly expiresAt?: number;
}

/** What is needed to find a topic's logs. */
export type TopicShape = Pick<TopicRecord, 'name' | 'partitions'>;

export function topicKey(name: string): ItemKey {
  return { pk: topicPartitions[name.startsWith(REPLY_QUEUE_PREFIX) ? 'temporary' : 'lasting'], sk: name };
}

/** Keeps a deleted topic's name taken until its job has removed the events. */
export interface DeletedTopic {
  readonly partitions: number;
  readonly job: string;
}

export function deletedTopicKey(name: string): ItemKey {
  return { pk: 'topic#deleted', sk: name };
}

/** The sequence of the last expired event of one of a topic's logs, or 0. */
export function expiredIn({ expired }: Pick<TopicRecord, 'expired'>, log: LogId): number {
  return expired?.[Number(log.key)] ?? 0;
}

export function topicStream(name: string): string {
  return `topic:${name}`;
}

export function topicOfStream(stream: string): string | undefined {
  return stream.startsWith('topic:') ? stream.slice('topic:'.length) : undefined;
}

/** Each partition is a log. */
export function logsOf({ name, partitions }: TopicShape): LogId[] {
  return Array.from({ length: partitions }, (_, number) => ({
    stream: topicStream(name),
    key: String(number),
  }));
}

export function logForKey({ name, partitions }: TopicShape, key: string): LogId {
  const number = partitions === 1 ? 0 : Number.parseInt(digest(key).slice(0, 8), 16) % partitions;
  return { stream: topicStream(name), key: String(number) };
}

/** A reply queue has one partition. */
export function replyLog(queue: string): LogId {
  return { stream: topicStream(queue), key: '0' };
}

/** A sequence for each partition. */
export type Positions = readonly number[];

/**
 * The events of a topic between two positions. Segments follow each other without a gap. Within a segment, events are
 * ordered by time.
 */
export interface Segment {
  readonly from: Positions;
  readonly to: Positions;
}

export const orderPartition = (topic: string): string => `topic#order#${topic}`;

/** The claim that stops an event from being copied to a topic twice. It also records where the copy is. */
export function copyClaim(topic: string, eventId: string): Claim {
  return { scope: 'copy', id: `${topic}#${digest(eventId)}`, fingerprint: '' };
}

/** The grant for the claims of a topic. The name may end in `*`. */
export function copyClaims(topic: string): string {
  return topic.endsWith('*') ? `id#copy#${topic}` : `id#copy#${topic}#*`;
}

export interface ReplyReady {
  readonly kind: 'reply';
  readonly queue: string;
  readonly handler: string;
  readonly command: string;
  readonly correlationId: string;
}

export interface QueueEnded {
  readonly kind: 'queue-ended';
  readonly queue: string;
  /** `expiresAt` and `nonce` only make the message unique, so that a queue does not drop it as a duplicate. */
  readonly expiresAt: number;
  readonly nonce?: string;
}

/** The function that calls webhooks and ends leases. Each subscription's subscriber is derived from this one. */
export const SUBSCRIPTIONS_FUNCTION = 'platform.subscriptions';

export const SUBSCRIPTIONS = 'subscription#all';

export interface Subscription {
  readonly name: string;
  readonly topics: readonly TopicShape[];
  /** The webhook of a push subscription. */
  readonly url?: string;
  /** The secrets that sign pushes, encrypted. A secret that was replaced still signs `until` a time. */
  readonly sealedSecrets?: readonly { readonly sealed: string; readonly until?: number }[];
  /** The same as plain text, as 0.1.0 stored them. A deploy seals them, and leaves this list empty. */
  readonly secrets?: readonly { readonly secret: string; readonly until?: number }[];
  /** The `Authorization` header of each push, encrypted. */
  readonly sealedAuthorization?: string;
  /** The form of each push. Default: `baton`. */
  readonly format?: EventFormat;
  readonly ordered: boolean;
  /** How long a consumer has to acknowledge, or a webhook to answer. */
  readonly ackSeconds: number;
  readonly retry: RetryPolicy;
  readonly paused: boolean;
  readonly createdAt: number;
}

/** Asks the jobs function to remove from the disk the plain secrets that sealing has replaced. */
export interface SecretsSealed {
  readonly kind: 'secrets-sealed';
}

export function subscriptionKey(name: string): ItemKey {
  return { pk: SUBSCRIPTIONS, sk: name };
}

/** The partition that lists a topic's push subscriptions, so that the relay finds them in one read. */
export function pushersOf(topic: string): string {
  return `subscription#push#${topic}`;
}

export function pusherKeys({ name, url, topics }: Subscription): ItemKey[] {
  return url ? topics.map((topic) => ({ pk: pushersOf(topic.name), sk: name })) : [];
}

export function subscriberIdOf(name: string): string {
  return `${SUBSCRIPTIONS_FUNCTION}:${name}`;
}

export type LeaseState = 'leased' | 'failed' | 'waiting';

/** A `LeaseTable` as tuples, which keep its item small. */
export type PackedLeases = [leasedUpTo: number, ...open: PackedLease[]];
export type PackedLease = [
  position: number,
  state: LeaseState,
  due: number,
  attempts: number,
  revision: number,
  refusal?: string,
];
