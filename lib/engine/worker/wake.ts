import type { SubscriberPlan } from '../plan/types.ts';
import type { Wakeup } from '../ports.ts';
import { functionOf } from '../registry.ts';
import { digest, groupOf, type LogId } from '../storage/keys.ts';
import type { Delivery } from './lane.ts';
import type { Progress } from './progress.ts';

/** One subscriber's way through one log. */
export interface LaneId extends LogId {
  readonly subscriber: string;
  /** A side lane with progress of its own: a view's generation, a replay, or a failed event that holds no other. */
  readonly branch?: string;
}

/** Says only "look at this log". Repeated, late and reordered ones do no harm. */
export interface Wake extends LogId {
  readonly kind: 'wake';
  /** Left out, it is the queue's own subscriber. */
  readonly subscriber?: string;
  readonly branch?: string;
  /** The number, and the first and last sequence, of the commit that caused it. They save reads. */
  readonly commit?: number;
  readonly sequence?: number;
  readonly last?: number;
  /** For sends: how many the log held before that commit. */
  readonly sent?: number;
  /** The revision of the progress that asked for it. A timer with the current revision is due. */
  readonly revision?: number;
  /** Treat it as redelivered. */
  readonly careful?: boolean;
  /** Only sets it apart from earlier ones, which a queue could take it for. */
  readonly nonce?: string;
}

export function wakeLane(
  lane: LaneId,
  fields: Partial<Wake> = {},
  queue = functionOf(lane.subscriber),
): Wakeup<Wake> {
  const { subscriber, stream, key, branch } = lane;
  return {
    queue,
    // Subscribers made at run time share a queue, and a slow one must not hold up the others.
    group:
      functionOf(subscriber) === subscriber ? groupOf(lane) : digest(subscriber, stream, key, branch ?? ''),
    message: { kind: 'wake', subscriber, stream, key, branch, ...fields },
  };
}

/** Sends for one key must meet in one invocation, or they all race for its log. */
export function groupedByTarget(wakeup: Wakeup<Wake>, next: Delivery | undefined): Wakeup<Wake> {
  const target = next?.entry.target;
  return target ? { ...wakeup, group: groupOf(target) } : wakeup;
}

/** What must be sent for a lane to go on from this progress. */
export function wakeupsFor(
  subscriber: SubscriberPlan,
  lane: LaneId,
  { standing, revision, delayed }: Progress,
): Wakeup<Wake>[] {
  // The messages of one delay queue share a group, so that two workers never run that queue at once.
  const again = (): Wakeup<Wake> => ({
    ...wakeLane(lane, { revision }),
    ...(delayed && { group: delayed.group }),
  });
  switch (standing.state) {
    case 'more':
    case 'forwarding':
      return [again()];
    case 'running':
    case 'waiting':
      return [{ ...again(), at: standing.due }];
    case 'repairing':
      return [wakeLane(lane, { revision }, subscriber.repairer)];
    default:
      return [];
  }
}
