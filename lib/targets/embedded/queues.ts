import type { Clock, QueueRecord, Queues, Wakeup } from '../../core/ports/ports.ts';
import type { Database } from './database.ts';
import { unstoredWakeups } from './unstored.ts';

export const BATCH_SIZE = 200;

/** A backlog beyond this many wake-ups is not kept in memory. */
const MOST_UNSTORED = 5000;

/** One message group of one queue. */
export interface Group {
  readonly queue: string;
  readonly group: string;
}

export interface Queued extends Omit<QueueRecord, 'redelivered'> {
  /** An earlier process left it in the queue. */
  readonly leftOver: boolean;
  /** How many later processes have started to handle it. */
  readonly starts: number;
}

/** A batch of writes that the relay turns into messages. */
export interface RelayedBatch {
  /** An earlier process stored the writes, so it may have died of one of their messages. */
  readonly leftOver: boolean;
  /** The batch can be relayed again for as long as it is kept. */
  readonly repeatable: boolean;
  /** Deletes the batch's writes. It is called once each of their messages has been handled or has a row. */
  discard(): void;
}

/**
 * FIFO queues and timers on SQLite. They need no sync: what a power cut undoes is relayed or delivered again. Most
 * wake-ups need no row either, because the writes that they were made from are kept until they have been handled.
 */
export interface SqliteQueues extends Queues {
  /** Runs `relay`, whose `relayed` messages belong to this batch. Only one may run at a time. */
  relaying(batch: RelayedBatch, relay: () => Promise<void>): Promise<void>;
  /** Gives every message a row. Only inside `transact`. */
  storeAll(): void;
  /** The groups that have rows. */
  groups(): Group[];
  /** The oldest messages of a group. They stay until they are removed. */
  peek(group: Group): Queued[];
  countStart(ids: readonly string[]): Promise<void>;
  /** Undoes `countStart` for messages that a clean stop has interrupted. */
  uncountStart(ids: readonly string[]): Promise<void>;
  remove(ids: readonly string[]): Promise<void>;
  /** The time of the next timer. */
  nextTimer(): number | undefined;
  /** Moves timers that are due into their queues. */
  fireTimers(): Promise<void>;
}

export interface QueueListener {
  /** `message` is left out for a timer. */
  onMessage(group: Group, message?: Wakeup['message']): void;
  onTimer(): void;
}

