import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Sqlite from 'libsql';
import { messageOf } from '../../core/ports/error-text.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import { BatonError, isBatonError } from '../../model/errors.ts';
import { followOldBytes, type OldBytes, pragma, vacuum, wasLeftClean } from './old-bytes.ts';

/** Version 2 has the same tables. Its commits and registrations carry an order, which 0.1.0 would misread. */
const SCHEMA_VERSION = 2;

const SCHEMA = `
  CREATE TABLE items (pk TEXT NOT NULL, sk TEXT NOT NULL, item TEXT NOT NULL, expires INTEGER, PRIMARY KEY (pk, sk));
  CREATE INDEX items_by_expiry ON items (expires) WHERE expires IS NOT NULL;
  CREATE TABLE index_entries (
    partition TEXT NOT NULL, sort TEXT NOT NULL, pk TEXT NOT NULL, sk TEXT NOT NULL,
    PRIMARY KEY (partition, sort, pk, sk)
  ) WITHOUT ROWID;
  CREATE TABLE blobs (name TEXT PRIMARY KEY, text TEXT NOT NULL);
  CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, item TEXT NOT NULL);
  CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, grp TEXT NOT NULL, message TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX messages_by_group ON messages (queue, grp, id);
  CREATE TABLE timers (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, queue TEXT NOT NULL, grp TEXT NOT NULL, message TEXT NOT NULL);
  CREATE INDEX timers_by_time ON timers (at);
`;

type Value = string | number | null;

export interface Database {
  rows<Row>(sql: string, ...values: Value[]): Row[];
  row<Row>(sql: string, ...values: Value[]): Row | undefined;
  /** Only inside `transact`. */
  run(sql: string, ...values: Value[]): void;
  /** Resolves once `work` is on disk. All the work of one turn of the event loop shares a transaction and a sync. */
  transact<T>(work: () => T): Promise<T>;
  /** Like `transact`, but without a sync. A power cut may undo it, along with any later work that was not synced. */
  transactLightly<T>(work: () => T): Promise<T>;
  /** Calls `listener` at once when a transaction is undone or the database is closed. */
  onReset(listener: () => void): void;
  /** Leaves in the file and its write-ahead log only what is stored now. */
  removeOldBytes(): void;
  close(): void;
}

interface Connection {
  readonly sqlite: Sqlite.Database;
  readonly oldBytes?: OldBytes;
}

/**
 * Opens the database of a data folder, which no other process may then open. Without a folder it is in memory.
 * With `erases`, each write does a little more, so that `removeOldBytes` need not write the whole file anew.
 */
export function openDatabase(folder?: string, { erases = false } = {}): Database {
  if (folder === undefined) return databaseOn(connect(':memory:', false));
  let lock: Sqlite.Database | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    lock = new Sqlite(join(folder, 'lock'), { timeout: 0 });
    // The operating system drops this lock when the process ends, however it ends.
    lock.exec('BEGIN EXCLUSIVE');
    return databaseOn(connect(join(folder, 'baton.db'), erases), lock);
  } catch (error) {
    lock?.close();
    throw refusal(resolve(folder), error as NodeJS.ErrnoException);
  }
}

function refusal(folder: string, cause: NodeJS.ErrnoException): Error {
  const { code = '', message } = cause;
  const refuse = (name: string, problem: string): Error =>
    new BatonError(name, `${problem}, or choose another folder with --data.`, { cause });
  if (isBatonError(cause)) return cause;
  if (code === 'SQLITE_BUSY')
    return refuse('data-folder-in-use', `Another process is using the data folder ${folder}. Stop it`);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code))
    return refuse('data-folder-damaged', `The data folder ${folder} is damaged (${message}). Restore it`);
  return refuse(
    'data-folder-unusable',
    `The data folder ${folder} cannot be written (${message}). Check its permissions and free space`,
  );
}

function connect(file: string, erases: boolean): Connection {
  const sqlite = new Sqlite(file);
  try {
    sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
    // Keys are random, so a commit touches pages all over the file. These are 16 MB each, up from 2 and 4.
    sqlite.exec('PRAGMA cache_size = 4000; PRAGMA wal_autocheckpoint = 4000');
    const version = pragma(sqlite, 'user_version');
    if (version > SCHEMA_VERSION)
      throw new BatonError('newer-format', `${file} was written by a newer release. Upgrade baton-events.`);
    const isClean = version === 0 || wasLeftClean(sqlite);
    // Written at every start, which shows at once whether writing works.
    sqlite.exec(
      `BEGIN; ${version === 0 ? SCHEMA : ''} PRAGMA user_version = ${SCHEMA_VERSION}; PRAGMA application_id = 0; COMMIT;`,
    );
    return { sqlite, oldBytes: erases ? followOldBytes(sqlite, file, isClean) : undefined };
  } catch (error) {
    sqlite.close();
    throw error;
  }
}

function databaseOn({ sqlite, oldBytes }: Connection, lock?: Sqlite.Database): Database {
  const statements = new Map<string, Sqlite.Statement>();
  let waiting: { work: () => unknown; resolve(result: never): void; reject(error: Error): void }[] = [];
  const resetListeners: (() => void)[] = [];
  let wantsSync = false;
  let currentMode = 'FULL';
  let closed = false;

  function prepared(sql: string): Sqlite.Statement {
    if (closed) throw new Unavailable('The store is closed');
    const statement = statements.get(sql) ?? sqlite.prepare(sql);
    statements.set(sql, statement);
    return statement;
  }

  function flush(): void {
    const batch = waiting;
    const mode = wantsSync ? 'FULL' : 'NORMAL';
    waiting = [];
    wantsSync = false;
    try {
      if (!closed && mode !== currentMode) sqlite.exec(`PRAGMA synchronous = ${mode}`);
      currentMode = mode;
      prepared('BEGIN IMMEDIATE').run([]);
      const results = batch.map(({ work }) => work());
      prepared('COMMIT').run([]);
      oldBytes?.noteCommit();
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as never);
    } catch (cause) {
      oldBytes?.noteFailure();
      for (const listener of resetListeners) listener();
      if (!closed && sqlite.inTransaction) sqlite.exec('ROLLBACK');
      const error = new Unavailable(`The store could not write: ${messageOf(cause)}`, { cause });
      for (const { reject } of batch) reject(error);
    }
  }

  function transactLightly<T>(work: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      if (waiting.push({ work, resolve, reject }) === 1) setImmediate(flush);
    });
  }

  return {
    rows: <Row>(sql: string, ...values: Value[]) => prepared(sql).all(values) as Row[],
    row: <Row>(sql: string, ...values: Value[]) => prepared(sql).get(values) as Row | undefined,
    run: (sql, ...values) => void prepared(sql).run(values),
    transact(work) {
      wantsSync = true;
      return transactLightly(work);
    },
    transactLightly,
    onReset: (listener) => void resetListeners.push(listener),
    removeOldBytes() {
      if (closed) throw new Unavailable('The store is closed');
      if (oldBytes) oldBytes.remove();
      // A database in memory has no lock, and no file.
      else if (lock) vacuum(sqlite);
    },
    close() {
      if (closed) return;
      closed = true;
      for (const listener of resetListeners) listener();
      try {
        oldBytes?.close();
        sqlite.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      } catch {
        // On a full disk the write-ahead log stays, and the next start reads it.
      }
      sqlite.close();
      lock?.close();
    },
  };
}
