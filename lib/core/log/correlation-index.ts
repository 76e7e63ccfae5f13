import type { IndexEntry } from '../ports/ports.ts';
import { digest, sortable } from '../store/keys.ts';

export const CORRELATION_INDEX = 1;

export function correlationPartition(correlationId: string): string {
  return `trail#${digest(correlationId)}`;
}

/**
 * Most effects are found from where their cause is. The rest leave this mark on their commit:
 * a letter, and what a processor makes of a command in a log of its own choosing.
 */
export function correlationEntry(correlationId: string, time: number): IndexEntry {
  return { partition: correlationPartition(correlationId), sort: sortable(time, 14) };
}
