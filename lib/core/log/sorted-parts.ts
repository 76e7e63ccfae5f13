// A log has its copies of another app's events in the owner's order, except where older events were shared later. Each
// copy says where its sorted part of the log begins.

import type { Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { type Commit, contentOf } from './commit.ts';
import type { Entry, OwnersPlace } from './entries.ts';
import { readEvent } from './read.ts';

/** The copies from after one sequence up to another, which are in the owner's order. */
export interface SortedPart {
  readonly after: number;
  readonly end: number;
  readonly last: OwnersPlace;
}

/** The last part comes first. An event that was published to stand in for the owner has no original, and is in no part. */
export async function sortedParts(ports: Ports, head: Commit | undefined): Promise<SortedPart[]> {
  const parts: SortedPart[] = [];
  for (let end = head?.sequence ?? 0; head && end > 0; ) {
    const { occurredAt, ownerSequence, sortedAfter = 0 } = await entryAt(ports, head, end);
    const after = occurredAt === undefined ? end - 1 : Math.min(sortedAfter, end - 1);
    if (occurredAt !== undefined) parts.push({ after, end, last: { occurredAt, ownerSequence } });
    end = after;
  }
  return parts;
}

/** Whether the log that ends with this commit has copies in more than one part. */
export async function hasSeveralParts(ports: Ports, head: Commit): Promise<boolean> {
  return head.sequence > 0 && (await entryAt(ports, head, head.sequence)).sortedAfter !== undefined;
}

async function entryAt(ports: Ports, head: Commit, sequence: number): Promise<Entry> {
  const entry =
    sequence > head.after
      ? (await contentOf(ports, head)).events[sequence - head.after - 1]
      : (await readEvent(ports, head.log, sequence))?.entry;
  return required(entry, 'an event up to the head');
}
