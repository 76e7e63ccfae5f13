import { pMapIterable } from 'p-map';
import { logsAfter } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { LogId } from '../../core/store/index.ts';
import type { Line } from './lines.ts';

export const LOGS_AT_ONCE = 16;
export const LISTED = 500;

/** A place in a section. */
export interface Bookmark {
  /** The last entry of its list that was begun. */
  readonly listed?: string;
  /** How far that log has been read, if it has more. */
  readonly open?: { readonly key: string; readonly after: number };
}

/** Work that was acknowledged, is not done, and would not go on after an import. */
export interface LeftBehind {
  readonly description: string;
  /** Nothing has failed and nothing waits, so it is likely to be done in a moment. */
  readonly underWay?: boolean;
}

/** What stays on one page, and where to go on after it. */
export interface Part {
  readonly lines?: readonly Line[];
  readonly leftBehind?: readonly LeftBehind[];
  /** How many events and sends it stands for. */
  readonly messages?: number;
  readonly bookmark: Bookmark;
}

/** Sections are read in the order of their names. */
export interface Section {
  readonly name: string;
  read(from: Bookmark): AsyncIterable<Part>;
}

export function byName(sections: readonly Section[]): Section[] {
  return sections.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** One part for each log of a stream. */
export function eachLog(
  ports: Ports,
  stream: string,
  visit: (log: LogId) => Promise<Omit<Part, 'bookmark'>>,
): Section['read'] {
  return (from) =>
    pMapIterable(
      logsAfter(ports, stream, from),
      async ({ log, listed }) => ({ ...(await visit(log)), bookmark: { listed } }),
      { concurrency: LOGS_AT_ONCE },
    );
}
