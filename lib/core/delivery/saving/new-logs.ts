import type { Commit } from '../../log/commit.ts';
import { readHead } from '../../log/read.ts';
import type { CursorId } from '../../log/wake.ts';
import type { Ports } from '../../ports/ports.ts';
import type { LogId } from '../../store/keys.ts';

/** After this many new logs in a row, the next log is expected to be new too. A wrong guess raises the number. */
const FIRST_STREAK = 3;

/** A refused transaction costs about as much as this many reads of a head. */
const MISS_FACTOR = 32;

interface Streak {
  newLogs: number;
  needed: number;
}

const streaksByStore = new WeakMap<Ports['store'], Map<string, Streak>>();

function streakOf({ store }: Ports, { subscriber }: CursorId, { stream }: LogId): Streak {
  const streaks = streaksByStore.get(store) ?? new Map<string, Streak>();
  const name = `${subscriber} ${stream}`;
  const streak = streaks.get(name) ?? { newLogs: 0, needed: FIRST_STREAK };
  streaksByStore.set(store, streaks.set(name, streak));
  return streak;
}

/**
 * The head of a log that a handler's result goes to. A subscriber that keeps starting new logs, such as one that creates
 * orders, saves the read. If the log exists after all, the write is refused and made again, without running the handler.
 */
export async function likelyHead(
  ports: Ports,
  cursor: CursorId,
  log: LogId,
): Promise<{ head: Commit | undefined; isGuess: boolean }> {
  const streak = streakOf(ports, cursor, log);
  if (streak.newLogs >= streak.needed) return { head: undefined, isGuess: true };
  const head = await readHead(ports, log);
  streak.newLogs = head ? 0 : streak.newLogs + 1;
  return { head, isGuess: false };
}

export function guessedWrong(ports: Ports, cursor: CursorId, log: LogId): void {
  const streak = streakOf(ports, cursor, log);
  // The cursors of one batch may all have guessed, and that counts once.
  if (streak.newLogs >= streak.needed) streak.needed *= MISS_FACTOR;
  streak.newLogs = 0;
}