export function sqliteQueues(database: Database, clock: Clock, listener: QueueListener): SqliteQueues {
  let lastId = database.row<{ id: number | null }>('SELECT max(id) AS id FROM messages')?.id ?? 0;
  let lastLeftOver = lastId;
  const unstored = unstoredWakeups();
  /** The queues that may have rows. Any other is known to have none. */
  const withRows = new Set(
    database.rows<{ queue: string }>('SELECT DISTINCT queue FROM messages').map(({ queue }) => queue),
  );
  /** `holds` counts the batch's unstored wake-ups, and one more while the relay runs. */
  let current: { readonly batch: RelayedBatch; holds: number; release(): void } | undefined;

  const forEachId =
    (sql: string) =>
    (ids: readonly string[]): Promise<void> =>
      database.transactLightly(() => {
        for (const id of ids) database.run(sql, Number(id));
      });

  function enqueue(queue: string, group: string, message: string, id = ++lastId): void {
    withRows.add(queue);
    const sql = 'INSERT OR IGNORE INTO messages (id, queue, grp, message) VALUES (?, ?, ?, ?)';
    database.run(sql, id, queue, group, message);
  }

  function store(wakeup: Wakeup, now: number): void {
    const { queue, group, at = 0 } = wakeup;
    const message = JSON.stringify(wakeup.message);
    if (at <= now) enqueue(queue, group, message);
    else
      database.run(
        'INSERT INTO timers (at, queue, grp, message) VALUES (?, ?, ?, ?)',
        at,
        queue,
        group,
        message,
      );
  }

  function rowsOf({ queue, group }: Group): Queued[] {
    if (!withRows.has(queue)) return [];
    const rows = database.rows<{ id: number; message: string; starts: number }>(
      'SELECT id, message, starts FROM messages WHERE queue = ? AND grp = ? ORDER BY id LIMIT ?',
      queue,
      group,
      BATCH_SIZE,
    );
    if (rows.length === 0 && !database.row('SELECT 1 FROM messages WHERE queue = ? LIMIT 1', queue))
      withRows.delete(queue);
    return rows
      .filter(({ id }) => !unstored.byId.has(id))
      .map(({ id, message, starts }) => ({
        id: String(id),
        message: JSON.parse(message),
        leftOver: id <= lastLeftOver,
        starts,
      }));
  }

  const deleteRows = forEachId('DELETE FROM messages WHERE id = ?');

  return {
    async send(wakeups, { relayed } = {}) {
      const now = clock.now();
      const from = relayed ? current : undefined;
      const isDue = ({ at = 0 }: Wakeup): boolean => at <= now;
      const hasRoom = unstored.byId.size + wakeups.length <= MOST_UNSTORED;
      const keeper = hasRoom && from?.batch.repeatable && !from.batch.leftOver ? from : undefined;
      const needsRow = (wakeup: Wakeup): boolean =>
        !keeper || !isDue(wakeup) || wakeup.message.kind !== 'wake';
      const stored = wakeups.filter(needsRow);
      // Either way this takes a turn of the event loop, so a request is answered before its handlers start.
      if (stored.length === 0) await new Promise(setImmediate);
      else
        await database.transactLightly(() => {
          for (const wakeup of stored) store(wakeup, now);
          if (from?.batch.leftOver) lastLeftOver = lastId;
        });
      for (const wakeup of wakeups) {
        if (!keeper || needsRow(wakeup)) continue;
        keeper.holds++;
        unstored.add({ id: ++lastId, wakeup, onRemoved: keeper.release, hasRow: false });
      }
      for (const wakeup of wakeups) if (isDue(wakeup)) listener.onMessage(wakeup, wakeup.message);
      if (!wakeups.every(isDue)) listener.onTimer();
    },
    async relaying(batch, relay) {
      const own = {
        batch,
        holds: 1,
        release() {
          if (--own.holds === 0) batch.discard();
        },
      };
      current = own;
      await relay().finally(() => {
        current = undefined;
      });
      own.release();
    },
    storeAll() {
      for (const message of unstored.byId.values()) {
        const { queue, group } = message.wakeup;
        message.hasRow = true;
        enqueue(queue, group, JSON.stringify(message.wakeup.message), message.id);
      }
    },
    async depth(queue) {
      const sql = 'SELECT count(*) AS depth FROM messages WHERE queue = ?';
      const others = [...unstored.byId.values()].filter(
        ({ wakeup, hasRow }) => !hasRow && wakeup.queue === queue,
      );
      return (database.row<{ depth: number }>(sql, queue)?.depth ?? 0) + others.length;
    },
    groups: () =>
      database.rows<Group>('SELECT queue, grp AS "group" FROM messages GROUP BY queue, grp ORDER BY min(id)'),
    peek: (group) =>
      unstored
        .inGroup(group)
        .map(
          ({ id, wakeup }): Queued => ({
            id: String(id),
            message: wakeup.message,
            leftOver: false,
            starts: 0,
          }),
        )
        .concat(rowsOf(group))
        .sort((a, b) => Number(a.id) - Number(b.id))
        .slice(0, BATCH_SIZE),
    countStart: forEachId('UPDATE messages SET starts = starts + 1 WHERE id = ?'),
    uncountStart: forEachId('UPDATE messages SET starts = starts - 1 WHERE id = ?'),
    async remove(ids) {
      const rows = ids.filter((id) => unstored.byId.get(Number(id))?.hasRow ?? true);
      for (const id of ids) {
        const message = unstored.byId.get(Number(id));
        if (message) unstored.remove(message);
      }
      if (rows.length > 0) await deleteRows(rows);
    },
    nextTimer: () => database.row<{ at: number | null }>('SELECT min(at) AS at FROM timers')?.at ?? undefined,
    async fireTimers() {
      const fired = await database.transactLightly(() => {
        const due = database.rows<Group & { id: number; message: string }>(
          'SELECT id, queue, grp AS "group", message FROM timers WHERE at <= ? ORDER BY at, id LIMIT 1000',
          clock.now(),
        );
        for (const { id, queue, group, message } of due) {
          enqueue(queue, group, message);
          database.run('DELETE FROM timers WHERE id = ?', id);
        }
        return due;
      });
      for (const group of fired) listener.onMessage(group);
    },
  };
}
