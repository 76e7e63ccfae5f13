import { limits } from '../../core/ports/index.ts';
import type { CheckpointLocation, SubscriberPlan } from '../../core/runtime/index.ts';
import { total, type Usage } from './prices.ts';

/** The size of a commit's keys, ids and progress. */
const COMMIT_OVERHEAD_BYTES = 400;

/** What it takes to store one message, and what it takes each reader to fetch the message. */
export function commitUsage(dataBytes: number): { commit: Partial<Usage>; fetch: Partial<Usage> } {
  const bytes = dataBytes + COMMIT_OVERHEAD_BYTES;
  if (bytes > limits.commitBytes)
    return { commit: { writeUnits: 1, blobWrites: 1 }, fetch: { blobReads: 1 } };
  return {
    commit: { writeUnits: Math.ceil(bytes / 1024) },
    fetch: { readUnits: Math.ceil(bytes / 4096) - 1 },
  };
}

/**
 * The progress and the commit are written in one transaction, which costs double. The reads are the progress, the
 * command, the log's head, and an aggregate's state.
 */
export function commandUsage(commit: Partial<Usage>, isAggregate: boolean): Usage {
  const transaction = { ...commit, writeUnits: 2 * (1 + (commit.writeUnits ?? 0)) };
  return total(transaction, { readUnits: isAggregate ? 4 : 3, writeUnits: isAggregate ? 0 : 1 });
}

/**
 * What a message that does not have to wait pays for its limits. Each is read and written when the handler starts, in
 * a transaction if there are several, and a concurrency limit again when it ends.
 */
export function limitUsage(all: SubscriberPlan['limits'] = []): Partial<Usage> {
  const released = all.filter(({ seconds }) => seconds === undefined).length;
  return { readUnits: all.length + released, writeUnits: all.length * (all.length > 1 ? 2 : 1) + released };
}

export function eventUsage(
  { view, sharedProgress }: SubscriberPlan,
  location: CheckpointLocation,
  commit: Partial<Usage>,
  writers: number,
): Usage {
  if (location === 'log') {
    // Of the subscribers that write to the same log, all but one lose the first race. The more there are, the more of
    // them lose a second race.
    const lost = ((writers - 1) / writers) * (1 + Math.max(writers - 3, 0) / 12);
    return total(commit, {
      readUnits: 1 + (writers > 2 ? lost : 0),
      writeUnits: lost * (commit.writeUnits ?? 0),
    });
  }
  if (location === 'outbox') return total(commit, { readUnits: 2 });
  // A view's function reads the log, and writes any shared progress, once for all its views.
  if (view !== undefined) return total({ readUnits: 1, writeUnits: sharedProgress ? 2 : 1 });
  return total({ readUnits: 2, writeUnits: 1 });
}
