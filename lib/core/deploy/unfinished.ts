import pMap from 'p-map';
import { type BacklogOptions, isDiscarded, nextDelivery } from '../delivery/backlog.ts';
import { type Cursor, type Delivery, loadCursor } from '../delivery/cursor.ts';
import { logsAfter } from '../log/catalogue.ts';
import { readHead } from '../log/read.ts';
import type { CursorId } from '../log/wake.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { readRegistration } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type LogId, partitions } from '../store/keys.ts';
import { itemsIn } from '../store/ranges.ts';

/** How many logs a deploy reads to prove that one subscriber leaves nothing behind. */
export const MAX_CHECKED_LOGS = 200_000;

const LOGS_AT_ONCE = 50;

/** How long the old version gets to handle messages that are already on their way. */
const GRACE_MS = 3000;

/** A message that a subscriber has yet to handle. */
export interface Unfinished {
  readonly cursor: CursorId;
  readonly delivery: Delivery;
}

type Wanted = (stream: string, type: string) => boolean;

/** Whether the old version goes on working until the deploy ends. If not, what is stored now is all there is. */
export function oldVersionRuns({ settings }: Runtime): boolean {
  return !settings.stopsBeforeDeploy;
}

/** Every log of the streams, or undefined if there are too many to check. */
export async function logsToCheck(
  runtime: Runtime,
  streams: readonly string[],
): Promise<LogId[] | undefined> {
  const logs: LogId[] = [];
  for (const stream of streams) {
    for await (const { log } of logsAfter(runtime, stream)) {
      if (logs.push(log) > MAX_CHECKED_LOGS) return undefined;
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
  const firstIn = async (cursor: CursorId): Promise<Delivery | undefined> =>
    firstWanted(runtime, await loadCursor(runtime, subscriber, cursor), options, wanted);
  let found: Unfinished | undefined;
  await pMap(
    logs,
    async (log) => {
      for (const cursor of found ? [] : await cursorsOn(runtime, subscriber.id, log)) {
        if (!(await firstIn(cursor))) continue;
        // The subscriber must reach the present end of the log, because a backlog that only shrinks would still be lost.
        const end = (await readHead(runtime, log))?.[subscriber.input === 'sends' ? 'sent' : 'sequence'] ?? 0;
        if (oldVersionRuns(runtime)) await runtime.clock.sleep(GRACE_MS);
        const delivery = await firstIn(cursor);
        if (delivery && delivery.position <= end) found ??= { cursor, delivery };
      }
    },
    { concurrency: LOGS_AT_ONCE },
  );
  return found;
}

/** The next message of each of a subscriber's cursors on one log. */
export async function unfinishedOn(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  log: LogId,
  options: BacklogOptions,
): Promise<{ cursor: Cursor; delivery: Delivery }[]> {
  const found: { cursor: Cursor; delivery: Delivery }[] = [];
  for (const id of await cursorsOn(runtime, subscriber.id, log)) {
    const cursor = await loadCursor(runtime, subscriber, id);
    const delivery = await firstWanted(runtime, cursor, options, () => true);
    if (delivery) found.push({ cursor, delivery });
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
    for (const cursor of await cursorsOn(runtime, subscriber.id, log)) {
      if ((await loadCursor(runtime, subscriber, cursor)).progress.revision > 0) return false;
    }
  }
  return logs !== undefined;
}

/** The main cursor, and the side cursors of replays and of an unordered subscriber's failed events. */
async function cursorsOn(runtime: Runtime, subscriber: string, log: LogId): Promise<CursorId[]> {
  const cursors: CursorId[] = [{ subscriber, ...log }];
  for await (const { sk } of itemsIn(runtime, partitions.progress(subscriber, log))) {
    if (sk !== '-') cursors.push({ subscriber, ...log, branch: sk });
  }
  return cursors;
}

async function firstWanted(
  runtime: Runtime,
  cursor: Cursor,
  options: BacklogOptions,
  wanted: Wanted,
): Promise<Delivery | undefined> {
  while (await nextDelivery(runtime, cursor, options)) {
    const delivery = cursor.pending
      .splice(0)
      .find((pending) => !isDiscarded(pending) && wanted(cursor.id.stream, pending.entry.type));
    if (delivery) return delivery;
  }
  return undefined;
}
