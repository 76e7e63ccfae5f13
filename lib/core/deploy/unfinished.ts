import pMap from 'p-map';
import { type BacklogOptions, isDiscarded, nextDelivery } from '../delivery/backlog.ts';
import { type Delivery, type Lane, loadLane } from '../delivery/cursor.ts';
import { listLogs } from '../log/catalogue.ts';
import { readHead } from '../log/read.ts';
import type { LaneId } from '../log/wake.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { readRegistration } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type LogId, partitions } from '../store/keys.ts';
import { itemsIn } from '../store/records.ts';

/** How many logs a deploy reads to prove that one subscriber leaves nothing behind. */
export const MAX_CHECKED_LOGS = 200_000;

const LOGS_AT_ONCE = 50;

/** How long the old version gets to finish what is merely on its way. */
const GRACE_MS = 3000;

/** A message that a subscriber has yet to handle. */
export interface Unfinished {
  readonly lane: LaneId;
  readonly delivery: Delivery;
}

export type Wanted = (stream: string, type: string) => boolean;

/** On AWS it works on until the deploy ends. On the embedded target it has stopped, so what is stored is all there is. */
export function oldVersionRuns({ settings }: Runtime): boolean {
  return settings.soleProcess === undefined;
}

/** Every log of the streams, or undefined if there are too many to check. */
export async function logsToCheck(
  runtime: Runtime,
  streams: readonly string[],
): Promise<LogId[] | undefined> {
  const logs: LogId[] = [];
  for (const stream of streams) {
    for (let cursor: string | null | undefined; cursor !== null; ) {
      const page = await listLogs(runtime, stream, { cursor, limit: 1000 });
      for (const { key } of page.logs) logs.push({ stream, key });
      if (logs.length > MAX_CHECKED_LOGS) return undefined;
      cursor = page.cursor;
    }
  }
  return logs;
}

/** The first wanted message in these logs that the subscriber has not handled, and is not about to. */
export async function findUnfinished(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  logs: readonly LogId[],
  wanted: Wanted,
): Promise<Unfinished | undefined> {
  const options = { since: (await readRegistration(runtime, subscriber)).since };
  const firstIn = async (lane: LaneId): Promise<Delivery | undefined> =>
    firstWanted(runtime, await loadLane(runtime, subscriber, lane), options, wanted);
  let found: Unfinished | undefined;
  await pMap(
    logs,
    async (log) => {
      for (const lane of found ? [] : await lanesOn(runtime, subscriber.id, log)) {
        if (!(await firstIn(lane))) continue;
        // All that the log holds now must get done. A long backlog that merely shrinks would be cut off.
        const end = (await readHead(runtime, log))?.[subscriber.input === 'sends' ? 'sent' : 'sequence'] ?? 0;
        if (oldVersionRuns(runtime)) await runtime.clock.sleep(GRACE_MS);
        const delivery = await firstIn(lane);
        if (delivery && delivery.position <= end) found ??= { lane, delivery };
      }
    },
    { concurrency: LOGS_AT_ONCE },
  );
  return found;
}

/** The next message of each of a subscriber's lanes on one log. */
export async function unfinishedOn(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  log: LogId,
  options: BacklogOptions,
): Promise<{ lane: Lane; delivery: Delivery }[]> {
  const found: { lane: Lane; delivery: Delivery }[] = [];
  for (const id of await lanesOn(runtime, subscriber.id, log)) {
    const lane = await loadLane(runtime, subscriber, id);
    const delivery = await firstWanted(runtime, lane, options, () => true);
    if (delivery) found.push({ lane, delivery });
  }
  return found;
}

/** Whether it is certain that the subscriber has stored no progress on these streams, and will store none. */
export async function hasNoProgress(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  streams: readonly string[],
): Promise<boolean> {
  const logs = oldVersionRuns(runtime) ? undefined : await logsToCheck(runtime, streams);
  for (const log of logs ?? []) {
    for (const lane of await lanesOn(runtime, subscriber.id, log)) {
      if ((await loadLane(runtime, subscriber, lane)).progress.revision > 0) return false;
    }
  }
  return logs !== undefined;
}

/** The main lane, and the side lanes of replays and of failed events that hold no other. */
async function lanesOn(runtime: Runtime, subscriber: string, log: LogId): Promise<LaneId[]> {
  const lanes: LaneId[] = [{ subscriber, ...log }];
  for await (const { sk } of itemsIn(runtime, partitions.progress(subscriber, log))) {
    if (sk !== '-') lanes.push({ subscriber, ...log, branch: sk });
  }
  return lanes;
}

async function firstWanted(
  runtime: Runtime,
  lane: Lane,
  options: BacklogOptions,
  wanted: Wanted,
): Promise<Delivery | undefined> {
  while (await nextDelivery(runtime, lane, options)) {
    const delivery = lane.pending
      .splice(0)
      .find((pending) => !isDiscarded(pending) && wanted(lane.id.stream, pending.entry.type));
    if (delivery) return delivery;
  }
  return undefined;
}
