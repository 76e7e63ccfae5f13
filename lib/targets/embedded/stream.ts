import type { Item } from '../../core/ports/ports.ts';
import type { Database } from './database.ts';
import type { SqliteQueues } from './queues.ts';

const RELAY_BATCH = 500;

/** The writes that concern the relay. Each stays in the table `changes` until its messages have rows or are handled. */
export interface Stream {
  /** Relays the next batch of writes, and says whether there was one. */
  relayNext(relay: (items: Item[]) => Promise<void>): Promise<boolean>;
  /** The number of the last write that is still in the table, or 0. */
  lastStored(): number;
  lastRelayed(): number;
  /** Gives each waiting message a row, and deletes all the writes that have been relayed. */
  dropRelayed(): Promise<void>;
}

export function sqliteStream(
  database: Database,
  queues: SqliteQueues,
  track: (work: Promise<unknown>) => void,
): Stream {
  const lastStored = (): number =>
    database.row<{ id: number | null }>('SELECT max(id) AS id FROM changes')?.id ?? 0;
  const lastLeftOver = lastStored();
  const discarded = new Set<readonly [first: number, last: number]>();
  let lastRelayed = 0;

  /** Nothing waits for this. If it fails, the next call deletes these writes too, or a restart repeats them. */
  async function deleteDiscarded(): Promise<void> {
    const ranges = [...discarded];
    discarded.clear();
    try {
      await database.transactLightly(() => {
        for (const range of ranges) database.run('DELETE FROM changes WHERE id BETWEEN ? AND ?', ...range);
      });
    } catch {
      for (const range of ranges) discarded.add(range);
    }
  }

  return {
    async relayNext(relay) {
      const rows = database.rows<{ id: number; item: string }>(
        'SELECT id, item FROM changes WHERE id > ? ORDER BY id LIMIT ?',
        lastRelayed,
        RELAY_BATCH,
      );
      const [first, last] = [rows[0]?.id, rows.at(-1)?.id];
      if (first === undefined || last === undefined) return false;
      const items = rows.map(({ item }): Item => JSON.parse(item));
      const batch = {
        leftOver: first <= lastLeftOver,
        // The relay reads a commit's blob, which may be deleted before the batch would be repeated.
        repeatable: items.every(({ blob }) => blob === undefined),
        discard() {
          discarded.add([first, last]);
          track(deleteDiscarded());
        },
      };
      await queues.relaying(batch, () => relay(items));
      lastRelayed = last;
      return true;
    },
    lastStored,
    lastRelayed: () => lastRelayed,
    dropRelayed: () =>
      database.transact(() => {
        queues.storeAll();
        database.run('DELETE FROM changes WHERE id <= ?', lastRelayed);
      }),
  };
}
