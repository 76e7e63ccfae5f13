import { wakeCursor } from '../../core/delivery/index.ts';
import type { Commit } from '../../core/log/index.ts';
import type { Wakeup } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { itemsIn } from '../../core/store/index.ts';
import { pushersOf, subscriberIdOf } from './subscription.ts';
import { REPLY_QUEUE_PREFIX, topicOfStream } from './topic.ts';

/** What the relay sends for commits to topics, whose subscriptions are not in the plan. */
export async function topicWakeups(runtime: Runtime, commits: readonly Commit[]): Promise<Wakeup[]> {
  const newest = new Map<string, Map<string, Commit>>();
  for (const commit of commits) {
    const topic = topicOfStream(commit.log.stream);
    if (topic === undefined || topic.startsWith(REPLY_QUEUE_PREFIX)) continue;
    const byPartition = newest.get(topic) ?? new Map<string, Commit>();
    newest.set(topic, byPartition);
    if (commit.number > (byPartition.get(commit.log.key)?.number ?? 0))
      byPartition.set(commit.log.key, commit);
  }
  // Read for every batch: with a cache, a subscription made a moment ago would miss its wake-up.
  const wakeups = [...newest].map(async ([topic, byPartition]) => {
    const own: Wakeup[] = [];
    for await (const { sk: name } of itemsIn(runtime, pushersOf(topic))) {
      for (const { log, sequence } of byPartition.values())
        own.push(wakeCursor({ ...log, subscriber: subscriberIdOf(name) }, { last: sequence }));
    }
    return own;
  });
  return (await Promise.all(wakeups)).flat();
}
