import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from './database.ts';
import type { SqliteStore } from './store.ts';

const RELAY_TURNS = 1000;

/** Leaves in the data folder no byte of anything that has been replaced, deleted or has expired. */
export async function scrub(
  database: Database,
  store: SqliteStore,
  relayedUpTo: () => number,
): Promise<void> {
  while ((await store.expire()) > 0);
  // The stream holds a copy of each write until the relay has passed it.
  const last = database.row<{ id: number | null }>('SELECT max(id) AS id FROM changes')?.id ?? 0;
  for (let turns = 0; relayedUpTo() < last; turns++) {
    if (turns === RELAY_TURNS)
      throw new Error('The relay is behind, so the stream still holds earlier writes');
    await nextTurn();
  }
  await database.transact(() => database.run('DELETE FROM changes WHERE id <= ?', last));
  database.removeOldBytes();
}
