import type { LaneId } from '../../core/log/wake.ts';
import { digest } from '../../core/store/keys.ts';
import { BatonError } from '../../model/errors.ts';
import type { Leases } from './book.ts';
import { lanesOf, type Subscription, subscriberIdOf } from './subscription.ts';

const RECEIPT = /^(\w{8})(\w{12})-(\d{1,12})-(\d{1,12})$/;

const markOfSubscriber = (subscriber: string): string => digest(subscriber).slice(0, 8);
const markOfLog = ({ stream, key }: LaneId): string => digest(stream, key).slice(0, 12);

/** Makes the receipts of one lease. */
export function receiptsOf(id: LaneId, lease: number): (position: number) => string {
  const mark = markOfSubscriber(id.subscriber) + markOfLog(id);
  return (position) => `${mark}-${position}-${lease}`;
}

/** Receipts for a topic that the subscription has left are merely late, and are dropped. */
export function receiptsByLane(
  subscription: Subscription,
  receipts: readonly string[],
): { id: LaneId; leases: Leases }[] {
  const own = markOfSubscriber(subscriberIdOf(subscription.name));
  const lanes = new Map(
    lanesOf(subscription).map((id) => [markOfLog(id), { id, leases: new Map<number, Set<number>>() }]),
  );
  for (const [index, receipt] of receipts.entries()) {
    const [, subscriber, log = '', position, lease] = RECEIPT.exec(receipt) ?? [];
    if (subscriber !== own)
      throw new BatonError('invalid-receipt', `receipts[${index}]: is not a receipt of ${subscription.name}`);
    const leases = lanes.get(log)?.leases;
    leases?.set(Number(position), (leases.get(Number(position)) ?? new Set<number>()).add(Number(lease)));
  }
  return [...lanes.values()].filter(({ leases }) => leases.size > 0);
}
