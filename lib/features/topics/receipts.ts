import type { CursorId } from '../../core/log/index.ts';
import { digest } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Leases } from './book.ts';
import { cursorsOf, type Subscription, subscriberIdOf } from './subscription.ts';

const RECEIPT = /^(\w{8})(\w{12})-(\d{1,12})-(\d{1,12})$/;

const markOfSubscriber = (subscriber: string): string => digest(subscriber).slice(0, 8);
const markOfLog = ({ stream, key }: CursorId): string => digest(stream, key).slice(0, 12);

/** Makes the receipts of one lease. */
export function receiptsOf(id: CursorId, lease: number): (position: number) => string {
  const mark = markOfSubscriber(id.subscriber) + markOfLog(id);
  return (position) => `${mark}-${position}-${lease}`;
}

/** Receipts for a topic that the subscription has left are merely late, and are dropped. */
export function receiptsByCursor(
  subscription: Subscription,
  receipts: readonly string[],
): { id: CursorId; leases: Leases }[] {
  const own = markOfSubscriber(subscriberIdOf(subscription.name));
  const cursors = new Map(
    cursorsOf(subscription).map((id) => [markOfLog(id), { id, leases: new Map<number, Set<number>>() }]),
  );
  for (const [index, receipt] of receipts.entries()) {
    const [, subscriber, log = '', position, lease] = RECEIPT.exec(receipt) ?? [];
    if (subscriber !== own)
      throw new BatonError('invalid-receipt', `receipts[${index}]: is not a receipt of ${subscription.name}`);
    const leases = cursors.get(log)?.leases;
    leases?.set(Number(position), (leases.get(Number(position)) ?? new Set<number>()).add(Number(lease)));
  }
  return [...cursors.values()].filter(({ leases }) => leases.size > 0);
}
