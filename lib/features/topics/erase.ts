import { progressItemKey, progressKeyOf, type Reply } from '../../core/delivery/index.ts';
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
import { commitOf, contentOf } from '../../core/log/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import {
  blobPrefix,
  itemsIn,
  type LogId,
  partitions,
  readValue,
  recordOf,
  valuesIn,
} from '../../core/store/index.ts';
import {
  deletedTopicKey,
  type PackedLease,
  type PackedLeases,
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
export const topicEraser: Eraser = { streams: topicStreams, inLog: eraseInLog };

async function topicStreams({ runtime }: Deployment): Promise<string[]> {
  const streams: string[] = [];
  for (const pk of [...Object.values(topicPartitions), deletedTopicKey('').pk])
    for await (const { sk } of itemsIn(runtime, pk)) streams.push(topicStream(sk));
  // On AWS the blobs of a deleted topic stay for as long as a backup may name them.
  const prefix = blobPrefix(partitions.stream(topicStream('')));
  let [blob] = (await runtime.blobs.list(prefix)).items;
  while (blob !== undefined) {
    const [name = ''] = blob.slice(prefix.length).split('/');
    streams.push(topicStream(name));
    // The digit 0 is the character that follows the slash, so this skips the rest of that topic's blobs.
    [blob] = (await runtime.blobs.list(prefix, `${prefix}${name}0`)).items;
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
  const found = await Promise.all(messages.map((message) => eraseReplyCopy(runtime, erasure, log, message)));
  return found.flat();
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
async function eraseReplyCopy(
  runtime: Runtime,
  erasure: Erasure,
  inbox: LogId,
  { entry }: SubjectMessage,
): Promise<Finding[]> {
  const ready = entry.replyTo?.message as ReplyReady | undefined;
  if (ready?.kind !== 'reply') return [];
  const data = (await readValue<Reply>(
    runtime,
    progressItemKey({ ...inbox, subscriber: ready.handler }),
  )) ?? { result: null };
  const log = replyLog(ready.queue);
  for await (const item of itemsIn(runtime, partitions.log(log))) {
    const { events, sends } = await contentOf(runtime, commitOf(log, item));
    const copy = events.find(
      ({ type, origin }) => type === `${ready.command}.reply` && origin?.key === ready.correlationId,
    );
    if (!copy) continue;
    const found = [{ place: 'replies', where: `${ready.correlationId} in ${ready.queue}`, data: copy.data }];
    if (erasure.dryRun) return found;
    if (JSON.stringify(copy.data) === JSON.stringify(data)) return [];
    await rewriteCommit(runtime, item, {
      events: events.map((one) => (one === copy ? { ...one, data } : one)),
      sends,
    });
    return found;
  }
  return [];
}
