// A log has its copies of another app's events in the owner's order, except where older events were shared later. Each
// copy says where its sorted part of the log begins.

import type { Ports } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { type Commit, contentOf } from './commit.ts';
import type { Entry, OwnersPlace } from './entries.ts';
import { readEvent } from './read.ts';

/** A stretch of a log whose copies are in the owner's order. It excludes `after` and includes `end`. */
export interface SortedPart {
  readonly after: number;
  readonly end: number;
  readonly last: OwnersPlace;
}

/** The parts of a log, from the last to the first. An event that a local run published in the owner's place is in none. */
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
