import { nextDelivery } from '../delivery/cursors/backlog.ts';
import { isDiscarded } from '../delivery/cursors/burst.ts';
import { type Cursor, type Delivery, loadCursor } from '../delivery/cursors/cursor.ts';
import { isHeldForDeploy } from '../delivery/cursors/dropped-types.ts';
import { isWorthFinishing, searchPage } from '../delivery/reconciling/open-logs.ts';
import { workOnLog } from '../delivery/reconciling/sweep-logs.ts';
import type { Pass } from '../delivery/stored-marks.ts';
import { logsAfter } from '../log/catalogue.ts';
import { readHead } from '../log/read.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { type Registration, readRegistration } from '../runtime/registry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { write } from '../store/items.ts';
import { type LogId, partitions } from '../store/keys.ts';
import { itemsIn } from '../store/ranges.ts';
import { putRecord, readValue } from '../store/records.ts';
import { pausedSearchKey } from './stored.ts';

/**
 * How long a deploy reads logs to prove that a subscriber leaves nothing behind. Its function may run for 15 minutes.
 */
export const CHECK_MINUTES = 12;

const LOGS_AT_ONCE = 50;

/** How long the old version gets to handle messages that are already on their way. */
const GRACE_MS = 3000;

/** A message that a subscriber has yet to handle. */
export interface Unfinished {
  readonly cursor: Cursor;
  readonly delivery: Delivery;
}

type Wanted = (stream: string, type: string) => boolean;

/** Whether the old version goes on working until the deploy ends. If not, what is stored now is all there is. */
export function oldVersionRuns({ settings }: Runtime): boolean {
  return !settings.stopsBeforeDeploy;
}

/**
 * The first wanted message in these streams that the subscriber has not handled, and is not about to. A search that
 * runs out of time stores its place, and the next one goes on from there.
 */
export async function findUnfinished(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  streams: readonly string[],
  wanted: Wanted,
): Promise<Unfinished | 'out-of-time' | undefined> {
  const registration = await readRegistration(runtime, subscriber);
  let found: Unfinished | undefined;
  const check = async (log: LogId): Promise<void> => {
    if (found || (await unfinishedOn(runtime, subscriber, log, registration, wanted)).length === 0) return;
    // The subscriber must reach the present end of the log, because a backlog that only shrinks would still be lost.
    const end = (await readHead(runtime, log))?.[subscriber.input === 'sends' ? 'sent' : 'sequence'] ?? 0;
    if (oldVersionRuns(runtime)) await runtime.clock.sleep(GRACE_MS);
    const left = await unfinishedOn(runtime, subscriber, log, registration, wanted);
    found ??= left.find(({ delivery }) => delivery.position <= end);
  };
  const visit = async (log: LogId): Promise<boolean> => {
    // A log that is not read must not count as free of work.
    if (found) return true;
    const { hasWork } = await workOnLog(
      runtime,
      subscriber,
      { ...log, subscriber: subscriber.id },
      registration,
    );
    if (hasWork) await check(log);
    return hasWork;
  };
  const deadline = oldVersionRuns(runtime) ? runtime.clock.now() + CHECK_MINUTES * 60_000 : Infinity;

  for (const stream of streams) {
    const search = { subscriber, registration, stream, visit, logsAtOnce: LOGS_AT_ONCE };
    const key = pausedSearchKey(subscriber.id, stream);
    const stored = await readValue<Pass>(runtime, key);
    const resumed = stored && (await isWorthFinishing(runtime, search, stored)) ? [stored] : [];
    // An earlier pass says nothing of what was written since it began. Its mark limits a new pass to just that.
    for (let pass of [...resumed, undefined]) {
      do {
        if (runtime.clock.now() > deadline) {
          await write(runtime, [await putRecord(runtime, key, pass)]);
          return 'out-of-time';
        }
        pass = await searchPage(runtime, search, pass);
        if (found) return found;
      } while (pass);
    }
    if (stored) await write(runtime, [{ delete: key }]);
  }
  return undefined;
}

/** The next wanted message of each of a subscriber's cursors on one log. */
export async function unfinishedOn(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  log: LogId,
  options: Pick<Registration, 'since' | 'dropping'>,
  wanted: Wanted = () => true,
): Promise<Unfinished[]> {
  const found: Unfinished[] = [];
  for await (const cursor of cursorsOn(runtime, subscriber, log)) {
    // A message that waits only because an earlier deploy failed must not make this deploy fail too.
    const excused = (isHeldForDeploy(cursor) && options.dropping) || [];
    let delivery: Delivery | undefined;
    while (!delivery && (await nextDelivery(runtime, cursor, options)))
      delivery = cursor.pending
        .splice(0)
        .find(
          (one) =>
            !isDiscarded(one) && !excused.includes(one.entry.type) && wanted(log.stream, one.entry.type),
        );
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
  if (oldVersionRuns(runtime)) return false;
  for (const stream of streams) {
    for await (const { log } of logsAfter(runtime, stream)) {
      for await (const { progress } of cursorsOn(runtime, subscriber, log))
        if (progress.revision > 0) return false;
    }
  }
  return true;
}

/** The main cursor, and the side cursors of replays and of an unordered subscriber's failed events. */
async function* cursorsOn(runtime: Runtime, subscriber: SubscriberPlan, log: LogId): AsyncGenerator<Cursor> {
  const main = { subscriber: subscriber.id, ...log };
  yield loadCursor(runtime, subscriber, main);
  for await (const { sk } of itemsIn(runtime, partitions.progress(subscriber.id, log))) {
    if (sk !== '-') yield loadCursor(runtime, subscriber, { ...main, branch: sk });
  }
}
