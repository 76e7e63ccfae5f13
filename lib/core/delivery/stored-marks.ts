// What lets a reconciliation, a resume and a deploy's check leave out the logs that have no work.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { ItemKey } from '../ports/ports.ts';
import { digest, type LogId, partitions } from '../store/keys.ts';

export const MARKS = 'registry#marks';

/** The time since which every writer has made entries in the activity index. Without this item, no mark holds. */
export const MARKS_START: ItemKey = { pk: MARKS, sk: 'start' };

/** A write to this item, which has no value, ends the marks of one subscriber, or of all. */
export function markResetKey(subscriber = '-'): ItemKey {
  return { pk: MARKS, sk: subscriber };
}

/** A log's key, and a time under which the catalogue or the activity index lists that log. */
export type ListedLog = readonly [key: string, time: number];

/** Says that a subscriber has no work in a stream, apart from the logs that are listed since `from` and those in `open`. */
export interface Mark {
  /**
   * A digest of everything that could give the subscriber work in a log without a new commit. The mark is valid while
   * this digest stays the same.
   */
  readonly basis: string;
  readonly from: number;
  readonly open: readonly ListedLog[];
}

export function markKey(subscriber: string, stream: string): ItemKey {
  return { pk: MARKS, sk: `${subscriber}#${stream}` };
}

/** A place in a pass over the logs of one stream, which goes from the newest to the oldest. */
export interface Pass {
  /** The logs that were last listed before this time need not be read. */
  readonly from: number;
  /** The mark that the pass stores at its end, as far as it is known. */
  readonly next?: Mark;
  /** The cursors of the catalogue and of the activity index. Null says that one has ended. */
  readonly listed?: string | null;
  readonly active?: string | null;
}

/** Holds the `LogId` of each log for which a subscriber was woken during one pause. */
export function pauseList(subscriber: string, pause: string): string {
  return partitions.progress(subscriber, { stream: 'paused:', key: pause });
}

export function pauseListKey(subscriber: string, pause: string, { stream, key }: LogId): ItemKey {
  return { pk: pauseList(subscriber, pause), sk: digest(stream, key) };
}
