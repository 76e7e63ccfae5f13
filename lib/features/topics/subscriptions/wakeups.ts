import { wakeCursor } from '../../../core/delivery/index.ts';
import type { Commit } from '../../../core/log/index.ts';
import { getOrCreate, type Wakeup } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { itemsIn } from '../../../core/store/index.ts';
import { pushersOf, REPLY_QUEUE_PREFIX, subscriberIdOf, topicOfStream } from '../stored.ts';

/**
 * The wake-ups for commits to topics. The relay cannot find them in the plan, since subscriptions are made at run time.
 */
export async function topicWakeups(runtime: Runtime, commits: readonly Commit[]): Promise<Wakeup[]> {
  const newest = new Map<string, Map<string, Commit>>();
  for (const commit of commits) {
    const topic = topicOfStream(commit.log.stream);
    if (topic === undefined || topic.startsWith(REPLY_QUEUE_PREFIX)) continue;
    const byPartition = getOrCreate(newest, topic, () => new Map());
    if (commit.number > (byPartition.get(commit.log.key)?.number ?? 0))
      byPartition.set(commit.log.key, commit);
  }
  // The subscriptions are read for every batch. With a cache, one that was just made would miss its wake-up.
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
