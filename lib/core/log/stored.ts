// The keys and index entries of logs and delay queues. A commit's content is encoded in entries.ts, a cursor's
// progress in progress.ts, and the queue message is in wake.ts.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { IndexEntry, ItemKey } from '../ports/ports.ts';
import { digest, groupOf, type LogId, partitions, sortable } from '../store/keys.ts';
import { type IndexPartition, shardedEntry, shardNumber, TIME_SHARDS } from '../store/shards.ts';
import type { Content, OutboxMessage } from './entries.ts';
import type { PackedProgress } from './progress.ts';

/** The body of a commit's item. */
export type Header = [
  time: number,
  events: number,
  sent: number,
  progress?: Readonly<Record<string, PackedProgress>>,
  order?: number | null,
  storedAt?: number | null,
  about?: string | null,
  rewritten?: 1 | null,
  lastDelayed?: LastDelayed,
];

/**
 * The rank of a sender's last delayed message, and the time from which its last delay counted. DynamoDB may show the
 * sender's commit before the entries in the delay queue, so its next message cannot rely on finding them there.
 */
export type LastDelayed = readonly [rank: number, countedFrom?: number];

/** The lowest slot of the commits whose events start at `sequence`. */
export function slotOf(sequence: number, number = 0): string {
  return `${sortable(sequence)}.${sortable(number)}`;
}

// The catalogue is an index of each stream's logs by the time of their first commit. It is sharded, so that new logs
// do not all write to one partition of the index.
export const CATALOGUE_SHARDS = 8;

export function cataloguePartition(stream: string, shard: number): string {
  return `logs#${stream}#${shard}`;
}

export function catalogueEntry({ stream, key }: LogId, time: number): IndexEntry {
  const hash = digest(key);
  const shard = shardNumber(hash, CATALOGUE_SHARDS);
  return { partition: cataloguePartition(stream, shard), sort: `${sortable(time, 14)}${hash.slice(0, 16)}` };
}

/** By this age a commit is certain to be stored and in its indexes, however slow its writer or an index was. */
export const LISTED_AFTER_MS = 3_600_000;

const PERIOD_MS = 6 * 3_600_000;

export function periodStart(time: number): number {
  return Math.floor(time / PERIOD_MS) * PERIOD_MS;
}

/**
 * Lists a log's first commit in each later period than the one in which the log began. With the catalogue, it gives the
 * logs that were written since the start of any period. A log that lives for minutes nearly never has an entry.
 */
export function activityIndex(stream: string): IndexPartition {
  return [0, `active#${stream}`, TIME_SHARDS];
}

/** The entry, if any, of a commit at `time` that follows one at `previous`. */
export function activityEntry(
  log: LogId,
  previous: number,
  time: number,
  now: number,
): IndexEntry | undefined {
  // Only an import stores older commits, and the next reader of the index then reads every log anyway.
  const isRecent = time >= periodStart(now - LISTED_AFTER_MS);
  if (!isRecent || periodStart(time) <= periodStart(previous)) return undefined;
  return shardedEntry(activityIndex(log.stream), catalogueEntry(log, time).sort);
}

export const CORRELATION_INDEX = 1;

export function correlationPartition(correlationId: string): string {
  return `trail#${digest(correlationId)}`;
}

/**
 * Most effects can be found from the place of their cause. The others are listed in this index: inbox messages, and
 * the events that a processor of commands appends to a log of its own choosing.
 */
export function correlationEntry(correlationId: string, time: number): IndexEntry {
  return { partition: correlationPartition(correlationId), sort: sortable(time, 14) };
}

/**
 * Lists, by time, the commits with a message that a run waits for and could not find under its own key.
 * It is read only at a deadline. The shards keep the writes off one partition of the index.
 */
export const WAIT_INDEX = 2;

export const WAIT_SHARDS = 4;

export function waitPartition(shard: number): string {
  return `waited-for#${shard}`;
}

/**
 * When the content's awaited messages are due, or 0 if they are not delayed. Undefined if the commit does not belong
 * in the index.
 */
export function waitedForFrom({ events, sends }: Content): number | undefined {
  if (events.some(({ waitedFor }) => waitedFor === 'any-key')) return 0;
  // A delayed message is always an inbox message, so it is the only one in its commit.
  const send = sends.find(({ waitedFor }) => waitedFor);
  return send && (send.notBefore ?? 0);
}

export function waitEntry({ stream, key }: LogId, slot: string, time: number): IndexEntry {
  const hash = digest(stream, key, slot);
  const shard = shardNumber(hash, WAIT_SHARDS);
  return { partition: waitPartition(shard), sort: `${waitSort(time)}${hash.slice(0, 16)}` };
}

/** Sorts before the entries of that time, and after all earlier ones. */
export function waitSort(time: number): string {
  return sortable(Math.max(time, 0), 14);
}

/**
 * Lists, by time, the commits that may bring a new subject to a log that has commits already. An erasure finds a log's
 * first commit through the catalogue, so a log with one subject has no entry here.
 */
export const SUBJECT_INDEX = 3;

export const SUBJECT_SHARDS = 4;

export function subjectPartition(shard: number): string {
  return `new-subjects#${shard}`;
}

export function subjectEntry({ stream, key }: LogId, slot: string, time: number): IndexEntry {
  const hash = digest(stream, key, slot);
  const shard = shardNumber(hash, SUBJECT_SHARDS);
  return { partition: subjectPartition(shard), sort: `${sortable(time, 14)}${hash.slice(0, 16)}` };
}

/**
 * The start of the name of a blob with personal content. Such names sort by time, after those that are made from
 * content, so an erasure can list the new ones, even if no commit came to name them.
 */
export function personalBlob(time: number): string {
  return `personal-${sortable(Math.max(time, 0), 14)}`;
}

export function delayPartition({ to, source, target }: OutboxMessage): string {
  return partitions.delayQueue(to, digest(source, target.stream, target.key));
}

export function delayPlace(inboxKey: string, send: OutboxMessage): DelayPlace {
  const { notBefore = 0, rank = 0, target } = send;
  return {
    pk: delayPartition(send),
    sk: `${sortable(notBefore, 14)}.${sortable(rank, 16)}.${inboxKey}`,
    group: groupOf(target),
  };
}

/** A message's entry in its delay queue, and the message group of that queue's wake-ups. */
export interface DelayPlace extends ItemKey {
  readonly group: string;
}
