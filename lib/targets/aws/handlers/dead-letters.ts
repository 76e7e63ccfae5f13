import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { startJob } from '../../../core/jobs/job.ts';
import { decode, encode } from '../messages.ts';
import { DEAD_SUFFIX, namingFromEnvironment, queueName, RECONCILE_WINDOW_SECONDS } from '../naming.ts';
import { MAX_DELAY_SECONDS, type QueueMessage, queueSender } from '../queues.ts';
import { awsPorts } from '../runtime.ts';
import { type Handler, lambda, settleEach } from './lambda.ts';

const FIRST_WAIT_SECONDS = 60;

/** Drains every dead-letter queue: those of the functions, and the one of the rules, the stream and the schedules. */
export function create({ sources }: { sources: readonly string[] }): Handler<SQSEvent, SQSBatchResponse> {
  const naming = namingFromEnvironment();
  const ports = awsPorts(naming, {});
  const deliver = queueSender(naming, ports);
  const outsideQueues = sources.map((id) => queueName(naming, id));

  async function drain(record: SQSRecord): Promise<void> {
    const { messageId, body, attributes, messageAttributes, eventSourceARN } = record;
    const queue = nameIn(eventSourceARN);
    const target = nameIn(messageAttributes?.TARGET_ARN?.stringValue ?? '');
    ports.monitor.report('dead-letter', {
      queue,
      target,
      messageId,
      code: messageAttributes?.ERROR_CODE?.stringValue,
    });
    const now = ports.clock.now();
    if (queue.endsWith(DEAD_SUFFIX)) {
      const to = `${queue.slice(0, -DEAD_SUFFIX.length)}.fifo`;
      return deliver([{ to, group: attributes.MessageGroupId ?? messageId, ...redriven(record, now) }]);
    }
    // An event from outside is in no log yet, so reconciling would not find it.
    if (outsideQueues.includes(target)) return deliver([{ to: target, group: messageId, body }]);
    // The queue holds each message back for one window, so a window's job starts after the last of its failures.
    const window = Math.floor(Number(attributes.SentTimestamp) / (RECONCILE_WINDOW_SECONDS * 1000));
    await startJob(ports, 'reconcile', {}, 'baton:undelivered', `reconcile-undelivered-${window}`);
  }

  return lambda(({ Records }) => settleEach(Records, drain));
}

function nameIn(arn: string): string {
  return arn.slice(arn.lastIndexOf(':') + 1);
}

/**
 * Prepares a dead letter for its original queue. The delay doubles each time, so a function that cannot start at all
 * is tried only four times an hour. `careful` and `deaths` are in flight, so their names are frozen.
 */
function redriven({ body, messageId }: SQSRecord, now: number): Pick<QueueMessage, 'body' | 'at'> {
  const message = decode(body);
  // An outside event goes back unchanged, so it must wait until its queue's deduplication window has passed.
  if (!message?.kind) return { body, at: now + MAX_DELAY_SECONDS * 1000 };
  const { deaths = 0 } = message as { deaths?: number };
  const seconds = deaths === 0 ? 0 : Math.min(FIRST_WAIT_SECONDS * 2 ** (deaths - 1), MAX_DELAY_SECONDS);
  return {
    body: encode({ ...message, careful: true, nonce: messageId, deaths: deaths + 1 }),
    at: now + seconds * 1000,
  };
}
