import type { Progress } from '../../log/progress.ts';
import type { CursorId, Wake } from '../../log/wake.ts';
import type { Wakeup } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { functionOf } from '../../runtime/registry.ts';
import { digest, groupOf } from '../../store/keys.ts';
import type { Delivery } from '../cursors/cursor.ts';

export function wakeCursor(
  cursor: CursorId,
  fields: Partial<Wake> = {},
  queue = functionOf(cursor.subscriber),
): Wakeup<Wake> {
  const { subscriber, stream, key, branch } = cursor;
  return {
    queue,
    // Subscribers made at run time share a queue, and a slow one must not hold up the others.
    group:
      functionOf(subscriber) === subscriber ? groupOf(cursor) : digest(subscriber, stream, key, branch ?? ''),
    message: { kind: 'wake', subscriber, stream, key, branch, ...fields },
  };
}

/** Messages for one key must reach the same invocation, or they all race for that key's log. */
export function groupedByTarget(wakeup: Wakeup<Wake>, next: Delivery | undefined): Wakeup<Wake> {
  const target = next?.entry.target;
  return target ? { ...wakeup, group: groupOf(target) } : wakeup;
}

/** What must be sent for a cursor to go on from this progress. */
export function wakeupsFor(
  subscriber: SubscriberPlan,
  cursor: CursorId,
  { deliveryState, revision, delayed }: Progress,
): Wakeup<Wake>[] {
  // The messages of one delay queue share a group, so that two workers never run that queue at once.
  const again = (): Wakeup<Wake> => ({
    ...wakeCursor(cursor, { revision }),
    ...(delayed && { group: delayed.group }),
  });
  switch (deliveryState.state) {
    case 'more':
    case 'forwarding':
      return [again()];
    case 'running':
    case 'waiting':
      return [{ ...again(), at: deliveryState.due }];
    case 'repairing':
      return [wakeCursor(cursor, { revision }, subscriber.repairer)];
    default:
      return [];
  }
}
