import {
  type Cursor,
  checkpointLocationOf,
  listensTo,
  loadCursor,
  newCursor,
  readMore,
} from '../../core/delivery/index.ts';
import { type Commit, progressInItem, readBackwards } from '../../core/log/index.ts';
import type { Registration, Runtime, SubscriberPlan } from '../../core/runtime/index.ts';
import { type LogId, partitions } from '../../core/store/index.ts';
import { type Located, messagesIn } from './locate.ts';
import { mainCursor } from './verdict.ts';

/** A log is first judged by this many commits at its end. */
export const TAIL_COMMITS = 10;

const SIDE_CURSORS = { from: 'only-', to: 'only.', limit: 1000 };

/** The messages that are due and not handled yet. */
export interface Backlog {
  readonly pending: number;
  readonly oldestAt?: string;
  /** Otherwise there may be more, and older ones. */
  readonly exact: boolean;
}

/** One subscriber, while its lag is measured. */
export interface Measuring {
  readonly runtime: Runtime;
  /** Remembers what it reads, since many subscribers ask about the ends of the same logs. */
  readonly cached: Runtime;
  readonly subscriber: SubscriberPlan;
  readonly registration: Registration;
}

export function sumOf(backlogs: readonly Backlog[]): Backlog {
  return {
    pending: backlogs.reduce((sum, { pending }) => sum + pending, 0),
    oldestAt: backlogs.flatMap(({ oldestAt }) => oldestAt ?? []).sort()[0],
    exact: backlogs.every(({ exact }) => exact),
  };
}

/** Reads beyond a log's end only if something waits there, or if the subscriber is known to be `held`. */
export async function backlogOn(measuring: Measuring, log: LogId, held: boolean): Promise<Backlog> {
  const { cached, subscriber, registration } = measuring;
  // The end is read first: what is written and handled in between then does not look pending.
  const tail = (await readBackwards(cached, log, { limit: TAIL_COMMITS })).reverse();
  const isWhole = (tail[0]?.number ?? 1) === 1;
  const messages = (await Promise.all(tail.map((commit) => messagesIn(cached, commit)))).flat();
  if (!messages.some((message) => concerns(subscriber, message)) && (isWhole || !held))
    return { pending: 0, exact: isWhole };

  const cursor = await loadCursor(cached, subscriber, mainCursor(subscriber, registration, log));
  const beforeTail = (subscriber.input === 'sends' ? tail[0]?.sent : tail[0]?.after) ?? 0;
  let backlog = await dueIn(measuring, cursor, tail);
  if (!isWhole && cursor.progress.position < beforeTail) {
    const longer = held || backlog.pending > 0 ? await dueIn(measuring, cursor) : undefined;
    backlog = longer && longer.pending >= backlog.pending ? longer : { ...backlog, exact: false };
  }
  return sumOf([backlog, await setAside(measuring, cursor)]);
}

function concerns(subscriber: SubscriberPlan, { entry }: Located): boolean {
  return entry.to === undefined
    ? subscriber.input === 'events' && listensTo(subscriber, entry)
    : entry.to === subscriber.id;
}

/** What is due in these commits, or else in one stretch of the log from the cursor's position. */
async function dueIn(
  { runtime, registration }: Measuring,
  { subscriber, id, progress }: Cursor,
  commits?: readonly Commit[],
): Promise<Backlog> {
  // With its standing, a cursor that has failed would read only one message.
  const cursor = newCursor(
    subscriber,
    id,
    [],
    { ...progress, deliveryState: {} },
    { source: commits?.values() },
  );
  await readMore(runtime, cursor, registration);
  const times = cursor.pending
    .filter(({ entry: { notBefore = 0 } }) => notBefore <= runtime.clock.now())
    .map(({ envelope }) => envelope.time);
  return { pending: times.length, oldestAt: times.sort()[0], exact: cursor.exhausted };
}

/** The failed messages that an unordered subscriber has passed, each of which waits in a side cursor. */
async function setAside({ runtime }: Measuring, { subscriber, id, progress }: Cursor): Promise<Backlog> {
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
