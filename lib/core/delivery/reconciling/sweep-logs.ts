import pMap from 'p-map';
import type { Sweep } from '../../jobs/job.ts';
import { restoreInQueue } from '../../log/delay-queue.ts';
import { isFinished, type Progress, progressInItem } from '../../log/progress.ts';
import type { DelayPlace } from '../../log/stored.ts';
import type { CursorId } from '../../log/wake.ts';
import type { Wakeup } from '../../ports/ports.ts';
import type { SubscriberPlan, Wiring } from '../../runtime/plan.ts';
import { routed } from '../../runtime/queues.ts';
import { type Registration, readRegistration, subscriberOf } from '../../runtime/registry.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { newToken, write } from '../../store/items.ts';
import { type LogId, partitions } from '../../store/keys.ts';
import { itemsIn } from '../../store/ranges.ts';
import { recordOf } from '../../store/records.ts';
import { readMore } from '../cursors/backlog.ts';
import { type Cursor, delayPlaceOf, loadCursor } from '../cursors/cursor.ts';
import { type Pass, pauseList } from '../stored-marks.ts';
import { groupedByTarget, wakeCursor, wakeupsFor } from '../waking/wake.ts';
import { CALLS_AT_ONCE } from './catch-up.ts';
import { searchPage } from './open-logs.ts';

const PAUSED_LOGS_PER_PAGE = 500;

/** Compares the logs that may have work with the progress of each subscriber, and wakes the cursors that lag. */
export const sweepLogs: Sweep = async ({ runtime }, { cursor, subscriber: only, since, pause }) => {
  if (only !== undefined && pause !== undefined) return sweepPause(runtime, only, pause);
  const pairs = followedStreams(runtime.wiring, only);
  // The page cursor holds a name rather than an index, so that it survives a deploy that changes the list.
  const [from = '', place]: [string?, (Pass | string)?] = cursor ? JSON.parse(cursor) : [];
  const [pair, next] = pairs.filter(({ name }) => name >= from);
  if (!pair) return { woken: 0, cursor: null };
  const { name, subscriber, stream } = pair;
  const registration = await readRegistration(runtime, subscriber);
  const visits: Promise<Work>[] = [];
  const visit = async (log: LogId): Promise<boolean> => {
    const work = workOnLog(runtime, subscriber, { ...log, subscriber: subscriber.id }, registration);
    visits.push(work);
    return (await work).hasWork;
  };
  // A reconciliation that 0.1.0 began stores its place as a string. It reads that stream again from the start.
  const begun = name === from && typeof place === 'object' ? place : undefined;
  const pass = await searchPage(runtime, { subscriber, registration, stream, since, visit }, begun);
  const after = pass ? [name, pass] : next && [next.name];
  const found = await Promise.all(visits);
  const places = found.flatMap(({ delayed }) => delayed ?? []);
  await pMap(places, (place) => restoreInQueue(runtime, place), { concurrency: CALLS_AT_ONCE });
  const woken = await send(
    runtime,
    found.flatMap(({ wakeups }) => wakeups),
  );
  return { woken, cursor: after ? JSON.stringify(after) : null };
};

/** Wakes a subscriber for the logs that it noted during a pause, and deletes the notes. */
async function sweepPause(runtime: Runtime, id: string, pause: string): ReturnType<Sweep> {
  const subscriber = subscriberOf(runtime.wiring, id);
  if (!subscriber) return { woken: 0, cursor: null };
  const registration = await readRegistration(runtime, subscriber);
  const { items, more } = await runtime.store.query(pauseList(id, pause), { limit: PAUSED_LOGS_PER_PAGE });
  const notes = await Promise.all(items.map((item) => recordOf<LogId>(runtime, item)));
  const found = await pMap(
    notes.filter(({ value }) => Object.hasOwn(subscriber.homes, value.stream)),
    ({ value }) => wakeupsOnLog(runtime, subscriber, { ...value, subscriber: id }, registration),
    { concurrency: CALLS_AT_ONCE },
  );
  const woken = await send(runtime, found.flat());
  // Each note is deleted by itself, because a delete in a transaction costs double.
  await pMap(notes, ({ key }) => write(runtime, [{ delete: key }]), { concurrency: CALLS_AT_ONCE });
  return { woken, cursor: more ? '' : null };
}

async function send(runtime: Runtime, wakeups: readonly Wakeup[]): Promise<number> {
  if (wakeups.length > 0) await runtime.queues.send(routed(runtime.wiring, wakeups));
  return wakeups.length;
}

function followedStreams(
  wiring: Wiring,
  only?: string,
): { name: string; subscriber: SubscriberPlan; stream: string }[] {
  return Object.values(wiring.subscribers)
    .filter(({ id }) => only === undefined || id === only)
    .flatMap((subscriber) =>
      Object.keys(subscriber.homes).map((stream) => ({
        name: `${subscriber.id} ${stream}`,
        subscriber,
        stream,
      })),
    )
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** What must be sent so that none of a subscriber's cursors on one log is stuck, its side cursors included. */
export async function wakeupsOnLog(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  id: CursorId,
  registration: Pick<Registration, 'since' | 'branches'>,
): Promise<Wakeup[]> {
  return (await workOnLog(runtime, subscriber, id, registration)).wakeups;
}

interface Work {
  readonly wakeups: Wakeup[];
  /** A parked cursor has work, but needs no wake-up. */
  readonly hasWork: boolean;
  /** The place of an unfinished delayed message in its queue. */
  readonly delayed?: DelayPlace;
}

export async function workOnLog(
  runtime: Runtime,
  subscriber: SubscriberPlan,
  id: CursorId,
  { since, branches }: Pick<Registration, 'since' | 'branches'>,
): Promise<Work> {
  const wakeups: Wakeup[] = [];
  let hasState = false;
  let delayed: DelayPlace | undefined;
  const nonce = newToken(runtime);
  const resume = (cursor: CursorId, progress: Progress): void => {
    hasState = true;
    // A burst's worker sets a new timer, by the `debounce` that it has now.
    const isBurst =
      progress.deliveryState.state === 'waiting' && progress.deliveryState.reason === 'debounce';
    const again = isBurst ? [wakeCursor(cursor)] : wakeupsFor(subscriber, cursor, progress);
    wakeups.push(...again.map((wakeup) => ({ ...wakeup, message: { ...wakeup.message, nonce } })));
  };
  for (const branch of branches ?? [undefined]) {
    const cursor = await loadCursor(runtime, subscriber, { ...id, branch });
    if (cursor.progress.deliveryState.state) {
      resume(cursor.id, cursor.progress);
      delayed = unfinishedPlace(cursor);
      continue;
    }
    // One read is enough, because a cursor that has more than that to read is woken anyway.
    await readMore(runtime, cursor, { since });
    if (cursor.pending.length === 0 && cursor.exhausted) continue;
    delayed = unfinishedPlace(cursor);
    wakeups.push(groupedByTarget(wakeCursor(cursor.id, { nonce }), cursor.pending[0]));
  }
  for await (const item of branches ? [] : itemsIn(runtime, partitions.progress(id.subscriber, id))) {
    if (item.sk === '-') continue;
    const side = { ...id, branch: item.sk };
    const progress = progressInItem(item);
    if (progress.deliveryState.state) resume(side, progress);
    else if (progress.position < (progress.until ?? 0)) wakeups.push(wakeCursor(side, { nonce }));
  }
  return { wakeups, hasWork: hasState || wakeups.length > 0, delayed };
}

function unfinishedPlace(cursor: Cursor): DelayPlace | undefined {
  return isFinished(cursor.progress) ? undefined : delayPlaceOf(cursor);
}
