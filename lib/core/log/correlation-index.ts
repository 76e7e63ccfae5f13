import type { IndexEntry } from '../ports/ports.ts';
import { digest, sortable } from '../store/keys.ts';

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
