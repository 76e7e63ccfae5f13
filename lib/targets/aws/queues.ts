import {
  GetQueueAttributesCommand,
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SQSClient,
} from '@aws-sdk/client-sqs';
import type { Ports, Queues } from '../../core/ports/ports.ts';
import { inBatches, type Timing } from './batches.ts';
import { clientOptions, ignoring, isNamed, rethrow } from './calls.ts';
import { encode } from './messages.ts';
import { nameOf, platform, queueName, type Site } from './site.ts';

/** The longest delay that SQS has. */
export const MAX_DELAY_SECONDS = 900;

/** A deploy may be about to create a missing queue, so its messages are tried for two hours before they are dropped. */
const MISSING = { firstWaitMs: 15_000, tries: 9 };

/** A message on its way to a FIFO queue. Those have no delay per message, so one for later waits in the timer queue. */
export interface Parcel {
  /** The queue's name. */
  readonly to: string;
  readonly group: string;
  readonly body: string;
  readonly at?: number;
  /** How often its queue was not there. */
  readonly misses?: number;
}

export type Deliver = (parcels: readonly Parcel[]) => Promise<void>;

type Entry = Omit<SendMessageBatchRequestEntry, 'Id'> & { readonly MessageBody: string };
type Base = Timing & Pick<Ports, 'monitor'>;

const DEPTH_ATTRIBUTES = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'] as const;

function sqsClient(): SQSClient {
  return new SQSClient({ ...clientOptions, useQueueUrlAsEndpoint: false });
}

export function create(site: Site, base: Base): Queues {
  const client = sqsClient();
  const deliver = parcelPost(site, base, client);
  return {
    async depth(queue) {
      const command = new GetQueueAttributesCommand({
        QueueUrl: site.queueUrl + queueName(site, queue),
        AttributeNames: [...DEPTH_ATTRIBUTES],
      });
      const answer = await client.send(command).catch(ignoring('QueueDoesNotExist'));
      return DEPTH_ATTRIBUTES.reduce((sum, name) => sum + Number(answer?.Attributes?.[name] ?? 0), 0);
    },
    send: (wakeups) =>
      deliver(
        wakeups.map(({ queue, group, message, at }) => ({
          to: queueName(site, queue),
          group,
          body: encode(message),
          at,
        })),
      ),
  };
}

export function parcelPost(site: Site, base: Base, client: SQSClient = sqsClient()): Deliver {
  const send = (queue: string, entries: readonly Entry[]): Promise<void> =>
    inBatches(base, entries, {
      name: 'SendMessageBatch',
      maxEntries: 10,
      maxBytes: 1024 * 1024,
      bytesOf: ({ MessageBody }) => Buffer.byteLength(MessageBody),
      async send(batch) {
        const Entries = batch.map((entry, index) => ({ ...entry, Id: `${index}` }));
        const command = new SendMessageBatchCommand({ QueueUrl: site.queueUrl + queue, Entries });
        const { Failed = [] } = await client.send(command).catch(rethrow);
        const wrong = Failed.find(({ SenderFault, Code = '' }) => SenderFault && !Code.includes('Throttl'));
        if (wrong) throw new Error(`${queue} refused a message (${wrong.Code}: ${wrong.Message})`);
        return Failed.map(({ Id }) => batch[Number(Id)] as Entry);
      },
    });

  function sendLater(parcels: readonly Parcel[]): Promise<void> {
    const now = base.clock.now();
    const entries = parcels.map((parcel) => {
      const seconds = Math.max(Math.ceil(((parcel.at ?? now) - now) / 1000), 0);
      // The timers function books a longer wait with EventBridge Scheduler, so it gets such a parcel at once.
      return { MessageBody: encode(parcel), DelaySeconds: seconds > MAX_DELAY_SECONDS ? 0 : seconds };
    });
    return send(nameOf(site, platform.timers), entries);
  }

  async function sendNow(queue: string, parcels: readonly Parcel[]): Promise<void> {
    try {
      await send(
        queue,
        parcels.map(({ group, body }) => ({ MessageGroupId: group, MessageBody: body })),
      );
    } catch (error) {
      if (!isNamed(error, 'QueueDoesNotExist')) throw error;
      const again = parcels.flatMap(({ misses = 0, ...parcel }) =>
        misses < MISSING.tries
          ? { ...parcel, misses: misses + 1, at: base.clock.now() + MISSING.firstWaitMs * 2 ** misses }
          : [],
      );
      const dropped = parcels.length - again.length;
      if (dropped > 0) base.monitor.report('queue-gone', { queue, dropped });
      await sendLater(again);
    }
  }

  return async (parcels) => {
    const now = base.clock.now();
    const later: Parcel[] = [];
    const due = new Map<string, Parcel[]>();
    for (const parcel of new Map(
      parcels.map((one) => [`${one.to} ${one.group} ${one.at} ${one.body}`, one]),
    ).values()) {
      if ((parcel.at ?? now) > now) later.push(parcel);
      else if (due.has(parcel.to)) due.get(parcel.to)?.push(parcel);
      else due.set(parcel.to, [parcel]);
    }
    await Promise.all([sendLater(later), ...[...due].map(([queue, own]) => sendNow(queue, own))]);
  };
}
