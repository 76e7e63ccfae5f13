import { randomUUID } from 'node:crypto';
import { lastPart } from '../../targets/aws/harness/actions.ts';
import { billedChunks, md5 } from '../stand-in/messages.ts';
import { KILLED } from './functions.ts';
import { pollTime } from './poller.ts';
import { DELAYS, type Step, stepAfter, waitedUntil } from './timeline.ts';

const DEDUPLICATION_MS = 300_000;
const MISSING = { __type: 'com.amazonaws.sqs#QueueDoesNotExist' };

/** SQS, and Lambda's polling of it. */
export function createQueues(cloud) {
  const { timeline, meterOf } = cloud;
  const queues = new Map();

  function isRepeat(queue, { MessageBody, MessageGroupId, MessageDeduplicationId }): boolean {
    if (!queue.FifoQueue) return false;
    const id = MessageDeduplicationId ?? (queue.ContentBasedDeduplication && MessageBody);
    if (!id || !MessageGroupId) throw new Error(`${queue.QueueName} needs a group and a deduplication id`);
    const key = queue.DeduplicationScope === 'messageGroup' ? `${MessageGroupId} ${id}` : id;
    if (queue.seen.get(key) > timeline.now - DEDUPLICATION_MS) return true;
    queue.seen.set(key, timeline.now);
    return false;
  }

  /** Accepts a message, which becomes available `ms` after `cause`. The sender pays for the request. */
  function accept(address: string, entry, cause: Step, ms = DELAYS.queue) {
    const queue = queues.get(lastPart(address));
    if (!queue.mapping) throw new Error(`Nothing reads ${address}`);
    if (isRepeat(queue, entry)) return void meterOf(queue.consumer).deduplicated++;
    const delayMs = (entry.DelaySeconds ?? queue.DelaySeconds ?? 0) * 1000;
    const step = stepAfter(cause, ms + delayMs, 'delivery', 'queue');
    const messageId = randomUUID();
    const group = queue.FifoQueue ? entry.MessageGroupId : messageId;
    const enqueue = () => {
      if (!queue.groups.has(group)) queue.groups.set(group, []);
      const number = ++queue.accepted;
      queue.groups.get(group).push({ messageId, group, number, body: entry.MessageBody, step, receives: 0 });
      queue.deepest = Math.max(queue.deepest, ++queue.depth);
      schedule(queue);
    };
    if (delayMs > 0) timeline.at(step.at, enqueue, true);
    else enqueue();
  }

  /** Up to a batch of each group that no invocation holds, a group at a time. None overtakes another of its group. */
  function receivable(queue) {
    const fronts = [...queue.groups]
      .filter(([group]) => !queue.locked.has(group))
      .map(([, messages]) => messages.slice(0, queue.mapping.BatchSize ?? 10));
    for (const front of fronts)
      for (const [index, message] of front.entries())
        message.step = waitedUntil(message.step, front[index - 1]?.step.at ?? 0, 'earlier message');
    return fronts.sort(([a], [b]) => a.number - b.number).flat();
  }

  function remove(queue, message) {
    const messages = queue.groups.get(message.group);
    messages.splice(messages.indexOf(message), 1);
    if (messages.length === 0) queue.groups.delete(message.group);
    queue.depth--;
  }

  function schedule(queue) {
    queue.cancelPoll?.();
    const messages = receivable(queue);
    const isAtLimit = queue.running >= (queue.mapping.ScalingConfig?.MaximumConcurrency ?? Infinity);
    if (messages.length === 0 || isAtLimit) return;
    queue.cancelPoll = timeline.at(pollTime(messages, queue.mapping, cloud.isBusy), () => poll(queue));
  }

  function poll(queue) {
    const batch = receivable(queue)
      .filter(({ step }) => step.at <= timeline.now)
      .slice(0, queue.mapping.BatchSize ?? 10);
    for (const { group } of batch) queue.locked.add(group);
    queue.running++;
    const Records = batch.map((message) => ({
      messageId: message.messageId,
      receiptHandle: 'handle',
      body: message.body,
      attributes: { ApproximateReceiveCount: `${++message.receives}`, MessageGroupId: message.group },
      messageAttributes: {},
      eventSource: 'aws:sqs',
    }));
    const meter = meterOf(queue.consumer);
    meter.records += batch.length;
    // Lambda receives and deletes up to ten messages with a request each.
    meter.queueRequests += 2 * Math.ceil(batch.length / 10);
    const cause = waitedUntil(batch[0].step, timeline.now, 'group in use, or batch filling');
    cloud.functions.invoke(queue.consumer, { Records }, cause, (result) => {
      const failed = new Set(result?.batchItemFailures?.map(({ itemIdentifier }) => itemIdentifier));
      for (const message of batch) {
        queue.locked.delete(message.group);
        if (result !== KILLED && !failed.has(message.messageId)) remove(queue, message);
        else if (result !== KILLED && message.receives > 2)
          throw new Error(`${queue.consumer} keeps giving a message back`);
        else message.step = stepAfter(cause, (queue.VisibilityTimeout ?? 30) * 1000, 'wait', 'given back');
      }
      queue.running--;
      schedule(queue);
    });
    schedule(queue);
  }

  function send(QueueUrl: string, entries, meter, sent: Step) {
    meter.queueRequests += billedChunks(entries.map(({ MessageBody }) => MessageBody).join(''));
    for (const entry of entries) accept(QueueUrl, entry, sent);
    return entries.map(({ Id, MessageBody }) => ({
      Id,
      MessageId: 'id',
      MD5OfMessageBody: md5(MessageBody),
    }));
  }

  return {
    accept,
    consumerOf: (address: string): string => queues.get(lastPart(address)).consumer,
    /** The most messages that any queue has held. */
    deepest: (): number => Math.max(...[...queues.values()].map(({ deepest }) => deepest)),
    add(properties) {
      const state = {
        groups: new Map(),
        accepted: 0,
        depth: 0,
        deepest: 0,
        seen: new Map(),
        locked: new Set(),
        running: 0,
      };
      queues.set(properties.QueueName, { ...properties, ...state });
    },
    map(mapping) {
      if (mapping.FilterCriteria) throw new Error('The stand-in does not filter queues');
      const consumer = lastPart(mapping.FunctionName);
      Object.assign(queues.get(lastPart(mapping.EventSourceArn)), { mapping, consumer });
    },
    operations: {
      GetQueueAttributes({ QueueUrl }) {
        const queue = queues.get(lastPart(QueueUrl));
        if (!queue) return MISSING;
        return { Attributes: { ApproximateNumberOfMessages: `${queue.depth}` } };
      },
      SendMessage: (input, meter, sent) =>
        queues.has(lastPart(input.QueueUrl)) ? send(input.QueueUrl, [input], meter, sent)[0] : MISSING,
      SendMessageBatch: ({ QueueUrl, Entries }, meter, sent) => ({
        Successful: send(QueueUrl, Entries, meter, sent),
        Failed: [],
      }),
    },
  };
}
