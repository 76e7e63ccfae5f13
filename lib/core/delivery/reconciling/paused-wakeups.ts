import type { CursorId } from '../../log/wake.ts';
import type { Ports } from '../../ports/ports.ts';
import { functionOf, type Registration, registrationKey } from '../../runtime/registry.ts';
import { CONFLICT, retryOnConflict } from '../../store/conflicts.ts';
import { write } from '../../store/items.ts';
import { putRecord, readValue } from '../../store/records.ts';
import { pauseListKey } from '../stored-marks.ts';

/**
 * Notes a log for which a paused subscriber was woken, so that its resume wakes it again. Returns false if the pause has
 * ended meanwhile. The resume may then have missed the note, so the caller must do the work.
 */
export async function leaveForResume(
  ports: Ports,
  { subscriber, stream, key }: CursorId,
  pause: Registration['pause'],
): Promise<boolean> {
  // A subscriber that was made at run time has few logs, and a resume reads them all.
  if (functionOf(subscriber) !== subscriber) return true;
  const log = { stream, key };
  let noted = pause;
  return retryOnConflict(async () => {
    if (noted === undefined) return true;
    await write(ports, [await putRecord(ports, pauseListKey(subscriber, noted, log), log)]);
    const now = await readValue<Registration>(ports, registrationKey(subscriber));
    if (!now?.paused) return false;
    if (now.pause === noted) return true;
    noted = now.pause;
    return CONFLICT;
  });
}
