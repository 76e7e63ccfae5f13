import { readEvent, readPage } from '../../core/log/index.ts';
import { limits, type Ports } from '../../core/ports/index.ts';
import type { LogId } from '../../core/store/index.ts';
import { endOf, findById } from '../../features/topics/index.ts';
import type { LogPosition } from './types.ts';

/** A copy in a topic has the topic's sequence, so the sequence that a caller has seen is only a first guess. */
export async function positionIn(ports: Ports, log: LogId, id?: string, guess = 0): Promise<LogPosition> {
  const end = await endOf(ports, log);
  if (!id) return { end, sequence: null };
  if (guess > 0 && (await readEvent(ports, log, guess))?.envelope.id === id) return { end, sequence: guess };
  const [found] = await findById(ports, [log], id);
  if (found) return { end, sequence: found.sequence };
  // The id of an event that was delayed names no place.
  const { events } = await readPage(ports, log, Math.max(end - limits.pageSize, 0), limits.pageSize);
  return { end, sequence: events.find(({ envelope }) => envelope.id === id)?.envelope.sequence ?? null };
}
