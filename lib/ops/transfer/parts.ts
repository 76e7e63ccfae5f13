import { pMapIterable } from 'p-map';
import * as z from 'zod/mini';
import { logsAfter } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { LogId } from '../../core/store/index.ts';
import type { Line } from './lines.ts';

export const LOGS_AT_ONCE = 16;
export const READ_AT_ONCE = 500;

/** A place in a section. It travels in the export's cursor. */
export const bookmarkSchema = z.object({
  /** The last entry of the section's list that was begun. */
  listed: z.optional(z.string()),
  /** How far that entry's log has been read, if the log has more events. */
  open: z.optional(z.object({ key: z.string(), after: z.int() })),
});
export type Bookmark = z.output<typeof bookmarkSchema>;

/** Work that was acknowledged, is not done, and would not continue after an import. */
export const leftBehindSchema = z.object({
  description: z.string(),
  /** Nothing has failed and nothing waits, so the work is likely to be done in a moment. */
  underWay: z.optional(z.boolean()),
});
export type LeftBehind = z.output<typeof leftBehindSchema>;

/** A piece of an export that is never split between pages, and the bookmark that follows it. */
export interface Part {
  readonly lines?: readonly Line[];
  readonly leftBehind?: readonly LeftBehind[];
  /** The number of events and outbox messages that were counted for this part. */
  readonly messages?: number;
  readonly bookmark: Bookmark;
}

/** Reads a section's parts, starting after a bookmark. */
export type Section = (from: Bookmark) => AsyncIterable<Part>;

/** Sections are read in the order of their names, which is why each name starts with a digit. */
export type Sections = Record<string, Section>;

/** One part for each log of a stream. */
export function eachLog(
  ports: Ports,
  stream: string,
  visit: (log: LogId) => Promise<Omit<Part, 'bookmark'>>,
): Section {
  return (from) =>
    pMapIterable(
      logsAfter(ports, stream, from),
      async ({ log, listed }) => ({ ...(await visit(log)), bookmark: { listed } }),
      { concurrency: LOGS_AT_ONCE },
    );
}
