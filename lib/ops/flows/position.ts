import { readEvent, readPage } from '../../core/log/index.ts';
import { limits, type Ports } from '../../core/ports/index.ts';
import type { LogId } from '../../core/store/index.ts';
import { endOf, findById } from '../../features/topics/index.ts';
import type { LogPosition } from './types.ts';

/**
 * Where a log ends, and where an event is in it. A topic's copy of an event has a sequence of its own, so the sequence
 * that a caller has seen is only a first guess.
 */
export async function positionIn(ports: Ports, log: LogId, id?: string, guess = 0): Promise<LogPosition> {
  const end = await endOf(ports, log);
  if (!id) return { end, sequence: null };
  if (guess > 0 && (await readEvent(ports, log, guess))?.envelope.id === id) return { end, sequence: guess };
  const [found] = await findById(ports, [log], id);
  if (found) return { end, sequence: found.sequence };
  // The id of a delayed event does not say where the event is, so the end of the log is searched.
  const { events } = await readPage(ports, log, Math.max(end - limits.pageSize, 0), limits.pageSize);
  return { end, sequence: events.find(({ envelope }) => envelope.id === id)?.envelope.sequence ?? null };
}
