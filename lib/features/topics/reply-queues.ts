import type { Reply } from '../../core/delivery/index.ts';
import { eventsAfter, inboxLog, type OutboxMessage } from '../../core/log/index.ts';
import { limits, type Ports, type Wakeup, type Write } from '../../core/ports/index.ts';
import { claimKey, type Publication } from '../../core/publish/index.ts';
import {
  digest,
  itemsIn,
  type LogId,
  newToken,
  partitions,
  putRecord,
  readRecord,
  updateRecord,
  write,
} from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import { copyClaim, copyOf } from './copies.ts';
import {
  findTopic,
  logForKey,
  REPLY_QUEUE_PREFIX,
  readTopic,
  TOPICS_FUNCTION,
  type TopicRecord,
  topicKey,
} from './topic.ts';

// A reply queue is a topic that ends. The write that makes it also sets the timer that removes it.

/** Longer than any request or invocation that saw the queue open can still write to it. */
const GRACE_MS = 120_000;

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
  /** These only set it apart from an earlier one. */
  readonly expiresAt: number;
  readonly nonce?: string;
}

export function removalOf({ name, expiresAt = 0 }: TopicRecord, nonce?: string): Wakeup<QueueEnded> {
  const message: QueueEnded = { kind: 'queue-ended', queue: name, expiresAt, nonce };
  return { queue: TOPICS_FUNCTION, group: name, message, at: expiresAt + GRACE_MS };
}

export async function openReplyQueue(ports: Ports, seconds: number): Promise<TopicRecord> {
  const name = REPLY_QUEUE_PREFIX + newToken(ports) + newToken(ports);
  const createdAt = ports.clock.now();
  const queue = { name, partitions: 1, createdAt, expiresAt: Math.ceil(createdAt + seconds * 1000) };
  await write(ports, [
    await putRecord(ports, topicKey(name), queue, { expect: 0, wakeups: [removalOf(queue)] }),
  ]);
  return queue;
}

/** Callers that may only publish can read reply queues, so a topic's name must not pass for one. */
export async function readReplyQueue(ports: Ports, name: string, path = 'name'): Promise<TopicRecord> {
  if (name.startsWith(REPLY_QUEUE_PREFIX)) return readTopic(ports, name, path);
  throw new BatonError('unknown-topic', `${path}: is not the name of a reply queue`, { status: 404 });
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
  send: OutboxMessage & { id: string },
): Promise<Wakeup<ReplyReady>> {
  await readReplyQueue(ports, queue, 'replyTo');
  const message: ReplyReady = {
    kind: 'reply',
    queue,
    handler: send.to,
    command: send.type,
    correlationId: send.id,
  };
  return { queue: TOPICS_FUNCTION, group: queue, message };
}

const logOf = (queue: string): LogId => logForKey({ name: queue, partitions: 1 }, '');

/** A stored reply as an event for its queue. Nothing if the queue has ended: the reply stays where it is. */
export async function replyCopies(ports: Ports, ready: ReplyReady): Promise<Publication[]> {
  const { queue, handler, command, correlationId } = ready;
  const pk = partitions.progress(handler, inboxLog(handler, correlationId));
  const [open, reply] = await Promise.all([
    findTopic(ports, queue),
    readRecord<Reply>(ports, { pk, sk: '-' }),
  ]);
  if (!open || !reply?.value) return [];
  const event = {
    id: `rpl_${digest(correlationId)}`,
    type: `${command}.reply`,
    version: 1,
    stream: queue,
    key: correlationId,
    source: handler,
    correlationId,
    causationId: correlationId,
    data: reply.value,
  };
  return [copyOf(event, logOf(queue))];
}

/** Deletes a queue that has ended. Its record goes last, so that a removal that is cut short is done again. */
export async function removeReplyQueue(ports: Ports, queue: string): Promise<void> {
  const log = logOf(queue);
  const doomed: Write[] = [];
  const flush = async (atLeast: number): Promise<void> => {
    if (doomed.length >= atLeast) await write(ports, doomed.splice(0));
  };
  for await (const { entry } of eventsAfter(ports, log, 0)) {
    if (entry.source !== 'api') doomed.push({ delete: claimKey(copyClaim(queue, entry.id as string)) });
    await flush(limits.transactionItems);
  }
  for await (const { pk, sk } of itemsIn(ports, partitions.log(log))) {
    doomed.push({ delete: { pk, sk } });
    await flush(limits.transactionItems);
  }
  doomed.push({ delete: topicKey(queue) });
  await flush(1);
}
