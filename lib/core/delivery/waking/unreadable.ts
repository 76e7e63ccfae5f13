import type { Item, Wakeup } from '../../ports/ports.ts';
import type { Wiring } from '../../runtime/plan.ts';
import { routed } from '../../runtime/queues.ts';
import { logOfPartition, streams } from '../../store/keys.ts';
import { storedWakeups } from './commit-wakeups.ts';
import { wakeCursor } from './wake.ts';

/**
 * The wake-ups for every subscriber that a commit could concern, found without reading its content. Undefined if only a
 * reconciliation can tell, as for a topic, whose subscriptions are not in the wiring.
 */
export function wakeupsForUnreadable(wiring: Wiring, item: Item): Wakeup[] | undefined {
  const log = logOfPartition(item.pk);
  if (!log) return undefined;
  const isWired = [streams.inbox(''), streams.outbox('')].some((prefix) => log.stream.startsWith(prefix));
  if (streams.isInternal(log.stream) && !isWired) return undefined;
  const followers = Object.values(wiring.subscribers).filter(({ homes }) => Object.hasOwn(homes, log.stream));
  const wakeups = followers.map(({ id }) => wakeCursor({ ...log, subscriber: id }, { nonce: item.token }));
  return routed(wiring, [...storedWakeups(item), ...wakeups]);
}
