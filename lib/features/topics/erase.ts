import { forSender, progressItemKey, progressKeyOf, type Reply } from '../../core/delivery/index.ts';
import {
  ERASED_TEXT,
  type Eraser,
  type Erasure,
  type Finding,
  rewriteCommit,
  rewriteRecord,
  type SubjectLog,
  type SubjectMessage,
} from '../../core/erasure/index.ts';
import { eraseCursorErrors } from '../../core/incidents/index.ts';
import { type Content, commitOf, contentOf, decodeContent, encodeContent } from '../../core/log/index.ts';
import { groupBy } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import {
  itemsIn,
  type LogId,
  partitions,
  readValue,
  recordOf,
  textInBlob,
  valuesIn,
} from '../../core/store/index.ts';
import { removeReplyBlobs, TOPIC_BLOBS, topicOfBlob } from './reply-blobs.ts';
import {
  deletedTopicKey,
  type PackedLease,
  type PackedLeases,
  REPLY_QUEUE_PREFIX,
  type ReplyReady,
  replyLog,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
  topicOfStream,
  topicPartitions,
  topicStream,
} from './stored.ts';
import { follows, planOf } from './subscriptions/subscription.ts';

/**
 * The erasure's job rewrites the events of topics like any others. This eraser clears the copies in leases and in reply
 * queues.
 */
export const topicEraser: Eraser<string> = {
  streams: topicStreams,
  inLog: eraseInLog,
  inReplies: ({ runtime }, erasure, replies) => eraseReplyCopies(runtime, erasure, replies),
  step: removeReplyBlobs,
};

async function topicStreams({ runtime }: Deployment): Promise<string[]> {
  const streams: string[] = [];
  for (const pk of [...Object.values(topicPartitions), deletedTopicKey('').pk])
    for await (const { sk } of itemsIn(runtime, pk)) streams.push(topicStream(sk));
  // On AWS the blobs of a deleted topic stay for as long as a backup may name them.
  let [blob] = (await runtime.blobs.list(TOPIC_BLOBS)).items;
  while (blob !== undefined) {
    const name = topicOfBlob(blob);
    const isQueue = name.startsWith(REPLY_QUEUE_PREFIX);
    if (!isQueue) streams.push(topicStream(name));
    // This skips all reply queues or the rest of that topic's blobs. The digit 0 is the character that follows the slash.
    const after = isQueue ? `${REPLY_QUEUE_PREFIX}~` : `${name}0`;
    [blob] = (await runtime.blobs.list(TOPIC_BLOBS, TOPIC_BLOBS + after)).items;
  }
  return streams;
}

async function eraseInLog(
  { runtime }: Deployment,
  erasure: Erasure,
  subject: SubjectLog,
): Promise<Finding[]> {
  const { log, messages } = subject;
  if (topicOfStream(log.stream) !== undefined) return eraseRefusals(runtime, erasure, subject);
  return eraseReplyCopies(
    runtime,
    erasure,
    messages.map(({ entry }) => ({ log, command: entry })),
  );
}

/** A consumer's reason for refusing an event stays in its lease, and may quote the event. */
async function eraseRefusals(
  runtime: Runtime,
  erasure: Erasure,
  { log, messages }: SubjectLog,
): Promise<Finding[]> {
  const positions = new Set(messages.map(({ position }) => position));
  const isDue = ([position, , , , , refusal]: PackedLease): boolean =>
    positions.has(position) && Boolean(refusal) && refusal !== ERASED_TEXT;
  const found: Finding[] = [];
  for (const subscription of await valuesIn<Subscription>(runtime, SUBSCRIPTIONS)) {
    const cursor = { ...log, subscriber: subscriberIdOf(subscription.name) };
    if (!follows(subscription, cursor)) continue;
    found.push(...(await eraseCursorErrors(runtime, erasure, cursor.subscriber, { log, messages })));
    if (subscription.url) continue;
    const item = await runtime.store.get(progressKeyOf(planOf(runtime, cursor), cursor));
    const [leasedUpTo, ...open] = (item &&
      (await recordOf<PackedLeases | undefined>(runtime, item)).value) ?? [0];
    if (!item || !open.some(isDue)) continue;
    const erased = open.map((lease) => (isDue(lease) ? lease.with(5, ERASED_TEXT) : lease));
    if (!erasure.dryRun) await rewriteRecord(runtime, item, { value: [leasedUpTo, ...erased] });
    const data = open.filter(isDue).map((lease) => lease[5]);
    found.push({ place: 'leases', where: `${subscription.name} on ${log.stream}/${log.key}`, data });
  }
  return found;
}

/** The copy of a command's reply in a reply queue becomes whatever the erasure has left of the stored reply. */
async function eraseReplyCopies(
  runtime: Runtime,
  erasure: Erasure,
  commands: readonly { log: LogId; command: SubjectMessage['entry']; reply?: Reply }[],
): Promise<Finding[]> {
  const queued = commands.flatMap(({ log, command, reply }) => {
    const ready = command.replyTo?.message as ReplyReady | undefined;
    return ready?.kind === 'reply' ? [{ ...ready, log, erased: reply }] : [];
  });
  const found = new Map<string, Finding>();
  // Nothing says where in its queue a reply is, so each queue is read once for all of them.
  for (const group of groupBy(queued, ({ queue }) => queue)) {
    const [{ queue }] = group;
    const replies = new Map<string, Reply>();
    for (const { log, handler, command, correlationId, erased } of group) {
      const stored =
        erased ?? (await readValue<Reply>(runtime, progressItemKey({ ...log, subscriber: handler })));
      replies.set(`${command}.reply ${correlationId}`, forSender(stored ?? { result: null }));
    }
    for await (const { content, rewrite } of contentsOf(runtime, queue)) {
      const events = content.events.map((event) => {
        const data = replies.get(`${event.type} ${event.origin?.key}`);
        if (!data || (!erasure.dryRun && JSON.stringify(event.data) === JSON.stringify(data))) return event;
        const where = `${event.origin?.key} in ${queue}`;
        found.set(`${event.type} ${where}`, { place: 'replies', where, data: event.data });
        return { ...event, data };
      });
      if (!erasure.dryRun && events.some((event, index) => event !== content.events[index]))
        await rewrite({ ...content, events });
    }
  }
  return [...found.values()];
}

/** The commits of a reply queue, and then its blobs that no commit names, such as that of a reply which came twice. */
async function* contentsOf(
  runtime: Runtime,
  queue: string,
): AsyncGenerator<{ content: Content; rewrite(content: Content): Promise<void> }> {
  const log = replyLog(queue);
  const named = new Set<string | undefined>();
  for await (const item of itemsIn(runtime, partitions.log(log))) {
    named.add(item.blob);
    const content = await contentOf(runtime, commitOf(log, item));
    yield { content, rewrite: (erased) => rewriteCommit(runtime, item, erased) };
  }
  for (let after: string | undefined, more = true; more; ) {
    const page = await runtime.blobs.list(`${TOPIC_BLOBS}${queue}/`, after);
    for (const blob of page.items.filter((one) => !named.has(one))) {
      const content = decodeContent(await textInBlob(runtime, blob));
      yield { content, rewrite: (erased) => runtime.blobs.put(blob, encodeContent(erased)) };
    }
    after = page.items.at(-1);
    more = page.more;
  }
}
