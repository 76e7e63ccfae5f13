import type { CursorId } from '../../../core/log/index.ts';
import { digest } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { type Subscription, subscriberIdOf } from '../stored.ts';
import { cursorsOf } from '../subscriptions/subscription.ts';
import type { Lease } from './lease-table.ts';

/** A receipt holds a tag of its subscriber, a tag of its log, the event's position and the lease's revision. */
const RECEIPT = /^(\w{8})(\w{12})-(\d{1,12})-(\d{1,12})$/;

const subscriberTag = (subscriber: string): string => digest(subscriber).slice(0, 8);
const logTag = ({ stream, key }: CursorId): string => digest(stream, key).slice(0, 12);

/** Returns a function that makes the receipts of the events that one revision of a cursor leases. */
export function receiptsOf(id: CursorId, revision: number): (position: number) => string {
  const prefix = subscriberTag(id.subscriber) + logTag(id);
  return (position) => `${prefix}-${leaseId({ position, revision })}`;
}

export function leaseId({ position, revision }: Pick<Lease, 'position' | 'revision'>): string {
  return `${position}-${revision}`;
}

/** Groups receipts by cursor. A receipt for a topic that the subscription has left is only late, so it is dropped. */
export function receiptsByCursor(
  subscription: Subscription,
  receipts: readonly string[],
): { id: CursorId; leaseIds: ReadonlySet<string> }[] {
  const own = subscriberTag(subscriberIdOf(subscription.name));
  const cursors = new Map(
    cursorsOf(subscription).map((id) => [logTag(id), { id, leaseIds: new Set<string>() }]),
  );
  for (const [index, receipt] of receipts.entries()) {
    const [, subscriber, log = '', position, revision] = RECEIPT.exec(receipt) ?? [];
    if (subscriber !== own)
      throw new BatonError('invalid-receipt', `receipts[${index}]: is not a receipt of ${subscription.name}`);
    cursors.get(log)?.leaseIds.add(leaseId({ position: Number(position), revision: Number(revision) }));
  }
  return [...cursors.values()].filter(({ leaseIds }) => leaseIds.size > 0);
}
