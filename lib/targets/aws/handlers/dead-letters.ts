import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { startReconcile } from '../../../core/delivery/reconciling/reconcile.ts';
import { decode, encode } from '../messages.ts';
import { emitFault } from '../monitor.ts';
import {
  DEAD_SUFFIX,
  nameOf,
  namingFromEnvironment,
  platform,
  queueName,
  RECONCILE_WINDOW_SECONDS,
  sharedDeadQueueName,
} from '../naming.ts';
import { MAX_DELAY_SECONDS, type QueueMessage, queueSender, type SkippedRecord } from '../queues.ts';
import { awsPorts } from '../runtime.ts';
import { undeliveredMessage } from '../undelivered.ts';
import { type Handler, lambda, settleEach } from './lambda.ts';

const FIRST_WAIT_SECONDS = 60;

interface Ids {
  /** The functions of the plan. */
  readonly functions: readonly string[];
  /** Those of them that take events from outside. */
  readonly sources: readonly string[];
  readonly machines: readonly string[];
}

/** Drains the dead letters of the functions, and those of the rules, the stream, the schedules and the timers. */
export function create({ functions, sources, machines }: Ids): Handler<SQSEvent, SQSBatchResponse> {
  const naming = namingFromEnvironment();
  const ports = awsPorts(naming, {});
  const deliver = queueSender(naming, ports);
  const outsideQueues = sources.map((id) => queueName(naming, id));
  const timerQueue = nameOf(naming, platform.timers);
  const owners = new Map(functions.map((id) => [queueName(naming, id), id])).set(timerQueue, platform.timers);

  /** A message that cannot be sent now becomes a timer. That is a new message, so SQS's 14 days start again. */
  function sendBack(message: QueueMessage): Promise<void> {
    return deliver([message]).catch(() => deliver([{ ...message, at: later(message) }]));
  }

  function later({ at = 0 }: QueueMessage): number {
    return Math.max(at, ports.clock.now() + FIRST_WAIT_SECONDS * 1000);
  }

  /** The queue that the message was in, or was on its way to. It is empty for a record of the stream. */
  function targetOf({ attributes, messageAttributes, eventSourceARN }: SQSRecord): string {
    const queue = nameIn(eventSourceARN);
    if (queue.endsWith(DEAD_SUFFIX) && queue !== sharedDeadQueueName(naming))
      return `${queue.slice(0, -DEAD_SUFFIX.length)}.fifo`;
    return nameIn(attributes.DeadLetterQueueSourceArn ?? messageAttributes?.TARGET_ARN?.stringValue ?? '');
  }

  async function drain(record: SQSRecord): Promise<void> {
    const { messageId, body, attributes, messageAttributes, eventSourceARN } = record;
    const queue = nameIn(eventSourceARN);
    const target = targetOf(record);
    const subscriber = owners.get(target) ?? (target || platform.relay);
    emitFault(naming, 'DeadLetters', subscriber);
    ports.monitor.report('dead-letter', {
      subscriber,
      queue,
      target,
      messageId,
      code: messageAttributes?.ERROR_CODE?.stringValue,
    });
    if (queue.endsWith(DEAD_SUFFIX)) {
      if (!target) throw new Error('SQS did not say which queue this dead letter came from');
      const group = attributes.MessageGroupId ?? messageId;
      return sendBack({ to: target, group, ...redriven(record, ports.clock.now()) });
    }
    if (target === timerQueue && attributes.DeadLetterQueueSourceArn) {
      const timer: QueueMessage = JSON.parse(body);
      return deliver([{ ...timer, at: later(timer) }]);
    }
    // An event from outside is in no log yet, so reconciling would not find it.
    if (outsideQueues.includes(target)) return sendBack({ to: target, group: messageId, body });
    const message = undeliveredMessage(naming, machines, { body, target, group: messageId });
    if (message) return sendBack(message);
    if ((decode(body) as Partial<SkippedRecord> | undefined)?.isWoken) return;
    // The queue holds each message back for one window, which gives the catalogue time to list the newest logs.
    const lostBefore = Number(attributes.SentTimestamp) + (RECONCILE_WINDOW_SECONDS * 1000) / 2;
    await startReconcile(ports, {}, 'baton:undelivered', lostBefore);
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
