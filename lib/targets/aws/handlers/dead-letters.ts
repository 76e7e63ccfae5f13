import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { startJob } from '../../../core/jobs/job.ts';
import { decode, encode } from '../messages.ts';
import { MAX_DELAY_SECONDS, type Parcel, parcelPost } from '../queues.ts';
import { awsPorts } from '../runtime.ts';
import { DEAD_SUFFIX, queueName, RECONCILE_WINDOW_SECONDS, siteFromEnvironment } from '../site.ts';
import { type Handler, lambda, settleEach } from './lambda.ts';

const FIRST_WAIT_SECONDS = 60;

/** Drains every dead-letter queue: those of the functions, and the one of the rules, the stream and the schedules. */
export function create({ sources }: { sources: readonly string[] }): Handler<SQSEvent, SQSBatchResponse> {
  const site = siteFromEnvironment();
  const ports = awsPorts(site, {});
  const deliver = parcelPost(site, ports);
  const outsideQueues = sources.map((id) => queueName(site, id));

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
      return deliver([{ to, group: attributes.MessageGroupId ?? messageId, ...revived(record, now) }]);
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

/** Each death doubles the wait, so that a function which cannot start at all is tried four times an hour. */
function revived({ body, messageId }: SQSRecord, now: number): Pick<Parcel, 'body' | 'at'> {
  const message = decode(body);
  // An outside event goes back unchanged, so it waits until its queue has forgotten it.
  if (!message?.kind) return { body, at: now + MAX_DELAY_SECONDS * 1000 };
  const { deaths = 0 } = message as { deaths?: number };
  const seconds = deaths === 0 ? 0 : Math.min(FIRST_WAIT_SECONDS * 2 ** (deaths - 1), MAX_DELAY_SECONDS);
  return {
    body: encode({ ...message, careful: true, nonce: messageId, deaths: deaths + 1 }),
    at: now + seconds * 1000,
  };
}
