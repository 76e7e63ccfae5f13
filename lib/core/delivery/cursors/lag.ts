import { contentOf } from '../../log/commit.ts';
import { type Progress, progressInItem } from '../../log/progress.ts';
import { readBackwards } from '../../log/read.ts';
import { slotOf } from '../../log/stored.ts';
import type { CursorId } from '../../log/wake.ts';
import type { Ports } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import type { LogId } from '../../store/keys.ts';
import { listensTo } from './backlog.ts';
import { loadCursor, progressKeyOf } from './cursor.ts';

/** The sequence of a log's last event that the subscriber listens to, or 0. At that position it has no lag. */
export async function lastHeard(ports: Ports, subscriber: SubscriberPlan, log: LogId): Promise<number> {
  return (await ignoredAtEnd(ports, subscriber, log)).after;
}

/** A stretch of a log in which a subscriber listens to nothing. It starts after the sequence `after`. */
export interface Ignored {
  readonly after: number;
  readonly through: number;
}

/** The stretch from the last event that the subscriber listens to until the log's end. `known` is not read again. */
export async function ignoredAtEnd(
  ports: Ports,
  subscriber: SubscriberPlan,
  log: LogId,
  known?: Ignored,
): Promise<Ignored> {
  let to: string | undefined;
  let through = 0;
  for (let limit = 2; ; limit = Math.min(limit * 4, 1000)) {
    const commits = await readBackwards(ports, log, { to, limit });
    for (const commit of commits) {
      through = Math.max(through, commit.sequence);
      if (known && commit.sequence <= known.through) return { after: known.after, through };
      const { events } = await contentOf(ports, commit);
      const index = events.findLastIndex((entry) => listensTo(subscriber, entry));
      if (index >= 0) return { after: commit.after + index + 1, through };
    }
    const oldest = commits.at(-1);
    if (!oldest || oldest.after === 0) return { after: 0, through };
    to = slotOf(oldest.after + 1);
  }
}

/** The progress of side cursors, which is always in an item. */
export async function progressOf(
  ports: Ports,
  subscriber: SubscriberPlan,
  cursors: readonly CursorId[],
): Promise<Progress[]> {
  if (subscriber.sharedProgress)
    return Promise.all(cursors.map(async (id) => (await loadCursor(ports, subscriber, id)).progress));
  const items = await ports.store.getMany(cursors.map((cursor) => progressKeyOf(subscriber, cursor)));
  return items.map(progressInItem);
}
