import {
  type Cursor,
  checkpointLocationOf,
  listensTo,
  loadCursor,
  newCursor,
  readMore,
} from '../../core/delivery/index.ts';
import { type Commit, progressInItem, readBackwards, type WaitReason } from '../../core/log/index.ts';
import { distinct, sum } from '../../core/ports/index.ts';
import type { Registration, Runtime, SubscriberPlan } from '../../core/runtime/index.ts';
import { type LogId, partitions } from '../../core/store/index.ts';
import { mainCursor } from './handling.ts';
import { messagesIn, type StoredMessage } from './locate.ts';
import type { Backlog } from './types.ts';

/** This many commits at the end of a log are read first, and often no more are needed. */
export const TAIL_COMMITS = 10;

const SIDE_CURSORS = { from: 'only-', to: 'only.', limit: 1000 };

/** What it takes to measure the lag of one subscriber. */
export interface LagContext {
  readonly runtime: Runtime;
  /** Caches its reads, since many subscribers ask about the ends of the same logs. */
  readonly cached: Runtime;
  readonly subscriber: SubscriberPlan;
  readonly registration: Registration;
}

export function sumOf(backlogs: readonly Backlog[]): Backlog {
  const held = backlogs.flatMap(({ heldBack }) => heldBack ?? []);
  const count = sum(held.map((one) => one.count));
  return {
    heldBack: count > 0 ? { count, reasons: distinct(held.flatMap(({ reasons }) => reasons)) } : undefined,
    pending: sum(backlogs.map(({ pending }) => pending)),
    oldestAt: backlogs.flatMap(({ oldestAt }) => oldestAt ?? []).sort()[0],
    exact: backlogs.every(({ exact }) => exact),
  };
}

/** Reads more than the end of a log only if a message is pending there, or if the subscriber is known to be `held`. */
export async function backlogOn(context: LagContext, log: LogId, held: boolean): Promise<Backlog> {
  const { cached, subscriber, registration } = context;
  // The log is read before the progress, so that a message that is written and handled in between does not look
  // pending.
  const tail = (await readBackwards(cached, log, { limit: TAIL_COMMITS })).reverse();
  const isWhole = (tail[0]?.number ?? 1) === 1;
  const messages = (await Promise.all(tail.map((commit) => messagesIn(cached, commit)))).flat();
  if (!messages.some((message) => concerns(subscriber, message)) && (isWhole || !held))
    return { pending: 0, exact: isWhole };

  const cursor = await loadCursor(cached, subscriber, mainCursor(subscriber, registration, log));
  const beforeTail = (subscriber.input === 'sends' ? tail[0]?.sent : tail[0]?.after) ?? 0;
  let backlog = await dueIn(context, cursor, tail);
  if (!isWhole && cursor.progress.position < beforeTail) {
    const longer = held || backlog.pending > 0 ? await dueIn(context, cursor) : undefined;
    backlog = longer && longer.pending >= backlog.pending ? longer : { ...backlog, exact: false };
  }
  const reason = waitReasonOf(context, cursor, backlog);
  const heldBack = reason && { count: backlog.pending, reasons: [reason] };
  return sumOf([{ ...backlog, heldBack }, await sideCursorBacklog(context, cursor)]);
}

/** A wait that should have ended by now has no reason any longer, and counts as lag. */
function waitReasonOf(
  { runtime, subscriber: { batch }, registration }: LagContext,
  { progress }: Cursor,
  { oldestAt }: Backlog,
): WaitReason | undefined {
  if (registration.paused || !oldestAt) return undefined;
  const { state, reason, due = Infinity } = progress.deliveryState;
  const now = runtime.clock.now();
  if (state === 'waiting') return now <= due ? reason : undefined;
  return batch && !state && now <= Date.parse(oldestAt) + batch.seconds * 1000 ? 'batch' : undefined;
}

function concerns(subscriber: SubscriberPlan, { entry }: StoredMessage): boolean {
  return entry.to === undefined
    ? subscriber.input === 'events' && listensTo(subscriber, entry)
    : entry.to === subscriber.id;
}

/** Counts the due messages in `commits`, or without them in one read of the log from the cursor's position. */
async function dueIn(
  { runtime, registration }: LagContext,
  { subscriber, id, progress }: Cursor,
  commits?: readonly Commit[],
): Promise<Backlog> {
  // The delivery state is cleared, because a cursor that has failed reads only one message at a time.
  const unblocked = { ...progress, deliveryState: {} };
  const cursor = newCursor(subscriber, id, [], unblocked, { source: commits?.values() });
  await readMore(runtime, cursor, registration);
  const times = cursor.pending
    .filter(({ entry: { notBefore = 0 } }) => notBefore <= runtime.clock.now())
    .map(({ envelope }) => envelope.time);
  return { pending: times.length, oldestAt: times.sort()[0], exact: cursor.exhausted };
}

/** The failed messages that an unordered subscriber has passed, each of which waits in a side cursor. */
async function sideCursorBacklog(
  { runtime }: LagContext,
  { subscriber, id, progress }: Cursor,
): Promise<Backlog> {
  if (progress.position === 0 || checkpointLocationOf(subscriber, id) === 'view')
    return { pending: 0, exact: true };
  const { items, more } = await runtime.store.query(partitions.progress(subscriber.id, id), SIDE_CURSORS);
  const open = items
    .map(progressInItem)
    .filter(({ position, until = 0 }) => position < until)
    .sort((a, b) => a.position - b.position);
  const [oldest] = open[0] ? await readBackwards(runtime, id, { to: open[0].slot, limit: 1 }) : [];
  return { pending: open.length, oldestAt: oldest && new Date(oldest.time).toISOString(), exact: !more };
}
