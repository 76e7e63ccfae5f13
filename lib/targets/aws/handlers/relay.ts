import type { DynamoDBStreamEvent } from 'aws-lambda';
import { relay } from '../../../compose/relay.ts';
import { markingBus } from '../../../core/delivery/waking/marking-bus.ts';
import { wakeupsForUnreadable } from '../../../core/delivery/waking/unreadable.ts';
import { failureOf } from '../../../core/ports/error-text.ts';
import type { Item } from '../../../core/ports/ports.ts';
import { isUnavailable } from '../../../core/ports/unavailable.ts';
import type { Plan } from '../../../core/runtime/plan.ts';
import { itemOf } from '../attributes.ts';
import { namingFromEnvironment } from '../naming.ts';
import { reportUndelivered } from '../queues.ts';
import { awsRuntime } from '../runtime.ts';
import { type Handler, lambda, type Setup } from './lambda.ts';

/** The errors that say that a permission, a key or a resource is missing. They would meet any record. */
const SETUP_FAULT =
  /AccessDenied|NotAuthorized|Kms|NotFound|DoesNotExist|NoSuchBucket|Credentials|Token|Signature/i;

function isOutage(error: unknown): boolean {
  return isUnavailable(error) || SETUP_FAULT.test(Object(error).name);
}

/**
 * In an outage a batch fails as a whole, and Lambda repeats it. A record that fails by itself would block its shard
 * for a day, so it is passed over.
 */
export function create({
  adapters,
  wiring,
  earlyListeners,
}: Pick<Setup, 'adapters' | 'wiring'> & Pick<Plan, 'earlyListeners'>): Handler<DynamoDBStreamEvent> {
  const naming = namingFromEnvironment();
  const plain = awsRuntime(naming, adapters, wiring);
  const runtime = { ...plain, bus: markingBus(plain, earlyListeners) };
  const withoutBus: typeof runtime = {
    ...runtime,
    wiring: { ...wiring, fanOut: 'direct' },
    bus: { publish: async () => {} },
  };

  /** Returns false if a record is at fault. */
  async function isRelayed(
    through: typeof runtime,
    items: readonly Item[],
    report?: string,
  ): Promise<boolean> {
    try {
      await relay(through, items);
      return true;
    } catch (error) {
      if (isOutage(error)) throw error;
      const { pk, sk } = items[0] ?? {};
      if (report) runtime.monitor.report(report, { pk, sk, error: failureOf(error).name });
      return false;
    }
  }

  /** Returns false if the record does not even say whom to wake. */
  async function wakeWithoutReading(item: Item): Promise<boolean> {
    try {
      const wakeups = wakeupsForUnreadable(wiring, item);
      if (wakeups?.length) await runtime.queues.send(wakeups);
      return wakeups !== undefined;
    } catch (error) {
      if (isOutage(error)) throw error;
      return false;
    }
  }

  return lambda(async ({ Records }) => {
    const items = Records.flatMap(({ dynamodb }) => (dynamodb?.NewImage ? itemOf(dynamodb.NewImage) : []));
    if (await isRelayed(runtime, items)) return;
    for (const item of items) {
      if (await isRelayed(runtime, [item], 'record-refused')) continue;
      if (await isRelayed(withoutBus, [item], 'record-skipped')) continue;
      const record = { pk: item.pk, sk: item.sk };
      await reportUndelivered(naming, { record, isWoken: await wakeWithoutReading(item) });
    }
  });
}
