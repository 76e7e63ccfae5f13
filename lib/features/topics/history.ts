import { commitOf, contentOf, eventEnvelope, slotOf } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { itemsIn, type LogId, newPage, partitions } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { findById, positionsAt } from './positions.ts';
import { cursorAt, markOf, positionsIn } from './read.ts';
import { logsOf, type TopicRecord } from './topic.ts';

/** A stretch of a topic without gaps. */
export interface TopicHistory {
  /** The newest first. */
  readonly events: readonly Envelope[];
  /** How many events come before these. */
  readonly older: number;
  /** Where this page ends. As a cursor it gives this page again, or in a read forwards what came after it. */
  readonly end: string;
  /** Where the page before it ends. Null at the topic's beginning. */
  readonly cursor: string | null;
}

/** Merges the partitions by time alone, so a write that landed late may stand earlier here than in a read forwards. */
export async function readTopicHistory(
  ports: Ports,
  topic: TopicRecord,
  { cursor, limit }: { readonly cursor?: string; readonly limit: number },
): Promise<TopicHistory> {
  const logs = logsOf(topic);
  const mark = markOf(topic);
  const positions = cursor
    ? positionsIn(cursor, mark, logs.length)
    : await positionsAt(ports, logs, { last: 0 }, 'cursor');
  const end = cursorAt(mark, positions);
  const pageSize = Math.ceil(limit / logs.length) + 1;
  const readers = logs.map((log, index) => eventsDownFrom(ports, log, positions[index] ?? 0, pageSize));
  const next = async (index: number): Promise<Envelope | undefined> => (await readers[index]?.next())?.value;
  const heads = await Promise.all(readers.map((_, index) => next(index)));
  const page = newPage<Envelope>(limit);
  while (!page.isFull()) {
    const times = heads.map((head) => (head ? Date.parse(head.time) : -Infinity));
    const index = times.lastIndexOf(Math.max(...times));
    const event = heads[index];
    if (!event) break;
    page.add(event);
    positions[index] = event.sequence - 1;
    heads[index] = await next(index);
  }
  const older = positions.reduce((sum, position) => sum + position, 0);
  return { events: page.items, older, end, cursor: heads.some(Boolean) ? cursorAt(mark, positions) : null };
}

async function* eventsDownFrom(
  ports: Ports,
  log: LogId,
  sequence: number,
  pageSize: number,
): AsyncGenerator<Envelope> {
  if (sequence === 0) return;
  const range = { to: slotOf(sequence + 1), reverse: true, limit: pageSize };
  for await (const item of itemsIn(ports, partitions.log(log), range)) {
    const commit = commitOf(log, item);
    const { events } = await contentOf(ports, commit);
    yield* events
      .slice(0, sequence - commit.after)
      .map((entry, index) => eventEnvelope(commit, entry, index))
      .reverse();
  }
}

export async function readTopicEvent(ports: Ports, topic: TopicRecord, id: string): Promise<Envelope> {
  const [found] = await findById(ports, logsOf(topic), id);
  if (found) return found.envelope;
  throw new BatonError('unknown-event', 'id: the topic has no event with it', { status: 404 });
}
