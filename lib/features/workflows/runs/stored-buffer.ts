// The messages that are kept for a run, at `mail#<type>#<number>` in its partition. One that was stored before its run
// began expires.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.
import type { ItemKey, Range } from '../../../core/ports/index.ts';
import { keyIn, type RunName } from './names.ts';
import type { Arrival, Run } from './stored.ts';
import type { Versioned } from './stored-steps.ts';

/** An event or a signal that is kept for a run until one of the run's waits consumes it. */
export interface BufferedMessage extends Versioned, Arrival {
  /** Set on an event that is to start a further run. */
  readonly provenance?: Run['provenance'];
  /** For a type that is raced: a hash of the log that first held the message, unless it was forwarded or staged. */
  readonly log?: string;
  /** For a type that is raced: the highest number so far whose message has an earlier time than the one before it. */
  readonly lastOutOfOrder?: number;
}

export function bufferKey(run: RunName, type: string, number: number): ItemKey {
  return keyIn(run, `mail#${type}`, number);
}

/** A run's buffered messages of every type. */
export const ALL_BUFFERED: Range = { from: 'mail#', to: 'mail#~' };

/** A run's buffered messages of one type, from this number on. */
export function bufferRange(run: RunName, type: string, number: number): Range {
  return { from: bufferKey(run, type, number).sk, to: `mail#${type}#~` };
}

/** The partition that lists the runs which have a subject's message, where that message may not lead to them. */
export function runsReachedBy(digest: string): string {
  return `subject#reached#${digest}`;
}
