import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from './database.ts';
import type { SqliteStore } from './store.ts';
import type { Stream } from './stream.ts';

const RELAY_TURNS = 1000;

/** Leaves in the data folder no byte of anything that has been replaced, deleted or has expired. */
export async function scrub(database: Database, store: SqliteStore, stream: Stream): Promise<void> {
  while ((await store.expire()) > 0);
  // The stream holds a copy of each write until the relay has passed it.
  const last = stream.lastStored();
  for (let turns = 0; stream.lastRelayed() < last; turns++) {
    if (turns === RELAY_TURNS)
      throw new Error('The relay is behind, so the stream still holds earlier writes');
    await nextTurn();
  }
  await stream.dropRelayed();
  database.removeOldBytes();
}
