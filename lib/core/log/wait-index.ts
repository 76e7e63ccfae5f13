import type { IndexEntry } from '../ports/ports.ts';
import { digest, type LogId, sortable } from '../store/keys.ts';
import type { Content } from './entries.ts';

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
  const shard = Number.parseInt(hash.slice(0, 2), 16) % WAIT_SHARDS;
  return { partition: waitPartition(shard), sort: `${waitSort(time)}${hash.slice(0, 16)}` };
}

/** Sorts before the entries of that time, and after all earlier ones. */
export function waitSort(time: number): string {
  return sortable(Math.max(time, 0), 14);
}
