import { sum } from '../../core/ports/index.ts';
import { IDLE_SECONDS } from '../../features/remotes/index.ts';
import { remoteName } from '../../model/share.ts';
import { scaled, total, type Usage } from './prices.ts';
import type { Tally } from './tally.ts';

/** The function that answers a reader reads each of the feed's four partitions. */
const ANSWER = { invocations: 1, gbSeconds: 0.005, readUnits: 4 };
/** The puller waits for the owner's answer, beyond an ordinary invocation, and reads and writes its link. */
const REQUEST = { gbSeconds: 0.017, readUnits: 2, writeUnits: 1 };
/** The relay sends the link's timer to the timers function, which passes it on. */
const TIMER = { invocations: 2, gbSeconds: 0.01, queueRequests: 4 };

/**
 * Counts the links to other apps, under the subscriber of each, beside what any subscriber uses. Each side is counted in
 * its own app. A reader is taken to ask once for each batch.
 */
export function addLinks({ plan, traffic, add, commit, relayed, received }: Tally): void {
  const { perSecond, batchSize } = traffic;
  const rateOf = (types: readonly string[]): number => sum(types.map((type) => perSecond[type] ?? 0));
  const perBatch = (usage: Partial<Usage>): Usage => scaled(usage, 1 / batchSize);
  for (const { subscriber, types } of plan.feeds ?? []) {
    if (!subscriber) continue;
    add(
      subscriber,
      rateOf(types),
      commit,
      { readUnits: 1 },
      relayed,
      perBatch(total(ANSWER, { queueRequests: 1 })),
    );
    add(subscriber, 1 / IDLE_SECONDS, ANSWER);
  }
  for (const { app, puller, types } of plan.remotes ?? []) {
    const rate = rateOf(types.map((type) => remoteName(app, type)));
    // Each copy is indexed under its flow.
    add(puller, rate, commit, { readUnits: 1, indexUnits: 1 }, received(puller), perBatch(REQUEST));
    add(puller, 1 / IDLE_SECONDS, REQUEST, TIMER, scaled(received(puller), batchSize));
  }
}
