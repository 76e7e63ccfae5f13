import type { Reply } from '../../core/delivery/index.ts';
import { forSender, progressItemKey } from '../../core/delivery/index.ts';
import { eventsAfter, inboxLog, type OutboxMessage } from '../../core/log/index.ts';
import { limits, type Ports, type Wakeup, type Write } from '../../core/ports/index.ts';
import { claimKey, type Publication } from '../../core/publish/index.ts';
import { removalWithBlob } from '../../core/retention/index.ts';
import {
  digest,
  itemsIn,
  newLongToken,
  partitions,
  putRecord,
  readValue,
  updateRecord,
  write,
} from '../../core/store/index.ts';
import { notFound } from '../../model/errors.ts';
import { copyOf } from './publishing/copies.ts';
import {
  copyClaim,
  type QueueEnded,
  REPLY_QUEUE_PREFIX,
  type ReplyReady,
  replyLog,
  TOPICS_FUNCTION,
  type TopicRecord,
  topicKey,
} from './stored.ts';
import { findTopic, GRACE_MS, readTopic } from './topic.ts';

// A reply queue is a topic that expires. The write that makes it also sets the timer that removes it.

export function removalOf({ name, expiresAt = 0 }: TopicRecord, nonce?: string): Wakeup<QueueEnded> {
  const message: QueueEnded = { kind: 'queue-ended', queue: name, expiresAt, nonce };
  return { queue: TOPICS_FUNCTION, group: name, message, at: expiresAt + GRACE_MS };
}

export async function openReplyQueue(ports: Ports, seconds: number): Promise<TopicRecord> {
  const name = REPLY_QUEUE_PREFIX + newLongToken(ports);
  const createdAt = ports.clock.now();
  const queue = { name, partitions: 1, createdAt, expiresAt: Math.ceil(createdAt + seconds * 1000) };
  await write(ports, [
    await putRecord(ports, topicKey(name), queue, { expect: 0, wakeups: [removalOf(queue)] }),
  ]);
  return queue;
}

/** Callers that may only publish can read reply queues, so this refuses the name of an ordinary topic. */
export async function readReplyQueue(ports: Ports, name: string, path = 'name'): Promise<TopicRecord> {
  if (name.startsWith(REPLY_QUEUE_PREFIX)) return readTopic(ports, name, path);
  throw notFound('unknown-topic', `${path}: is not the name of a reply queue`);
}

export async function closeReplyQueue(ports: Ports, name: string): Promise<void> {
  await readReplyQueue(ports, name);
  await updateRecord<TopicRecord>(
    ports,
    topicKey(name),
    (queue) => queue && { ...queue, expiresAt: ports.clock.now() },
    (queue) => ({ wakeups: [removalOf(queue)] }),
  );
}

/** The `replyTo` of a command whose answer is to be put in a queue. */
export async function replyToQueue(
  ports: Ports,
  queue: string,
  { to: handler, type: command, id: correlationId }: OutboxMessage & { id: string },
): Promise<Wakeup<ReplyReady>> {
  await readReplyQueue(ports, queue, 'replyTo');
  const message: ReplyReady = { kind: 'reply', queue, handler, command, correlationId };
  return { queue: TOPICS_FUNCTION, group: queue, message };
}

/**
 * Turns a stored reply into an event for its queue. If the queue has ended, the reply only stays where it is stored.
 */
export async function replyCopies(ports: Ports, ready: ReplyReady): Promise<Publication[]> {
  const { queue, handler, command, correlationId } = ready;
  const key = progressItemKey({ ...inboxLog(handler, correlationId), subscriber: handler });
  const [open, reply] = await Promise.all([findTopic(ports, queue), readValue<Reply>(ports, key)]);
  if (!open || !reply) return [];
  const event = {
    id: `rpl_${digest(correlationId)}`,
    type: `${command}.reply`,
    version: 1,
    stream: queue,
    key: correlationId,
    source: handler,
    correlationId,
    causationId: correlationId,
    data: forSender(reply),
  };
  return [copyOf(event, replyLog(queue))];
}

/** Deletes a queue that has ended. Its record is deleted last, so that the sweep repeats an interrupted removal. */
export async function removeReplyQueue(ports: Ports, queue: string): Promise<void> {
  const log = replyLog(queue);
  const pending: Write[] = [];
  const remove = async (...writes: Write[]): Promise<void> => {
    pending.push(...writes);
    // Commits of 0.1.0 can share a blob, and one transaction cannot hold the same removal twice.
    const removesBlob = writes.length > 1;
    if (removesBlob || pending.length >= limits.transactionItems - 1) await write(ports, pending.splice(0));
  };
  for await (const { entry, envelope } of eventsAfter(ports, log, 0))
    if (entry.source !== 'api') await remove({ delete: claimKey(copyClaim(queue, envelope.id)) });
  for await (const item of itemsIn(ports, partitions.log(log))) await remove(...removalWithBlob(ports, item));
  await write(ports, [...pending, { delete: topicKey(queue) }]);
}
