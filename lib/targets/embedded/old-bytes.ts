// With `secure_delete`, SQLite overwrites what it deletes. But when it moves rows between pages, their old copies stay in
// the unused middle of each page. `VACUUM` removes those by writing the whole file anew. This file removes them from
// just the pages that were written, which the write-ahead log names. See https://www.sqlite.org/fileformat2.html.

import { closeSync, openSync, readSync } from 'node:fs';
import type Sqlite from 'libsql';

const WAL = { header: 32, salt: 16 };
const FRAME = { header: 24, salt: 8 };
const SALT_BYTES = 8;

/** The length of a b-tree page's header, by the page's first byte. */
const PAGE_HEADERS: Readonly<Record<number, number>> = { 2: 12, 5: 12, 10: 8, 13: 8 };

/** Other pages start with a page number. Below this, its first byte cannot be mistaken for that of a b-tree page. */
const MOST_PAGES = 2 ** 25;

const PAGES_PER_TRANSACTION = 1000;

/**
 * A stop that leaves no old bytes sets the file's `application_id` to its `schema_version`, until the next start. If
 * somebody runs `VACUUM` meanwhile, which makes second copies of rows, that version changes.
 */
export function wasLeftClean(sqlite: Sqlite.Database): boolean {
  return pragma(sqlite, 'application_id') === pragma(sqlite, 'schema_version');
}

/** Follows which pages of a database file may hold the bytes of rows that are no longer there. */
export interface OldBytes {
  /** Call this after each commit, because the next one may start the write-ahead log again. */
  noteCommit(): void;
  /** A failed commit can leave pages in the write-ahead log that would be misread, so any page is then in doubt. */
  noteFailure(): void;
  /** Overwrites the old bytes. If any page is in doubt, it first writes the whole file anew. */
  remove(): void;
  /** Overwrites the old bytes unless that needs a new file. It then marks the file as clean for the next start. */
  close(): void;
}

/** `isClean` says that the file has no old bytes now. */
export function followOldBytes(sqlite: Sqlite.Database, file: string, isClean: boolean): OldBytes {
  sqlite.exec('PRAGMA secure_delete = ON');
  const pageSize = pragma(sqlite, 'page_size');
  const wal = openSync(`${file}-wal`, 'r');
  const written = new Set<number>();
  const [salt, frame] = [Buffer.alloc(SALT_BYTES), Buffer.alloc(FRAME.header)];
  let next = { salt: '', offset: WAL.header };
  let isKnown = isClean;
  let dataVersion = pragma(sqlite, 'data_version');

  function noteCommit(): void {
    if (!isKnown) return;
    // The log gets a new salt whenever it starts again, and frames with another salt are left over from before.
    readSync(wal, salt, 0, SALT_BYTES, WAL.salt);
    if (salt.toString('hex') !== next.salt) next = { salt: salt.toString('hex'), offset: WAL.header };
    while (
      readSync(wal, frame, 0, FRAME.header, next.offset) === FRAME.header &&
      salt.compare(frame, FRAME.salt, FRAME.salt + SALT_BYTES) === 0
    ) {
      written.add(frame.readUInt32BE(0));
      next.offset += FRAME.header + pageSize;
    }
  }

  /** Another program that writes to the file, or empties its write-ahead log, can do so unseen between two commits. */
  function noteOtherWriters(): void {
    const before = dataVersion;
    dataVersion = pragma(sqlite, 'data_version');
    if (dataVersion !== before) isKnown = false;
  }

  function clearWritten(): void {
    // This stays false if a commit fails on the way.
    isKnown = false;
    clearPages(sqlite, [...written]);
    written.clear();
    isKnown = true;
    emptyWal(sqlite);
  }

  const canClear = (): boolean =>
    pragma(sqlite, 'page_count') < MOST_PAGES && pragma(sqlite, 'auto_vacuum') === 0;

  return {
    noteCommit,
    noteFailure() {
      isKnown = false;
    },
    remove() {
      if (!canClear()) return vacuum(sqlite);
      noteOtherWriters();
      if (!isKnown) {
        vacuum(sqlite);
        // The new file has second copies of rows too, and those rows may be erased later.
        for (let page = pragma(sqlite, 'page_count'); page > 0; page--) written.add(page);
      }
      clearWritten();
    },
    close() {
      closeSync(wal);
      noteOtherWriters();
      if (!isKnown || !canClear()) return;
      clearWritten();
      sqlite.exec(`PRAGMA application_id = ${pragma(sqlite, 'schema_version')}`);
    },
  };
}

/** Writes the whole file anew. */
export function vacuum(sqlite: Sqlite.Database): void {
  sqlite.exec('VACUUM');
  emptyWal(sqlite);
}

export function pragma(sqlite: Sqlite.Database, name: string): number {
  return Number((sqlite.prepare(`PRAGMA ${name}`).get() as Record<string, number>)[name]);
}

function emptyWal(sqlite: Sqlite.Database): void {
  const [{ busy }] = sqlite.prepare('PRAGMA wal_checkpoint(TRUNCATE)').all([]) as [{ busy: number }];
  if (busy) throw new Error('The write-ahead log cannot be emptied while another program reads baton.db');
}

/** The pages go through SQLite's own cache and write-ahead log, so a crash cannot damage them. */
function clearPages(sqlite: Sqlite.Database, pages: readonly number[]): void {
  const read = sqlite.prepare('SELECT data FROM sqlite_dbpage WHERE pgno = ?');
  const write = sqlite.prepare('UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?');
  const clear = sqlite.transaction((some: readonly number[]) => {
    for (const page of some) {
      const { data } = (read.get([page]) ?? {}) as { data?: Buffer };
      const unused = data && unusedPartOf(data);
      if (!unused?.some(Boolean)) continue;
      unused.fill(0);
      write.run([data, page]);
    }
  });
  for (let start = 0; start < pages.length; start += PAGES_PER_TRANSACTION)
    clear(pages.slice(start, start + PAGES_PER_TRANSACTION));
}

/** What lies between a b-tree page's list of cells and the cells themselves. The first page, of the schema, gives none. */
function unusedPartOf(page: Buffer): Buffer | undefined {
  const header = PAGE_HEADERS[page.readUInt8(0)];
  return header === undefined
    ? undefined
    : page.subarray(header + 2 * page.readUInt16BE(3), page.readUInt16BE(5) || page.length);
}
