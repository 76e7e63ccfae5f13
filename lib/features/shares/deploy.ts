import { resume } from '../../core/delivery/index.ts';
import { readDeployed } from '../../core/deploy/index.ts';
import { type Deployment, type Registration, registrationKey } from '../../core/runtime/index.ts';
import { readValue, updateRecord } from '../../core/store/index.ts';
import { branchFor, type FeedRecord, feedKey } from './stored.ts';

/** Starts to copy the history of each share whose types have changed. */
export async function deployShares({ runtime, plan: { feeds = [] } }: Deployment): Promise<void> {
  for (const { reader, types, subscriber } of feeds) {
    if (!subscriber) continue;
    const stored = await readValue<FeedRecord>(runtime, feedKey(reader));
    const branch = branchFor(types, stored);
    if (stored?.current === branch) continue;
    const record = (change: Partial<FeedRecord>): Promise<unknown> =>
      updateRecord<FeedRecord>(runtime, feedKey(reader), (feed) => ({
        sets: { ...feed?.sets, [branch]: types },
        imported: feed?.imported,
        deletedBy: feed?.deletedBy,
        ...change,
      }));
    await record({});
    const registration = await updateRecord<Registration>(
      runtime,
      registrationKey(subscriber),
      // A pause has no notes of the history, so without its name the resume reads every log.
      (old) => old && { ...old, branches: [branch], pause: undefined },
    );
    // The deploy itself starts a copier that is new or has come back, like any subscriber that takes history.
    const wasDeployed = (await readDeployed(runtime))?.wiring.subscribers[subscriber] !== undefined;
    if (wasDeployed && !registration?.paused) await resume(runtime, subscriber, 'deploy');
    // This comes last, so that a deploy which was cut short starts the copying when it runs again.
    await record({ current: branch });
  }
}
